package module

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// ErrLazy is the cause when a model's tensors are asked for before a lazy layer has its sizes.
var ErrLazy = errors.New("is lazy and has no sizes yet; " +
	"run one input through the model first, or give the layer its sizes")

// Lazy returns m, which gets its sizes from the first input that it hands to [Base.Received].
// m is built with any sizes and uninitialized tensors. Those then take their shapes and values
// from the module that build returns, which must have the same keys, and keep their identity,
// dtype and device. Nothing else is copied: if another field of m depends on the sizes, as a
// scale of 1/√in would, build must set it in m. So a model must hold m itself, and not a copy.
//
// Until then a model that holds m can be moved, frozen, watched and put in a mode. What needs
// its tensors, as an optimizer, a file or a clone does, fails with [ErrLazy].
func Lazy[M Module](m M, build func(x *tensor.Tensor) M) M {
	blanks := tensorsOf(m)
	size := func(x *tensor.Tensor) { fill(blanks, tensorsOf(build(x))) }
	m.base().lazy.Store(&lazy{owner: m.base(), size: size})
	return m
}

type lazy struct {
	sync.Mutex
	owner *Base
	size  func(x *tensor.Tensor)
}

func (b *Base) takeSizesFrom(x *tensor.Tensor) {
	pending := b.lazy.Load()
	if pending == nil {
		return
	}
	if pending.owner != b {
		core.Fail(errors.New("this is a copy of a lazy layer, " +
			"and only the original learns its sizes; make the model's field a pointer"))
	}
	pending.Lock()
	defer pending.Unlock()
	if b.lazy.Load() != nil { // or another goroutine came first
		defer core.Suspend()() // a checkpoint must not expect these draws in its second run
		pending.size(x)
		b.lazy.Store(nil)
	}
}

// tensorsOf includes the buffers that are not saved.
func tensorsOf(m Module) map[string]*tensor.Tensor {
	tensors := map[string]*tensor.Tensor{}
	for key, n := range sized(walker.Walk(m)).Keyed(reflectreg.Parameter, reflectreg.Buffer) {
		tensors[key] = tensorOf(n)
	}
	return tensors
}

// fill changes no blank unless it can fill all.
func fill(blanks, built map[string]*tensor.Tensor) {
	keys := slices.Sorted(maps.Keys(blanks))
	if wanted := slices.Sorted(maps.Keys(built)); !slices.Equal(keys, wanted) {
		core.Fail(fmt.Errorf("the lazy layer has the tensors %q, but for this input it needs %q",
			keys, wanted))
	}
	values := map[*tensor.Tensor]*tensor.Tensor{}
	for _, key := range keys {
		switch blank, value := blanks[key], built[key]; {
		case inner.Of(blank).Uninitialized():
			values[blank] = inner.Unmarked(value).To(blank.DType()).ToDevice(blank.Device())
		case !slices.Equal(blank.Shape(), value.Shape()):
			core.Fail(fmt.Errorf("the lazy layer's %q was given values before it had its shape, %v; "+
				"leave it uninitialized until one input has run through the model", key, value.Shape()))
		}
	}
	for blank, value := range values {
		inner.Of(blank).Replace(inner.Of(value))
	}
}

// lazinessOf is [ErrLazy] for the first module in tree that has no sizes yet, or nil.
func lazinessOf(tree *reflectreg.Tree) error {
	if tree.Err() != nil { // then a module's Base may be behind a nil pointer
		return nil
	}
	for n := range tree.Distinct(reflectreg.Module) {
		if baseOf(n).lazy.Load() != nil {
			return fmt.Errorf("module: the %T at %q %w", n.Value(), tree.Key(n), ErrLazy)
		}
	}
	return nil
}

// sized is sound for the functions that read shapes or values.
func sized(tree *reflectreg.Tree) *reflectreg.Tree {
	if err := lazinessOf(sound(tree)); err != nil {
		panic(err)
	}
	return tree
}
