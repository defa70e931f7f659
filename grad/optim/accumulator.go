package optim

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// An Accumulator builds the gradient of one large batch from several small ones.
// Backward alone adds gradients up; this also weighs parts of unequal size, and sums
// those of 16-bit parameters in float32.
type Accumulator struct {
	model module.Module
	sums  []partialSum // nil between batches
	count float64
	// The sums are over count examples and divided by unit, the size of the largest part.
	// So no loss is scaled up, which could overflow in a 16-bit backward pass.
	unit float64
}

// A partialSum is a parameter's gradient so far: its own, and for a 16-bit one, wide.
type partialSum struct {
	key       string
	parameter *grad.Parameter
	wide      *tensor.Tensor
	pass      *core.Pass // the last to have added to it, as far as the accumulator knows
}

// NewAccumulator returns an accumulator for the gradients of model.
func NewAccumulator(model module.Module) *Accumulator { return &Accumulator{model: model} }

// Backward adds the gradient of loss, a mean over count examples or tokens. If count is
// 0 the loss is ignored, and may be nil. The first call after Finish drops the gradients of
// the batch before. It is an error if that, or the weighing, would spoil those of a
// plain grad.Backward.
func (a *Accumulator) Backward(loss *tensor.Tensor, count int) error {
	if count < 0 {
		return fmt.Errorf("optim: a loss cannot be the mean of %d terms", count)
	}
	if a.count == 0 {
		if err := a.checkNothingWaits(); err != nil {
			return err
		}
		a.begin()
	}
	if err := a.checkKept(); err != nil || count == 0 {
		return err
	}
	if size := float64(count); size > a.unit {
		a.scale(a.unit / size)
		a.unit = size
	} else if size < a.unit {
		loss = loss.MulScalar(size / a.unit)
	}
	if err := grad.Backward(loss); err != nil {
		return err
	}
	a.count += float64(count)
	for i, s := range a.sums {
		if pass := leafOf(s.parameter).GradState().Pass; pass != s.pass {
			a.sums[i].pass, pass.OfAccumulator = pass, true
		}
	}
	return tensor.Try(a.widen)
}

const plainAdvice = "add that term to each part's loss, or run its Backward after Finish"

// checkNothingWaits refuses to drop gradients that no step has used, unless the
// program has read some.
func (a *Accumulator) checkNothingWaits() (err error) {
	for key, p := range module.Parameters(a.model) {
		g, ok := gradientOf(p)
		if !ok || g.Pass == nil || g.Pass.OfAccumulator || g.Pass.Stepped() {
			continue
		}
		if leafOf(p).Seen() {
			return nil
		}
		err = fmt.Errorf("optim: %q holds a gradient from grad.Backward, which the accumulator would drop; "+
			"%s, or call ZeroGrad first if that is meant", key, plainAdvice)
	}
	return err
}

func (a *Accumulator) begin() {
	*a = Accumulator{model: a.model}
	for key, p := range module.Parameters(a.model) {
		if p.ZeroGrad(); p.Trainable() {
			leafOf(p).SetAccumulating(true)
			a.sums = append(a.sums,
				partialSum{key: key, parameter: p, pass: leafOf(p).GradState().Pass})
		}
	}
}

func (a *Accumulator) end() {
	for _, s := range a.sums {
		leafOf(s.parameter).SetAccumulating(false)
	}
	*a = Accumulator{model: a.model}
}

// checkKept gives up a batch whose earlier parts are lost, or mixed with another loss.
func (a *Accumulator) checkKept() (err error) {
	for _, s := range a.sums {
		switch state := leafOf(s.parameter).GradState(); {
		case !s.parameter.Trainable():
			continue
		case !state.Accumulating:
			err = fmt.Errorf("optim: the gradient of %q was cleared during an accumulation, which needs no "+
				"ZeroGrad; to give up a batch, make a new Accumulator", s.key)
		case state.Pass != s.pass:
			err = fmt.Errorf("optim: another loss reached %q during an accumulation, and would be weighed like a part; "+
				"%s, or keep it away with grad.OnlyIn", s.key, plainAdvice)
		default:
			continue
		}
		a.end()
		module.ZeroGrad(a.model)
		return err
	}
	return nil
}

// widen moves 16-bit gradients into their float32 sums.
func (a *Accumulator) widen() {
	for i := range a.sums {
		s := &a.sums[i]
		g, ok := gradientOf(s.parameter)
		if !ok || !isHalf(g.Tensor) {
			continue
		}
		if s.wide == nil {
			s.wide = g.To(tensor.Float32)
		} else {
			s.wide.AddInPlace(g.Tensor)
		}
		s.parameter.ZeroGrad()
		leafOf(s.parameter).SetAccumulating(true)
	}
}

func (a *Accumulator) scale(factor float64) {
	var all []*tensor.Tensor
	for _, s := range a.sums {
		if s.wide != nil {
			all = append(all, s.wide)
		}
		if g, ok := gradientOf(s.parameter); ok {
			all = append(all, g.Tensor)
		}
	}
	scaleAll(all, factor)
}

// Finish turns the gradients into those of the mean over all parts. Call it before
// clipping or stepping. If no part had an example it returns [ErrNoGradient].
func (a *Accumulator) Finish() error {
	defer a.end()
	if a.count == 0 {
		return fmt.Errorf("optim: %w, since nothing was accumulated", ErrNoGradient)
	}
	if err := a.checkKept(); err != nil {
		return err
	}
	return tensor.Try(func() {
		a.widen()
		a.scale(a.unit / a.count)
		for _, s := range a.sums {
			if stored := s.parameter.Stored(); s.wide != nil && s.parameter.Trainable() {
				inner.Of(stored).SetGrad(inner.Of(s.wide.To(stored.DType())))
			}
		}
	})
}
