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
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/module"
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
	const ready, idle, notFinite = 0, 1, 2
	verdict, failure := float64(ready), cmp.Or(o.checkShards(), refusal)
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

// checkShards refuses what would step a shard otherwise than the same rows of the whole.
func (o *Optimizer) checkShards() error {
	for _, m := range o.members {
		if portion := portionOf(m.parameter); portion == nil || !portion.IsShard() || !m.trainsHere() {
			continue
		}
		if needsWhole(m.settings.rule, m.parameter.Stored().Rank()) {
			return fmt.Errorf("optim: %s needs all of %q at once, and that is sharded; "+
				"use an optimizer that works element by element, such as AdamW",
				o.algorithm.name, m.key)
		}
		for i, slot := range m.wantedSlots() {
			if m.steps > 0 && !slices.Equal(m.slots[i].Shape(), slot.shape) {
				return fmt.Errorf("optim: the state of %q is from before it was sharded; "+
					"make a new optimizer after Shard", m.key)
			}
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
