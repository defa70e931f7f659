package optim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/tensor"
)

// StateDict returns the optimizer's state: "rate" and, for each parameter that has
// been stepped, entries such as "hidden.weight.step" and "hidden.weight.exp_avg".
// The tensors are the optimizer's own, and change with its next step. Options are
// not state.
func (o *Optimizer) StateDict() (map[string]*tensor.Tensor, error) {
	if _, err := o.followModel(); err != nil {
		return nil, err
	}
	dict := map[string]*tensor.Tensor{"rate": tensor.Scalar(o.rate)}
	for _, m := range o.members {
		if m.steps == 0 {
			continue
		}
		dict[m.key+".step"], dict[m.key+".last_rate"] = tensor.Scalar(m.steps), tensor.Scalar(m.lastRate)
		for i, name := range o.algorithm.slots(m.settings) {
			dict[m.key+"."+name] = m.slots[i]
		}
		if m.master != nil {
			dict[m.key+".master"] = m.master
		}
	}
	return dict, nil
}

// LoadStateDict copies in what StateDict returned for the same algorithm, matching
// parameters by key. On an error the optimizer is as it was.
func (o *Optimizer) LoadStateDict(dict map[string]*tensor.Tensor) error {
	if _, err := o.followModel(); err != nil {
		return err
	}
	r := newReader(dict)
	rate, states := r.number("rate"), make([]state, len(o.members))
	for i, m := range o.members {
		if dict[m.key+".step"] == nil {
			continue
		}
		states[i] = state{steps: r.count(m.key + ".step"), lastRate: r.number(m.key + ".last_rate")}
		for _, name := range o.algorithm.slots(m.settings) {
			states[i].slots = append(states[i].slots, r.copyOf(m.key+"."+name, m.parameter.Stored().Shape()))
		}
		if dict[m.key+".master"] != nil {
			states[i].master = r.copyOf(m.key+".master", m.parameter.Stored().Shape())
		}
	}
	if err := errors.Join(r.finish(o.algorithm.name), checkRate(rate)); err != nil {
		return err
	}
	o.rate = rate
	for i, m := range o.members {
		m.state = states[i]
	}
	return nil
}

// A reader takes entries out of a state dict and gathers all that is wrong with it.
type reader struct {
	left   map[string]*tensor.Tensor
	faults []error
}

func newReader(dict map[string]*tensor.Tensor) *reader { return &reader{left: maps.Clone(dict)} }

// copyOf returns a copy of the entry, or nil after noting a fault.
func (r *reader) copyOf(key string, shape []int) (copied *tensor.Tensor) {
	t := r.left[key]
	delete(r.left, key)
	switch {
	case t == nil:
		r.faults = append(r.faults, fmt.Errorf("%q is missing", key))
	case !slices.Equal(t.Shape(), shape):
		r.faults = append(r.faults, fmt.Errorf("%q has shape %v, not %v", key, t.Shape(), shape))
	default:
		r.faults = append(r.faults, tensor.Try(func() { copied = bare(t).Clone() }))
	}
	return copied
}

func (r *reader) number(key string) float64 {
	if t := r.copyOf(key, nil); t != nil {
		return t.Item()
	}
	return 0
}

func (r *reader) count(key string) int {
	v := r.number(key)
	if v < 0 || v != float64(int(v)) {
		r.faults = append(r.faults, fmt.Errorf("%q is %v, which is no count", key, v))
		return 0
	}
	return int(v)
}

func (r *reader) finish(owner string) error {
	for _, key := range slices.Sorted(maps.Keys(r.left)) {
		r.faults = append(r.faults, fmt.Errorf("%q is unexpected", key))
	}
	if err := errors.Join(r.faults...); err != nil {
		return fmt.Errorf("optim: this is not the state of this %s:\n%w", owner, err)
	}
	return nil
}
