package optim

import (
	"errors"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// Adjustable is what a scheduler needs of an optimizer.
type Adjustable interface {
	Rate() float64
	SetRate(rate float64)
}

// A Scheduler changes an optimizer's rate by a Schedule. As in PyTorch, it keeps what
// other schedulers and SetRate have done to the rate: two that each halve it quarter it.
type Scheduler struct {
	optimizer Adjustable
	schedule  Schedule
	momentum  func(step int) float64 // nil if it leaves the momentum alone
	position

	loaded bool // by its own LoadStateDict, since its last step
	lost   bool // the optimizer was resumed, and nothing said where this schedule stood
}

// A position is where a scheduler stands.
type position struct {
	base      float64
	step      int
	scheduled float64 // the rate that the schedule gave for that step
}

// NewScheduler sets the optimizer's rate for step 0. If the optimizer has just been
// restored from a run with this schedule, it goes on from where that stood instead.
func NewScheduler(optimizer Adjustable, schedule Schedule) *Scheduler {
	s := &Scheduler{optimizer: optimizer, schedule: schedule}
	if o := behind(optimizer); o != nil {
		o.attach(s)
	} else {
		s.Restart()
	}
	return s
}

// Restart begins the schedule anew, at step 0 and from the optimizer's present rate.
func (s *Scheduler) Restart() { s.start(s.optimizer.Rate()) }

func (s *Scheduler) start(base float64) {
	s.optimizer.SetRate(s.schedule(s.optimizer.Rate(), 0))
	s.position, s.loaded, s.lost = position{base: base, scheduled: s.schedule(base, 0)}, false, false
}

// Step sets the rate for the next step. Call it after the optimizer's.
func (s *Scheduler) Step() {
	if s.lost {
		core.Fail(errScheduleLost)
	}
	next := s.schedule(s.base, s.step+1)
	if rate := s.optimizer.Rate(); rate == s.scheduled || rate == s.schedule(s.base, s.step) {
		s.optimizer.SetRate(next)
	} else {
		s.optimizer.SetRate(s.carry(rate))
	}
	s.step, s.scheduled, s.loaded = s.step+1, next, false
}

// carry moves on a rate that something else has changed. A schedule's rate is
// floor + share·base, and the part above the floor changes as the share does. That gives
// PyTorch's recursive formulas for all of its schedules.
func (s *Scheduler) carry(rate float64) float64 {
	split := func(step int) (floor, above float64) {
		whole := s.schedule(s.base, step)
		above = 2 * (whole - s.schedule(s.base/2, step))
		return whole - above, above
	}
	floor, above := split(s.step)
	nextFloor, nextAbove := split(s.step + 1)
	switch {
	case nextAbove == 0: // the schedule ignores the base, as OneCycleLR does
		return nextFloor
	case above == 0: // it rises from its floor
		return max(0, rate-floor+nextFloor+nextAbove)
	}
	return max(0, nextFloor+(rate-floor)*(nextAbove/above))
}

// StateDict returns "base_rate", "step", the schedule's "scheduled_rate" and the
// optimizer's "rate".
func (s *Scheduler) StateDict() (map[string]*tensor.Tensor, error) {
	return map[string]*tensor.Tensor{
		"base_rate": tensor.Scalar(s.base), "step": tensor.Scalar(s.step),
		"scheduled_rate": tensor.Scalar(s.scheduled), "rate": tensor.Scalar(s.optimizer.Rate()),
	}, nil
}

// LoadStateDict takes what StateDict returned, and sets the optimizer's rate by it.
// The schedule may be another, as when a run is made longer.
func (s *Scheduler) LoadStateDict(dict map[string]*tensor.Tensor) error {
	r := newReader(dict)
	at := position{base: r.number("base_rate"), step: r.count("step")}
	rate := s.schedule(at.base, at.step)
	if at.scheduled = rate; dict["rate"] != nil { // a version 1 checkpoint has neither
		at.scheduled = r.number("scheduled_rate")
		if saved := r.number("rate"); saved != at.scheduled {
			rate = saved
		}
	}
	if err := errors.Join(r.finish("scheduler"), checkRate(rate)); err != nil {
		return err
	}
	s.position, s.loaded, s.lost = at, true, false
	s.optimizer.SetRate(rate)
	return nil
}
