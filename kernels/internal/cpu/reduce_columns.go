package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// columns is one core's share of a pass that folds neighbouring blocks side by side, as
// elementwise ops on rows.
type columns[T number] struct {
	*blocks[T]
	loops         loops
	stages        runs
	along, across offsets
}

func (b *blocks[T]) foldColumns(lo, hi int) {
	scratch, stages := borrowReductionStages()
	defer scratch.Return()
	c := columns[T]{b, loopsOf(b.terms.In), stages, b.alongDim(), b.acrossRow()}
	b.rows(lo, hi, func(at offsets, n int) {
		totals, rows := b.out[at[0]:][:n], min(b.block, b.length-at[alongOperand])
		together := n < shortRow || b.rowsTouch(c.across, c.along, n)
		if together && rows >= 16 && rows*n <= stageElements {
			c.foldInHalves(totals, c.termsAt(&at, rows, n))
			return
		}
		copy(totals, c.termsAt(&at, 1, n))
		for left := rows - 1; left > 0; {
			done := c.foldInPlace(totals, &at, left)
			if done == 0 {
				if done = 1; together {
					done = min(left, 7, stageElements/n)
				}
				c.foldRows(totals, c.termsAt(&at, done, n))
			}
			left -= done
		}
	})
}

// termsAt returns the next rows of terms, and moves at past them.
func (c *columns[T]) termsAt(at *offsets, rows, n int) []T {
	terms := c.read(c.stages, at, &c.across, &c.along, rows, n)
	for i := range at {
		at[i] += rows * c.along[i]
	}
	if foldsSquares(c.op) {
		c.loops.binary(prim.Mul, len(terms), c.stages[0], pointer(terms), pointer(terms))
		return slice[T](c.stages[0], len(terms))
	}
	return terms
}

func (c *columns[T]) combine(dst, x, y []T) {
	c.loops.binary(c.op.Combiner(), len(dst), pointer(dst), pointer(x), pointer(y))
}

func (c *columns[T]) addsFloats() bool { return c.op.Combiner() == prim.Add && c.floats != nil }

// foldRows folds one row of terms after another into totals.
func (c *columns[T]) foldRows(totals, terms []T) {
	n := len(totals)
	if len(terms) == 7*n && c.addsFloats() { // a whole block has nine times seven after its first
		c.floats.addSeven(totals, terms, n)
		return
	}
	for ; len(terms) > 0; terms = terms[n:] {
		c.combine(totals, totals, terms)
	}
}

// foldInPlace is foldRows for some of the rows that are left, if a routine can read them where
// they lie. It returns their number, and moves at past them.
func (c *columns[T]) foldInPlace(totals []T, at *offsets, left int) (rows int) {
	skipsNaN := c.skipsNaN()
	if c.floats == nil || c.terms.Formula != nil && !skipsNaN || c.across[firstSource] != 1 {
		return 0
	}
	addSeven, addBFloat16 := c.floats.addSeven, simd.AddBFloat16
	if skipsNaN {
		addSeven, addBFloat16 = c.floats.addSevenNumbers, simd.AddBFloat16Numbers
	}
	source, stride, n := &c.terms.Tensors[0], c.along[firstSource], len(totals)
	row := func(i int) unsafe.Pointer { return address(*source, at[firstSource]+i*stride) }
	switch from, in := source.DType, c.terms.In; {
	case c.op == prim.Sum && from == in:
		for ; rows+7 <= left; rows += 7 {
			addSeven(totals, slice[T](row(rows), 6*stride+n), stride)
		}
	case c.op == prim.Sum && from == prim.BFloat16 && in == prim.Float32:
		for sums := simd.Retype[float32](totals); rows < left; rows++ {
			addBFloat16(sums, sums, slice[uint16](row(rows), n))
		}
	case c.op == prim.Prod && from == prim.Float32 && in == prim.Float64:
		for products := simd.Retype[float64](totals); rows < left; rows++ {
			simd.MulFloat32(products, products, slice[float32](row(rows), n))
		}
	}
	at[firstSource] += rows * stride
	return rows
}

// foldInHalves sets totals to the fold of many short rows, in a few long loops.
func (c *columns[T]) foldInHalves(totals, terms []T) {
	n, stage := len(totals), slice[T](c.stages[0], stageElements)
	if n == 2 && c.addsFloats() {
		c.floats.sumPairs(totals, terms)
		return
	}
	for rows := len(terms) / n; rows > 1; {
		parts := 2
		if rows >= 8 && c.addsFloats() {
			parts = 8
		}
		part := rows / parts * n
		if parts == 8 {
			c.floats.sumEights(stage[:part], terms, part)
		} else {
			c.combine(stage[:part], terms, terms[part:])
		}
		odd := terms[parts*part:]
		if rows /= parts; len(odd) <= part {
			c.combine(stage[:len(odd)], stage, odd)
		} else {
			rows += copy(stage[part:], odd) / n
		}
		terms = stage[:rows*n]
	}
	copy(totals, terms)
}
