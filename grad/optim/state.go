package optim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// StateDict returns the optimizer's state: "rate", its kind and options, where its
// schedulers stand and, for each parameter that has been stepped, entries such as
// "hidden.weight.step" and "hidden.weight.exp_avg". The tensors are the optimizer's
// own, and change with its next step.
func (o *Optimizer) StateDict() (map[string]*tensor.Tensor, error) {
	if _, err := o.followModel(); err != nil {
		return nil, err
	}
	if err := o.checkPortionedState(); err != nil {
		return nil, err
	}
	options, err := json.Marshal(o.describe())
	if err != nil {
		return nil, err
	}
	dict := map[string]*tensor.Tensor{
		"rate": tensor.Scalar(o.rate), "options": tensor.FromSlice(options),
	}
	o.saveSchedules(dict)
	for _, m := range o.members {
		if m.steps == 0 {
			continue
		}
		dict[m.key+".step"], dict[m.key+".last_rate"] = tensor.Scalar(m.steps), tensor.Scalar(m.lastRate)
		for i, slot := range m.wantedSlots() {
			dict[m.key+"."+slot.name] = m.slots[i]
		}
		if m.master != nil {
			dict[m.key+".master"] = m.master
		}
	}
	return dict, nil
}

// LoadStateDict copies in what StateDict returned, matching parameters by key. It
// refuses the state of another algorithm or of other options, unless the optimizer was
// made with [Retuned]. On an error the optimizer is as it was.
func (o *Optimizer) LoadStateDict(dict map[string]*tensor.Tensor) error {
	if _, err := o.followModel(); err != nil {
		return err
	}
	r := newReader(dict)
	saved, resumed := r.description(), r.resumption()
	if saved != nil && !o.retuned {
		if err := o.describe().compare(saved); err != nil {
			return err
		}
	}
	states := make([]state, len(o.members))
	for i, m := range o.members {
		if dict[m.key+".step"] != nil {
			states[i] = o.readState(r, m, saved != nil && saved.Kind == o.algorithm.name)
		}
	}
	if err := errors.Join(r.finish(o.algorithm.name), checkRate(resumed.rate)); err != nil {
		return err
	}
	for i, m := range o.members {
		m.state, m.missed = states[i], 0
	}
	hasRun := resumed.rate != o.rate ||
		slices.ContainsFunc(states, func(s state) bool { return s.steps > 0 })
	resumed.unknown = saved == nil && hasRun // as in a version 1 checkpoint
	o.rate, o.divided = resumed.rate, o.portion() != nil
	o.resume(resumed, hasRun)
	return nil
}

// optionalSlots are those that an option adds.
var optionalSlots = []string{"momentum_buffer", "max_exp_avg_sq", "grad_avg"}

func (o *Optimizer) readState(r *reader, m *member, sameKind bool) state {
	prefix, shape := m.key+".", m.parameter.Stored().Shape()
	s := state{steps: r.count(prefix + "step"), lastRate: r.number(prefix + "last_rate")}
	mayDiffer := o.retuned && sameKind
	for _, slot := range m.wantedSlots() {
		key := prefix + slot.name
		if mayDiffer && slices.Contains(optionalSlots, slot.name) && r.left[key] == nil {
			s.slots = append(s.slots, tensor.Zeros(slot.shape...))
		} else {
			s.slots = append(s.slots, r.copyOf(key, slot.shape))
		}
	}
	if r.left[prefix+"master"] != nil {
		s.master = r.copyOf(prefix+"master", shape)
	}
	if mayDiffer {
		for _, name := range optionalSlots {
			delete(r.left, prefix+name)
		}
	}
	return s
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
		r.faults = append(r.faults, tensor.Try(func() { copied = inner.Unmarked(t).Clone() }))
	}
	return copied
}

func (r *reader) number(key string) float64 {
	if t := r.copyOf(key, nil); t != nil {
		return t.Item()
	}
	return 0
}

func (r *reader) count(key string) int { return r.asCount(key, r.number(key)) }

func (r *reader) asCount(key string, v float64) int {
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
