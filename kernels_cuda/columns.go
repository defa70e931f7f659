//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

// From columns.cuh.
const stripWidth, stripHeight = 16, 4096

// columned is Matrix of columns.cuh.
type columned struct{ rows, columns int }

func (m columned) bands() int { return ceilDiv(m.rows, stripHeight) }

func (m columned) strips() int { return m.bands() * ceilDiv(m.columns, stripWidth) }

// columnSums returns where a kernel leaves the sums of m's strips, and the call that
// then completes them in the contiguous dst, which may be absent.
func (d *device) columnSums(m columned, dst prim.View) (sums operand, complete func()) {
	if !dst.Present() || m.bands() == 1 {
		return d.everyRow(dst), func() {}
	}
	partial := d.temporary(dst.DType.Compute(), m.bands(), m.columns)
	return d.everyRow(partial), func() { d.reduce(prim.Sum, reshaped(dst, 1, m.columns), partial) }
}

// sumsColumns queues a reduction that is the sum down the columns of a tall matrix, and
// reports false for any other.
func (d *device) sumsColumns(op prim.ReduceOp, dst, src prim.View) bool {
	m := columned{src.Numel / dst.Numel, dst.Numel}
	if op != prim.Sum || !src.DType.IsFloat() || m.rows <= warp || m.columns < stripWidth ||
		!liesAsRowsOf(dst, src) {
		return false
	}
	sums, complete := d.columnSums(m, dst)
	args := struct {
		columned
		dst, src operand
	}{m, sums, d.everyRow(reshaped(src, src.Numel))}
	launch(d, typed("columns", "column_sums", src.DType), grid{m.strips(), maxThreads}, &args)
	complete()
	return true
}

// liesAsRowsOf reports whether the memory of src is one row like dst after another, as that
// of channels-last images is for sums by channel.
func liesAsRowsOf(dst, src prim.View) bool {
	for dim, size := range dst.Shape {
		if size > 1 && src.Strides[dim] != dst.Strides[dim] {
			return false
		}
	}
	return src.IsPacked()
}
