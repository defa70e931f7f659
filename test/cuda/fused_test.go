//go:build cuda

package cuda_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// The CPU composes these ops from primitives in float64, so it shares no formula with the GPU's kernels.
var tolerances = map[tensor.DType]float64{tensor.Float64: 1e-11, tensor.Float32: 5e-5, tensor.BFloat16: 3e-2}

// widths reach a thread for each row, one warp, many warps, and several turns of a block.
var widths = []int{1, 7, 32, 67, 768, 5003}

// wantLikeCPU compares fn and its gradients. A nil input stays nil, and an integer one as it is.
func wantLikeCPU(t *testing.T, what string, fn func(in []*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) {
	t.Helper()
	run := func(device tensor.Device, dtype tensor.DType) []*tensor.Tensor {
		in, leaves := make([]*tensor.Tensor, len(inputs)), []*tensor.Tensor{}
		for i, x := range inputs {
			if x != nil && x.DType().IsFloat() {
				in[i] = x.To(tensor.BFloat16).ToDevice(device).To(dtype).RequireGrad() // exact in every dtype
				leaves = append(leaves, in[i])
			} else if x != nil {
				in[i] = x.ToDevice(device)
			}
		}
		y := fn(in)
		weights := tensor.Factory{Generator: tensor.NewGenerator(1), DType: tensor.BFloat16}.Rand(y.Shape()...)
		grads, err := grad.Of([]*tensor.Tensor{y}, leaves, grad.OutputGrads(weights.ToDevice(device).To(y.DType())))
		expect.NoError(t, err)
		return append([]*tensor.Tensor{y}, grads...)
	}
	want := run(tensor.CPU, tensor.Float64)
	for dtype, tolerance := range tolerances {
		for i, got := range run(openGPU(t), dtype) {
			wantNear(t, fmt.Sprintf("result %d of %s in %v", i, what, dtype), got, want[i], tolerance)
		}
	}
}

func TestSoftmax(t *testing.T) {
	tensor.Seed(1)
	for _, width := range widths {
		x := tensor.Randn(5, width).MulScalar(3)
		x.Select(0, 0).AddScalarInPlace(1000)
		x.Select(0, 1).Narrow(0, 0, width/2).Fill(math.Inf(-1))
		x.Select(0, 2).Fill(math.Inf(-1))
		x.At(3, width/2).Fill(math.NaN())
		wantLikeCPU(t, fmt.Sprint("Softmax of ", width), func(in []*tensor.Tensor) *tensor.Tensor { return in[0].Softmax(-1) }, x)
		wantLikeCPU(t, fmt.Sprint("LogSoftmax of ", width), func(in []*tensor.Tensor) *tensor.Tensor { return in[0].LogSoftmax(-1) }, x)
	}
}

func TestCrossEntropy(t *testing.T) {
	tensor.Seed(2)
	for _, width := range widths {
		targets := tensor.RandInt(width, 6)
		targets.At(2).Fill(-100)
		for _, smoothing := range []float64{0, 0.2} {
			wantLikeCPU(t, fmt.Sprint("CrossEntropy of ", width), func(in []*tensor.Tensor) *tensor.Tensor {
				return in[0].CrossEntropyWith(in[1], tensor.ClassLossOptions{LabelSmoothing: smoothing, Reduction: tensor.ReduceNone})
			}, tensor.Randn(6, width).MulScalar(3), targets)
		}
	}

	gpu := openGPU(t)
	logits := tensor.Factory{Device: gpu}.Zeros(2, 40).RequireGrad()
	expect.NoError(t, grad.Backward(logits.CrossEntropy(tensor.FromSlice([]int64{1, 1 << 33}, 2).ToDevice(gpu))))
	expect.Error(t, gpu.Synchronize(), "index 8589934592 is out of range for a dimension of size 40")
}

func TestRowNorms(t *testing.T) {
	tensor.Seed(3)
	for _, width := range widths[1:] {
		x, shape := tensor.Randn(3, 2, width).AddScalar(2), []int{width}
		for _, affine := range [][]*tensor.Tensor{{nil, nil}, {tensor.Randn(width), nil}, {tensor.Randn(width), tensor.Randn(width)}} {
			wantLikeCPU(t, fmt.Sprint("LayerNorm of ", width), func(in []*tensor.Tensor) *tensor.Tensor {
				return in[0].LayerNorm(shape, in[1], in[2], 1e-3)
			}, x, affine[0], affine[1])
			wantLikeCPU(t, fmt.Sprint("RMSNorm of ", width), func(in []*tensor.Tensor) *tensor.Tensor {
				return in[0].RMSNorm(shape, in[1], 1e-3)
			}, x, affine[0])
		}
	}
}

func TestBatchNorm(t *testing.T) {
	tensor.Seed(4)
	for _, x := range []*tensor.Tensor{tensor.Randn(9, 6), tensor.Randn(3, 6, 8, 9), tensor.Randn(3, 5, 7, 6).MoveDim(3, 1)} {
		for _, training := range []bool{true, false} {
			for _, affine := range [][]*tensor.Tensor{{nil, nil}, {tensor.Randn(6), tensor.Randn(6)}} {
				wantLikeCPU(t, fmt.Sprint("BatchNorm of ", x.Shape()), func(in []*tensor.Tensor) *tensor.Tensor {
					f := in[0].Factory()
					options := tensor.BatchNormOptions{Training: training, RunningMean: f.Full(0.5, 6), RunningVar: f.Full(2, 6)}
					return in[0].BatchNorm(in[1], in[2], options)
				}, x.AddScalar(1), affine[0], affine[1])
			}
		}
	}
}

func TestAttention(t *testing.T) {
	tensor.Seed(8)
	for n, c := range []struct{ heads, keyHeads, queries, keys, width, valueWidth int }{
		{1, 1, 1, 1, 1, 1}, {4, 2, 5, 9, 8, 3}, {2, 2, 1, 150, 16, 16}, {2, 1, 131, 70, 20, 67}, {1, 1, 70, 131, 70, 5},
	} {
		q := tensor.Randn(2, c.queries, c.heads, c.width).Transpose(1, 2)
		k, v := tensor.Randn(2, c.keyHeads, c.keys, c.width), tensor.Randn(2, c.keyHeads, c.keys, c.valueWidth)
		visible := tensor.Rand(2, 1, c.queries, c.keys).GtScalar(0.3)
		visible.Select(0, 0).Select(1, 0).Zero()
		added := tensor.Randn(c.keys, c.queries).To(tensor.BFloat16).T()
		for variant, o := range []tensor.AttentionOptions{
			{}, {Causal: tensor.CausalBottomRight}, {Causal: tensor.CausalTopLeft, Mask: added}, {Mask: visible, Dropout: 0.25, Scale: 0.2},
		} {
			wantLikeCPU(t, fmt.Sprint("Attention ", n, ", variant ", variant), func(in []*tensor.Tensor) *tensor.Tensor {
				o := o
				o.GroupedQueries, o.Stream = true, tensor.NewGenerator(9)
				if o.Mask != nil {
					o.Mask = o.Mask.ToDevice(in[0].Device())
				}
				return in[0].AttentionWith(in[1], in[2], o)
			}, q, k, v)
		}
	}
}

func TestLSTM(t *testing.T) {
	tensor.Seed(5)
	const steps, batch, hidden = 4, 9, 33
	inputs := []*tensor.Tensor{
		tensor.Randn(steps, batch, 4*hidden), tensor.Randn(batch, hidden), tensor.Randn(batch, hidden), tensor.Randn(4*hidden, hidden).MulScalar(0.2),
	}
	for name, result := range map[string]func(hs, cs *tensor.Tensor) *tensor.Tensor{
		"h":    func(hs, _ *tensor.Tensor) *tensor.Tensor { return hs },
		"c":    func(_, cs *tensor.Tensor) *tensor.Tensor { return cs },
		"both": func(hs, cs *tensor.Tensor) *tensor.Tensor { return tensor.Stack(0, hs, cs) },
	} {
		wantLikeCPU(t, "LSTM, "+name, func(in []*tensor.Tensor) *tensor.Tensor { return result(in[0].LSTM(in[1], in[2], in[3])) }, inputs...)
	}
}

func TestDropoutDropsWhatTheCPUDrops(t *testing.T) {
	wantLikeCPU(t, "Dropout", func(in []*tensor.Tensor) *tensor.Tensor {
		return in[0].Dropout(0.5, tensor.NewGenerator(6))
	}, tensor.Randn(37, 21))
}

func TestOptimizerSteps(t *testing.T) {
	for name, optimizerOf := range map[string]func(m module.Module) *optim.Optimizer{
		"SGD": func(m module.Module) *optim.Optimizer { return optim.NewSGD(m, 0.1) },
		"momentum": func(m module.Module) *optim.Optimizer {
			return optim.NewSGD(m, 0.1, optim.Momentum(0.9), optim.Dampening(0.3), optim.WeightDecay(0.1))
		},
		"Nesterov": func(m module.Module) *optim.Optimizer {
			return optim.NewSGD(m, 0.1, optim.Momentum(0.9), optim.Nesterov())
		},
		"Adam":  func(m module.Module) *optim.Optimizer { return optim.NewAdam(m, 0.01, optim.WeightDecay(0.1)) },
		"AdamW": func(m module.Module) *optim.Optimizer { return optim.NewAdamW(m, 0.01, optim.WeightDecay(0.5)) },
	} {
		trained := func(device tensor.Device, dtype tensor.DType) *tensor.Tensor {
			tensor.Seed(7)
			layer := nnlayers.NewLinear(31, 17)
			expect.NoError(t, module.ToDevice(layer, device))
			expect.NoError(t, module.To(layer, dtype))
			optimizer := optimizerOf(layer)
			for range 4 {
				optimizer.ZeroGrad()
				expect.NoError(t, grad.Backward(layer.Weight.Value().Exp().Sum()))
				expect.NoError(t, optimizer.Step())
			}
			return layer.Weight.Value()
		}
		for dtype, tolerance := range tolerances {
			wantNear(t, fmt.Sprint(name, " in ", dtype), trained(openGPU(t), dtype), trained(tensor.CPU, tensor.Float64), tolerance)
		}
	}
}
