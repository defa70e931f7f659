package test

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

type weightsOf struct {
	module.Base
	Layers []module.Module
}

// ofExample names as many outputs as forward gives.
func ofExample(
	in onnx.Input, forward func(*tensor.Tensor) []*tensor.Tensor, layers ...module.Module,
) exportable {
	e := exportable{model: module.Register(&weightsOf{Layers: layers})}
	e.Inputs = []onnx.Input{in}
	e.Forward = func(in ...*tensor.Tensor) []*tensor.Tensor { return forward(in[0]) }
	for i := range grad.InferAll(e.Forward, in.Example.Clone()) {
		e.Outputs = append(e.Outputs, fmt.Sprint("y", i))
	}
	return e
}

func ofSequences(
	forward func(*tensor.Tensor) []*tensor.Tensor, layers ...module.Module,
) exportable {
	in := onnx.Input{Name: "x", Example: tensor.Randn(2, 6, 4), Dynamic: []string{"batch", "length"}}
	return ofExample(in, forward, layers...)
}

func ofImages(forward func(*tensor.Tensor) []*tensor.Tensor, layers ...module.Module) exportable {
	dynamic := []string{"batch", "", "height", "width"}
	return ofExample(onnx.Input{Name: "x", Example: tensor.Randn(1, 4, 12, 14), Dynamic: dynamic},
		forward, layers...)
}

func sinusoids(length, width int) *tensor.Tensor {
	table := make([]float32, length*width)
	for i := range table {
		table[i] = float32(math.Sin(float64(i/width) / float64(1+i%width)))
	}
	return tensor.FromSlice(table, length, width)
}

func recurrentExportable(layer nnlayers.Recurrent) exportable {
	return ofSequences(func(x *tensor.Tensor) []*tensor.Tensor {
		y, last := layer.Forward(x, nnlayers.State{})
		isNil := func(t *tensor.Tensor) bool { return t == nil }
		return slices.DeleteFunc([]*tensor.Tensor{y, last.H, last.C}, isNil)
	}, layer)
}

// uNet takes only even sizes.
func uNet() exportable {
	down := nnlayers.NewConv2d(4, 3, 2, nnlayers.Stride(2))
	up, gate := nnlayers.NewConvTranspose2d(3, 2, 2, nnlayers.Stride(2)), nnlayers.NewPReLU(3)
	e := ofImages(func(x *tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{tensor.Cat(1, x, up.Forward(gate.Forward(down.Forward(x))))}
	}, down, up, gate)
	e.Sizes = map[string]onnx.Range{"height": {MultipleOf: 2}, "width": {MultipleOf: 2}}
	return e
}

// usersExportables has models as users write them, and every op that can be exported.
func usersExportables() map[string]exportable {
	type T = tensor.Tensor
	tensor.Seed(3)
	convNet := nnlayers.NewSequential(
		nnlayers.NewConv2d(4, 6, 3, nnlayers.Padding(1)), nnlayers.NewBatchNorm2d(6),
		nnlayers.NewFunc("relu", (*T).ReLUInPlace), nnlayers.NewMaxPool2d(2), nnlayers.NewDropout(0.5),
		nnlayers.NewConv2d(6, 4, 3, nnlayers.Stride(2)), nnlayers.NewAdaptiveAvgPool2d(2, 2),
		nnlayers.NewFunc("flatten", func(x *T) *T { return x.Flatten(1, -1) }), nnlayers.NewLinear(16, 3))
	encoder := nnlayers.NewTransformerEncoderLayer(4, 2, nnlayers.BatchFirst())
	adapted := nnlayers.NewLinear(4, 3)
	if err := module.Parametrize(adapted, "weight", nnlayers.NewLoRA(adapted.Weight, 2)); err != nil {
		panic(err)
	}
	for _, p := range module.Parameters(adapted) { // or else the update is zero
		p.Stored().Detach().AddScalarInPlace(0.1)
	}
	table := ofSequences(func(x *T) []*T { return []*T{x.Add(sinusoids(x.Size(1), 4))} })
	table.Sizes = map[string]onnx.Range{"length": {Max: 40}}
	filters, volumeFilters, gain := tensor.Randn(4, 2, 2, 3), tensor.Randn(1, 1, 2, 2, 2),
		tensor.Randn(4)
	lineFilters, recurrentWeight := tensor.Randn(4, 4, 3), tensor.Randn(4, 1)
	first := nnlayers.BatchFirst()
	straightThrough := grad.Function{
		Name:     "Exp", // which must not be taken for the op
		Forward:  func(_ *grad.Context, in []*T) []*T { return []*T{in[0].Sign()} },
		Backward: func(_ *grad.Context, g []*T) []*T { return g },
	}

	return map[string]exportable{
		"convnet": ofImages(func(x *T) []*T { return []*T{convNet.Forward(x)} }, convNet),
		"lstm": recurrentExportable(nnlayers.NewLSTM(4, 5, first, nnlayers.Layers(2),
			nnlayers.Bidirectional())),
		"gru": recurrentExportable(nnlayers.NewGRU(4, 5, first, nnlayers.Bidirectional())),
		"rnn": recurrentExportable(nnlayers.NewRNN(4, 5, nnlayers.RecurrentReLU(),
			nnlayers.NoBias())),
		"table": table,
		"u-net": uNet(),
		"worker": ofSequences(func(x *T) []*T {
			result := make(chan *T)
			go func() { result <- adapted.Forward(x).Mul(x.Factory().Ones(x.Size(1), 1).CumSum(0)) }()
			return []*T{<-result}
		}, adapted),
		"layers": ofSequences(func(x *T) []*T {
			state := x.Factory().Zeros(x.Size(1), 1)
			hs, _ := x.LSTM(state, state, recurrentWeight)
			hidden := nnlayers.Attend{Causal: true, KeyPadding: x.Select(2, 0).GtScalar(0.5)}
			return []*T{
				encoder.ForwardWith(x, hidden), adapted.Forward(x), hs, straightThrough.Apply(x)[0],
				x.RMSNorm([]int{4}, gain, 1e-6), x.LayerNorm([]int{4}, nil, gain, 1e-5),
				x.MatMul(x.T()), x.MatMul(gain),
				x.T().Conv1d(lineFilters, gain, tensor.ConvOptions{SamePadding: true}),
				x.T().MaxPool1d([]int{x.Size(1)}, tensor.MaxPoolOptions{}),
				nnlayers.NewRotaryEmbedding(4, 100, nnlayers.Interleaved()).Forward(x, 0),
			}
		}, encoder, adapted),
		"sizes": ofSequences(func(x *T) []*T {
			batch, n := x.Size(0), x.Size(1)
			return []*T{
				x.MulScalar(1 / math.Sqrt(float64(n))), x.Narrow(1, n-1, 1), x.Narrow(1, n/2, n-n/2),
				x.Reshape(batch*n, 2, 2), tensor.Ones(batch*n+3, 2), tensor.Eye(n), tensor.Ones(n, n).Tril(0),
				tensor.FromSlice([]int{batch, n}), tensor.Arange(1, float64(n+1), 1), x.Repeat(1, 2, 1),
			}
		}),
		"mutation": ofSequences(func(x *T) []*T {
			y := x.Clone()
			earlier, copied := y.Select(2, 1), y.Clone()
			y.Select(1, 0).MulScalarInPlace(2)
			y.Transpose(0, 2).Slice(0, 1, 3).AddInPlace(x.Select(2, 0).T())
			y.Detach().Narrow(2, 3, 1).Fill(7)
			x.TanhInPlace().ClampInPlace(-0.5, 0.5)
			return []*T{y, earlier, copied, x, x.Factory().Uninitialized(x.Shape()...).CopyFrom(gain)}
		}),
		"elementwise": ofSequences(func(x *T) []*T {
			p, n := x.Sigmoid(), x.MulScalar(3).To(tensor.Int64)
			floats := []*T{
				x.GELU(), x.GELUTanh(), x.SiLU(), x.Mish(), x.ELU(0.7), x.SELU(), x.CELU(2), x.LeakyReLU(0.1),
				x.Softplus(2, 3), x.LogSigmoid(), x.Hardswish(), x.Hardsigmoid(), x.Softsign(),
				x.Hardtanh(-1, 1),
				x.Erf(), x.Erfc(), x.Expm1(), x.Exp2(), x.Sin(), x.Atan(), x.Trunc(), x.Round(), x.Square(),
				p.Log1p(), p.Log2(), p.Log10(), p.Rsqrt(), p.Pow(x), p.PowScalar(1.5), x.Maximum(p),
				x.Atan2(x.Cos()),
				x.Hypot(p), x.LogAddExp(p), x.RemainderScalar(-0.7), x.FmodScalar(0.7),
				x.FloorDivideScalar(0.7),
				x.LerpScalar(p, 0.7), x.Log().NaNToNum(3), x.MaskedFill(x.GtScalar(0), 2), x.Mul(n),
				p.CopySign(x), x.ReLU().XLogY(p), x.Softmax(1), x.LogSoftmax(-1),
			}
			integers := []*T{n.RemainderScalar(3), n.FloorDivide(n.Abs().AddScalar(1)), n.ClampMin(0),
				n.ReLU()}
			above := x.GeScalar(0.3)
			bools := []*T{
				n.LtScalar(0.5), n.Lt(x), above.Eq(n.NeScalar(1)), above.LogicalNot().Triu(1),
				x.Log().IsFinite(),
			}
			return []*T{tensor.Stack(0, floats...), tensor.Stack(0, integers...),
				tensor.Stack(0, bools...), x.GLU(-1)}
		}),
		"reductions": ofSequences(func(x *T) []*T {
			largest, at := x.Max(1)
			top, places := x.TopK(2, 2)
			return []*T{
				x.Sum(), x.MeanKeep(0, 1), x.Amin(1), x.Var(1, 2), x.Std(2), x.LogSumExp(1), x.Prod(2),
				x.CumSum(1),
				x.Normalize(2), x.VectorNorm(1, 1), x.GtScalar(1).Any(1), largest, at, top, places,
			}
		}),
		"indexing": ofSequences(func(x *T) []*T {
			some, at := tensor.FromSlice([]int{3, 0, -1}), x.ArgMaxKeep(2)
			return []*T{
				x.Index(nil, nil, some), x.TakeAlongDim(2, at), x.Scatter(2, at, x.Neg()),
				x.ScatterAdd(2, at, x),
				x.IndexPutAdd(tensor.Ones(), nil, nil, some), at.OneHot(4), recurrentWeight.Embedding(at),
				x.Flip(0, 1), x.Roll(-2, 1), x.SliceStep(1, -3, tensor.End, 2), x.Unfold(2, 2, 1),
				x.Diagonal(0, 1, 2),
				x.PadValue(2, 1, -1, 2, 0), x.RepeatInterleave(1, 2),
				tensor.Cat(1, x, x.Select(1, -1).Unsqueeze(1)),
			}
		}),
		"images": ofImages(func(x *T) []*T {
			type resize = tensor.InterpolateOptions
			two, volume := []int{2}, x.Unsqueeze(1)
			return []*T{
				x.Conv2d(filters, gain, tensor.ConvOptions{Groups: 2, SamePadding: true}),
				x.ConvTranspose2d(filters, nil,
					tensor.ConvTransposeOptions{Stride: two, OutputPadding: []int{1}}),
				volume.Conv3d(volumeFilters, nil, tensor.ConvOptions{Stride: two}),
				volume.ConvTranspose3d(volumeFilters, nil, tensor.ConvTransposeOptions{}),
				x.AvgPool2d([]int{3}, tensor.AvgPoolOptions{Stride: two, Padding: []int{1}}),
				x.MaxPool2d(two, tensor.MaxPoolOptions{CeilMode: true}), x.AdaptiveMaxPool2d(3, 2),
				x.AdaptiveAvgPool2d(1, 1), x.GroupNorm(2, gain, gain, 1e-5),
				x.Interpolate(nil, resize{ScaleFactor: []float64{2}}),
				x.Interpolate([]int{5, x.Size(3) * 2}, resize{Mode: tensor.Bilinear, AlignCorners: true}),
				x.Interpolate([]int{7}, resize{Mode: tensor.Bicubic}),
				x.Interpolate([]int{5}, resize{Mode: tensor.Area}),
				x.Interpolate([]int{10, 22}, resize{}),
				x.Interpolate([]int{6}, resize{Mode: tensor.NearestExact}),
				x.Interpolate([]int{5}, resize{Mode: tensor.Bilinear, Antialias: true}),
				x.PadWith(tensor.PadReflect, 1, 2), x.PadWith(tensor.PadCircular, 1, 0, 0, 1),
				spatial.GridSample(x, x.MoveDim(1, -1).Narrow(3, 0, 2), spatial.SampleOptions{}),
			}
		}),
	}
}

// layerExportables has further layers, which only ONNX Runtime is tried on.
func layerExportables() map[string]exportable {
	type T = tensor.Tensor
	all := map[string]exportable{}
	for name, layer := range map[string]nnlayers.Layer{
		"threshold": nnlayers.NewThreshold(0.1, 2), "hardshrink": nnlayers.NewHardshrink(0.5),
		"softshrink": nnlayers.NewSoftshrink(0.5), "softmin": nnlayers.NewSoftmin(1),
		"relu6":         nnlayers.NewReLU6(),
		"instance-norm": nnlayers.NewInstanceNorm2d(4),
		"response-norm": nnlayers.NewLocalResponseNorm(3, 0.1, 0.75, 1),
		"lp-pool":       nnlayers.NewLPPool2d(2, 2), "pool-3d": nnlayers.NewMaxPool3d(2),
		"average-3d":    nnlayers.NewAvgPool3d(2),
		"adaptive-3d":   nnlayers.NewAdaptiveAvgPool3d(3, 2, 1),
		"replication":   nnlayers.NewReplicationPad(1, 2, 0, 1),
		"pixel-shuffle": nnlayers.NewPixelShuffle(2), "channel-shuffle": nnlayers.NewChannelShuffle(2),
		"unfold": nnlayers.NewUnfold(3, nnlayers.Stride(2)), "upsample": nnlayers.NewUpsample(3),
		"flatten": nnlayers.NewFlatten(), "alpha-dropout": nnlayers.NewAlphaDropout(0.5),
	} {
		all[name] = ofImages(func(x *T) []*T { return []*T{layer.Forward(x)} }, layer)
	}
	decoder := nnlayers.NewTransformerDecoder(4, 2, 1, nnlayers.BatchFirst())
	attention, bilinear := nnlayers.NewMultiheadAttention(4, 2), nnlayers.NewBilinear(4, 4, 3)
	normed, spectral := nnlayers.NewLinear(4, 3), nnlayers.NewLinear(4, 3)
	if err := errors.Join(module.Parametrize(normed, "weight", nnlayers.NewWeightNorm(normed.Weight)),
		module.Parametrize(spectral, "weight", nnlayers.NewSpectralNorm(spectral.Weight))); err != nil {
		panic(err)
	}
	all["sequence-layers"] = ofSequences(func(x *T) []*T {
		return []*T{
			decoder.Forward(x, tensor.Cat(1, x, x.Neg()), nnlayers.Attend{Causal: true}, nnlayers.Attend{}),
			attention.Forward(x, x, x, nnlayers.Attend{}), bilinear.Forward(x, x), normed.Forward(x),
			spectral.Forward(x),
			tensor.Einsum("bik,bjk->bij", x, x),
			x.AttentionWeights(x, tensor.AttentionOptions{Causal: tensor.CausalTopLeft}),
			tensor.Linspace(0, 1, x.Size(1)+1),
		}
	}, decoder, attention, bilinear, normed, spectral)
	for name, layer := range map[string]nnlayers.Recurrent{ // loops, which are unrolled
		"qrnn":      nnlayers.NewQRNN(4, 3, 2),
		"projected": nnlayers.NewLSTM(4, 5, nnlayers.Projection(2)),
	} {
		all[name] = recurrentExportable(layer)
		all[name].Inputs[0].Dynamic = []string{"", "batch"}
	}
	lstm, gru := nnlayers.NewLSTMCell(4, 3), nnlayers.NewGRUCell(3, 3)
	all["cells"] = ofSequences(func(x *T) []*T {
		s := lstm.Forward(x.Select(1, -1), lstm.Forward(x.Select(1, 0), nnlayers.State{}))
		return []*T{s.C, gru.Forward(s.H, s.C)}
	}, lstm, gru)
	return all
}
