package optim

import (
	"errors"
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// An objective is a loss as a function of one vector that holds all trainable weights.
type objective struct {
	optimizer   *Optimizer
	members     []*member
	loss        func() *tensor.Tensor
	sign        float64 // -1 to maximize
	evaluations int
}

// A point is what the objective gave for some weights.
type point struct {
	loss     float64
	gradient *tensor.Tensor
}

func newObjective(o *Optimizer, loss func() *tensor.Tensor) (*objective, error) {
	f := &objective{optimizer: o, loss: loss, sign: 1}
	if o.members[0].settings.maximize {
		f.sign = -1
	}
	for _, m := range o.members {
		if !m.parameter.Trainable() {
			continue
		}
		if dtype := m.parameter.Stored().DType(); dtype != tensor.Float32 && dtype != tensor.Float64 {
			return nil, fmt.Errorf("optim: LBFGS needs float32 or float64, and %q is %v", m.key, dtype)
		}
		f.members = append(f.members, m)
	}
	switch {
	case o.portion() != nil:
		return nil, errors.New("optim: LBFGS needs the whole model, and that is divided among ranks")
	case loss == nil:
		return nil, errors.New("optim: the loss function is nil")
	case f.members == nil:
		return nil, fmt.Errorf("optim: %w, since all are frozen", ErrNoGradient)
	}
	return f, nil
}

func storedOf(m *member) *tensor.Tensor { return inner.Unmarked(m.parameter.Stored()) }

// joined returns the parts of all members as one new vector.
func joined(members []*member, part func(*member) *tensor.Tensor) *tensor.Tensor {
	parts := make([]*tensor.Tensor, len(members))
	for i, m := range members {
		parts[i] = part(m).Reshape(-1)
	}
	return tensor.Cat(0, parts...)
}

// parted is the opposite of joined, along the last dimension of t.
func parted(members []*member, t *tensor.Tensor) (parts []*tensor.Tensor) {
	from := 0
	for _, m := range members {
		to := from + storedOf(m).Numel()
		parts, from = append(parts, t.Slice(-1, from, to)), to
	}
	return parts
}

func (f *objective) weights() *tensor.Tensor { return joined(f.members, storedOf) }

func (f *objective) moveTo(weights *tensor.Tensor) {
	for i, part := range parted(f.members, weights) {
		stored := storedOf(f.members[i])
		stored.CopyFrom(part.Reshape(stored.Shape()...))
	}
}

// at moves the model to weights, and evaluates it there.
func (f *objective) at(weights *tensor.Tensor) (point, error) {
	f.moveTo(weights)
	f.evaluations++
	f.optimizer.ZeroGrad()
	loss := f.loss()
	if err := errors.Join(grad.Backward(loss), f.optimizer.agreeWithRanks()); err != nil {
		return point{}, err
	}
	gradients, err := f.optimizer.checkedGradients()
	if err != nil {
		return point{}, err
	}
	f.optimizer.countMisses(gradients)
	if !isFinite(loss.Item()) {
		return point{}, fmt.Errorf("optim: the loss %w", ErrNotFinite)
	}
	g := joined(f.members, func(m *member) *tensor.Tensor {
		if g, ok := gradientOf(m.parameter); ok {
			return g.Detach()
		}
		return storedOf(m).ZerosLike()
	})
	return point{f.sign * loss.Item(), g.MulScalarInPlace(f.sign)}, nil
}
