package gemm

import (
	"fmt"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// An Operand is a Matrix of any floating-point dtype. Its strides count elements. The zero
// Operand stands for one that is absent.
type Operand struct {
	Data                 []byte
	DType                prim.DType
	Rows, Cols           int
	RowStride, ColStride int

	// If pairGap is not zero, each element stands for a pair: itself, and the element so far on.
	pairGap int
}

// T is the transposed view.
func (m Operand) T() Operand {
	return Operand{m.Data, m.DType, m.Cols, m.Rows, m.ColStride, m.RowStride, m.pairGap}
}

// Block is the view of at most rows×cols elements from (i, j) on, which must be in m.
func (m Operand) Block(i, j, rows, cols int) Operand {
	m.narrow(i, j, rows, cols)
	return m
}

func (m *Operand) transpose() {
	m.Rows, m.Cols, m.RowStride, m.ColStride = m.Cols, m.Rows, m.ColStride, m.RowStride
}

func (m *Operand) narrow(i, j, rows, cols int) {
	m.Data = m.Data[m.offset(i, j):]
	m.Rows, m.Cols = min(rows, m.Rows-i), min(cols, m.Cols-j)
}

// Matrix is the same view of a float32 operand.
func (m Operand) Matrix() Matrix {
	return Matrix{elements[float32](m.Data), m.Rows, m.Cols, m.RowStride, m.ColStride}
}

func (m *Operand) present() bool         { return m.Data != nil }
func (m *Operand) first() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(m.Data)) }

// offset is where element (i, j) starts in Data.
func (m *Operand) offset(i, j int) int { return (i*m.RowStride + j*m.ColStride) * m.DType.Size() }

func (m *Operand) at(i, j int) unsafe.Pointer { return unsafe.Pointer(&m.Data[m.offset(i, j)]) }

// denseRows reports whether the elements of a row are neighbours in memory.
func (m *Operand) denseRows() bool { return m.ColStride == 1 || m.Cols == 1 }

// plain reports whether a kernel that computes in dtype can read or write m's rows as they are.
func (m *Operand) plain(dtype prim.DType) bool { return m.DType == dtype && m.denseRows() }

// row needs denseRows.
func (m *Operand) row(i int) []byte { return m.Data[m.offset(i, 0):][:m.Cols*m.DType.Size()] }

// check keeps the assembly inside Data.
func (m *Operand) check(name string) {
	if m.Rows < 0 || m.Cols < 0 || m.RowStride < 0 || m.ColStride < 0 ||
		m.Rows > 0 && m.Cols > 0 && m.offset(m.Rows-1, m.Cols-1)+m.DType.Size() > len(m.Data) {
		panic(fmt.Sprintf("gemm: %s is %d×%d with strides %d and %d, but has %d elements",
			name, m.Rows, m.Cols, m.RowStride, m.ColStride, len(m.Data)/m.DType.Size()))
	}
}

// rowMajorIn views data as rows of cols elements.
func rowMajorIn(data []byte, dtype prim.DType, rows, cols int) Operand {
	return Operand{Data: data, DType: dtype, Rows: rows, Cols: cols, RowStride: cols, ColStride: 1}
}

// borrow returns a row-major operand in scratch memory.
func borrow(dtype prim.DType, rows, cols int) (Operand, *parallel.Scratch) {
	scratch := parallel.Borrow(ceilDiv(rows*cols*dtype.Size(), 4))
	return rowMajorIn(bytesOf(scratch.Data), dtype, rows, cols), scratch
}

// spread is a stride for rows of cols elements. An odd number of cache lines spreads the rows over
// the cache's sets.
func spread(cols int, dtype prim.DType) int {
	line := cacheLine / dtype.Size()
	return roundUp(cols, 2*line) + line
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*sizeOf[T]())
}

func elements[T any](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/sizeOf[T]())
}

// run is the n elements that start offset bytes after p.
func run[T any](p unsafe.Pointer, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(p, offset)), n)
}
