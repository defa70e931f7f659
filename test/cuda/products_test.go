//go:build cuda

package cuda_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

type operation = func(in ...*tensor.Tensor) *tensor.Tensor

func linear(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Linear(in[1], in[2]) }

func leavesOn(device tensor.Device, shapes ...[]int) (leaves []*tensor.Tensor) {
	f := tensor.Factory{Generator: tensor.NewGenerator(5)}
	for _, shape := range shapes {
		leaves = append(leaves, f.Randn(shape...).MulScalar(0.3).ToDevice(device).RequireGrad())
	}
	return leaves
}

// withGradients returns y and, for a fixed gradient of y, those of the inputs.
func withGradients(t *testing.T, y *tensor.Tensor, in []*tensor.Tensor, o ...grad.Option) []*tensor.Tensor {
	dy := leavesOn(y.Device(), y.Shape())[0].Detach().To(y.DType())
	grads, err := grad.Of([]*tensor.Tensor{y}, in, append(o, grad.OutputGrads(dy))...)
	expect.NoError(t, err)
	return append([]*tensor.Tensor{y}, grads...)
}

func inTF32(t *testing.T, allowed bool, op operation) operation {
	return func(in ...*tensor.Tensor) (y *tensor.Tensor) {
		expect.NoError(t, grad.AllowTF32(allowed, func(in ...*tensor.Tensor) error {
			y = op(in...)
			return nil
		}, in...))
		return y
	}
}

func skipWithoutTF32(t *testing.T) {
	in := leavesOn(openGPU(t), []int{256, 256}, []int{256, 256}, []int{256})
	if inTF32(t, true, linear)(in...).Equal(linear(in...)) {
		standInCounter(t, "cudasim_launches") // which skips on a real GPU, such as a Volta
		t.Fatal("TF32 changed nothing")
	}
}

func TestTF32ReachesAnOpAndItsDerivativesOnlyByRequest(t *testing.T) {
	skipWithoutTF32(t)
	matMul := func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].MatMul(in[1]) }
	for name, c := range map[string]struct {
		op     operation
		shapes [][]int
	}{
		"MatMul":  {matMul, [][]int{{64, 64}, {64, 64}}},
		"batched": {matMul, [][]int{{2, 64, 64}, {2, 64, 64}}},
		"Linear": {func(in ...*tensor.Tensor) *tensor.Tensor {
			return linear(in[0], in[1], in[0].Detach().Select(0, 0))
		}, [][]int{{64, 64}, {64, 64}}},
		"Checkpoint": {func(in ...*tensor.Tensor) *tensor.Tensor {
			return grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
				return matMul(in...).Tanh()
			}, in...)
		}, [][]int{{64, 64}, {64, 64}}},
		"Linear with a quantized weight": {func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Linear(in[0].Detach().Quantize(tensor.Q8_0), nil)
		}, [][]int{{64, 64}}},
		"Conv2d": {func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Conv2d(in[1], nil, tensor.ConvOptions{})
		}, [][]int{{2, 16, 6, 6}, {16, 16, 3, 3}}},
		"ConvTranspose2d": {func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].ConvTranspose2d(in[1], nil, tensor.ConvTransposeOptions{})
		}, [][]int{{2, 16, 4, 4}, {16, 16, 3, 3}}},
		"LSTM": {func(in ...*tensor.Tensor) *tensor.Tensor {
			hs, _ := in[0].LSTM(in[1], in[1], in[2])
			return hs
		}, [][]int{{2, 32, 128}, {32, 32}, {128, 32}}},
	} {
		run := func(op operation) []*tensor.Tensor {
			in := leavesOn(openGPU(t), c.shapes...)
			return withGradients(t, op(in...), in)
		}
		exact, forbidden := run(c.op), run(inTF32(t, true, inTF32(t, false, c.op)))
		for i, rounded := range run(inTF32(t, true, c.op)) {
			what := fmt.Sprint(name, ", result ", i)
			wantNear(t, what, rounded, exact[i], 3e-3)
			wantNear(t, what+", with TF32 off again", forbidden[i], exact[i], 0)
			if rounded.Equal(exact[i]) {
				t.Errorf("%s was not computed in TF32", what)
			}
		}
	}
}

func TestTF32DoesNotReachTheDerivativesOfOtherOps(t *testing.T) {
	skipWithoutTF32(t)
	gradient := func(in ...*tensor.Tensor) *tensor.Tensor {
		inverse := in[0].Add(in[0].Factory().Eye(64).MulScalar(4)).Inverse()
		return withGradients(t, inverse, in, grad.CreateGraph())[1]
	}
	in := leavesOn(openGPU(t), []int{64, 64})
	wantNear(t, "the gradient", inTF32(t, true, gradient)(in...), gradient(in...), 0)
}

// The child's cuBLAS is that of CUDA 12.0, if it is the stand-in's.
func TestBiasWithTheOldestCuBLAS(t *testing.T) {
	if os.Getenv("CUDASIM_CUBLAS_VERSION") == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestBiasWithTheOldestCuBLAS$")
		child.Env = append(os.Environ(), "CUDASIM_CUBLAS_VERSION=120002")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	tensor.Seed(14)
	wantLikeCPU(t, "Linear of a slice", func(in []*tensor.Tensor) *tensor.Tensor {
		return linear(in[0].Narrow(1, 0, 8), in[1], in[2])
	}, tensor.Randn(4, 64), tensor.Randn(8, 8), tensor.Randn(8))
}

func TestTF32StaysInItsGoroutine(t *testing.T) {
	skipWithoutTF32(t)
	in := leavesOn(openGPU(t), []int{64, 64}, []int{64, 64}, []int{64})
	exact, beside := linear(in...), make(chan *tensor.Tensor)
	inTF32(t, true, func(marked ...*tensor.Tensor) *tensor.Tensor {
		go func() { beside <- linear(in...); beside <- linear(marked...) }()
		wantNear(t, "another goroutine's product", <-beside, exact, 0)
		wantNear(t, "a worker's product", <-beside, linear(in...), 0)
		return nil
	})(in...)
}

func autocast(t *testing.T, dtype tensor.DType, op operation, in ...*tensor.Tensor) (y *tensor.Tensor) {
	expect.NoError(t, grad.Autocast(dtype, func(in ...*tensor.Tensor) error {
		y = op(in...)
		return nil
	}, in...))
	return y
}

func TestAutocastLinearIsAsOnTheCPU(t *testing.T) {
	for name, op := range map[string]operation{
		"plain": linear,
		"transposed": func(in ...*tensor.Tensor) *tensor.Tensor {
			return linear(in[0].T(), in[1].T(), in[2])
		},
		"strided": func(in ...*tensor.Tensor) *tensor.Tensor {
			return linear(in[0].Narrow(1, 1, 9).Unflatten(0, 2, 12), in[1].Narrow(1, 3, 9), in[2])
		},
		"of a vector": func(in ...*tensor.Tensor) *tensor.Tensor {
			return linear(in[0].Select(0, 1), in[1], in[2])
		},
		"twice, with a residual": func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Add(linear(linear(in...).Tanh(), in[1], in[2]))
		},
	} {
		for _, dtype := range []tensor.DType{tensor.BFloat16, tensor.Float16} {
			run := func(device tensor.Device) []*tensor.Tensor {
				in := leavesOn(device, []int{24, 24}, []int{24, 24}, []int{24})
				first := withGradients(t, autocast(t, dtype, op, in...), in)
				again := withGradients(t, autocast(t, dtype, op, in...), in, grad.CreateGraph())
				second := withGradients(t, again[1].Mul(again[2]), in, grad.AllowUnused())
				return append(first, second...)
			}
			got := run(openGPU(t))
			for i, want := range run(tensor.CPU) {
				wantNear(t, fmt.Sprint(name, " in ", dtype, ", result ", i), got[i], want, 1e-2)
			}
		}
	}
}

func TestAutocastLinearLaunchesLittle(t *testing.T) {
	launches := standInCounter(t, "cudasim_launches")
	in := leavesOn(openGPU(t), []int{600, 24}, []int{32, 24}, []int{32})
	dy := in[0].Factory().Ones(600, 32).To(tensor.BFloat16)
	before := launches()
	y := autocast(t, tensor.BFloat16, linear, in...)
	expect.NoError(t, grad.Backward(y, grad.OutputGrads(dy)))
	if n := launches() - before; n != 2 {
		t.Errorf("%d kernels ran beside the products, and a conversion and a sum would do", n)
	}
}
