package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// The CPU fuses only float32, so the same call in float64 is the composition that
// a kernel stands for.

type rowwiseOp = func(in ...*tensor.Tensor) *tensor.Tensor

// A sampler makes the seeded operands of a trial.
type sampler struct {
	*rand.Rand
	tensor.Factory
}

func newSampler(seed uint64) sampler {
	return sampler{
		rand.New(rand.NewPCG(seed, 0)), tensor.Factory{Generator: tensor.NewGenerator(seed)},
	}
}

func oneOf[T any](s sampler, choices ...T) T { return choices[s.IntN(len(choices))] }

// scattered returns normal values in one of several layouts.
func (s sampler) scattered(shape ...int) *tensor.Tensor {
	dim, changed := s.IntN(len(shape)), slices.Clone(shape)
	switch s.IntN(4) {
	case 0:
		changed[dim] = 2*shape[dim] + 1
		return s.Randn(changed...).SliceStep(dim, 1, tensor.End, 2)
	case 1:
		other := s.IntN(len(shape))
		changed[dim], changed[other] = shape[other], shape[dim]
		return s.Randn(changed...).Transpose(dim, other)
	case 2:
		changed[dim] += 3
		return s.Randn(changed...).Narrow(dim, 2, shape[dim])
	}
	return s.Randn(shape...)
}

// withDerivatives returns op's result, its gradients, and if second is set those of the
// gradients' squares.
func withDerivatives(
	t *testing.T, dtype tensor.DType, second bool, op rowwiseOp, inputs []*tensor.Tensor,
) []*tensor.Tensor {
	t.Helper()
	var variables []*tensor.Tensor
	inputs = slices.Clone(inputs)
	for i, input := range inputs {
		if input != nil {
			inputs[i] = input.To(dtype).Detach().RequireGrad()
			variables = append(variables, inputs[i])
		}
	}
	gradients := func(of *tensor.Tensor, opts ...grad.Option) []*tensor.Tensor {
		grads, err := grad.Of([]*tensor.Tensor{of}, variables, append(opts, grad.AllowUnused())...)
		if err != nil {
			t.Fatal(err)
		}
		return grads
	}
	out := op(inputs...)
	seed := grad.OutputGrads(newSampler(7).scattered(append(out.Shape(), 1)...).Squeeze(-1).To(dtype))
	all := append([]*tensor.Tensor{out}, gradients(out, seed, grad.Retain())...)
	if second {
		penalty := out.Factory().Zeros()
		for _, g := range gradients(out, seed, grad.CreateGraph()) {
			penalty = penalty.Add(g.Square().Sum())
		}
		all = append(all, gradients(penalty)...)
	}
	return all
}

func expectNear(t *testing.T, what string, got, want *tensor.Tensor, tolerance float64) {
	t.Helper()
	size := 1.0
	for _, w := range tensor.ToSlice[float64](want) {
		if !math.IsInf(w, 0) && !math.IsNaN(w) {
			size = max(size, math.Abs(w))
		}
	}
	expect.Close(t, what, got, want, expect.Tolerance{Absolute: tolerance * size, EqualNaN: true})
}

// expectFusedLikeComposed also holds the kernels to the same bits on any number of cores.
func expectFusedLikeComposed(t *testing.T, what string, op rowwiseOp, inputs ...*tensor.Tensor) {
	t.Helper()
	second := inputs[0].Numel() < 1000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	fused, composed := withDerivatives(t, tensor.Float32, second, op, inputs), withDerivatives(t, tensor.Float64, second, op, inputs)
	runtime.GOMAXPROCS(12)
	for i, shared := range withDerivatives(t, tensor.Float32, false, op, inputs) {
		expectNear(t, fmt.Sprint(what, ", result ", i, " on many cores"), shared, fused[i], 0)
	}
	for i := range fused {
		expectNear(t, fmt.Sprint(what, ", result ", i), fused[i], composed[i], 5e-5)
	}
}

func (s sampler) rowShape() (rows, width int) {
	return oneOf(s, 1, 3, 9, 70), oneOf(s, 3, 8, 17, 67, 300, 2051)
}

func TestSoftmaxFusedLikeComposed(t *testing.T) {
	for seed := range uint64(20) {
		s := newSampler(seed)
		rows, width := s.rowShape()
		x, dim := s.scattered(rows, width), oneOf(s, -1, -1, 0)
		expectFusedLikeComposed(t, "Softmax", func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Softmax(dim)
		}, x)
		expectFusedLikeComposed(t, "LogSoftmax", func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].LogSoftmax(dim)
		}, x)
	}
}

func TestNormsFusedLikeComposed(t *testing.T) {
	for seed := range uint64(24) {
		s := newSampler(seed)
		rows, width := s.rowShape()
		x, weight, bias := s.scattered(rows, width), oneOf(s, s.scattered(width), nil), oneOf(s, s.scattered(width), nil)
		expectFusedLikeComposed(t, "LayerNorm", func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].LayerNorm([]int{width}, in[1], in[2], 0.01)
		}, x, weight, bias)
		expectFusedLikeComposed(t, "RMSNorm", func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].RMSNorm([]int{width}, in[1], 0.01)
		}, x, weight)
	}
}

func TestCrossEntropyFusedLikeComposed(t *testing.T) {
	for seed := range uint64(40) {
		s := newSampler(seed)
		rows, classes := s.rowShape()
		logits, target := s.scattered(rows+1, classes), s.RandInt(classes, rows+1)
		if seed%4 == 0 {
			logits, target = s.scattered(2, classes, 3), s.RandInt(classes, 2, 3)
		}
		weight := oneOf(s, s.Uniform(0.5, 2, classes), nil)
		o := tensor.ClassLossOptions{
			IgnoreIndex:    oneOf(s, new(int(target.Flatten(0, -1).At(0).Item())), nil),
			LabelSmoothing: oneOf(s, 0, 0.2),
			Reduction:      oneOf(s, tensor.ReduceMean, tensor.ReduceSum, tensor.ReduceNone),
		}
		expectFusedLikeComposed(t, fmt.Sprintf("CrossEntropy %+v", o), func(in ...*tensor.Tensor) *tensor.Tensor {
			o.Weight = in[1]
			return in[0].CrossEntropyWith(target, o)
		}, logits, weight)
	}
}

// The values are PyTorch's.
func TestCrossEntropyWithEveryOption(t *testing.T) {
	logits := tensor.FromSlice([]float32{1, 2, 3, 0.5, -1, 0, 2, 2, -2}, 3, 3)
	o := tensor.ClassLossOptions{Weight: tensor.FromSlice([]float32{1, 2, 0.5}), LabelSmoothing: 0.2}
	probabilities := tensor.FromSlice([]float32{0.2, 0.3, 0.5, 1, 0, 0, 0, 0.5, 0.5}, 3, 3)
	expectNear(t, "probabilities",
		logits.CrossEntropyWith(probabilities, o), tensor.Full(1.3815189), 1e-6)
	o.IgnoreIndex = new(0)
	expectNear(t, "classes", logits.CrossEntropyWith(tensor.FromSlice([]int64{2, 0, 1}), o),
		tensor.Full(0.7782533), 1e-6)
}

func TestCrossEntropyKeepsPrecisionAtLargeLogits(t *testing.T) {
	expectFusedLikeComposed(t, "CrossEntropy", func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].CrossEntropy(tensor.FromSlice([]int64{1}))
	}, tensor.FromSlice([]float32{1e6, 1e6 - 1, float32(math.Inf(-1))}, 1, 3))
}

func TestRowwiseCompositionsAgreeWithFiniteDifferences(t *testing.T) {
	s := newSampler(1)
	s.DType = tensor.Float64
	target := s.RandInt(4, 2, 3)
	smooth := tensor.ClassLossOptions{LabelSmoothing: 0.1, IgnoreIndex: new(1)}
	for name, op := range map[string]rowwiseOp{
		"Softmax":    func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Softmax(1) },
		"LogSoftmax": func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].LogSoftmax(-1) },
		"CrossEntropy": func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].CrossEntropyWith(target, smooth)
		},
		"GroupNorm": func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].GroupNorm(2, in[1], in[1], 1e-5)
		},
		"Attention": func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].AttentionWith(in[0], in[0],
				tensor.AttentionOptions{Mask: in[1], Causal: tensor.CausalTopLeft})
		},
	} {
		x, vector := s.Randn(2, 4, 3), s.Randn(4)
		if err := errors.Join(grad.Check(op, x, vector), grad.CheckSecondOrder(op, x, vector)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRowwiseOpsInSixteenBits(t *testing.T) {
	s := newSampler(2)
	x, weight, target := s.Randn(3, 8).To(tensor.BFloat16), s.Randn(8), s.RandInt(8, 3)
	for name, op := range map[string]func(*tensor.Tensor) *tensor.Tensor{
		"Softmax": func(x *tensor.Tensor) *tensor.Tensor { return x.Softmax(-1) },
		"LayerNorm": func(x *tensor.Tensor) *tensor.Tensor {
			return x.LayerNorm([]int{8}, weight, nil, 1e-5)
		},
		"GroupNorm": func(x *tensor.Tensor) *tensor.Tensor {
			return x.GroupNorm(2, weight, weight, 1e-5)
		},
		"CrossEntropy": func(x *tensor.Tensor) *tensor.Tensor { return x.CrossEntropy(target) },
		"Attention":    func(x *tensor.Tensor) *tensor.Tensor { return x.Attention(x, x) },
	} {
		want := op(x.To(tensor.Float32))
		expectNear(t, name, op(x), want.To(tensor.BFloat16), 0)
		err := grad.Autocast(tensor.BFloat16, func(in ...*tensor.Tensor) error {
			if got := op(in[0]).DType(); (got == tensor.BFloat16) != (name == "Attention") {
				return fmt.Errorf("%s gives %v under mixed precision", name, got)
			}
			return nil
		}, x)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestRowwiseRefusals(t *testing.T) {
	x, classes := tensor.Zeros(2, 3), tensor.FromSlice([]int64{0, 3})
	for _, logits := range []*tensor.Tensor{x, x.To(tensor.Float64)} {
		expect.Refused(t, "index 3 is out of range", func() { logits.CrossEntropy(classes) })
		expect.Refused(t, "index -1 is out of range", func() {
			logits.CrossEntropy(classes.SubScalar(1))
		})
	}
	expect.Refused(t, "needs shape [2]", func() { x.CrossEntropy(classes.Unsqueeze(1)) })
	expect.Refused(t, "holds probabilities", func() { x.CrossEntropy(tensor.Zeros(2)) })
	expect.Refused(t, "must be integers", func() { x.NLLLoss(x) })
	expect.Refused(t, "no index to ignore", func() {
		x.CrossEntropyWith(x, tensor.ClassLossOptions{IgnoreIndex: new(0)})
	})
	expect.Refused(t, "weight needs shape [3]", func() {
		x.CrossEntropyWith(x, tensor.ClassLossOptions{Weight: x})
	})
	expect.Refused(t, "smoothing 2", func() {
		x.CrossEntropyWith(x, tensor.ClassLossOptions{LabelSmoothing: 2})
	})
	expect.Refused(t, "floating-point", func() { classes.Softmax(0) })
	expect.Refused(t, "normalized shape [2]", func() { x.LayerNorm([]int{2}, nil, nil, 1e-5) })
	expect.Refused(t, "input's dtype", func() {
		x.RMSNorm([]int{3}, x.At(0).To(tensor.Float64), 1e-5)
	})
	expect.Refused(t, "3 channels do not split into 2 groups", func() {
		x.GroupNorm(2, nil, nil, 1e-5)
	})
}
