package optim

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// An update is one step of one parameter. Its steps already count this one. By the time
// a rule gets it, none of its tensors has 16 bits.
type update struct {
	state
	rate            float64
	value, gradient *tensor.Tensor
}

// alike reports whether a and b, of one shape, agree in dtype, device and layout.
func alike(a, b *tensor.Tensor) bool {
	x, y := inner.Of(a), inner.Of(b)
	return x.DType() == y.DType() && x.Backend() == y.Backend() && x.Layout().Equal(y.Layout())
}

// fused returns the back end's own steps and their operands, if it has them: the
// value, the gradient, then each slot. It counts the writes that they will make.
func (u update) fused() (stepper prim.StepKernels, operands [4]prim.View, ok bool) {
	value := inner.Of(u.value)
	stepper, ok = value.Backend().(prim.StepKernels)
	steps := prim.FamilyOf[prim.StepKernels]{}
	if !ok || !value.Backend().Fuses(steps, value.DType()) || !alike(u.value, u.gradient) {
		return nil, operands, false
	}
	flat := prim.RowMajor(u.value.Numel()).At(u.value.StorageOffset())
	for i, t := range slices.Concat([]*tensor.Tensor{u.value, u.gradient}, u.slots) {
		if t != u.gradient {
			inner.Of(t).Storage().Changed()
		}
		operands[i] = inner.Of(t).View().With(flat)
	}
	return stepper, operands, true
}

// composed lets rule change the value and the slots in place by ordinary ops, with
// its temporaries in a scope.
func (u update) composed(rule func(value, gradient *tensor.Tensor, slots []*tensor.Tensor)) {
	_ = grad.Scope(func(in ...*tensor.Tensor) error { // the function returns no error
		rule(in[1], in[0], in[2:])
		return nil
	}, slices.Concat([]*tensor.Tensor{u.gradient, u.value}, u.slots)...)
}

// decayed returns the gradient with an L2 penalty on value added.
func decayed(gradient, value *tensor.Tensor, weightDecay float64) *tensor.Tensor {
	if weightDecay == 0 {
		return gradient
	}
	return gradient.Add(value.MulScalar(weightDecay))
}

// blend sets average to keep·average + (1 - keep)·sample.
func blend(average, sample *tensor.Tensor, keep float64) *tensor.Tensor {
	return average.AddInPlace(sample.Sub(average).MulScalarInPlace(1 - keep))
}
