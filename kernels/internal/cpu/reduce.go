package cpu

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A sum adds no more than this many terms in a row before it starts a new partial sum. The
// partial sums are then summed in the same way, which keeps rounding error small and gives every
// core its own blocks.
const (
	runBlock    = 2048 // of neighbours in memory, which are spread over several accumulators
	columnBlock = 64   // of whole rows
)

func (c backend) Reduce(op prim.ReduceOp, dst, src prim.View) {
	in := src.DType
	if in.IsFloat() {
		in = in.Compute()
	}
	if op == prim.Prod && in.IsFloat() {
		in = prim.Float64 // a product on the way may be far larger or smaller than the last
	}
	switch {
	case dst.Numel == 0:
	case src.Numel == dst.Numel && foldsSquares(op):
		c.Binary(prim.Mul, dst, src, src)
	case src.Numel == dst.Numel:
		c.Copy(dst, src)
	case src.Numel > 0 && src.Numel <= runBlock && src.Contiguous && in == src.DType &&
		foldsTrailing(dst.Shape, src.Shape):
		folderOf(in).foldRuns(op, dst, src)
	default:
		c.Fold(op, dst, prim.FormulaCall{In: in, Tensors: [prim.MaxFormulaTensors]prim.View{src}})
	}
}

// foldsSquares reports whether op folds the squares of the elements, or else the elements.
func foldsSquares(op prim.ReduceOp) bool {
	switch op {
	case prim.SumSquares:
		return true
	case prim.Sum, prim.Prod, prim.Max, prim.Min:
		return false
	}
	panic(noKernel(op))
}

func foldsTrailing(dst, src []int) bool {
	d := len(dst)
	for d > 0 && dst[d-1] == 1 {
		d--
	}
	return slices.Equal(dst[:d], src[:d])
}

// Fold folds blocks of the longest dimension that is to be folded, and then those partial results.
func (c backend) Fold(op prim.ReduceOp, dst prim.View, call prim.FormulaCall) {
	first, second := &call.Tensors[0], &call.Tensors[1]
	if dst.Numel == 0 {
		return
	}
	if first.Numel == 0 {
		c.Fill(dst, op.OfNothing())
		return
	}
	layouts := []*prim.Layout{first.Layout, dst.Broadcast(first.Shape)}
	if second.Present() {
		layouts = append(layouts, second.Layout)
	}
	shape, strides := coalesceForReading(layouts)
	if first.Numel == dst.Numel { // add a dimension to fold
		shape = append([]int{1}, shape...)
		for i := range strides {
			strides[i] = append([]int{0}, strides[i]...)
		}
	}
	dim := -1
	for d, size := range shape {
		if strides[1][d] == 0 && (dim < 0 || size > shape[dim]) {
			dim = d
		}
	}
	along := blockingOf(shape, dim)

	first.Layout = prim.NewLayout(shape, strides[0], first.Offset)
	if second.Present() {
		second.Layout = prim.NewLayout(shape, strides[2], second.Offset)
	}
	partialShape, dstShape := slices.Clone(shape), slices.Clone(shape)
	partialShape[dim] = parallel.Chunks(shape[dim], along.block)
	for d, stride := range strides[1] {
		if stride == 0 {
			dstShape[d] = 1
		}
	}
	dst = dst.With(prim.NewLayout(dstShape, strides[1], dst.Offset))
	if slices.Equal(partialShape, dstShape) && dst.Contiguous && dst.DType == call.In {
		folderOf(call.In).foldBlocks(op, dst, call, along)
		return
	}

	partial := c.temporary(prim.RowMajor(partialShape...), call.In)
	folderOf(call.In).foldBlocks(op, partial, call, along)
	if partial.Numel == dst.Numel {
		c.Copy(dst, partial)
	} else {
		c.Fold(op.OfPartials(), dst,
			prim.FormulaCall{In: call.In, Tensors: [prim.MaxFormulaTensors]prim.View{partial}})
	}
	c.Free(partial.Memory)
}

// coalesceForReading is Coalesce for the first source, dst and perhaps a second source. Where the
// first is broadcast, the second says how far in a dimension belongs.
func coalesceForReading(layouts []*prim.Layout) (shape []int, strides [][]int) {
	first := layouts[0]
	if len(layouts) < 3 || !slices.Contains(first.Strides, 0) {
		return prim.Coalesce(layouts...)
	}
	order := slices.Clone(first.Strides)
	for d, stride := range layouts[2].Strides {
		order[d] = cmp.Or(order[d], stride)
	}
	leader := prim.NewLayout(first.Shape, order, 0)
	shape, strides = prim.Coalesce(leader, first, layouts[1], layouts[2])
	return shape, strides[1:]
}

// A blocking says how one pass cuts up the dimension that it folds.
type blocking struct {
	dim, block int
	byRows     bool // neighbouring blocks are folded side by side, and else each by itself
}

func blockingOf(shape []int, dim int) blocking {
	inner := len(shape) - 1
	switch narrow := shape[inner]*columnBlock < stageElements; {
	case dim == inner-1 && narrow: // such as the two parts of complex numbers
		return blocking{dim, stageElements / shape[inner] &^ (columnBlock - 1), true}
	case dim != inner && (shape[inner] >= 4 || shape[dim] < 16) || shape[dim] < 8:
		return blocking{dim, columnBlock, true}
	}
	return blocking{dim, runBlock, false}
}

// A folder does the kernels that run along one dimension, for one dtype.
type folder interface {
	foldRuns(op prim.ReduceOp, dst, src prim.View)
	foldBlocks(op prim.ReduceOp, dst prim.View, terms prim.FormulaCall, along blocking)
	argReduce(op prim.ReduceOp, dst, src prim.View, dim int)
}

func folderOf(dtype prim.DType) folder {
	if folders[dtype] == nil {
		panic(noKernel(dtype))
	}
	return folders[dtype]
}

// folders has no entry for the 16-bit floats, which are widened first.
var folders = [prim.DTypeCount]folder{
	prim.Float32: floatFolds[float32](),
	prim.Float64: floatFolds[float64](),
	prim.Int64: &folds[int64, int64]{
		fold: fold[int64, int64],
		foldRows: [prim.ReduceOpCount]func(dst, x []int64){
			prim.Sum: simd.SumLongRows, prim.Max: simd.MaxLongRows, prim.Min: simd.MinLongRows,
		},
	},
	prim.Int32: &folds[int32, int64]{fold: fold[int32, int64]},
	prim.Int16: &folds[int16, int64]{fold: fold[int16, int64]},
	prim.Int8:  &folds[int8, int64]{fold: fold[int8, int64]},
	prim.Uint8: &folds[uint8, int64]{fold: fold[uint8, int64]},
	prim.Bool:  &folds[uint8, int64]{fold: fold[uint8, int64]},
}

// folds is the folder of T, which keeps running sums in Wide.
type folds[T, Wide number] struct {
	fold func(op prim.ReduceOp, run []T) T
	// foldRows takes many rows in a call, to the same bits.
	foldRows [prim.ReduceOpCount]func(dst, x []T)
	floats   *floatRoutines[T]
}

// floatRoutines are routines of package simd.
type floatRoutines[T number] struct {
	sumNumberRows, sumPairs   func(dst, x []T)
	addSeven, addSevenNumbers func(totals, x []T, stride int)
	sumEights                 func(dst, x []T, width int)
	ifEqual                   func(dst, a, b, yes, no []T)
}

func floatFolds[T simd.Float]() folder {
	return &folds[T, float64]{
		fold: foldFloats[T],
		floats: &floatRoutines[T]{
			sumNumberRows: simd.SumNumberRows[T], sumPairs: simd.SumPairs[T],
			addSeven: simd.AddSeven[T], addSevenNumbers: simd.AddSevenNumbers[T],
			sumEights: simd.SumEights[T], ifEqual: simd.IfEqual[T],
		},
		foldRows: [prim.ReduceOpCount]func(dst, x []T){
			prim.Sum: simd.SumRows[T], prim.Max: simd.MaxRows[T], prim.Min: simd.MinRows[T],
		},
	}
}

func foldFloats[T simd.Float](op prim.ReduceOp, run []T) T {
	switch op {
	case prim.Sum:
		return simd.Sum(run)
	case prim.SumSquares:
		return simd.SumSquares(run)
	case prim.Max:
		return simd.Max(run)
	case prim.Min:
		return simd.Min(run)
	}
	if op == prim.Prod && !simd.Is32[T]() {
		return T(simd.Product(simd.Retype[float64](run)))
	}
	return fold[T, float64](op, run)
}

func fold[T, Wide number](op prim.ReduceOp, run []T) T {
	var total Wide
	extreme := run[0]
	switch op {
	case prim.Sum:
		for ; len(run) >= 4; run = run[4:] {
			total += Wide(run[0]) + Wide(run[1]) + (Wide(run[2]) + Wide(run[3]))
		}
		for _, v := range run {
			total += Wide(v)
		}
	case prim.Prod:
		total = 1
		for _, v := range run {
			total *= Wide(v)
		}
	case prim.Max:
		for ; len(run) >= 4; run = run[4:] {
			extreme = max(extreme, max(max(run[0], run[1]), max(run[2], run[3])))
		}
		for _, v := range run {
			extreme = max(extreme, v)
		}
		return extreme
	case prim.Min:
		for ; len(run) >= 4; run = run[4:] {
			extreme = min(extreme, min(min(run[0], run[1]), min(run[2], run[3])))
		}
		for _, v := range run {
			extreme = min(extreme, v)
		}
		return extreme
	default:
		panic(noKernel(op))
	}
	return T(total)
}

// foldRuns folds equal parts of the contiguous src.
func (f *folds[T, Wide]) foldRuns(op prim.ReduceOp, dst, src prim.View) {
	f.foldEach(op, slice[T](start(dst), dst.Numel), slice[T](start(src), src.Numel))
}

// foldEach folds an equal part of terms into each element of dst.
func (f *folds[T, Wide]) foldEach(op prim.ReduceOp, dst, terms []T) {
	if f.foldRows[op] != nil {
		f.foldRows[op](dst, terms)
		return
	}
	n := len(terms) / len(dst)
	for i := range dst {
		dst[i] = f.fold(op, terms[i*n:][:n])
	}
}
