package grad_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func doubles(seed uint64) tensor.Factory {
	return tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(seed)}
}

func backward(t *testing.T, loss *tensor.Tensor, opts ...grad.Option) {
	t.Helper()
	if err := grad.Backward(loss, opts...); err != nil {
		t.Error(err)
	}
}

func randomView(rng *rand.Rand, t *tensor.Tensor) *tensor.Tensor {
	if t.Rank() == 0 {
		return t.Unsqueeze(0)
	}
	dim := rng.IntN(t.Rank())
	size := t.Size(dim)
	start := rng.IntN(size)
	switch choice := rng.IntN(9); {
	case choice == 0:
		return t.Select(dim, start)
	case choice == 1:
		return t.SliceStep(dim, start, tensor.End, 2)
	case choice == 2:
		return t.Permute(rng.Perm(t.Rank())...)
	case choice == 3:
		return t.Reshape(size, -1)
	case choice == 4 && t.Rank() > 1:
		return t.Diagonal(0, 0, -1)
	case choice == 5 && size > 1:
		return t.Unfold(dim, 2, 1+rng.IntN(2))
	case choice == 6:
		return t.Unsqueeze(0).Expand(append([]int{2}, t.Shape()...)...)
	}
	return t.Narrow(dim, start, 1+rng.IntN(size-start))
}

// randomProgram takes views and changes them in place, the same way on each call.
// Its sources are often other views of the same base. It leaves out the writes that
// Strut refuses, and notes their positions in refused.
func randomProgram(seed uint64, refused map[int]bool) func(in ...*tensor.Tensor) *tensor.Tensor {
	return func(in ...*tensor.Tensor) *tensor.Tensor {
		rng, f := rand.New(rand.NewPCG(seed, 1)), doubles(seed)
		live := []*tensor.Tensor{in[0].Clone(), f.Randn(3, 2, 2).Permute(2, 0, 1).Detach()}
		for i := range 14 {
			target := live[rng.IntN(len(live))]
			source := in[1].At(rng.IntN(2))
			if other := live[rng.IntN(len(live))]; slices.Equal(other.Shape(), target.Shape()) {
				source = other
			}
			step := []func(){
				func() { target.AddInPlace(source) },
				func() { target.MulInPlace(source.Sin()) },
				func() { target.CopyFrom(source) },
				func() { target.SubInPlace(source).MulScalarInPlace(0.5) },
				func() { target.Fill(0.25) },
				func() { target.TanhInPlace() },
				func() { live = append(live, randomView(rng, target)) },
			}[min(rng.IntN(11), 6)]
			if err := tensor.Try(step); errors.Is(err, tensor.ErrInPlace) {
				refused[i] = true
			} else if err != nil {
				panic(err)
			}
		}
		loss := f.Zeros()
		for _, t := range live {
			loss = loss.Add(t.Sin().Mul(f.Randn(t.Shape()...)).Sum())
		}
		return loss
	}
}

func TestRandomViewProgramsAgreeWithFiniteDifferences(t *testing.T) {
	const programs = 300
	// What is refused is not checked, so these counts must not grow unnoticed.
	const mostRefusedPrograms, mostRefusedWrites = 166, 224
	refusedPrograms, refusedWrites := 0, 0
	for seed := range uint64(programs) {
		x, y := doubles(seed).Randn(2, 3, 2), doubles(seed+programs).Randn(2)
		refused := map[int]bool{}
		program := randomProgram(seed, refused)
		err := grad.Check(program, x, y)
		refusedWrites += len(refused)
		if errors.Is(err, grad.ErrChanged) {
			refusedPrograms++
			continue
		}
		if err == nil && seed%4 == 0 {
			err = grad.CheckSecondOrder(program, x, y)
		}
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	if refusedPrograms > mostRefusedPrograms || refusedWrites > mostRefusedWrites {
		t.Errorf("%d programs and %d writes were refused, and only %d and %d may be",
			refusedPrograms, refusedWrites, mostRefusedPrograms, mostRefusedWrites)
	}
}

func TestOverlappingSourceIsReadFirst(t *testing.T) {
	m := tensor.Arange(0, 4, 1).View(2, 2)
	expect.Values(t, m.AddInPlace(m.T()), 0, 3, 3, 6)
	v := tensor.Arange(0, 5, 1)
	v.Slice(0, 1, 5).CopyFrom(v.Slice(0, 0, 4))
	expect.Values(t, v, 0, 0, 1, 2, 3)
}

func TestWriteToExpandedTensorIsRefused(t *testing.T) {
	x := tensor.Zeros(1, 2)
	expect.ErrorIs(t, tensor.Try(func() { x.Expand(3, 2).AddScalarInPlace(1) }),
		tensor.ErrInPlace, "share one location")
	expect.Values(t, x, 0, 0)
}

func TestHalfOfSplitScaledInPlace(t *testing.T) {
	x := tensor.Ones(4).RequireGrad()
	halves := x.Clone().Chunk(0, 2)
	halves[0].MulScalarInPlace(3)
	backward(t, halves[0].Sum().Add(halves[1].Sum()))
	expect.Values(t, x.Grad(), 3, 3, 1, 1)
}

func TestViewFollowsBaseThatGainsHistory(t *testing.T) {
	base, x := tensor.Ones(2, 2), tensor.Full(5, 2).RequireGrad()
	column := base.Select(1, 0)
	base.At(1).MulInPlace(x)
	if column.IsLeaf() || !column.RequiresGrad() || column.Base() != base || base.Base() != nil {
		t.Error("the earlier view does not tell of its base's new history")
	}
	column.MulScalarInPlace(2)
	backward(t, base.Sum())
	expect.Values(t, x.Grad(), 2, 1)
	if detached := column.Detach(); detached.Base() != nil || !detached.IsLeaf() {
		t.Error("Detach gave a view or kept a history")
	}
}

func TestChangedSavedTensorNamesBothOps(t *testing.T) {
	x := tensor.Ones(3).RequireGrad()
	y := x.Clone()
	loss := y.Sin().Sum().Add(x.Sum())
	y.Detach().At(1).MulScalarInPlace(2)
	expect.ErrorIs(t, grad.Backward(loss), grad.ErrChanged, "saved by Sin",
		"changed by MulScalarInPlace at ", "views_test.go:")
	if x.Grad() != nil {
		t.Error("a failed pass left a partial gradient")
	}
}

func TestGoroutinesShareViewsAndFillOneBase(t *testing.T) {
	const rows = 16
	x, base := tensor.Ones(2).RequireGrad(), tensor.Zeros(rows, 2)
	early := base.T()
	var writers, readers sync.WaitGroup
	for i := range rows {
		writers.Go(func() { base.At(i).CopyFrom(x) })
	}
	writers.Wait()
	for range 4 {
		readers.Go(func() { backward(t, early.Sum()) })
	}
	readers.Wait()
	expect.Values(t, x.Grad(), 4*rows, 4*rows)
}

func TestAsStridedGradient(t *testing.T) {
	for i, view := range []func(x *tensor.Tensor) *tensor.Tensor{
		func(x *tensor.Tensor) *tensor.Tensor {
			return x.AsStrided([]int{3, 2, 2}, []int{1, 2, 3}, 1)
		},
		func(x *tensor.Tensor) *tensor.Tensor {
			return x.Expand(2, 9).AsStrided([]int{4}, []int{2}, 0)
		},
		func(x *tensor.Tensor) *tensor.Tensor { return x.Unfold(0, 4, 2).Unfold(1, 2, 1) },
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			fn := func(in ...*tensor.Tensor) *tensor.Tensor { return view(in[0]).Sin() }
			if err := errors.Join(grad.Check(fn, doubles(1).Randn(9)), grad.CheckSecondOrder(fn, doubles(1).Randn(9))); err != nil {
				t.Error(err)
			}
		})
	}
}
