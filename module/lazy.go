package module

import (
	"errors"
	"fmt"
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
// from the module that build returns, and keep their identity, dtype and device.
//
// Until then a model that holds m can be moved, frozen, watched and put in a mode. What needs
// its tensors, as an optimizer, a file or a clone does, fails with [ErrLazy].
func Lazy[M Module](m M, build func(x *tensor.Tensor) M) M {
	blanks := map[string]*tensor.Tensor{}
	for _, entry := range mustEntries(m) {
		if inner.Of(entry.Tensor).Uninitialized() {
			blanks[entry.Keys[0]] = entry.Tensor
		}
	}
	m.base().lazy.Store(&lazy{size: func(x *tensor.Tensor) { fill(blanks, build(x)) }})
	return m
}

type lazy struct {
	sync.Mutex
	size func(x *tensor.Tensor)
}

func (b *Base) takeSizesFrom(x *tensor.Tensor) {
	pending := b.lazy.Load()
	if pending == nil {
		return
	}
	pending.Lock()
	defer pending.Unlock()
	if b.lazy.Load() != nil { // or another goroutine came first
		pending.size(x)
		b.lazy.Store(nil)
	}
}

func fill(blanks map[string]*tensor.Tensor, built Module) {
	values := map[*tensor.Tensor]*tensor.Tensor{}
	for _, entry := range mustEntries(built) {
		switch blank := blanks[entry.Keys[0]]; {
		case blank == nil:
		case inner.Of(blank).Uninitialized():
			values[blank] = inner.Unmarked(entry.Tensor).To(blank.DType()).ToDevice(blank.Device())
		case !slices.Equal(blank.Shape(), entry.Tensor.Shape()):
			core.Fail(fmt.Errorf("the lazy layer's %q was given values before it had its shape, %v; "+
				"run one input through the model first", entry.Keys[0], entry.Tensor.Shape()))
		}
	}
	for blank, value := range values {
		inner.Of(blank).Replace(inner.Of(value))
	}
}

func mustEntries(m Module) []Entry {
	entries, err := Entries(m)
	if err != nil {
		panic(err)
	}
	return entries
}

// needSizes is faultsOf for the functions that read shapes or values.
func needSizes(tree *reflectreg.Tree) error {
	if err := faultsOf(tree); err != nil {
		return err
	}
	return firstLazy(tree)
}

func firstLazy(tree *reflectreg.Tree) error {
	for n := range tree.Distinct(reflectreg.Module) {
		if baseOf(n).lazy.Load() != nil {
			return fmt.Errorf("module: the %T at %q %w", n.Value(), tree.Key(n), ErrLazy)
		}
	}
	return nil
}

// sized is sound for the functions that read shapes or values.
func sized(tree *reflectreg.Tree) *reflectreg.Tree {
	if err := needSizes(tree); err != nil {
		panic(err)
	}
	return tree
}
