// Package distributions has probability distributions whose parameters are tensors, as
// torch.distributions does. Their densities, entropies and divergences have derivatives.
//
// A distribution holds a batch of itself, with the broadcast shape of its parameters. LogProb,
// Entropy and KL give one value for each member, so sum over the dimensions that make one event.
// A sample has the shape that is asked for, followed by the batch's. A nil stream means the
// default generator. Sample has no history, and RSample passes gradients to the parameters.
//
// A parameter or value outside its range, NaN too, panics with a *tensor.Error. Parameters
// in 16 bits are widened to float32.
package distributions

import (
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// widened returns a parameter in float32 or float64.
func widened(t *tensor.Tensor) *tensor.Tensor {
	if !t.DType().IsFloat() {
		refuse(t, "a parameter must have a floating-point dtype")
	}
	if t.DType().Size() < tensor.Float32.Size() {
		return t.To(tensor.Float32)
	}
	return t
}

// broadcast returns two parameters in one shape and dtype.
func broadcast(a, b *tensor.Tensor) (_, _ *tensor.Tensor) {
	a, b = widened(a), widened(b)
	both := a.Detach().Add(b.Detach())
	return a.To(both.DType()).Expand(both.Shape()...), b.To(both.DType()).Expand(both.Shape()...)
}

func refuse(t *tensor.Tensor, format string, args ...any) {
	core.Fail(fmt.Errorf(format, args...), (*core.Tensor)(t))
}

// need refuses t unless all of holds, which has t's shape, is true.
func need(t, holds *tensor.Tensor, rule string) {
	if holds.All().Item() == 0 {
		refuse(t, "%s, and one is %v", rule, tensor.ToSlice[float64](t.MaskedSelect(holds.LogicalNot()))[0])
	}
}

func needFinite(t *tensor.Tensor, name string) { need(t, t.IsFinite(), name+" must be finite") }

func needPositive(t *tensor.Tensor, name string) {
	need(t, t.GtScalar(0).LogicalAnd(t.IsFinite()), name+" must be positive and finite")
}

func needFraction(t *tensor.Tensor, name string) {
	need(t, t.GeScalar(0).LogicalAnd(t.LeScalar(1)), name+" must be between 0 and 1")
}

// drawing returns a factory of values like t's, and the shape of samples of it.
func drawing(t *tensor.Tensor, stream *tensor.Generator, shape []int) (tensor.Factory, []int) {
	f := t.Factory()
	f.Generator = stream
	return f, slices.Concat(shape, t.Shape())
}

// precision returns the gap between 1 and the next number of t's dtype.
func precision(t *tensor.Tensor) float64 {
	if t.DType() == tensor.Float64 {
		return 0x1p-52
	}
	return 0x1p-23
}

// inside moves probabilities off 0 and 1, so that their logarithms and gradients are finite.
func inside(probs *tensor.Tensor) *tensor.Tensor {
	return probs.Clamp(precision(probs), 1-precision(probs))
}

// weighted returns weight·logs, where a weight of zero cancels even an infinite logarithm.
func weighted(weight, logs *tensor.Tensor) *tensor.Tensor {
	cancelled := weight.EqScalar(0).LogicalAnd(logs.IsInf())
	return weight.Mul(tensor.Where(cancelled, logs.Factory().Zeros(), logs))
}
