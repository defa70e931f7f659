package grad_test

import (
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

const sharedSize = 1000 // large enough for the pool

// gradientsOfSum returns the gradients of a + b, which both equal seed.
func gradientsOfSum(seed *tensor.Tensor) []*tensor.Tensor {
	a, b := tensor.Zeros(sharedSize).RequireGrad(), tensor.Zeros(sharedSize).RequireGrad()
	return expect.Must(grad.Of(list(a.Add(b)), list(a, b), grad.OutputGrads(seed)))
}

func expectAll(t *testing.T, got *tensor.Tensor, want float64) {
	t.Helper()
	expect.Values(t, tensor.Stack(0, got.Amin(), got.Amax()), want, want)
}

func TestOfCopiesNoGradientUntilOneIsWritten(t *testing.T) {
	for written := range 3 {
		seed := tensor.Ones(sharedSize)
		all := append(gradientsOfSum(seed), seed)
		for _, g := range all {
			if inner.Of(g).View().Memory.Host != inner.Of(seed).View().Memory.Host {
				t.Fatal("a gradient was copied")
			}
		}
		earlierView := all[written].Narrow(0, 1, 2)
		all[written].View(10, -1).MulScalarInPlace(3)
		expectAll(t, earlierView, 3)
		expectAll(t, all[written], 3)
		expectAll(t, all[(written+1)%3], 1)
		expectAll(t, all[(written+2)%3], 1)
	}
}

func TestSharedGradientOutlivesTheScopeOfItsSeed(t *testing.T) {
	var grads []*tensor.Tensor
	expect.NoError(t, grad.Scope(func(in ...*tensor.Tensor) error {
		grads = gradientsOfSum(in[0].MulScalar(2))
		return nil
	}, tensor.Ones(sharedSize)))
	tensor.Zeros(sharedSize) // it would get the released block
	expectAll(t, grads[0], 2)
}

func TestSharedGradientIsNotAddedToLaterInItsPass(t *testing.T) {
	x := tensor.Zeros(sharedSize).RequireGrad()
	early := x.MulScalar(5)
	between := x.Clone()
	grads := expect.Must(grad.Of(list(early.Add(between.MulScalar(2)).Sum()), list(between, x)))
	expectAll(t, grads[0], 2)
	expectAll(t, grads[1], 7)
}

func TestParameterMadeOfASharedGradientHasItsOwnMemory(t *testing.T) {
	if p := grad.NewParameter(gradientsOfSum(tensor.Ones(sharedSize))[0]); inner.Of(p.Stored()).Storage().Shared() {
		t.Error("an optimizer's step would change the other gradient")
	}
}

func TestGoroutinesFillPartsOfASharedGradient(t *testing.T) {
	grads := gradientsOfSum(tensor.Ones(sharedSize))
	var writers sync.WaitGroup
	for _, part := range grads[0].Chunk(0, 8) {
		writers.Go(func() { part.Fill(4) })
	}
	writers.Wait()
	expectAll(t, grads[0], 4)
	expectAll(t, grads[1], 1)
}

func TestEveryGradientFromOfTakesWrites(t *testing.T) {
	a, b := tensor.Zeros(2, 3).RequireGrad(), tensor.Zeros(3, 2).T().Detach().RequireGrad()
	for _, out := range list(a.Add(b), tensor.Cat(1, a, b), tensor.Stack(2, a, b)) {
		for _, loss := range list(out.Sum(), out.MulScalar(1).Sum()) {
			grads := expect.Must(grad.Of(list(loss), list(a, b), grad.Retain()))
			expectAll(t, grads[0].AddScalarInPlace(1), 2)
			expectAll(t, grads[1], 1)
		}
	}
}
