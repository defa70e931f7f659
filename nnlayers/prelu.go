package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// PReLU is a leaky ReLU that learns its slope.
type PReLU struct {
	module.Base
	Weight *grad.Parameter // [slopes]
}

// NewPReLU returns a PReLU with one slope, or one for each channel. They start at 0.25.
// Option: [WeightInit].
func NewPReLU(slopes int, options ...Option) *PReLU {
	kit.NeedPositive("NewPReLU", slopes)
	var b kit.Builder
	b.Read("NewPReLU", options, b.AcceptWeightInit())
	return module.Register(&PReLU{Weight: b.Weight(Constant(0.25), slopes)})
}

// Forward keeps the shape of x, which is [batch, channels, ...] if there are several slopes.
func (l *PReLU) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = l.Received(x)
	slopes, shape := l.Weight.ValueFor(x), slices.Repeat([]int{1}, x.Rank())
	if count := slopes.Numel(); count > 1 {
		if x.Rank() < 2 || x.Size(1) != count {
			kit.Fail("PReLU", x, "needs an input [batch, %d, ...]", count)
		}
		shape[1] = count
	}
	return l.Observed(tensor.Where(x.GtScalar(0), x, x.Mul(slopes.Reshape(shape...))))
}
