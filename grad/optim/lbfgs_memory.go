package optim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/tensor"
)

// curvature is what LBFGS has learnt of the loss. Its tensors are never changed, so a copy of
// the struct is a snapshot.
type curvature struct {
	members        []*member      // whose weights the vectors hold
	step, gradient *tensor.Tensor // the last update, and the gradient before it; nil at first
	secants        []secant       // oldest first
}

// A secant is an update, and the change in the gradient that it made.
type secant struct {
	step, change *tensor.Tensor
	product      float64 // of the two
}

func newSecant(step, change *tensor.Tensor) secant { return secant{step, change, dot(step, change)} }

// over returns the memory for a step of members, on their device and in their dtype. It is empty
// if some parameter was frozen or unfrozen since.
func (c curvature) over(members []*member) curvature {
	if !slices.Equal(c.members, members) || c.step == nil {
		return curvature{members: members}
	}
	like := storedOf(members[0])
	follow := func(t *tensor.Tensor) *tensor.Tensor { return t.ToDevice(like.Device()).To(like.DType()) }
	c.step, c.gradient, c.secants = follow(c.step), follow(c.gradient), slices.Clone(c.secants)
	for i, s := range c.secants {
		c.secants[i].step, c.secants[i].change = follow(s.step), follow(s.change)
	}
	return c
}

// direction learns from the new gradient g, and returns -g times the estimated inverse Hessian,
// by Nocedal's two loops.
func (c *curvature) direction(g *tensor.Tensor, history int) *tensor.Tensor {
	if c.gradient != nil {
		// Without positive curvature the estimate would no longer point downhill.
		if s := newSecant(c.step, g.Sub(c.gradient)); s.product > 1e-10 {
			c.secants = append(c.secants[max(0, len(c.secants)+1-history):], s)
		}
	}
	c.gradient = g
	d, shares := g.Neg(), make([]float64, len(c.secants))
	for i, s := range slices.Backward(c.secants) {
		shares[i] = dot(s.step, d) / s.product
		d.SubInPlace(s.change.MulScalar(shares[i]))
	}
	if len(c.secants) > 0 {
		newest := c.secants[len(c.secants)-1]
		d.MulScalarInPlace(newest.product / dot(newest.change, newest.change))
	}
	for i, s := range c.secants {
		d.AddInPlace(s.step.MulScalar(shares[i] - dot(s.change, d)/s.product))
	}
	return d
}

const historySuffix = ".history"

// StateDict returns what [Optimizer.StateDict] does, and for each parameter an entry such as
// "hidden.weight.history". Its rows are the last update and gradient, then each secant's two.
func (l *LBFGS) StateDict() (map[string]*tensor.Tensor, error) {
	dict, err := l.optimizer.StateDict()
	if err != nil || l.memory.step == nil {
		return dict, err
	}
	rows := []*tensor.Tensor{l.memory.step, l.memory.gradient}
	for _, s := range l.memory.secants {
		rows = append(rows, s.step, s.change)
	}
	for i, part := range parted(l.memory.members, tensor.Stack(0, rows...)) {
		dict[l.memory.members[i].key+historySuffix] = part.Clone()
	}
	return dict, nil
}

// LoadStateDict copies in what StateDict returned. On an error the optimizer is as it was.
func (l *LBFGS) LoadStateDict(dict map[string]*tensor.Tensor) error {
	var memory curvature
	var parts []*tensor.Tensor
	dict = maps.Clone(dict)
	for _, m := range l.optimizer.members {
		key := m.key + historySuffix
		part := dict[key]
		if part == nil {
			continue
		}
		delete(dict, key)
		memory.members, parts = append(memory.members, m), append(parts, part)
		fits := part.Rank() == 2 && part.Size(1) == storedOf(m).Numel() &&
			part.Size(0) == parts[0].Size(0) && part.Size(0) > 0 && part.Size(0)%2 == 0
		if !fits {
			return fmt.Errorf("optim: this is not the state of this LBFGS: %q has shape %v",
				key, part.Shape())
		}
	}
	if parts != nil {
		rows := tensor.Cat(1, parts...).Unbind(0)
		memory.step, memory.gradient = rows[0], rows[1]
		for pair := range slices.Chunk(rows[2:], 2) {
			memory.secants = append(memory.secants, newSecant(pair[0], pair[1]))
		}
	}
	if err := l.optimizer.LoadStateDict(dict); err != nil {
		return err
	}
	l.memory = memory
	return nil
}
