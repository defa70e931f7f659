package gemm

import (
	"runtime"
	"unsafe"

	"github.com/strut/strut/kernels/internal/simd"
)

// PackedSize is the number of elements that a rows×cols matrix takes when packed.
func PackedSize(rows, cols int) int { return rows * roundUp(cols, simd.Lanes()) }

// PackPanels lays b out in dst for Tile: one row-major panel of PanelCols() columns after another,
// so that the panel of column j starts at dst[j·b.Rows]. The last may be narrower, and is padded
// with zeros to a multiple of simd.Lanes() columns. dst holds PackedSize elements, and is best
// aligned to a cache line.
func PackPanels(dst []float32, b Matrix) {
	b.check("B")
	if b.Rows > 0 {
		packRows(dst, b, 0, b.Rows, PanelCols())
	}
}

// packRows fills in count rows of b's panels, from row first on.
func packRows(dst []float32, b Matrix, first, count, panelCols int) {
	_ = dst[:PackedSize(b.Rows, b.Cols):len(dst)]
	j := 0
	if panels := b.Cols / panelCols; panels > 0 && b.ColStride == 1 && panelCols == PanelCols() {
		copyPanels(&dst[first*panelCols], b.Rows*panelCols,
			&b.Data[first*b.RowStride], b.RowStride, count, panels)
		j = panels * panelCols
	}
	for ; j < b.Cols; j += panelCols {
		src := b.Block(first, j, count, panelCols)
		width := roundUp(src.Cols, simd.Lanes())
		panel := dst[j*b.Rows+first*width:][:count*width]
		if src.Cols < width {
			clear(panel)
		}
		copyMatrix(Matrix{panel, count, src.Cols, width, 1}, src)
	}
}

func copyPanelsGo(dst *float32, panelStride int, src *float32, srcStride, depth, panels int) {
	width := PanelCols()
	to := unsafe.Slice(dst, (panels-1)*panelStride+depth*width)
	from := unsafe.Slice(src, (depth-1)*srcStride+panels*width)
	for k := range depth {
		for p := range panels {
			copy(to[p*panelStride+k*width:][:width], from[k*srcStride+p*width:])
		}
	}
}

// Packed is a copy of a matrix B, ready for many products. Any number of goroutines may
// multiply by it at once.
type Packed struct {
	data       []float32 // layers of depth rows, each laid out as by PackPanels
	rows, cols int
	depth      int
	panelCols  int
}

// Pack copies b into dst, which has PackedSize elements, on all cores.
func Pack(dst []float32, b Matrix) *Packed {
	b.check("B")
	p := &Packed{data: dst, rows: b.Rows, cols: b.Cols, panelCols: PanelCols()}
	if b.Rows == 0 || b.Cols == 0 {
		return p
	}
	p.depth = evenly(b.Rows, layerDepth, 4)
	j := newJob(runtime.GOMAXPROCS(0))
	j.b, j.slab = b, *p
	j.packSlab()
	j.release()
	return p
}

// block is the panels of up to cols columns from j on, in the layer that starts at row k.
func (p *Packed) block(k, j, cols int) []float32 {
	depth := min(p.depth, p.rows-k)
	return p.data[PackedSize(k, p.cols)+j*depth:][:PackedSize(depth, min(cols, p.cols-j))]
}

// packSlab copies j.b into j.slab, in pieces that read long runs of it.
func (j *job) packSlab() {
	const pieceSize = 16 << 10
	depth := j.slab.depth
	j.taskRows, j.taskCols = depth, roundUp(ceilDiv(pieceSize, depth), j.slab.panelCols)
	if j.b.ColStride == 1 {
		j.taskCols = evenly(j.b.Cols, 1024, j.slab.panelCols)
		j.taskRows = evenly(depth, pieceSize/j.taskCols, 1)
	}
	j.forEach(ceilDiv(j.b.Rows, depth)*ceilDiv(depth, j.taskRows)*ceilDiv(j.b.Cols, j.taskCols),
		(*job).packPiece)
}

func (j *job) packPiece(index int) {
	p := &j.slab
	layers, down := ceilDiv(p.rows, p.depth), ceilDiv(p.depth, j.taskRows)
	first, k, col := index%down*j.taskRows, index/down%layers*p.depth, index/down/layers*j.taskCols
	if src := j.b.Block(k, col, p.depth, j.taskCols); first < src.Rows {
		packRows(p.block(k, col, j.taskCols), src, first,
			min(j.taskRows, src.Rows-first), p.panelCols)
	}
}
