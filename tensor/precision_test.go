package tensor_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A stressedOp has a result and gradients that fit in float16, but a count, a sum or a power on
// the way to them that does not.
type stressedOp struct {
	name     string
	op       func(x, y *tensor.Tensor) *tensor.Tensor
	x, y     *tensor.Tensor
	gradient float64 // of each element of the result
}

const many = 70_000 // above the largest float16

func full(value float64, shape ...int) *tensor.Tensor { return tensor.Full(value, shape...) }

func ofOne(op func(*tensor.Tensor) *tensor.Tensor) func(x, _ *tensor.Tensor) *tensor.Tensor {
	return func(x, _ *tensor.Tensor) *tensor.Tensor { return op(x) }
}

type T = *tensor.Tensor // keeps a case on one line

func stressedReductions() []stressedOp {
	ones, spread := full(1, many, 1), tensor.Linspace(-300, 400, many)
	counts := vectorOf[int64](many, 257)
	return []stressedOp{
		{"ties of Amax", ofOne(func(x T) T { return x.Amax(0) }), ones, nil, 512},
		{"ties of Amin", ofOne(func(x T) T { return x.Amin() }), ones, nil, 512},
		{"ties of the largest magnitude", ofOne(func(x T) T { return x.VectorNorm(math.Inf(1), 0) }), ones, nil, 512},
		{"Sum", ofOne(func(x T) T { return x.Sum(0) }), full(0.5, many, 2), nil, 1},
		{"Mean", ofOne(func(x T) T { return x.Mean(0) }), ones, nil, 512},
		{"Var", ofOne(func(x T) T { return x.Var() }), spread, nil, 1},
		{"Std", ofOne(func(x T) T { return x.Std() }), spread, nil, 512},
		{"Euclidean norm", ofOne(func(x T) T { return x.VectorNorm(2) }), full(200, many), nil, 1},
		{"norm of order 12", ofOne(func(x T) T { return x.VectorNorm(12) }), full(9000, 9), nil, 1},
		{"LogSumExp", ofOne(func(x T) T { return x.LogSumExp(0) }), ones, nil, 512},
		{"LogSoftmax", ofOne(func(x T) T { return x.LogSoftmax(0).At(0) }), ones, nil, 512},
		{"Prod", ofOne(func(x T) T { return x.Prod(0) }), tensor.Cat(0, full(16, 64, 4), full(1./16, 64, 4)), nil, 1},
		{"CumSum", ofOne(func(x T) T { return x.CumSum(0) }), full(1, 5000), nil, 1},
		{"Div by counts", ofOne(func(x T) T { return x.Div(counts) }), full(6e4, 2), nil, 512},
		{"DivInPlace by counts", ofOne(func(x T) T { return x.Clone().DivInPlace(counts) }), full(6e4, 2), nil, 512},
		{"Einsum with a sum first", func(x, y T) T { return tensor.Einsum("i,j->j", x, y) }, full(1, many), full(1e-2, 2), 0.1},
		{"Einsum of three", func(x, y T) T { return tensor.Einsum("i,i,j->j", x, x, y) }, full(300, 2), full(1e-2, 2), 0.1},
	}
}

func stressedElementwise() []stressedOp {
	small := full(1e-4, many)
	return []stressedOp{
		{"Mul by a broadcast factor", T.Mul, small, full(1, 1), 1e-4},
		{"MulInPlace by one", func(x, y T) T { return x.Clone().MulInPlace(y) }, small, full(1, 1), 1e-4},
		{"Div of a broadcast dividend", T.Div, full(1, 1), full(1e4, many), 1e-4},
		{"Div by a small divisor", T.Div, full(1, 2), full(1e-3, 2), 1e-2},
		{"Div by a large divisor", T.Div, full(1, 2), full(1e4, 2), 1e4},
		{"Pow", T.Pow, full(2e-3, 2), full(-1.5, 2), 1e-3},
		{"Pow of a negative base", T.Pow, full(-1, 2), full(4096, 2), 1},
		{"PowScalar", ofOne(func(x T) T { return x.PowScalar(-1.5) }), full(2e-3, 2), nil, 1e-3},
		{"Reciprocal", ofOne(T.Reciprocal), full(1e-3, 2), nil, 1e-2},
		{"Reciprocal of a large value", ofOne(T.Reciprocal), full(1e4, 2), nil, 1e4},
		{"Rsqrt", ofOne(T.Rsqrt), full(1e-4, 2), nil, 1e-2},
		{"Erf", ofOne(T.Erf), full(4.3, 2), nil, 1e4},
		{"LogSigmoid", ofOne(T.LogSigmoid), full(18, 2), nil, 1e4},
		{"GELUTanh", ofOne(T.GELUTanh), full(300, 2), nil, 1},
		{"Atan2", T.Atan2, full(300, 2), full(400, 2), 1},
		{"Remainder", T.Remainder, full(1e4, 2), full(0.1, 2), 0.1},
		{"Lerp", func(x, y T) T { return x.Lerp(y, x.FullLike(0.25)) }, full(-4e4, 2), full(4e4, 2), 1},
		{"LerpScalar", func(x, y T) T { return x.LerpScalar(y, 0.25) }, full(-4e4, 2), full(4e4, 2), 1},
	}
}

func stressedViews() []stressedOp {
	const uses = 5000 // above 2048, where float16 stops counting
	zeros := tensor.Factory{DType: tensor.Int64}.Zeros(uses)
	return []stressedOp{
		{"Embedding", ofOne(func(x T) T { return x.Embedding(zeros) }), full(1, 2, 3), nil, 1},
		{"ScatterAdd", func(x, y T) T { return x.ScatterAdd(0, zeros, y) }, full(1, 2), full(1, uses), 1},
		{"Expand", ofOne(func(x T) T { return x.Expand(uses, 2) }), full(1, 2), nil, 1},
		{"Repeat", ofOne(func(x T) T { return x.Repeat(uses) }), full(1, 2), nil, 1},
		{"Unfold", ofOne(func(x T) T { return x.Unfold(0, 300, 1) }), full(1, 600), nil, 1},
		{"AsStrided of an expanded tensor", ofOne(func(x T) T {
			return x.Expand(many).AsStrided([]int{uses}, []int{0}, 0)
		}), full(1, 1), nil, 1},
		{"replicated padding", ofOne(func(x T) T { return x.PadWith(tensor.PadReplicate, uses, 0) }), full(1, 2), nil, 1},
	}
}

func stressedLayers() []stressedOp {
	classes := tensor.Factory{DType: tensor.Int64}.Zeros(many)
	image, spread := full(1, 1, 1, 270, 270), tensor.Linspace(-300, 400, many).Reshape(-1, 1)
	resized := func(mode tensor.InterpolateMode) func(x, _ T) T {
		return ofOne(func(x T) T {
			return x.Interpolate([]int{5000}, tensor.InterpolateOptions{Mode: mode})
		})
	}
	return []stressedOp{
		{"CrossEntropy", ofOne(func(x T) T { return x.CrossEntropy(classes) }), full(1, many, 2), nil, 512},
		{"weighted NLLLoss", func(x, y T) T {
			return x.NLLLossWith(classes, tensor.ClassLossOptions{Weight: y.Detach()})
		}, full(-2, many, 2), full(3, 2), 512},
		{"MSELoss", T.MSELoss, spread, full(1, many, 1), 1},
		{"BinaryCrossEntropyWithLogits", T.BinaryCrossEntropyWithLogits, full(3, many), full(0.5, many), 512},
		{"BatchNorm", func(x, y T) T {
			return x.BatchNorm(y, nil, tensor.BatchNormOptions{Training: true}).At(many / 4)
		}, spread, full(1, 1), 512},
		{"RMSNorm", ofOne(func(x T) T { return x.T().RMSNorm([]int{many}, nil, 1e-5).At(0, 0) }), spread, nil, 512},
		{"GroupNorm", func(x, y T) T { return x.Reshape(1, 1, -1).GroupNorm(1, y, nil, 1e-5).At(0, 0, 0) }, spread, full(1, 1), 512},
		{"AvgPool2d", ofOne(func(x T) T { return x.AvgPool2d([]int{270}, tensor.AvgPoolOptions{}) }), image, nil, 512},
		{"AdaptiveAvgPool2d", ofOne(func(x T) T { return x.AdaptiveAvgPool2d(1, 1) }), image, nil, 512},
		{"MaxPool2d", ofOne(func(x T) T {
			return x.MaxPool2d([]int{20}, tensor.MaxPoolOptions{Stride: []int{1}})
		}), full(1, 1, 1, 1).Pad(19, 19, 19, 19), nil, 1},
		{"nearest Interpolate", resized(tensor.Nearest), full(1, 1, 1, 1), nil, 1},
		{"bilinear Interpolate", resized(tensor.Bilinear), full(1, 1, 1, 1), nil, 1},
		{"the weight of Conv2d", func(x, y T) T { return x.Conv2d(y, nil, tensor.ConvOptions{}) }, image, full(1, 1, 1, 1, 1), 0.5},
		{"the input of Conv1d", func(x, y T) T { return x.Conv1d(y, nil, tensor.ConvOptions{}) }, full(1, 1, 1000), full(2e-4, 1, 1, 500), 1e-4},
		{"MatMul by a shared matrix", T.MatMul, full(1e-4, many, 1, 1), full(1, 1, 1, 1), 1e-4},
		{"Attention to shared values", ofOne(func(x T) T {
			return x.Factory().Zeros(400, 1, 1, 1).Attention(x.Detach(), x)
		}), full(1, 1, 1, 4000, 1), nil, 1e-4},
		{"Det", ofOne(T.Det), tensor.Eye(4).MulScalar(5e-3), nil, 1e4},
		{"Inverse", ofOne(T.Inverse), tensor.Eye(2).MulScalar(1e4), nil, 1e4},
	}
}

// run returns the result and the gradients, from operands that are rounded to stored and
// handed over as dtype.
func (s stressedOp) run(
	t *testing.T, stored, dtype tensor.DType, options ...grad.Option,
) []*tensor.Tensor {
	leaf := func(v *tensor.Tensor) *tensor.Tensor {
		return v.To(stored).To(dtype).Clone().RequireGrad()
	}
	x, y := leaf(s.x), leaf(cmp.Or(s.y, tensor.Zeros()))
	out := s.op(x, y)
	seed := out.Detach().FullLike(s.gradient).To(stored).To(dtype)
	grads, err := grad.Of([]*tensor.Tensor{out}, []*tensor.Tensor{x, y},
		append(options, grad.OutputGrads(seed), grad.AllowUnused())...)
	if err != nil || out.DType() != dtype {
		t.Fatalf("got %v and the error %v", out.DType(), err)
	}
	return append(grads, out)
}

func (s stressedOp) check(t *testing.T, dtype tensor.DType) {
	t.Run(s.name+"/"+dtype.String(), func(t *testing.T) {
		want := s.run(t, dtype, tensor.Float64)
		for _, got := range [][]*tensor.Tensor{s.run(t, dtype, dtype), s.run(t, dtype, dtype, grad.CreateGraph())} {
			for i, what := range []string{"gradient of x", "gradient of y", "result"} {
				if want[i] != nil {
					expectRounded(t, what, got[i], want[i])
				}
			}
		}
	})
}

// expectRounded allows each element the error of four roundings, and one step among
// the subnormal numbers.
func expectRounded(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	relative, absolute := 0x1p-9, 0x1p-24
	if got.DType() == tensor.BFloat16 {
		relative, absolute = 0x1p-6, 0
	}
	wanted := tensor.ToSlice[float64](want)
	for i, v := range tensor.ToSlice[float64](got) {
		if w := wanted[i]; !(math.Abs(v-w) <= relative*math.Abs(w)+absolute) && !(math.IsNaN(v) && math.IsNaN(w)) {
			t.Errorf("element %d of the %s is %v, but %v in float64", i, what, v, w)
			return
		}
	}
}

func TestNothingOverflowsOnTheWayToA16BitResult(t *testing.T) {
	for _, s := range slices.Concat(stressedReductions(), stressedElementwise(), stressedViews(), stressedLayers()) {
		s.check(t, tensor.Float16)
		s.check(t, tensor.BFloat16)
	}
}

func TestSquaresOfBFloat16OutgrowFloat32(t *testing.T) {
	for _, scale := range []float64{1e25, 1e-25} {
		x := vectorOf(3*scale, 4*scale)
		for _, s := range []stressedOp{
			{"VectorNorm", ofOne(func(x T) T { return x.VectorNorm(2) }), x, nil, 1},
			{"Std", ofOne(func(x T) T { return x.Std() }), x, nil, 1},
			{"Atan2", T.Atan2, x, x.Flip(0), 1},
		} {
			s.check(t, tensor.BFloat16)
		}
	}
}

func TestFloat32ScalarBeside16BitsGetsTheWholeSum(t *testing.T) {
	x := full(1, many).To(tensor.Float16)
	for name, op := range map[string]func(x, y T) T{
		"Add": T.Add, "Mul": T.Mul, "Maximum": T.Maximum,
		"Sub":        func(x, y T) T { return y.Sub(x) },
		"Where":      func(x, y T) T { return tensor.Where(x.GtScalar(0), y, x) },
		"AddInPlace": func(x, y T) T { return x.Clone().AddInPlace(y) },
		"CopyFrom":   func(x, y T) T { return x.Clone().CopyFrom(y) },
	} {
		got := gradientAt(t, full(2), func(y T) T { return op(x, y) })
		expectClose(t, name, got, full(many))
	}
}

func TestAttentionScoresStayFloat32UnderAutocast(t *testing.T) {
	q := full(300, 2, 4)
	err := grad.Autocast(tensor.Float16, func(in ...*tensor.Tensor) error {
		expectClose(t, "weights",
			in[0].AttentionWeights(q, tensor.AttentionOptions{}), full(0.5, 2, 2))
		return nil
	}, q)
	if err != nil {
		t.Fatal(err)
	}
}

func TestMeanOverNoTargetsMovesNothing(t *testing.T) {
	for _, o := range []tensor.ClassLossOptions{{}, {Weight: full(2, 3)}, {Weight: full(2, 3), LabelSmoothing: 0.1}} {
		got := gradientAt(t, full(1, 2, 3), func(x T) T {
			return x.CrossEntropyWith(vectorOf(-100, -100), o)
		})
		expectClose(t, "gradient", got, tensor.Zeros(2, 3))
	}
}
