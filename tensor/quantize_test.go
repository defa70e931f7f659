package tensor_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// quantizationErrors are a little above what normal values suffer, relative to their norm.
var quantizationErrors = map[tensor.Encoding]float64{
	tensor.Int8Rows: 0.008, tensor.Q8_0: 0.006, tensor.Q4_0: 0.1,
	tensor.F16: 3e-4, tensor.BF16: 2e-3,
}

func expectWithin(t *testing.T, what string, got, want *tensor.Tensor, share float64) {
	t.Helper()
	norm := func(x *tensor.Tensor) float64 { return math.Sqrt(x.Mul(x).Sum().Item()) }
	got, want = got.Detach().To(tensor.Float64), want.Detach().To(tensor.Float64)
	if off := norm(got.Sub(want)) / norm(want); !(off <= share) {
		t.Errorf("%s is off by %.2g of its norm, more than %g", what, off, share)
	}
}

func TestQuantizedTensorKeepsItsValues(t *testing.T) {
	weight := tensor.Factory{Generator: tensor.NewGenerator(1)}.Randn(64, 40).T()
	ids := tensor.FromSlice([]int{39, 0, 7, 7}, 2, 2)
	for encoding, share := range quantizationErrors {
		q := weight.Quantize(encoding)
		values := q.Dequantize()
		expectWithin(t, encoding.String(), values, weight, share)
		if twin := q.Clone().To(tensor.Float64); twin.Encoding() != encoding ||
			!twin.Dequantize().Equal(values.To(tensor.Float64)) {
			t.Errorf("%v became %v", q, twin)
		}
		if !q.EmbeddingPadded(ids, 0).Equal(values.Embedding(ids)) {
			t.Errorf("%v gives other rows than its values do", q)
		}
	}
}

func TestLinearOnAQuantizedWeight(t *testing.T) {
	for dtype, share := range map[tensor.DType]float64{
		tensor.Float64: 1e-12, tensor.Float32: 0.015, tensor.BFloat16: 0.02,
	} {
		f := tensor.Factory{DType: dtype, Generator: tensor.NewGenerator(2)}
		x, bias, seed := f.Randn(3, 7, 64).RequireGrad(), f.Randn(37).RequireGrad(), f.Randn(2, 7, 37)
		run := func(weight *tensor.Tensor) []*tensor.Tensor {
			y := x.Narrow(0, 1, 2).Linear(weight, bias)
			grads, err := grad.Of([]*tensor.Tensor{y}, []*tensor.Tensor{x, bias}, grad.OutputGrads(seed))
			if err != nil || y.DType() != dtype {
				t.Fatal(y.DType(), err)
			}
			return append(grads, y)
		}
		for encoding := range quantizationErrors {
			q := f.Randn(37, 64).Quantize(encoding)
			got, want := run(q), run(q.Dequantize())
			for i, what := range []string{"the input's gradient", "the bias's gradient", "the result"} {
				expectWithin(t, what+" for "+q.String(), got[i], want[i], share)
			}
		}
	}
}

func TestQuantizedWeightOfSeveralSlabs(t *testing.T) {
	f := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(3)}
	q, bias := f.Randn(300, 4096).Quantize(tensor.Q4_0), f.Randn(300)
	run := func(weight *tensor.Tensor) *tensor.Tensor {
		x := f.Ones(2, 4096).RequireGrad()
		y := x.Linear(weight, bias)
		if err := grad.Backward(y.Mul(y).Sum()); err != nil {
			t.Fatal(err)
		}
		return x.Grad()
	}
	expectWithin(t, "the gradient", run(q), run(q.Dequantize()), 1e-12)
}

func TestQuantizedWeightUnderAutocast(t *testing.T) {
	f := tensor.Factory{Generator: tensor.NewGenerator(4)}
	q, x := f.Randn(8, 32).Quantize(tensor.Q8_0), f.Randn(3, 32).RequireGrad()
	err := grad.Autocast(tensor.BFloat16, func(...*tensor.Tensor) error {
		y := x.Linear(q, f.Zeros(8))
		if y.DType() != tensor.BFloat16 {
			t.Errorf("the result is %v", y.DType())
		}
		return grad.Backward(y.Sum())
	})
	if err != nil {
		t.Fatal(err)
	}
	expectWithin(t, "the gradient", x.Grad(), q.Dequantize().Sum(0).Expand(3, 32), 0.01)
}

func TestQuantizedWeightInEveryMode(t *testing.T) {
	f := tensor.Factory{Generator: tensor.NewGenerator(5)}
	q, ids := f.Randn(32, 32).Quantize(tensor.Q8_0), tensor.FromSlice([]int{3, 1})
	forward := func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].Add(in[1].Embedding(ids)).Linear(in[1], nil).Linear(q.Clone(), nil)
	}
	backward := func(in ...*tensor.Tensor) error { return grad.Backward(forward(in...).Sum()) }
	want := f.Ones(2, 32).MatMul(q.Dequantize()).MatMul(q.Dequantize())
	for name, run := range map[string]func(in ...*tensor.Tensor) error{
		"Scope":     func(in ...*tensor.Tensor) error { return grad.Scope(backward, in...) },
		"DetectNaN": func(in ...*tensor.Tensor) error { return grad.DetectNaN(backward, in...) },
		"Autocast": func(in ...*tensor.Tensor) error {
			return grad.Autocast(tensor.Float16, backward, in...)
		},
		"Checkpoint": func(in ...*tensor.Tensor) error {
			return grad.Backward(grad.Checkpoint(forward, in...).Sum())
		},
	} {
		x := f.Randn(2, 32).RequireGrad()
		var err error
		if thrown := tensor.Try(func() { err = run(x, q) }); thrown != nil || err != nil {
			t.Errorf("%s: %v", name, errors.Join(thrown, err))
			continue
		}
		expectWithin(t, "the gradient under "+name, x.Grad(), want, 0.002)
	}
}

// An op either refuses a quantized tensor, or gives what it would for the values.
func TestNoOpMisreadsAQuantizedTensor(t *testing.T) {
	q := tensor.Factory{Generator: tensor.NewGenerator(6)}.Randn(2, 2).Quantize(tensor.Int8Rows)
	for name, op := range everyOp() {
		if op.Type().NumIn() == 0 || op.Type().In(0) != reflect.TypeOf(q) {
			continue
		}
		for seed := range uint64(4) {
			run := func(receiver *tensor.Tensor) (string, error) {
				tensor.Seed(seed)
				args := (&inventor{Rand: rand.New(rand.NewPCG(seed, 7))}).arguments(op)
				args[0] = reflect.ValueOf(receiver)
				outputs, refusal := invoke(op, args)
				for i, out := range outputs {
					outputs[i] = out.Dequantize()
				}
				return contents(outputs), refusal
			}
			if got, refusal := run(q.Clone()); refusal == nil {
				if want, _ := run(q.Dequantize()); got != want {
					t.Errorf("%s gives %s, not %s", name, got, want)
				}
			}
		}
	}
}

func TestMisuseOfQuantization(t *testing.T) {
	x := tensor.Ones(2, 32)
	q := x.Quantize(tensor.Q8_0)
	for phrase, misuse := range map[string]func(){
		"holds NaN":          func() { x.MulScalar(math.NaN()).Quantize(tensor.Q4_0) },
		"holds -Inf":         func() { x.MulScalar(math.Inf(-1)).Quantize(tensor.Int8Rows) },
		"too large for q8_0": func() { x.MulScalar(1e7).Quantize(tensor.Q8_0) },
		"whole blocks of 32": func() { tensor.Ones(2, 33).Quantize(tensor.Q8_0) },
		"to q4_k":            func() { x.Quantize(tensor.Q4_K) },
		"one floating-point": func() { x.To(tensor.Float16).Linear(q, nil) },
		"has 31 features":    func() { tensor.Ones(31).Linear(q, nil) },
		"out of range":       func() { q.Embedding(tensor.Scalar(2)) },
		"Dequantize gives":   func() { q.Linear(x, nil) },
	} {
		if err := tensor.Try(misuse); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
	loss := x.Linear(q.Clone().RequireGrad(), nil).Sum()
	if err := grad.Backward(loss); !errors.Is(err, tensor.ErrEncoded) {
		t.Errorf("training the weight gives %v", err)
	}
	if err := tensor.Try(func() { q.Sum() }); !errors.Is(err, tensor.ErrEncoded) {
		t.Errorf("got %v", err)
	}
}
