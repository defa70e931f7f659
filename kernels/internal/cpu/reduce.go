package cpu

import (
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
	switch {
	case dst.Numel == 0:
	case src.Numel == 0:
		c.Fill(dst, op.OfNothing())
	case src.Numel == dst.Numel && foldsSquares(op):
		c.Binary(prim.Mul, dst, src, src)
	case src.Numel == dst.Numel:
		c.Copy(dst, src)
	case src.DType.IsHalf():
		c.inFloat32(dst, src, prim.Overwrite, func(dst, src prim.View) { c.Reduce(op, dst, src) })
	case src.Numel <= runBlock && src.Contiguous && foldsTrailing(dst.Shape, src.Shape):
		folderOf(src.DType).foldRuns(op, dst, src)
	default:
		c.reduceInPasses(op, dst, src)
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

// reduceInPasses folds blocks of the longest dimension that is left to fold, and then reduces
// those partial results.
func (c backend) reduceInPasses(op prim.ReduceOp, dst, src prim.View) {
	shape, strides := prim.Coalesce(src.Layout, dst.Broadcast(src.Shape))
	dim, inner := -1, len(shape)-1
	for d, size := range shape {
		if strides[1][d] == 0 && (dim < 0 || size > shape[dim]) {
			dim = d
		}
	}
	block := runBlock
	if dim != inner && shape[inner] >= 4 || shape[dim] < 16 {
		block = columnBlock
	}

	src = src.With(prim.NewLayout(shape, strides[0], src.Offset))
	partialShape, dstShape := slices.Clone(shape), slices.Clone(shape)
	partialShape[dim] = parallel.Chunks(shape[dim], block)
	for d, stride := range strides[1] {
		if stride == 0 {
			dstShape[d] = 1
		}
	}
	dst = dst.With(prim.NewLayout(dstShape, strides[1], dst.Offset))
	if slices.Equal(partialShape, dstShape) && dst.Contiguous {
		folderOf(src.DType).foldBlocks(op, dst, src, dim, block)
		return
	}

	partial := c.temporary(prim.RowMajor(partialShape...), src.DType)
	folderOf(src.DType).foldBlocks(op, partial, src, dim, block)
	if partial.Numel == dst.Numel {
		c.Copy(dst, partial)
	} else {
		c.reduceInPasses(op.OfPartials(), dst, partial)
	}
	c.Free(partial.Memory)
}

// A folder does the kernels that run along one dimension, for one dtype.
type folder interface {
	foldRuns(op prim.ReduceOp, dst, src prim.View)
	foldBlocks(op prim.ReduceOp, dst, src prim.View, dim, block int)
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
	prim.Float32: folds[float32, float64]{foldFloats[float32]},
	prim.Float64: folds[float64, float64]{foldFloats[float64]},
	prim.Int64:   folds[int64, int64]{fold[int64, int64]},
	prim.Int32:   folds[int32, int64]{fold[int32, int64]},
	prim.Int16:   folds[int16, int64]{fold[int16, int64]},
	prim.Int8:    folds[int8, int64]{fold[int8, int64]},
	prim.Uint8:   folds[uint8, int64]{fold[uint8, int64]},
	prim.Bool:    folds[uint8, int64]{fold[uint8, int64]},
}

// folds is the folder of T, which keeps running sums in Wide.
type folds[T, Wide number] struct {
	fold func(op prim.ReduceOp, run []T) T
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
	return fold[T, float64](op, run)
}

func fold[T, Wide number](op prim.ReduceOp, run []T) T {
	var total Wide
	extreme := run[0]
	switch op {
	case prim.Sum:
		for _, v := range run {
			total += Wide(v)
		}
	case prim.SumSquares:
		for _, v := range run {
			total += Wide(v) * Wide(v)
		}
	case prim.Prod:
		total = 1
		for _, v := range run {
			total *= Wide(v)
		}
	case prim.Max:
		for _, v := range run {
			extreme = max(extreme, v)
		}
		return extreme
	case prim.Min:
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
func (f folds[T, Wide]) foldRuns(op prim.ReduceOp, dst, src prim.View) {
	out, in, n := slice[T](start(dst), dst.Numel), slice[T](start(src), src.Numel), src.Numel/dst.Numel
	for i := range out {
		out[i] = f.fold(op, in[i*n:][:n])
	}
}

// blocks is a pass of a reduction. Its grid has a position for each block, and three operands: dst,
// where the block starts in src, and how far along the folded dimension that is.
type blocks[T number] struct {
	grid
	op             prim.ReduceOp
	out            []T
	src            prim.View
	length, stride int // of the folded dimension
}

// foldBlocks folds each block of src along dim into an element of the contiguous dst.
func (f folds[T, Wide]) foldBlocks(op prim.ReduceOp, dst, src prim.View, dim, block int) {
	g := grid{
		dst.Shape, [][]int{dst.Strides, slices.Clone(src.Strides), make([]int, len(dst.Shape))},
		dst.Numel,
	}
	g.strides[1][dim], g.strides[2][dim] = block*src.Strides[dim], block
	for len(g.shape) > 1 && g.width() == 1 {
		g.shape = g.shape[:len(g.shape)-1]
	}
	b := &blocks[T]{g, op, elements[T](dst), src, src.Shape[dim], src.Strides[dim]}
	grain := cheapGrain / min(block, b.length)
	if block == columnBlock {
		parallel.For(g.size, min(max(grain, stageLength), columnBlock*shortRow), b.foldColumns)
		return
	}
	parallel.For(g.size, min(grain, stageLength), func(lo, hi int) {
		scratch, stage := borrow[T](runBlock)
		defer scratch.Return()
		b.rows(lo, hi, func(at offsets, n int) {
			for i := range n {
				length := min(runBlock, b.length-at[2]-i*b.step(2))
				b.out[at[0]+i] = f.fold(op, b.run(stage, at[1]+i*b.step(1), length, b.stride))
			}
		})
	})
}

// run returns n elements of src, through stage if they are not neighbours.
func (b *blocks[T]) run(stage []T, at, n, step int) []T {
	if step == 1 {
		return slice[T](address(b.src, at), n)
	}
	move(b.src.DType.Size(), n, pointer(stage), 1, address(b.src, at), step)
	return stage[:n]
}

// foldColumns folds neighbouring blocks side by side, as elementwise ops on rows.
func (b *blocks[T]) foldColumns(lo, hi int) {
	scratch, stage := borrow[T](columnBlock * shortRow)
	defer scratch.Return()
	loops, combiner, squares := loopsOf(b.src.DType), b.op.Combiner(), foldsSquares(b.op)
	combine := func(dst, x, y []T) {
		loops.binary(combiner, len(dst), pointer(dst), pointer(x), pointer(y))
	}
	terms := func(at, n int) []T {
		run := b.run(stage, at, n, b.step(1))
		if !squares {
			return run
		}
		loops.binary(prim.Mul, n, pointer(stage), pointer(run), pointer(run))
		return stage[:n]
	}
	b.rows(lo, hi, func(at offsets, n int) {
		totals, rows := b.out[at[0]:][:n], min(columnBlock, b.length-at[2])
		if rows == columnBlock && n <= shortRow && b.step(1) == 1 && b.stride == n {
			// Short rows that touch are folded in halves, in a few long loops.
			for rest := terms(at[1], rows*n); len(rest) > n; rest = stage[:len(rest)/2] {
				combine(stage[:len(rest)/2], rest, rest[len(rest)/2:])
			}
			copy(totals, stage)
			return
		}
		copy(totals, terms(at[1], n))
		for r := 1; r < rows; r++ {
			combine(totals, totals, terms(at[1]+r*b.stride, n))
		}
	})
}
