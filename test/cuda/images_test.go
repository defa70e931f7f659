//go:build cuda

package cuda_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/tensor"
)

type op = func(in []*tensor.Tensor) *tensor.Tensor

// channelsLast returns the values of x with a pixel's channels side by side.
func channelsLast(x *tensor.Tensor) *tensor.Tensor {
	return x.MoveDim(1, -1).Clone().MoveDim(-1, 1)
}

func TestPoolsAndResizing(t *testing.T) {
	tensor.Seed(10)
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 18 {
		dims := 1 + trial%3
		each := func(least, most int) (values []int) {
			for range dims {
				values = append(values, least+r.IntN(most-least+1))
			}
			return values
		}
		// Whole numbers make ties, of which the first must win.
		x := tensor.Randn(append([]int{2, 3 + r.IntN(2)}, each(5, 7)...)...).MulScalar(2).Round()
		layout := func(x *tensor.Tensor) *tensor.Tensor { return x }
		if trial%2 == 0 {
			layout = channelsLast
		}
		size, target := each(2, 3), each(1, 8)
		o := tensor.MaxPoolOptions{
			Stride: each(1, 3), Padding: each(0, 1), Dilation: each(1, 2), CeilMode: r.IntN(2) == 0,
		}
		mean := tensor.AvgPoolOptions{
			Stride: o.Stride, Padding: o.Padding, CeilMode: o.CeilMode,
			ExcludePadding: r.IntN(2) == 0,
		}
		withIndices := func(values, indices *tensor.Tensor) *tensor.Tensor {
			return tensor.Stack(0, values, indices.To(values.DType()))
		}
		for name, fn := range map[string]func(x *tensor.Tensor) *tensor.Tensor{
			"MaxPool": func(x *tensor.Tensor) *tensor.Tensor {
				return withIndices(x.MaxPoolWithIndices(size, o))
			},
			"AdaptiveMaxPool": func(x *tensor.Tensor) *tensor.Tensor {
				return withIndices(x.AdaptiveMaxPoolWithIndices(target...))
			},
			"AvgPool": func(x *tensor.Tensor) *tensor.Tensor {
				pools := []func([]int, tensor.AvgPoolOptions) *tensor.Tensor{
					x.AvgPool1d, x.AvgPool2d, x.AvgPool3d,
				}
				return pools[dims-1](size, mean)
			},
			"Interpolate": func(x *tensor.Tensor) *tensor.Tensor {
				modes := []tensor.InterpolateMode{tensor.Nearest, tensor.Bicubic, tensor.Area}
				return x.Interpolate(target, tensor.InterpolateOptions{Mode: modes[dims-1]})
			},
		} {
			wantLikeCPU(t, fmt.Sprint(name, x.Shape(), size, target, o),
				func(in []*tensor.Tensor) *tensor.Tensor { return fn(layout(in[0])) }, x)
		}
	}
}

func TestMaxPoolOfNaNAndInfinities(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	x := tensor.FromSlice([]float64{-inf, -inf, -inf, 1, nan, inf, nan, nan, 2, inf}, 1, 1, 10)
	pool := func(x *tensor.Tensor) *tensor.Tensor {
		return x.MaxPool1d([]int{3}, tensor.MaxPoolOptions{Stride: []int{1}, Padding: []int{1}})
	}
	wantLikeCPU(t, "MaxPool1d", func(in []*tensor.Tensor) *tensor.Tensor { return pool(in[0]) }, x)
	wantNear(t, "MaxPool1d without a graph", pool(x.ToDevice(openGPU(t))), pool(x), 0)
}

func TestGradientOfADilatedPoolNeedsNoTableOfAllTaps(t *testing.T) {
	const length, window, word = 4000, 200, 8
	x := leavesOn(openGPU(t), []int{1, 1, length})[0]
	y := x.MaxPool1d([]int{window}, tensor.MaxPoolOptions{Stride: []int{1}, Dilation: []int{2}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect.NoError(t, grad.Backward(y.Sum()))
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > length*window*word/2 {
		t.Errorf("the gradient of %d values took %d bytes of the host's memory", length, bytes)
	}
	expect.Values(t, x.Grad().Sum(), float64(y.Numel()))
}

func TestSecondDerivativesOfImageOps(t *testing.T) {
	tensor.Seed(11)
	strided := tensor.ConvOptions{Stride: []int{2}, Padding: []int{1}, Groups: 2}
	for name, fn := range map[string]op{
		"Conv2d": func(in []*tensor.Tensor) *tensor.Tensor {
			return in[0].Conv2d(in[1], nil, strided)
		},
		"ConvTranspose2d": func(in []*tensor.Tensor) *tensor.Tensor {
			return in[0].ConvTranspose2d(in[1], nil, tensor.ConvTransposeOptions{Stride: []int{2}})
		},
		"pools and a norm": func(in []*tensor.Tensor) *tensor.Tensor {
			y := in[0].MaxPool2d([]int{3}, tensor.MaxPoolOptions{Stride: []int{1}})
			y = y.AdaptiveAvgPool2d(2, 3)
			return y.BatchNorm(in[1].Sum(1, 2, 3), nil, tensor.BatchNormOptions{Training: true})
		},
	} {
		x, weight := tensor.Randn(2, 4, 6, 7), tensor.Randn(4, 2, 3, 3).MulScalar(0.3)
		second := func(device tensor.Device) []*tensor.Tensor {
			var in []*tensor.Tensor
			for _, values := range []*tensor.Tensor{x, weight} {
				in = append(in, values.To(tensor.Float64).ToDevice(device).RequireGrad())
			}
			first, err := grad.Of([]*tensor.Tensor{fn(in).Sin().Sum()}, in, grad.CreateGraph())
			expect.NoError(t, err)
			penalty := first[0].Square().Sum().Add(first[1].Square().Sum())
			grads, err := grad.Of([]*tensor.Tensor{penalty}, in)
			expect.NoError(t, err)
			return grads
		}
		want := second(tensor.CPU)
		for i, got := range second(openGPU(t)) {
			wantNear(t, name, got, want[i], 1e-9)
		}
	}
}

func TestRunningStatisticsMoveAsOnTheCPU(t *testing.T) {
	tensor.Seed(12)
	x := channelsLast(tensor.Randn(3, 6, 5, 4).AddScalar(2).To(tensor.BFloat16))
	moved := func(device tensor.Device, dtype tensor.DType) *tensor.Tensor {
		both := tensor.Factory{Device: device, DType: dtype}.Full(0.5, 6, 2)
		x.ToDevice(device).To(dtype).BatchNorm(nil, nil, tensor.BatchNormOptions{
			Training: true, Momentum: 0.3,
			RunningMean: both.Select(1, 0), RunningVar: both.Select(1, 1),
		})
		return both
	}
	want := moved(tensor.CPU, tensor.Float64)
	for dtype, tolerance := range tolerances {
		wantNear(t, dtype.String(), moved(openGPU(t), dtype), want, tolerance)
	}

	f := tensor.Factory{Device: openGPU(t)}
	o := tensor.BatchNormOptions{Training: true, RunningMean: f.Zeros(6), RunningVar: f.Ones(6)}
	loss := f.Ones(6).RequireGrad().Mul(o.RunningVar).Sum()
	f.Randn(4, 6).BatchNorm(nil, nil, o)
	expect.Error(t, grad.Backward(loss), "in place")
}

func TestResNetPassAsOnTheCPU(t *testing.T) {
	// The results are the logits, a running variance, and the gradient that has come farthest.
	run := func(device tensor.Device, mode string) (results []*tensor.Tensor) {
		tensor.Seed(13)
		config := resnet.Config{Blocks: [4]int{1, 1, 1, 1}, Channels: 3, Width: 4, Classes: 5}
		model, images := resnet.New(config), tensor.Randn(4, 3, 40, 36).ToDevice(device)
		expect.NoError(t, module.ToDevice(model, device))
		forward := func(in ...*tensor.Tensor) *tensor.Tensor { return model.Forward(in[0]) }
		pass := func(in ...*tensor.Tensor) error {
			if mode == "Checkpoint" {
				results = append(results, grad.Checkpoint(forward, in...))
			} else {
				results = append(results, forward(in...))
			}
			return grad.Backward(grad.Keep(results[0]).Square().Mean())
		}
		switch mode {
		case "Autocast":
			expect.NoError(t, grad.Autocast(tensor.Float16, pass, images))
		case "DetectNaN":
			expect.NoError(t, grad.DetectNaN(pass, images))
		default:
			expect.NoError(t, grad.Scope(pass, images))
		}
		return append(results, model.BN1.RunningVar, model.Conv1.Weight.Grad())
	}
	for mode, tolerance := range map[string]float64{
		"Scope": 1e-4, "Checkpoint": 1e-4, "DetectNaN": 1e-4, "Autocast": 1e-2,
	} {
		want := run(tensor.CPU, mode)
		for i, got := range run(openGPU(t), mode) {
			wantNear(t, fmt.Sprint("result ", i, " under ", mode), got, want[i], tolerance)
		}
	}
}
