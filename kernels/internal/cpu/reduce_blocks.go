package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// blocks is a pass of a reduction. Its grid has a position for each block, and these operands: dst,
// how far along the folded dimension the block starts, and where that is in each source.
type blocks[T number] struct {
	grid
	blocking
	op      prim.ReduceOp
	out     []T
	floats  *floatRoutines[T] // nil for integers
	terms   prim.FormulaCall
	sources int
	length  int // of the folded dimension
}

const alongOperand, firstSource = 1, 2

// stageElements is the most that a pass of a reduction reads at once.
const stageElements = columnBlock * shortRow / 2

// foldBlocks folds each block of terms along dim into an element of the contiguous dst.
func (f *folds[T, Wide]) foldBlocks(
	op prim.ReduceOp, dst prim.View, terms prim.FormulaCall, along blocking,
) {
	dim, block := along.dim, along.block
	b := &blocks[T]{op: op, out: elements[T](dst), terms: terms, blocking: along}
	b.floats = f.floats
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
	if along.byRows {
		grain = min(max(grain, stageLength*columnBlock/block), stageElements)
		parallel.For(b.size, grain, b.foldColumns)
		return
	}
	foldEach := f.foldEach
	if b.skipsNaN() {
		b.terms.Formula = nil
		foldEach = func(_ prim.ReduceOp, dst, terms []T) { f.floats.sumNumberRows(dst, terms) }
	}
	parallel.For(b.size, min(grain, stageLength), func(lo, hi int) { b.foldRuns(foldEach, lo, hi) })
}

func (b *blocks[T]) skipsNaN() bool {
	return b.op == prim.Sum && b.terms.Formula != nil && b.terms.Shortcut == prim.ZeroForNaN
}

// foldRuns folds each block by itself. Short ones are read many at a time.
func (b *blocks[T]) foldRuns(foldEach func(op prim.ReduceOp, dst, terms []T), lo, hi int) {
	scratch, stages := borrowReductionStages()
	defer scratch.Return()
	along, across, together := b.alongDim(), b.acrossRow(), 1
	touch := b.rowsTouch(along, across, b.length)
	if b.length <= runBlock && touch || b.length < shortRow {
		together = stageElements / b.length
	}
	source, foldNarrow := &b.terms.Tensors[0], b.narrowFold(stages)
	inPlace := foldNarrow != nil && along[firstSource] == 1 && (touch || together == 1)
	b.rows(lo, hi, func(at offsets, n int) {
		for ; n > 0; n -= together {
			count, length := min(together, n), min(runBlock, b.length-at[alongOperand])
			if out := b.out[at[0]:][:count]; inPlace {
				for i := range out {
					out[i] = T(foldNarrow(address(*source, at[firstSource]+i*length), length))
				}
			} else {
				foldEach(b.op, out, b.read(stages, &at, &along, &across, count, length))
			}
			for i := range at {
				at[i] += count * across[i]
			}
		}
	})
}

// narrowFold returns a float64 fold of a run that need not be converted to that first, or nil.
func (b *blocks[T]) narrowFold(stages runs) func(run unsafe.Pointer, n int) float64 {
	switch dtype := b.terms.Tensors[0].DType; {
	case b.terms.Formula != nil || b.terms.In != prim.Float64:
	case b.op == prim.Prod && dtype == prim.Float32:
		return func(run unsafe.Pointer, n int) float64 {
			return simd.WidenedProduct(slice[float32](run, n))
		}
	case b.op == prim.SumSquares && dtype == prim.BFloat16:
		return func(run unsafe.Pointer, n int) float64 {
			floats, doubles := slice[float32](stages[0], n), slice[float64](stages[1], n)
			widen(floats, dtype, run)
			if sum := simd.SumSquares(floats); sum > 0x1p-80 && sum <= math.MaxFloat32 {
				return float64(sum) // no square overflowed, and those that vanished do not count
			}
			simd.ToFloat64(doubles, floats)
			return simd.SumSquares(doubles)
		}
	}
	return nil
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

// read returns so many rows of terms, in place if they are the neighbouring elements of a source.
// The sources have one step within a row, and another between rows.
func (b *blocks[T]) read(stages runs, at, within, between *offsets, rows, width int) []T {
	p, n := stages, rows*width
	for i := range b.sources {
		v, step, rowStep := &b.terms.Tensors[i], within[firstSource+i], between[firstSource+i]
		switch first, size := address(*v, at[firstSource+i]), v.DType.Size(); {
		case rows > 1 && rowStep != width*step:
			stageRows(size, p[1+i], sheet{first, rowStep, step}, rows, width)
		case step == 1:
			p[1+i] = first
		default:
			move(size, n, p[1+i], 1, first, step)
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

// rowsTouch reports whether, in all sources, each row of n elements goes on where the last ended.
func (b *blocks[T]) rowsTouch(within, between offsets, n int) bool {
	for i := range b.sources {
		if between[firstSource+i] != n*within[firstSource+i] {
			return false
		}
	}
	return true
}
