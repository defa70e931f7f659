package optim

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// Step updates each trainable parameter that has a gradient. It returns an error, and
// changes nothing, if
//
//   - the model has lost a parameter or gained a trainable one ([ErrModelChanged]);
//   - no parameter has a gradient ([ErrNoGradient]);
//   - a gradient is not finite ([ErrNotFinite]);
//   - a gradient that it has used was not cleared, or holds another model's loss;
//   - an accumulation is unfinished;
//   - a parameter that forward passes keep using has never had a gradient;
//   - a buffer needs a gradient, or an untagged tensor collects one;
//   - the model is on several ranks, and another rank's optimizer differs;
//   - the model is sharded or pipelined, and another rank refuses;
//   - a scheduler would start again in a resumed run.
//
// It waits for the device once, unless clipping has just done so.
func (o *Optimizer) Step() (err error) {
	if thrown := tensor.Try(func() { err = o.step() }); thrown != nil {
		return thrown
	}
	return err
}

func (o *Optimizer) step() error {
	defer core.Timed("optimizer step", inner.Of(o.members[0].parameter.Stored()).Backend())()
	if err := o.agreeWithRanks(); err != nil {
		return err
	}
	gradients, err := o.checkedGradients()
	if err = o.shareRefusal(err); err != nil {
		return err
	}
	for _, g := range gradients { // first, so that running out of memory changes no weight
		o.byPointer[g.parameter].followParameter()
	}
	o.countMisses(gradients)
	o.resumed = nil
	var waiting together
	for _, g := range gradients {
		m := o.byPointer[g.parameter]
		o.update(m, g.Tensor, &waiting)
		m.usedAt, m.hasUsed = g.Clearings, true
		leafOf(g.parameter).NoteStep()
	}
	waiting.run()
	return nil
}

func (o *Optimizer) update(m *member, g *tensor.Tensor, waiting *together) {
	stored, rate := inner.Unmarked(m.parameter.Stored()), o.rate*m.settings.rateRatio
	if m.steps++; m.steps == 1 {
		m.lastRate = rate
	}
	u := update{state: m.state, rate: rate, value: stored, gradient: g}
	if r := o.cycled(m.settings.rule); !waiting.take(m, r, u) {
		m.updateAlone(r, u)
	}
	m.lastRate = rate
}

// updateAlone applies u, in which value is the parameter itself.
func (m *member) updateAlone(r rule, u update) {
	stored := u.value
	if m.master != nil {
		u.value, u.gradient = m.master, u.gradient.To(tensor.Float32)
		defer inner.Of(u.gradient).Storage().Release()
	}
	if m.settings.maximize {
		u.gradient = u.gradient.Neg()
		defer inner.Of(u.gradient).Storage().Release()
	}
	r.update(u)
	if m.master != nil {
		m.rounded = editionOf(stored.CopyFrom(m.master))
	}
}

// followParameter gives the state the parameter's present device and layout, and its
// dtype or, in place of a 16-bit one, float32.
func (m *member) followParameter() {
	value := inner.Unmarked(m.parameter.Stored())
	if isHalf(value) {
		m.followValues(value)
		value = m.master
	} else {
		m.master = nil
	}
	if m.steps == 0 {
		m.slots = nil
		for _, slot := range m.wantedSlots() {
			m.slots = append(m.slots, zerosBeside(value, slot.shape))
		}
	}
	for i, slot := range m.slots {
		if !alike(slot, value) {
			m.slots[i] = zerosBeside(value, slot.Shape()).CopyFrom(slot)
		}
	}
}

// zerosBeside returns zeros with value's dtype and device and, if they have its shape, its layout.
func zerosBeside(value *tensor.Tensor, shape []int) *tensor.Tensor {
	if slices.Equal(value.Shape(), shape) {
		return value.ZerosLike()
	}
	return value.Factory().Zeros(shape...)
}

// followValues brings what others have written to a 16-bit parameter into the master.
// An element that still rounds to the parameter's keeps its low bits, so that a weight
// which is clamped or masked after every step goes on learning.
func (m *member) followValues(stored *tensor.Tensor) {
	if m.master != nil && m.rounded == editionOf(stored) {
		return
	}
	master := stored.To(tensor.Float32)
	if m.master != nil {
		old := m.master.ToDevice(stored.Device())
		master.CopyFrom(tensor.Where(old.To(stored.DType()).Eq(stored), old, master))
	}
	m.master, m.rounded = master, editionOf(stored)
}

// An edition identifies the values of a tensor: a write or a move gives another.
type edition struct {
	storage *core.Storage
	version uint64
}

func editionOf(t *tensor.Tensor) edition {
	return edition{inner.Of(t).Storage(), inner.Of(t).Storage().Version()}
}

func isHalf(t *tensor.Tensor) bool { return prim.DType(t.DType()).IsHalf() }
