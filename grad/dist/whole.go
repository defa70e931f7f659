package dist

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A collector brings a copy of all of a parameter or saved buffer to the CPU of rank 0. It is
// collective, and panics or returns an error that all ranks know.
type collector func(module.Entry) (*tensor.Tensor, error)

// onFirstWithWhole is OnFirst while rank 0 has all of a divided model on its CPU.
func (w *World) onFirstWithWhole(model module.Module, collect collector, fn func() error) error {
	entries, err := module.Entries(model)
	saved := slices.DeleteFunc(slices.Clone(entries), func(e module.Entry) bool { return e.Transient })
	var keys []byte
	for _, e := range saved {
		keys = fmt.Appendf(keys, "%q\n", e.Keys[0])
	}
	if err := w.compareModels("collecting the model", keys, err); err != nil {
		return err
	}
	wholes, err := w.wholesOf(saved, collect)
	if err != nil {
		return err
	}
	return w.OnFirst(func() error {
		for _, e := range entries {
			if e.Transient { // It may be scratch that went with its scope, and then stays so.
				_ = tensor.Try(func() { wholes[e.Tensor] = copyToCPU(e.Tensor) })
			}
		}
		defer substitute(wholes)()
		editions := make([]edition, len(saved))
		for i, e := range saved {
			editions[i] = editionOf(e.Tensor)
		}
		err := fn()
		for i, e := range saved {
			if editions[i] != editionOf(e.Tensor) {
				return cmp.Or(err, fmt.Errorf("dist: %q was changed during OnFirst, where it is "+
					"only a copy; the change is lost", e.Keys[0]))
			}
		}
		return err
	})
}

// wholesOf collects the entries. Each copy knows whether it has been trained on any rank, since a
// file of adapters leaves out the others.
func (w *World) wholesOf(
	entries []module.Entry, collect collector,
) (map[*tensor.Tensor]*tensor.Tensor, error) {
	leftBase, err := w.exchange("collecting the model",
		flagsOf(entries, func(e module.Entry) bool { return inner.Of(e.Tensor).LeftBase() }), nil)
	if err != nil {
		return nil, err
	}
	wholes := map[*tensor.Tensor]*tensor.Tensor{}
	for i, e := range entries {
		var whole *tensor.Tensor
		if err := try(func() (err error) { whole, err = collect(e); return err }); err != nil {
			return nil, err
		}
		if w.Rank() == 0 {
			left := slices.ContainsFunc(leftBase, func(flags []byte) bool { return flags[i] != 0 })
			inner.Of(whole).SetBaseline(inner.Of(e.Tensor).HasLoadedBase(), left)
			wholes[e.Tensor] = whole
		}
	}
	return wholes, nil
}

// substitute gives each tensor the storage of its whole, until undo is called.
func substitute(wholes map[*tensor.Tensor]*tensor.Tensor) (undo func()) {
	own := map[*tensor.Tensor]*tensor.Tensor{}
	for t := range wholes { // first, since one may be a view of another
		own[t] = inner.Unmarked(t)
	}
	for t, whole := range wholes {
		inner.Of(t).Replace(inner.Of(whole))
		inner.Of(t).SetPortion(nil)
	}
	return func() {
		for t, values := range own {
			inner.Of(t).Replace(inner.Of(values))
		}
	}
}

// copyToCPU returns a new tensor with the values of t.
func copyToCPU(t *tensor.Tensor) *tensor.Tensor {
	if t = inner.Unmarked(t); t.Device() == tensor.CPU {
		return t.Clone()
	}
	return t.ToDevice(tensor.CPU)
}
