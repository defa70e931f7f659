package grad_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestCheckpointReplaysDropoutExactly(t *testing.T) {
	type wrapper func(func(...*tensor.Tensor) *tensor.Tensor, ...*tensor.Tensor) *tensor.Tensor
	derivatives := func(wrap wrapper) (all *tensor.Tensor, runs int) {
		w, x, stream := doubles(1).Randn(8, 8).RequireGrad(), doubles(2).Randn(4, 8).RequireGrad(), tensor.NewGenerator(3)
		layer := func(in ...*tensor.Tensor) *tensor.Tensor {
			runs++
			return in[0].MatMul(w).Tanh().Dropout(0.5, stream).Softmax(1)
		}
		block := func(in ...*tensor.Tensor) *tensor.Tensor { return wrap(layer, layer(in...)).Sin() }
		grads, err := grad.Of(list(wrap(block, x).Square().Sum()), list(w, x), grad.CreateGraph())
		if err != nil {
			t.Fatal(err)
		}
		backward(t, grads[1].Square().Sum())
		return tensor.Cat(0, grads[0], grads[1], w.Grad(), tensor.Ones(1, 8).Dropout(0.5, stream)), runs
	}
	want, plainRuns := derivatives(func(fn func(...*tensor.Tensor) *tensor.Tensor, in ...*tensor.Tensor) *tensor.Tensor { return fn(in...) })
	got, runs := derivatives(grad.Checkpoint)
	if gap := got.Sub(want).Abs().Amax().Item(); !(gap < 1e-12) || runs <= plainRuns {
		t.Errorf("off by %v after %d runs", gap, runs)
	}
}

func TestCheckpointReplaysEveryDraw(t *testing.T) {
	gradient := func(wrap func(func(...*tensor.Tensor) *tensor.Tensor, ...*tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
		tensor.Seed(1)
		w, stream := tensor.Arange(0, 8, 1).RequireGrad(), tensor.NewGenerator(2)
		y := wrap(func(...*tensor.Tensor) *tensor.Tensor {
			shuffled := w.Dropout(0.2, stream).IndexSelect(0, tensor.RandPerm(8))
			noise := tensor.Randn(8).Add(tensor.Factory{Generator: stream.Split()}.Rand(8))
			return shuffled.Mul(noise).MulScalar(rand.New(stream).Float64()).Dropout(0.2,
				stream.Fork())
		})
		backward(t, y.Square().Sum())
		return tensor.Cat(0, w.Grad(), tensor.Randn(1),
			tensor.Factory{Generator: stream.Fork()}.Rand(1))
	}
	want := gradient(func(fn func(...*tensor.Tensor) *tensor.Tensor, _ ...*tensor.Tensor) *tensor.Tensor { return fn() })
	if got := gradient(grad.Checkpoint); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCheckpointRefusesAReplayThatDiffers(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for name, runs := range map[string][2][]float32{
		"permuted":          {{1, 2, 3}, {2, 1, 3}},
		"negated":           {{1, 2, 3}, {-1, 2, 3}},
		"tiny":              {{1e-12, 2e-12, 0}, {2e-12, 1e-12, 0}},
		"huge":              {{1e30, 2e30, 1}, {2e30, 1e30, 1}},
		"beside a huge one": {{1, 2, -1e9}, {2, 1, -1e9}},
		"beside infinity":   {{1, 2, inf}, {2, 1, inf}},
		"beside NaN":        {{1, 2, nan}, {2, 1, nan}},
		"infinity moved":    {{inf, 0, 0}, {0, inf, 0}},
		"infinity negated":  {{inf, 0, 0}, {-inf, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, second := range runs {
				factors := runs[0]
				y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
					return in[0].Mul(tensor.FromSlice(factors))
				}, tensor.Ones(3).RequireGrad())
				factors = second
				if err := grad.Backward(y.Sum()); (err == nil) != (&second[0] == &runs[0][0]) {
					t.Errorf("%v, then %v: %v", runs[0], second, err)
				}
			}
		})
	}
}

func TestCheckpointRefusesOtherIndicesThatGiveTheSameResult(t *testing.T) {
	order := []int{0, 1, 2}
	y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		defer slices.Reverse(order)
		return in[0].IndexSelect(0, tensor.FromSlice(order))
	}, tensor.Ones(3).RequireGrad())
	expect.ErrorIs(t, grad.Backward(y.Sum()), nil, "gave another result")
}

func TestInnerCheckpointMayCaptureTensorsOfTheOuter(t *testing.T) {
	x := tensor.Full(2).RequireGrad()
	backward(t, grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		square := in[0].Square()
		return grad.Checkpoint(func(...*tensor.Tensor) *tensor.Tensor { return square.Square() })
	}, x))
	expect.Values(t, x.Grad(), 32)
}

func TestCheckpointMatchesBranchesThatRunInAnotherOrder(t *testing.T) {
	a, b := tensor.Full(2).RequireGrad(), tensor.Full(3).RequireGrad()
	order := list(a, b)
	y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		defer slices.Reverse(order) // as a range over a map may
		return in[0].Mul(order[0]).Square().Add(in[0].Mul(order[1]).Square())
	}, tensor.Ones())
	backward(t, y)
	expect.Values(t, tensor.Stack(0, a.Grad(), b.Grad()), 4, 6)
}

func TestCheckpointMatchesBranchesThatDifferOnlyInAConstant(t *testing.T) {
	x, factors := tensor.Ones().RequireGrad(), []float64{2, 3}
	backward(t, grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		defer slices.Reverse(factors)
		return in[0].MulScalar(factors[0]).Square().Add(in[0].MulScalar(factors[1]).Square())
	}, x))
	expect.Values(t, x.Grad(), 26)
}

func TestCheckpointNoticesChangesThatLeaveTheResultAlike(t *testing.T) {
	x, w := tensor.Full(2).RequireGrad(), grad.NewParameter(tensor.Full(3))
	for _, changed := range list(x, w.Stored()) {
		y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Mul(w.Value())
		}, x)
		changed.Detach().MulScalarInPlace(-1)
		expect.ErrorIs(t, grad.Backward(y), grad.ErrChanged, "MulScalarInPlace", "checkpoint_test.go")
	}
	if x.Grad() != nil || w.Grad() != nil {
		t.Error("a failed pass touched a gradient")
	}
}

func TestCheckpointRefusesAFunctionThatChangesItsInput(t *testing.T) {
	x := tensor.Ones(2).RequireGrad().Clone()
	expect.ErrorIs(t, tensor.Try(func() {
		grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].MulScalarInPlace(-1).Square()
		}, x)
	}), grad.ErrChanged, "Checkpoint", "MulScalarInPlace")
}

func TestDetachedResultOfACheckpointKeepsNoGraph(t *testing.T) {
	x := tensor.Ones(2).RequireGrad().Clone()
	input := weak.Make(x)
	state := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Sin() }, x).Detach()
	runtime.GC()
	if input.Value() != nil {
		t.Error("the input is still held")
	}
	runtime.KeepAlive(state)
}

func TestCheckpointedFunctionMayStartGoroutines(t *testing.T) {
	weights := tensor.Arange(0, 8, 1).Unbind(0)
	for _, w := range weights {
		w.RequireGrad()
	}
	backward(t, grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		var group sync.WaitGroup
		squares := make([]*tensor.Tensor, len(weights))
		for i, w := range weights {
			group.Go(func() { squares[i] = in[0].Mul(w).Square() })
		}
		group.Wait()
		return tensor.Stack(0, squares...).Sum()
	}, tensor.Ones()))
	for i, w := range weights {
		expect.Values(t, w.Grad(), float64(2*i))
	}
}
