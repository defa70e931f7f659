package ranks

import (
	"runtime"
	"sync"
	"weak"

	"github.com/strut/strut/internal/core"
)

// An Update is what an optimizer is about to do to one parameter.
type Update struct {
	Leaf  *core.Leaf
	Rule  string         // the algorithm, rate and options, in words
	Steps int            // so far
	State []*core.Tensor // such as Adam's averages
}

// A Comparer checks with the other ranks that all are about to make the same updates.
type Comparer func([]Update) error

// comparers has a *Comparer for each replicated *core.Leaf. Both are weak, so that a model
// whose replica is never closed can still be collected.
var comparers sync.Map

// SetComparer says who checks a parameter's updates, for as long as the caller keeps c.
// With nil nobody does.
func SetComparer(leaf *core.Leaf, c *Comparer) {
	key := weak.Make(leaf)
	if _, known := comparers.Swap(key, weak.Make(c)); !known {
		runtime.AddCleanup(leaf, comparers.Delete, any(key))
	}
}

// ComparerOf returns what SetComparer was given, or nil.
func ComparerOf(leaf *core.Leaf) *Comparer {
	found, _ := comparers.Load(weak.Make(leaf))
	c, _ := found.(weak.Pointer[Comparer])
	return c.Value()
}
