package tensor_test

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func init() {
	maps.Copy(hints, map[string][]hint{
		"ScatterReduce":      {operand.of(3, 2), index.of(2, 2), operand.of(2, 3)},
		"IndexCopy":          {operand.of(2, 2), index.of(2), operand.of(2, 2)},
		"IndexCopyInPlace":   {operand.of(2, 2), index.of(2), operand.of(2, 2)},
		"Index":              {operand.of(2, 2, 2), index.of(2), mask.of(2)},
		"IndexPut":           {operand.of(2, 2, 2), operand.of(2), index.of(2)},
		"IndexPutAdd":        {operand.of(2, 2, 2), operand.of(2), index.of(2)},
		"IndexPutInPlace":    {operand.of(2, 2, 2), operand.of(2), mask.of(2, 2)},
		"IndexPutAddInPlace": {operand.of(2, 2, 2), operand.of(2), index.of(2)},
		"MaskedScatter":      {operand.of(2, 2), mask.of(2), operand.of(5)},
		"Bincount":           {index.of(5)},
		"BincountWeighted":   {index.of(5), operand.of(5)},
	})
}

// PyTorch would count the excluded zero as a tie, and give the message half of its gradient.
func TestAnExcludedValueTakesNoShareOfATie(t *testing.T) {
	to := tensor.FromSlice([]int64{0, 0})
	options := tensor.ScatterOptions{Mode: tensor.ScatterMax, ExcludeSelf: true}
	messages := tensor.FromSlice([]float32{0, -1}).RequireGrad()
	if err := grad.Backward(tensor.Zeros(1).ScatterReduce(0, to, messages, options).Sum()); err != nil {
		t.Fatal(err)
	}
	if got := tensor.ToSlice[float32](messages.Grad()); !slices.Equal(got, []float32{1, 0}) {
		t.Errorf("the gradient is %v", got)
	}
}

func TestAScalarIsPutInTheDTypeOfFloats(t *testing.T) {
	first, last := tensor.FromSlice([]int64{0}), tensor.FromSlice([]int64{-1})
	x := tensor.Zeros(3).IndexPutInPlace(tensor.Scalar(0.5), first).IndexPut(tensor.Scalar(2), last)
	if got := tensor.ToSlice[float32](x); !slices.Equal(got, []float32{0.5, 0, 2}) {
		t.Errorf("got %v", got)
	}
	if tensor.Try(func() { first.IndexPut(tensor.Scalar(0.5), first) }) == nil {
		t.Error("a fraction was put among integers")
	}
}

// A loader that resumes from a checkpoint shuffles again, so the order must never change.
func TestRandPermIsTheOrderOfItsRandomKeys(t *testing.T) {
	const n = 5000
	drawing := func() tensor.Factory { return tensor.Factory{Generator: tensor.NewGenerator(7)} }
	keys := drawing().RandInt(math.MaxInt, n).Gather(0, drawing().RandPerm(n))
	if !slices.IsSorted(tensor.ToSlice[int64](keys)) {
		t.Error("the permutation does not sort the keys")
	}
}

func TestIndexingAPermutedTensorEqualsIndexingItsCopy(t *testing.T) {
	i, j := tensor.FromSlice([]int64{1, -1, 0, 1}, 2, 2), tensor.FromSlice([]int64{0, 1})
	for _, order := range [][]int{{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		for _, indices := range [][]*tensor.Tensor{{i, j}, {nil, j, i}, {i, nil, j}, {j, i, j}} {
			x := tensor.Randn(2, 3, 4).Permute(order...)
			dense, values := x.Clone(), x.Index(indices...).RandnLike(nil)
			expect.Close(t, "read", x.Index(indices...), dense.Index(indices...), expect.Tolerance{})
			expect.Close(t, "written", x.IndexPutInPlace(values, indices...),
				dense.IndexPut(values, indices...), expect.Tolerance{})
		}
	}
}

func TestIndexDoesNotCopyATransposedMatrix(t *testing.T) {
	x, at := tensor.Zeros(512, 512).T(), tensor.FromSlice([]int64{3})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_ = x.Index(at, at)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100_000 {
		t.Errorf("one element took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
