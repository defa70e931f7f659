package module

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// locateBuffers tells each new buffer where in the model it stands. Ops then know it for a
// buffer, and grad.Checkpoint can undo an assignment to its field.
func locateBuffers(tree *reflectreg.Tree) {
	var slots []*core.Slot
	for n := range tree.Distinct(reflectreg.Buffer) {
		if t := inner.Of(n.Tensor()); t.Slot() == nil {
			t.SetSlot(slotAt(tree.Root().Value().(Module), tree.Key(n)))
			slots = append(slots, t.Slot())
		}
	}
	if slots == nil {
		return
	}
	for n := range tree.Distinct(reflectreg.Parameter) {
		inner.Of(n.Parameter().Stored()).Leaf().SetBuffers(&slots)
	}
}

// slotAt ignores errors: if the model has lost the path, there is nothing to read or undo.
func slotAt(m Module, path string) *core.Slot {
	return &core.Slot{
		Load: func() *core.Tensor {
			t, _ := Lookup[*tensor.Tensor](m, path)
			return inner.Of(t)
		},
		Store: func(t *core.Tensor) { _ = Set(m, path, inner.Public(t)) },
	}
}
