package gemm

import "github.com/strut/strut/internal/prim"

// Matrix is a view whose element (i, j) is Data[i·RowStride + j·ColStride].
// Strides are not negative.
type Matrix struct {
	Data                 []float32
	Rows, Cols           int
	RowStride, ColStride int
}

// RowMajor views data as rows of cols elements.
func RowMajor(data []float32, rows, cols int) Matrix { return Matrix{data, rows, cols, cols, 1} }

// T is the transposed view.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride} }

// Block is the view of at most rows×cols elements from (i, j) on, which must be in m.
func (m Matrix) Block(i, j, rows, cols int) Matrix {
	m.Data = m.Data[i*m.RowStride+j*m.ColStride:]
	m.Rows, m.Cols = min(rows, m.Rows-i), min(cols, m.Cols-j)
	return m
}

// Operand is the same view, for a Mixed product.
func (m Matrix) Operand() Operand {
	return Operand{
		Data: bytesOf(m.Data), DType: prim.Float32,
		Rows: m.Rows, Cols: m.Cols, RowStride: m.RowStride, ColStride: m.ColStride,
	}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
func roundUp(n, d int) int { return ceilDiv(n, d) * d }

// evenly is the size, a multiple of unit, of the fewest equal pieces of n that are
// about limit at most.
func evenly(n, limit, unit int) int { return roundUp(ceilDiv(n, ceilDiv(n, limit)), unit) }
