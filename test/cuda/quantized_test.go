//go:build cuda

package cuda_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestQuantizedWeightsStayCompressed(t *testing.T) {
	f := tensor.Factory{Generator: tensor.NewGenerator(1)}
	gpu, values, bias := openGPU(t), f.Randn(5, 64), f.Randn(5)
	run := func(weight *tensor.Tensor) (y, gradient *tensor.Tensor) {
		x := weight.Embedding(tensor.FromSlice([]int{4, 0, 4}).ToDevice(weight.Device())).RequireGrad()
		y = x.Linear(weight, bias.ToDevice(weight.Device()))
		expect.NoError(t, grad.Backward(y.Sum()))
		return y.Detach().ToDevice(tensor.CPU), x.Grad().ToDevice(tensor.CPU)
	}
	for _, encoding := range []tensor.Encoding{tensor.Int8Rows, tensor.Q4_0, tensor.F16} {
		weight := values.ToDevice(gpu).Quantize(encoding).Clone()
		if weight.Device() != gpu || weight.Encoding() != encoding {
			t.Fatalf("got %v", weight)
		}
		y, gradient := run(weight)
		wantY, wantGradient := run(weight.ToDevice(tensor.CPU).Dequantize())
		wantNear(t, "the result", y, wantY, 1e-4)
		wantNear(t, "the gradient", gradient, wantGradient, 1e-4)
	}
}
