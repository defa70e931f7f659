package goroutine

import (
	"runtime"
	"sync"
	"testing"
)

func TestEachGoroutineHasItsOwnValue(t *testing.T) {
	const goroutines = 3 << bucketBits // so that buckets are shared
	var local Local[int]
	var set, done sync.WaitGroup
	set.Add(goroutines)
	for i := range goroutines {
		done.Go(func() {
			before := local.Swap(&i)
			set.Done()
			set.Wait()
			if before != nil || local.Get() != &i || local.Swap(nil) != &i || local.Get() != nil {
				t.Errorf("goroutine %d saw another's value", i)
			}
		})
	}
	done.Wait()
	if left := local.count.Load(); left != 0 {
		t.Errorf("%d values are left", left)
	}
}

func TestKeySurvivesAGrowingStack(t *testing.T) {
	var deep func(depth int) Key
	deep = func(depth int) Key {
		if depth == 0 {
			runtime.GC()
			return CurrentKey()
		}
		return deep(depth - 1)
	}
	if key := CurrentKey(); deep(100_000) != key {
		t.Error("the key changed")
	}
}

func TestIDsNameParentAndChild(t *testing.T) {
	parent := CurrentID()
	var group sync.WaitGroup
	group.Go(func() {
		if id := CurrentID(); parent == 0 || id == 0 || id == parent || ParentID() != parent {
			t.Errorf("goroutine %d started %d, which names %d as its parent", parent, id, ParentID())
		}
	})
	group.Wait()
}
