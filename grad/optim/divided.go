package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// This file is for models that grad/dist has sharded or pipelined. Each rank then has a portion
// of the gradients, and what depends on all of them is decided together.

func portionOf(p *grad.Parameter) core.Portion { return inner.Of(p.Stored()).Portion() }

// portion returns that of any divided parameter, or nil.
func (o *Optimizer) portion() (found core.Portion) {
	if ranks.Several.Load() {
		for _, m := range o.members {
			found = cmp.Or(found, portionOf(m.parameter))
		}
	}
	return found
}

// withWholeShape runs fn while p has the shape that it has in one process.
func withWholeShape(p *grad.Parameter, fn func()) {
	if portion := portionOf(p); portion != nil {
		t := inner.Of(p.Stored())
		defer t.Replace(t.Detached(nil))
		t.Replace(core.NewUninitialized(t.Backend(), t.DType(), prim.RowMajor(portion.WholeShape()...)))
		t.SetPortion(nil)
	}
	fn()
}

// jointNorm is measure, but over the gradients of all ranks if model is divided.
func jointNorm(model module.Module, gradients []gradient) float64 {
	joint := measure(gradients)
	var portion core.Portion
	if ranks.Several.Load() {
		for _, p := range module.Parameters(model) {
			portion = cmp.Or(portion, portionOf(p))
		}
	}
	if portion == nil {
		return joint
	}
	var own, common float64
	for _, g := range gradients {
		if portionOf(g.parameter) != nil {
			own = math.Hypot(own, g.Norm)
		} else {
			common = math.Hypot(common, g.Norm)
		}
	}
	norms, err := portion.Exchange("clipping", own, nil)
	if err != nil {
		core.Fail(err)
	}
	for _, norm := range norms {
		common = math.Hypot(common, norm)
	}
	return common
}

// shareRefusal makes all ranks step or none. refusal is why this rank would not, if anything.
func (o *Optimizer) shareRefusal(refusal error) error {
	portion := o.portion()
	if portion == nil {
		return refusal
	}
	o.divided = true
	const ready, idle, notFinite = 0, 1, 2
	verdict, failure := float64(ready), cmp.Or(o.checkPortionedState(), o.checkElementwise(), refusal)
	switch {
	case errors.Is(failure, ErrNotFinite): // the text of a failure would not be ErrNotFinite
		verdict, failure = notFinite, nil
	case errors.Is(failure, ErrNoGradient) && !slices.ContainsFunc(o.members, (*member).trainsHere):
		verdict, failure = idle, nil
	}
	verdicts, err := portion.Exchange("checking gradients", verdict, failure)
	switch rank := slices.Index(verdicts, notFinite); {
	case err != nil:
		return err
	case rank >= 0 && verdict != notFinite:
		return fmt.Errorf("optim: a gradient on rank %d %w", rank, ErrNotFinite)
	case verdict == idle && slices.Contains(verdicts, ready):
		return nil
	}
	return refusal
}

func (m *member) trainsHere() bool {
	return m.parameter.Trainable() && m.parameter.Stored().Numel() > 0
}

// checkPortionedState refuses state that is not of what this rank stores. It drops that of other
// ranks' stages, which a run has if it was restored before Pipeline.
func (o *Optimizer) checkPortionedState() error {
	if o.divided && o.portion() == nil {
		return errors.New("optim: the state is only this rank's portion; " +
			"all ranks must save the Checkpoint of a divided model, outside OnFirst")
	}
	for _, m := range o.members {
		switch portion := portionOf(m.parameter); {
		case portion == nil || m.steps == 0:
		case m.parameter.Stored().Numel() == 0:
			m.state = state{}
		case portion.IsShard() && !m.stateFits():
			return fmt.Errorf("optim: the state of %q is from before it was sharded; "+
				"make a new optimizer after Shard", m.key)
		}
	}
	return nil
}

func (m *member) stateFits() bool {
	return slices.EqualFunc(m.slots, m.wantedSlots(), func(t *tensor.Tensor, s slot) bool {
		return slices.Equal(t.Shape(), s.shape)
	})
}

// checkElementwise refuses a rule that would step a shard otherwise than those rows of the whole.
func (o *Optimizer) checkElementwise() error {
	for _, m := range o.members {
		portion := portionOf(m.parameter)
		if portion != nil && portion.IsShard() && m.trainsHere() &&
			needsWhole(m.settings.rule, m.parameter.Stored().Rank()) {
			return fmt.Errorf("optim: %s needs all of %q at once, and that is sharded; "+
				"use an optimizer that works element by element, such as AdamW", o.algorithm.name, m.key)
		}
	}
	return nil
}

func needsWhole(r rule, dimensions int) bool {
	switch r := r.(type) {
	case *muonRule:
		return !r.byAdamW && dimensions >= 2
	case *adafactorRule:
		return true
	}
	return false
}
