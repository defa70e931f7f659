package grad_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"unsafe"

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

func hostOf(t *tensor.Tensor) unsafe.Pointer { return inner.Of(t).View().Memory.Host }

func expectAll(t *testing.T, got *tensor.Tensor, want float64) {
	t.Helper()
	expect.Values(t, tensor.Stack(0, got.Amin(), got.Amax()), want, want)
}

func TestOfCopiesNoGradientUntilOneIsWritten(t *testing.T) {
	for written := range 3 {
		seed := tensor.Ones(sharedSize)
		all := append(gradientsOfSum(seed), seed)
		for _, g := range all {
			if hostOf(g) != hostOf(seed) {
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
	_ = tensor.Zeros(sharedSize) // it would get the released block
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
	grads := gradientsOfSum(tensor.Ones(sharedSize))
	if stored := grad.NewParameter(grads[0]).Stored(); hostOf(stored) == hostOf(grads[1]) {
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

func TestGradientOfAContiguousInputFillsItsStorageInOrder(t *testing.T) {
	a, b := tensor.Zeros(2, 3).RequireGrad(), tensor.Zeros(2, 3).RequireGrad()
	for _, out := range list(tensor.Cat(0, a, b), tensor.Cat(1, a, b), tensor.Stack(2, a, b)) {
		seed := tensor.Arange(0, 12, 1).View(out.Shape()...)
		for _, g := range expect.Must(grad.Of(list(out), list(a, b), grad.OutputGrads(seed))) {
			stored := g.AsStrided([]int{6}, []int{1}, 0)
			expect.Values(t, stored, tensor.ToSlice[float64](g)...)
			expect.Values(t, g.View(-1), tensor.ToSlice[float64](g)...)
		}
	}
}

func TestAnInputNamedTwiceGetsTwoGradients(t *testing.T) {
	a := tensor.Zeros(3).RequireGrad()
	grads := expect.Must(grad.Of(list(a.Sum()), list(a, a)))
	grads[0].Zero()
	expectAll(t, grads[1], 1)
}

// One half of a shared gradient is the seed of a pass, while a goroutine writes the other half.
func TestSharingLosesNoWriteOfAnotherGoroutine(t *testing.T) {
	x := tensor.Zeros(sharedSize / 2).RequireGrad()
	for range 200 {
		grads := gradientsOfSum(tensor.Ones(sharedSize))
		halves := grads[0].Chunk(0, 2)
		var writer sync.WaitGroup
		writer.Go(func() { halves[1].Fill(4) })
		passed := expect.Must(grad.Of(list(x), list(x), grad.OutputGrads(halves[0])))[0]
		writer.Wait()
		halves[0].Fill(2)
		expectAll(t, halves[1], 4)
		expectAll(t, passed, 1)
		expectAll(t, grads[1], 1)
	}
}

// To replace its block could undo the move that a write in another goroutine has just made.
func TestSharingAgainLeavesAStorageAlone(t *testing.T) {
	seed := gradientsOfSum(tensor.Ones(sharedSize))[0]
	before := inner.Of(seed).View().Memory
	if gradientsOfSum(seed); inner.Of(seed).View().Memory != before {
		t.Error("the seed's block was replaced")
	}
}

func TestBackwardAddsToNoGradientThatSharesALeafs(t *testing.T) {
	x := tensor.Zeros(sharedSize).RequireGrad()
	expect.NoError(t, grad.Backward(x.Sum()))
	grads := gradientsOfSum(x.Grad())
	expect.NoError(t, grad.Backward(x.Sum()))
	expectAll(t, x.Grad(), 2)
	expectAll(t, grads[0], 1)
}

// inPlaceOps change a tensor of two dimensions, each by another way to its memory.
var inPlaceOps = []func(g *tensor.Tensor){
	func(g *tensor.Tensor) { g.Select(1, 0).Fill(7) },
	func(g *tensor.Tensor) { g.T().AddScalarInPlace(1) },
	func(g *tensor.Tensor) { g.Detach().AddInPlace(g.Select(0, 0)) },
	func(g *tensor.Tensor) { g.CopyFrom(g.Flip(0)) },
	func(g *tensor.Tensor) { g.ClampInPlace(-0.5, 0.5) },
	func(g *tensor.Tensor) { g.TanhInPlace() },
	func(g *tensor.Tensor) { g.IndexFillInPlace(0, tensor.FromSlice([]int{1}), 3) },
	func(g *tensor.Tensor) { g.IndexPutAddInPlace(tensor.Ones(1), tensor.FromSlice([]int{0})) },
	func(g *tensor.Tensor) {
		o := tensor.BatchNormOptions{RunningMean: g.Select(0, 0), RunningVar: g.Select(0, 1)}
		o.Training, o.Momentum = true, 0.5
		tensor.Eye(g.Size(1)).BatchNorm(nil, nil, o)
	},
	func(g *tensor.Tensor) {
		loss := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
			g.MarkedLike(in[0]).MulScalarInPlace(2)
			return in[0].Square()
		}, tensor.Ones().RequireGrad())
		expect.Must(loss, grad.Backward(loss))
	},
}

func TestSharedGradientsBehaveAsClones(t *testing.T) {
	joins := []func(a, b *tensor.Tensor) *tensor.Tensor{
		(*tensor.Tensor).Add,
		func(a, b *tensor.Tensor) *tensor.Tensor { return a.Add(b).Clone().Add(a) },
		func(a, b *tensor.Tensor) *tensor.Tensor { return a.T().Add(b.T()).T() },
		func(a, b *tensor.Tensor) *tensor.Tensor { return a.Add(b).MulScalar(2) },
		func(a, b *tensor.Tensor) *tensor.Tensor {
			return tensor.Cat(0, a.Narrow(0, 0, 5), b.Narrow(0, 5, 7))
		},
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := tensor.Factory{Generator: tensor.NewGenerator(seed)}.Randn(12, 20)
		live, clones := list(first), list(first.Clone())
		for range 25 {
			i := random.IntN(len(live))
			a, b := first.ZerosLike().RequireGrad(), first.ZerosLike().RequireGrad()
			switch out := joins[random.IntN(len(joins))](a, b); random.IntN(3) {
			case 0:
				write := inPlaceOps[random.IntN(len(inPlaceOps))]
				write(live[i])
				write(clones[i])
			case 1:
				grads, err := grad.Of(list(out), list(a, b), grad.OutputGrads(live[i]), grad.Retain())
				live = append(live, expect.Must(grads, err)...)
				expect.NoError(t, grad.Backward(out, grad.OutputGrads(clones[i])))
				clones = append(clones, a.Grad(), b.Grad())
			case 2: // the halves of one tensor
				halves := expect.Must(grad.Of(list(tensor.Cat(0, a, b).AddScalar(1)), list(a, b),
					grad.OutputGrads(tensor.Cat(0, live[i], live[0]))))
				live, clones = append(live, halves...), append(clones, clones[i].Clone(), clones[0].Clone())
			}
			if !tensor.Stack(0, live...).Equal(tensor.Stack(0, clones...)) {
				t.Fatalf("with seed %d a tensor differs from its clone", seed)
			}
		}
	}
}
