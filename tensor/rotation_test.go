package tensor_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestRotationByAQuarterTurn(t *testing.T) {
	x, r := vectorOf[float32](1, 2, 3, 4), tensor.Rotation{Cos: tensor.Zeros(2), Sin: tensor.Ones(2)}
	expect.Values(t, r.Apply(x), -3, -4, 1, 2)
	r.Interleaved = true
	expect.Values(t, r.Apply(x), -2, 1, -4, 3)
	expect.Refused(t, "2·pairs", func() { r.Apply(tensor.Ones(5)) })
}

// Float64 has no kernel, so it checks the others.
func TestRotationAgreesWithItsComposition(t *testing.T) {
	f := tensor.Factory{DType: tensor.BFloat16, Generator: tensor.NewGenerator(1)}
	for _, pairs := range []int{1, 7, 32, 45} {
		x, seed := f.Randn(2, 5, 3, 2*pairs).Transpose(1, 2), f.Randn(2, 3, 5, 2*pairs)
		angles := f.Randn(2, 1, 5, pairs).To(tensor.Float32)
		r := tensor.Rotation{Cos: angles.Cos(), Sin: angles.Sin(), Interleaved: pairs == 7}
		run := func(dtype tensor.DType) *tensor.Tensor {
			in := x.To(dtype).Detach().RequireGrad()
			y := r.Apply(in)
			expect.NoError(t, grad.Backward(y.Mul(seed.To(dtype)).Sum()))
			return tensor.Stack(0, y, in.Grad())
		}
		expectWithin(t, "float32", run(tensor.Float32), run(tensor.Float64), 1e-7)
		expectWithin(t, "bfloat16", run(tensor.BFloat16), run(tensor.Float64), 2e-3)
	}
}
