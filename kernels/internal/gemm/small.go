package gemm

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// stripRows is how many rows of C the kernel for small matrices computes at once.
const stripRows = 4

// Small is a batch of products C = A·B that are too small to be worth packing. All operands are
// float32, or all float64, and the rows of B and C are dense.
type Small struct {
	C, A, B             Operand // the first of each
	CStep, AStep, BStep int     // the elements from one matrix to the next
	Accumulate          bool
}

// Run computes the products from lo up to hi, on the calling goroutine. No matrix is empty.
func (p Small) Run(lo, hi int) {
	size := p.C.DType.Size()
	from := func(m Operand, step int) Operand {
		last := m
		last.Data, m.Data = m.Data[(hi-1)*step*size:], m.Data[lo*step*size:]
		last.check("the last matrix of a batch")
		return m
	}
	c, a, b := from(p.C, p.CStep), from(p.A, p.AStep), from(p.B, p.BStep)
	args := stripArgs{
		count: hi - lo, cNext: p.CStep * size, aNext: p.AStep * size, bNext: p.BStep * size,
	}
	if p.Accumulate {
		args.accumulate = 1
	}
	for row := 0; row < c.Rows; row += stripRows {
		args.aim(&c, &a, &b, row)
		args.run(b.DType)
	}
}

// stripArgs is read by the assembly, which computes a strip of each of count products from
// operands as they lie. Strides are in bytes.
type stripArgs struct {
	a, c                [stripRows]unsafe.Pointer
	b                   unsafe.Pointer
	depth, cols         int
	aStride, bStride    int // between the terms of a sum
	count               int
	aNext, bNext, cNext int
	accumulate          int // 0 or 1
}

// aim points the kernel at the rows from the first on. If they are too few, the last is repeated.
func (s *stripArgs) aim(c, a, b *Operand, first int) {
	for r := range stripRows {
		row := min(first+r, c.Rows-1)
		s.a[r], s.c[r] = a.at(row, 0), c.at(row, 0)
	}
	s.b, s.depth, s.cols = b.first(), b.Rows, b.Cols
	s.aStride, s.bStride = a.offset(0, 1), b.offset(1, 0)
}

// run calls the kernel for the dtype of B.
func (s *stripArgs) run(dtype prim.DType) {
	switch dtype {
	case prim.BFloat16:
		stripsBFloat16(s)
	case prim.Float16:
		stripsFloat16(s)
	case prim.Float64:
		stripsFloat64(s)
	default:
		strips(s)
	}
}
