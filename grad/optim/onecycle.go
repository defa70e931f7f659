package optim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
)

// OneCycleLR rises from peak/25 to peak over the first 30% of steps, then falls to
// peak/250000 and stays there, both along a cosine. [NewOneCycle] cycles the momentum too.
func OneCycleLR(peak float64, steps int) Schedule {
	rate := oneCycle(peak/25, peak, peak/25/1e4, steps)
	return func(_ float64, step int) float64 { return rate(step) }
}

func oneCycle(first, turn, last float64, steps int) func(step int) float64 {
	needLength(steps)
	steps = max(steps, 1)
	turnsAt, endsAt := 0.3*float64(steps)-1, float64(steps-1)
	return func(step int) float64 {
		at := min(float64(step), endsAt)
		if at < turnsAt {
			return cosine(first, turn, at/turnsAt)
		}
		return cosine(turn, last, (at-turnsAt)/(endsAt-turnsAt))
	}
}

// NewOneCycle returns a scheduler that follows [OneCycleLR] and, as PyTorch's does by default,
// moves the momentum against the rate: from 0.95 to 0.85 and back. In Adam and its kin that is
// the first beta. SGD and RMSprop must have been given some [Momentum].
func NewOneCycle(optimizer *Optimizer, peak float64, steps int) *Scheduler {
	if optimizer == nil {
		core.Fail(errors.New("the optimizer is nil"))
	}
	momentum := oneCycle(0.95, 0.85, 0.95, steps)
	for _, m := range optimizer.members {
		if _, ok := withMomentum(m.settings.rule, momentum(0)); !ok {
			core.Fail(fmt.Errorf("%s has no momentum to cycle for %q; give it optim.Momentum, "+
				"or use NewScheduler with OneCycleLR", optimizer.algorithm.name, m.key))
		}
	}
	s := NewScheduler(optimizer, OneCycleLR(peak, steps))
	s.momentum = momentum
	return s
}

// withMomentum returns a copy of r with another momentum, and whether r has one.
func withMomentum(r rule, momentum float64) (rule, bool) {
	if cycles, ok := r.(interface{ withMomentum(float64) (rule, bool) }); ok {
		return cycles.withMomentum(momentum)
	}
	return nil, false
}

// cycled returns r with the momentum that a scheduler asks for. The options themselves
// stay as they are, so that saved state still matches those of a resumed program.
func (o *Optimizer) cycled(r rule) rule {
	for _, s := range slices.Backward(o.schedulers) {
		if s.momentum != nil {
			r, _ = withMomentum(r, s.momentum(s.step))
			break
		}
	}
	return r
}
