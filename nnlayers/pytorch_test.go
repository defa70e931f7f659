package nnlayers_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A twin is a layer beside the Python expressions that build it and call it, as m.
type twin struct {
	build, call string
	layer       module.Module
	run         func() *tensor.Tensor
}

// twins covers what the reference cases leave out. The names in calls are keys of in.
func twins(in state.Dict) []twin {
	x, target, padding := in["x"], in["target"], in["padding"]
	var all []twin
	add := func(input string, layers map[string]nn.Layer) {
		for build, layer := range layers {
			all = append(all, twin{build, "m(" + input + ")", layer, func() *tensor.Tensor {
				return layer.Forward(in[input])
			}})
		}
	}
	add("x", map[string]nn.Layer{
		"ReLU6()": nn.NewReLU6(), "LeakyReLU(0.2)": nn.NewLeakyReLU(0.2),
		"ELU(0.5)": nn.NewELU(0.5), "GELU()": nn.NewGELU(),
		"GELU('tanh')": nn.NewGELUTanh(), "SiLU()": nn.NewSiLU(), "Sigmoid()": nn.NewSigmoid(),
		"Softplus()": nn.NewSoftplus(),
		"Mish()":     nn.NewMish(), "GLU(1)": nn.NewGLU(1), "Softmax(1)": nn.NewSoftmax(1),
		"LogSoftmax(0)": nn.NewLogSoftmax(0),
		"PReLU(4)":      nn.NewPReLU(4), "RMSNorm(32)": nn.NewRMSNorm(32),
		"LayerNorm(32, bias=False)": nn.NewLayerNorm(32, nn.NoBias()),
		"Linear(32, 400)":           nn.NewLinear(32, 400),
		"AdaptiveAvgPool1d(5)":      nn.NewAdaptiveAvgPool1d(5),
		"Conv1d(4, 400, 4, padding='same', groups=2)": nn.NewConv1d(4, 400, 4, nn.SamePadding(),
			nn.Groups(2)),
		"MaxPool1d(3, 2, 1, 2, ceil_mode=True)": nn.NewMaxPool1d(3, nn.Stride(2),
			nn.Padding(1), nn.Dilation(2), nn.CeilMode()),
		"MaxPool1d(3)": nn.NewMaxPool1d(3),
		"AvgPool1d(3, 2, 1, True, False)": nn.NewAvgPool1d(3, nn.Stride(2),
			nn.Padding(1), nn.CeilMode(), nn.ExcludePadding()),
		"TransformerEncoder(TransformerEncoderLayer(32, 2, 16, bias=False, norm_first=True), 2, LayerNorm(32, bias=False))": nn.NewTransformerEncoder(
			32, 2, 2, nn.FeedForward(16), nn.NoBias(), nn.NormFirst(), nn.FinalNorm()),
	})
	add("images", map[string]nn.Layer{
		"MaxPool2d((3, 2))":        nn.NewMaxPool2d(3, nn.Kernel(3, 2)),
		"AvgPool2d(3, 2, 1)":       nn.NewAvgPool2d(3, nn.Stride(2), nn.Padding(1)),
		"Upsample(scale_factor=2)": nn.NewUpsample(2), "PixelShuffle(2)": nn.NewPixelShuffle(2),
		"Flatten()": nn.NewFlatten(),
		"Upsample(None, 3, 'bilinear', True)": nn.NewUpsample(3,
			nn.Interpolation(tensor.Bilinear), nn.AlignCorners()),
		"Conv2d(8, 400, 2)": nn.NewConv2d(8, 400, 2),
		"ConvTranspose2d(8, 400, 2, 2, groups=2)": nn.NewConvTranspose2d(8, 400, 2, nn.Stride(2),
			nn.Groups(2)),
	})
	add("x", map[string]nn.Layer{
		"SELU()": nn.NewSELU(), "CELU(2)": nn.NewCELU(2), "LogSigmoid()": nn.NewLogSigmoid(),
		"Softsign()": nn.NewSoftsign(), "Hardtanh(-2, 1)": nn.NewHardtanh(-2, 1),
		"Hardsigmoid()": nn.NewHardsigmoid(), "Hardswish()": nn.NewHardswish(),
		"Threshold(1, 5)": nn.NewThreshold(1, 5), "Hardshrink(2)": nn.NewHardshrink(2),
		"Softshrink(2)": nn.NewSoftshrink(2), "Tanhshrink()": nn.NewTanhshrink(),
		"Softmin(1)": nn.NewSoftmin(1), "AdaptiveMaxPool1d(5)": nn.NewAdaptiveMaxPool1d(5),
		"LPPool1d(2, 3, ceil_mode=True)": nn.NewLPPool1d(2, 3, nn.CeilMode()),
		"Fold((5, 9), 2)":                nn.NewFold(5, 9, 2),
		"ConvTranspose1d(4, 400, 2)":     nn.NewConvTranspose1d(4, 400, 2),
	})
	add("images", map[string]nn.Layer{
		"MaxPool3d((2, 3, 1))":             nn.NewMaxPool3d(2, nn.Kernel(2, 3, 1)),
		"AvgPool3d(2, divisor_override=3)": nn.NewAvgPool3d(2, nn.Divisor(3)),
		"AdaptiveAvgPool3d((3, 2, 4))":     nn.NewAdaptiveAvgPool3d(3, 2, 4),
		"AdaptiveMaxPool2d((3, 2))":        nn.NewAdaptiveMaxPool2d(3, 2),
		"AdaptiveMaxPool3d((4, 3, 1))":     nn.NewAdaptiveMaxPool3d(4, 3, 1),
		"ZeroPad2d((1, 0, 2, 1))":          nn.NewZeroPad(1, 0, 2, 1),
		"ConstantPad1d(1, 3)":              nn.NewConstantPad(3, 1, 1),
		"ReflectionPad2d(2)":               nn.NewReflectionPad(2, 2, 2, 2),
		"ReplicationPad2d(1)":              nn.NewReplicationPad(1, 1, 1, 1),
		"CircularPad2d(1)":                 nn.NewCircularPad(1, 1, 1, 1),
		"ChannelShuffle(2)":                nn.NewChannelShuffle(2),
		"LocalResponseNorm(3, 0.5)":        nn.NewLocalResponseNorm(3, 0.5, 0.75, 1),
		"Unfold(2, 2, 1, 3)":               nn.NewUnfold(2, nn.Dilation(2), nn.Padding(1), nn.Stride(3)),
		"Conv3d(2, 400, 2)":                nn.NewConv3d(2, 400, 2),
		"Upsample(scale_factor=1.5, mode='bicubic')": nn.NewInterpolate(nil,
			tensor.InterpolateOptions{Mode: tensor.Bicubic, ScaleFactor: []float64{1.5}}),
	})
	add("classes", map[string]nn.Layer{"Embedding(40, 30)": nn.NewEmbedding(40, 30)})

	loss := func(build, second string, l *nn.Loss) twin {
		return twin{build, "m(x, " + second + ")", l, func() *tensor.Tensor {
			return l.Forward(x, in[second])
		}}
	}
	ternary := func(build, arguments string, l *nn.TernaryLoss, a, b, c *tensor.Tensor) twin {
		return twin{build, "m(" + arguments + ")", l, func() *tensor.Tensor { return l.Forward(a, b, c) }}
	}
	bilinear, cell := nn.NewBilinear(32, 32, 40), nn.NewGRUCell(32, 100)
	all = append(all,
		loss("SmoothL1Loss(beta=2)", "target", nn.NewSmoothL1Loss(2)),
		loss("SoftMarginLoss()", "target", nn.NewSoftMarginLoss()),
		loss("MultiLabelSoftMarginLoss()", "target", nn.NewMultiLabelSoftMarginLoss()),
		loss("PoissonNLLLoss(full=True)", "target", nn.NewPoissonNLLLoss(nn.FullLoss())),
		ternary("MarginRankingLoss(2)", "x, target, x.sign()", nn.NewMarginRankingLoss(2), x, target, x.Sign()),
		ternary("TripletMarginLoss(9, swap=True)", "x, target, -x",
			nn.NewTripletMarginLoss(9, nn.SwapDistances()), x, target, x.Neg()),
		ternary("GaussianNLLLoss(eps=0.5)", "x, -x, target",
			nn.NewGaussianNLLLoss(nn.Eps(0.5)), x, x.Neg(), target),
		twin{"Bilinear(32, 32, 40)", "m(x, target)", bilinear, func() *tensor.Tensor {
			return bilinear.Forward(x, target)
		}},
		twin{"GRUCell(32, 100)", "m(x[0])", cell, func() *tensor.Tensor { return cell.Forward(x.At(0), nil) }},
	)
	transformer := nn.NewTransformer(32, 4, 1, 2, nn.BatchFirst(), nn.FeedForward(48))
	attention := nn.NewMultiheadAttention(32, 2, nn.BatchFirst(), nn.KeyValueWidths(6, 5))
	key, value := x.Slice(2, 0, 6), target.Slice(2, 0, 5)
	const cross = "MultiheadAttention(32, 2, kdim=6, vdim=5, batch_first=True)"
	const crossCall = "m(target, x[..., :6], target[..., :5], padding, average_attn_weights=False)"
	return append(all,
		loss("CrossEntropyLoss(torch.ones(4), ignore_index=1, label_smoothing=0.2)", "classes",
			nn.NewCrossEntropyLoss(nn.LossWeight(tensor.Ones(4)), nn.IgnoreIndex(1),
				nn.LabelSmoothing(0.2))),
		loss("NLLLoss(reduction='none')", "classes", nn.NewNLLLoss(nn.Reduce(tensor.ReduceNone))),
		loss("BCEWithLogitsLoss(pos_weight=torch.ones(32))", "target",
			nn.NewBCEWithLogitsLoss(nn.PosWeight(tensor.Ones(32)))),
		loss("MSELoss()", "target", nn.NewMSELoss()), loss("L1Loss()", "target", nn.NewL1Loss()),
		loss("HuberLoss(delta=2)", "target", nn.NewHuberLoss(2)),
		loss("KLDivLoss(reduction='batchmean')", "target",
			nn.NewKLDivLoss(nn.Reduce(tensor.ReduceBatchMean))),
		twin{cross, crossCall + "[0]", attention, func() *tensor.Tensor {
			return attention.Forward(target, key, value, nn.Attend{KeyPadding: padding})
		}},
		twin{cross, crossCall + "[1]", attention, func() *tensor.Tensor {
			return attention.Weights(target, key, nn.Attend{KeyPadding: padding})
		}},
		twin{
			"Transformer(32, 4, 1, 2, 48, batch_first=True)",
			"m(x, target, tgt_mask=m.generate_square_subsequent_mask(4), src_key_padding_mask=padding, memory_key_padding_mask=padding)",
			transformer, func() *tensor.Tensor {
				return transformer.Forward(x, target, nn.Attend{KeyPadding: padding},
					nn.Attend{Causal: true})
			},
		},
	)
}

func TestKeysInitializationAndOutputsAgainstPython(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" {
		t.Skip("set STRUT_PYTHON to a Python with torch and safetensors")
	}
	tensor.Seed(1)
	in, path := state.Dict{
		"x": tensor.Randn(2, 4, 32).MulScalar(4), "target": tensor.Rand(2, 4, 32),
		"images":  tensor.Randn(2, 8, 6, 5),
		"classes": tensor.RandInt(4, 2, 32),
		"padding": tensor.FromSlice([]int{0, 0, 0, 1, 0, 0, 1, 1}, 2, 4).To(tensor.Bool),
	}, filepath.Join(t.TempDir(), "twins.safetensors")
	expect.NoError(t, state.Write(path, in))
	all, arguments := twins(in), []string{filepath.Join("testdata", "twins.py"), path}
	initial := make([]state.Dict, len(all))
	for i, c := range all {
		arguments = append(arguments, c.build, c.call)
		var err error
		initial[i], err = state.Snapshot(c.layer)
		expect.NoError(t, err)
	}
	if output, err := exec.Command(python, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, c := range all {
		t.Run(c.build, func(t *testing.T) {
			theirs, err := state.Read(path, state.Subtree(strconv.Itoa(i)))
			expect.NoError(t, err)
			for key, ours := range initial[i] {
				wantSameSpread(t, key, ours, theirs["initial."+key])
			}
			if len(initial[i]) > 0 {
				expect.NoError(t, state.LoadDict(theirs, c.layer, state.Subtree("state")))
			}
			module.Eval(c.layer)
			got, want := c.run(), theirs["output"]
			if !slices.Equal(got.Shape(), want.Shape()) || !got.AllClose(want, 1e-4, 1e-4) {
				t.Errorf("got\n%v\nwant\n%v", got, want)
			}
		})
	}
}

// wantSameSpread allows for the sampling error of two draws.
func wantSameSpread(t *testing.T, key string, ours, theirs *tensor.Tensor) {
	t.Helper()
	if theirs == nil {
		t.Fatalf("PyTorch has no %s", key)
	}
	a, b := math.Sqrt(ours.Square().Mean().Item()), math.Sqrt(theirs.Square().Mean().Item())
	if math.Abs(a-b) > 3*b/math.Sqrt(float64(ours.Numel())) {
		t.Errorf("%s starts with a root mean square of %v, and in PyTorch of %v", key, a, b)
	}
}
