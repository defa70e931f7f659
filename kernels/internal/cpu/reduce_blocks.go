package cpu

import (
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// blocks is a pass of a reduction. Its grid has a position for each block, and these operands: dst,
// how far along the folded dimension the block starts, and where that is in each source.
type blocks[T number] struct {
	grid
	op          prim.ReduceOp
	out         []T
	addSeven    func(totals, x []T, stride int)
	sumEights   func(dst, x []T, width int)
	terms       prim.FormulaCall
	sources     int
	dim, length int // of the folded dimension
}

const alongOperand, firstSource = 1, 2

// stageElements is the most that a pass of a reduction reads at once.
const stageElements = columnBlock * shortRow / 2

// foldBlocks folds each block of terms along dim into an element of the contiguous dst.
func (f *folds[T, Wide]) foldBlocks(
	op prim.ReduceOp, dst prim.View, terms prim.FormulaCall, dim, block int,
) {
	b := &blocks[T]{op: op, out: elements[T](dst), terms: terms, dim: dim}
	b.addSeven, b.sumEights = f.addSeven, f.sumEights
	b.length = terms.Tensors[0].Shape[dim]
	b.grid = grid{dst.Shape, [][]int{dst.Strides, make([]int, len(dst.Shape))}, dst.Numel}
	b.strides[alongOperand][dim] = block
	for ; terms.Tensors[b.sources].Present(); b.sources++ {
		strides := slices.Clone(terms.Tensors[b.sources].Strides)
		strides[dim] *= block
		b.strides = append(b.strides, strides)
	}
	for len(b.shape) > 1 && b.width() == 1 {
		b.shape = b.shape[:len(b.shape)-1]
	}
	grain := cheapGrain / min(block, b.length)
	if block == columnBlock {
		parallel.For(b.size, min(max(grain, stageLength), stageElements), b.foldColumns)
		return
	}
	parallel.For(b.size, min(grain, stageLength), func(lo, hi int) { b.foldRuns(f.foldEach, lo, hi) })
}

// foldRuns folds each block by itself. Short ones that touch are read many at a time.
func (b *blocks[T]) foldRuns(foldEach func(op prim.ReduceOp, dst, terms []T), lo, hi int) {
	scratch, stages := borrowReductionStages()
	defer scratch.Return()
	along, across, together := b.alongDim(), b.acrossRow(), 1
	if b.length <= runBlock && b.rowsTouch(along, across, b.length) {
		together = stageElements / b.length
	}
	source := &b.terms.Tensors[0]
	widensFactors := b.op == prim.Prod && b.terms.Formula == nil && b.terms.In == prim.Float64 &&
		source.DType == prim.Float32 && along[firstSource] == 1
	b.rows(lo, hi, func(at offsets, n int) {
		for ; n > 0; n -= together {
			count, length := min(together, n), min(runBlock, b.length-at[alongOperand])
			if out := b.out[at[0]:][:count]; widensFactors {
				factors := slice[float32](address(*source, at[firstSource]), count*length)
				for i := range out {
					out[i] = T(simd.WidenedProduct(factors[i*length:][:length]))
				}
			} else {
				foldEach(b.op, out, b.run(stages, at, along, count*length))
			}
			for i := range at {
				at[i] += count * across[i]
			}
		}
	})
}

// acrossRow returns the operands' steps from one block to its neighbour.
func (b *blocks[T]) acrossRow() (steps offsets) {
	for i := range b.strides {
		steps[i] = b.step(i)
	}
	return steps
}

// borrowReductionStages returns a stage for the terms, and one for each source.
func borrowReductionStages() (*parallel.Scratch, runs) {
	const floats = 2 * stageElements
	scratch := parallel.Borrow(3 * floats)
	return scratch, runs{
		pointer(scratch.Data), pointer(scratch.Data[floats:]), pointer(scratch.Data[2*floats:]),
	}
}

// alongDim returns the sources' strides in the folded dimension.
func (b *blocks[T]) alongDim() (steps offsets) {
	for i := range b.sources {
		steps[firstSource+i] = b.terms.Tensors[i].Strides[b.dim]
	}
	return steps
}

// run returns n terms, in place if they are the neighbouring elements of a source.
func (b *blocks[T]) run(stages runs, at, steps offsets, n int) []T {
	p := stages
	for i := range b.sources {
		v, step := &b.terms.Tensors[i], steps[firstSource+i]
		if first := address(*v, at[firstSource+i]); step == 1 {
			p[1+i] = first
		} else {
			move(v.DType.Size(), n, p[1+i], 1, first, step)
		}
	}
	switch dtype := b.terms.Tensors[0].DType; {
	case b.terms.Formula != nil:
		evaluate(&b.terms, b.terms.In, n, p)
	case dtype != b.terms.In:
		convert(n, b.terms.In, p[0], dtype, p[1])
	default:
		return slice[T](p[1], n)
	}
	return slice[T](p[0], n)
}

// foldColumns folds neighbouring blocks side by side, as elementwise ops on rows.
func (b *blocks[T]) foldColumns(lo, hi int) {
	scratch, stages := borrowReductionStages()
	defer scratch.Return()
	loops, combiner, squares := loopsOf(b.terms.In), b.op.Combiner(), foldsSquares(b.op)
	stage, along, across := slice[T](stages[0], stageElements), b.alongDim(), b.acrossRow()
	addsBFloat16 := b.op == prim.Sum && b.terms.Formula == nil && b.terms.In == prim.Float32 &&
		b.terms.Tensors[0].DType == prim.BFloat16 && across[firstSource] == 1
	addsInPlace := b.op == prim.Sum && b.terms.Formula == nil && b.addSeven != nil &&
		b.terms.Tensors[0].DType == b.terms.In && across[firstSource] == 1
	combine := func(op prim.BinaryOp, dst, x, y []T) []T {
		loops.binary(op, len(dst), pointer(dst), pointer(x), pointer(y))
		return dst
	}
	terms := func(at offsets, n int) []T {
		run := b.run(stages, at, across, n)
		if squares {
			return combine(prim.Mul, stage[:n], run, run)
		}
		return run
	}
	b.rows(lo, hi, func(at offsets, n int) {
		totals, rows := b.out[at[0]:][:n], min(columnBlock, b.length-at[alongOperand])
		if rows == columnBlock && rows*n <= stageElements && b.rowsTouch(across, along, n) {
			// They are folded in halves, in a few long loops.
			rest := terms(at, rows*n)
			if combiner == prim.Add && b.sumEights != nil {
				b.sumEights(stage[:8*n], rest, 8*n)
				b.sumEights(totals, stage, n)
				return
			}
			for len(rest) > n {
				rest = combine(combiner, stage[:len(rest)/2], rest, rest[len(rest)/2:])
			}
			copy(totals, rest)
			return
		}
		copy(totals, terms(at, n))
		left := rows - 1 // of a whole block, nine times seven
		for stride := along[firstSource]; addsInPlace && left >= 7; left -= 7 {
			next := address(b.terms.Tensors[0], at[firstSource]+stride)
			b.addSeven(totals, slice[T](next, 6*stride+n), stride)
			at[firstSource] += 7 * stride
		}
		for range left {
			for i := range at {
				at[i] += along[i]
			}
			if source := &b.terms.Tensors[0]; addsBFloat16 {
				sums := simd.Retype[float32](totals)
				simd.AddBFloat16(sums, sums, slice[uint16](address(*source, at[firstSource]), n))
			} else {
				combine(combiner, totals, totals, terms(at, n))
			}
		}
	})
}

// rowsTouch reports whether, in all sources, each row of n elements goes on where the last ended.
func (b *blocks[T]) rowsTouch(within, between offsets, n int) bool {
	for i := range b.sources {
		if between[firstSource+i] != n*within[firstSource+i] {
			return false
		}
	}
	return true
}
