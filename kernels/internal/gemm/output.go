package gemm

import (
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// output is where a product goes, and what is added to it on the way.
type output struct {
	c          Matrix
	bias       Matrix // of c's shape, or without Data
	accumulate bool
}

func (o output) block(i, j, rows, cols int) output {
	o.c = o.c.Block(i, j, rows, cols)
	if o.bias.Data != nil {
		o.bias = o.bias.Block(i, j, rows, cols)
	}
	return o
}

// start gives what the kernel adds to its sums when it writes straight to c, and
// reports whether it can.
func (o output) start() (addend Matrix, direct bool) {
	if o.accumulate {
		return o.c, o.c.denseRows() && o.bias.Data == nil
	}
	return o.bias, o.c.denseRows() && (o.bias.Data == nil || o.bias.ColStride == 1)
}

// write delivers sums as the block of c from (i, j) on.
func (o output) write(i, j int, sums Matrix) {
	columnMajor := o.c.ColStride != 1 && o.c.RowStride == 1
	o = o.block(i, j, sums.Rows, sums.Cols)
	if columnMajor {
		o.c, o.bias, sums = o.c.T(), o.bias.T(), sums.T()
	}
	if o.accumulate {
		addMatrix(o.c, sums)
	} else {
		copyMatrix(o.c, sums)
	}
	if o.bias.Data != nil {
		addMatrix(o.c, o.bias)
	}
}

func copyMatrix(dst, src Matrix) {
	switch {
	case dst.ColStride == 1 && src.ColStride == 1:
		for i := range dst.Rows {
			copy(dst.row(i), src.row(i))
		}
	case dst.ColStride == 1 && src.RowStride == 1:
		simd.Transpose(dst.Data, dst.RowStride, src.Data, src.ColStride, dst.Cols, dst.Rows)
	default:
		for i := range dst.Rows {
			for j := range dst.Cols {
				dst.Data[i*dst.RowStride+j*dst.ColStride] = src.Data[i*src.RowStride+j*src.ColStride]
			}
		}
	}
}

func addMatrix(dst, src Matrix) {
	switch {
	case dst.denseRows() && src.denseRows():
		for i := range dst.Rows {
			simd.Add(dst.row(i), dst.row(i), src.row(i))
		}
	case dst.denseRows():
		scratch := parallel.Borrow(src.Rows * src.Cols)
		dense := RowMajor(scratch.Data, src.Rows, src.Cols)
		copyMatrix(dense, src)
		addMatrix(dst, dense)
		scratch.Return()
	default:
		for i := range dst.Rows {
			for j := range dst.Cols {
				dst.Data[i*dst.RowStride+j*dst.ColStride] += src.Data[i*src.RowStride+j*src.ColStride]
			}
		}
	}
}
