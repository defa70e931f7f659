package gemm

import "runtime"

// PackedSize is the number of elements that a rows×cols matrix takes when packed.
func PackedSize(rows, cols int) int { return singles.packedSize(rows, cols) }

// PackPanels lays b out in dst for Tile: one row-major panel of PanelCols() columns after another,
// so that the panel of column j starts at dst[j·b.Rows]. The last may be narrower, and is padded
// with zeros to a multiple of simd.Lanes() columns. dst holds PackedSize elements, and is best
// aligned to a cache line.
func PackPanels(dst []float32, b Matrix) { b.Operand().PackPanels(dst) }

// PackPanels is the function of that name, and widens 16-bit elements.
func (m Operand) PackPanels(dst []float32) {
	m.check("B")
	if m.Rows > 0 {
		singles.packRows(bytesOf(dst), m, 0, m.Rows, PanelCols())
	}
}

// packRows fills in count rows of b's panels, from row first on.
func (x arithmetic) packRows(dst []byte, b Operand, first, count, panelCols int) {
	size := x.sums().Size()
	_ = dst[: x.packedSize(b.Rows, b.Cols)*size : len(dst)]
	j := 0
	if panels := b.Cols / panelCols; panels > 0 && b.ColStride == 1 && panelCols == x.panelCols() {
		j = panels * panelCols
		rowBytes := panelCols * size
		pack := func(row int, src Operand) {
			copyPanels(&dst[(first+row)*rowBytes], b.Rows*rowBytes,
				&src.Data[0], src.RowStride*size, src.Rows, panels)
		}
		if whole := b.Block(first, 0, count, j); b.DType == x.sums() {
			pack(0, whole)
		} else {
			inStages(whole, x.sums(), pack)
		}
	}
	for ; j < b.Cols; j += panelCols {
		src := b.Block(first, j, count, panelCols)
		width := roundUp(src.Cols, x.lanes())
		room := dst[(j*b.Rows+first*width)*size:][:count*width*size]
		panel := rowMajorIn(room, x.sums(), count, width)
		if src.Cols < width {
			clear(room)
		}
		panel.Cols = src.Cols
		Copy(panel, src)
	}
}

// Packed is a copy of a matrix B, ready for many products. Any number of goroutines may
// multiply by it at once.
type Packed struct {
	arithmetic
	data         []byte // layers of depth rows, each laid out as by PackPanels
	rows, cols   int
	depth, width int // of a panel
}

// Pack copies b into dst, which has PackedSize elements, on all cores.
func Pack(dst []float32, b Matrix) *Packed {
	src := b.Operand()
	src.check("B")
	p := &Packed{
		arithmetic: singles, data: bytesOf(dst), rows: b.Rows, cols: b.Cols, width: PanelCols(),
	}
	if b.Rows == 0 || b.Cols == 0 {
		return p
	}
	p.depth = evenly(b.Rows, layerDepth, 4)
	j := newJob(runtime.GOMAXPROCS(0))
	j.b, j.slab = src, *p
	j.packSlab()
	j.release()
	return p
}

// block is the panels of up to cols columns from j on, in the layer that starts at row k.
func (p *Packed) block(k, j, cols int) []byte {
	depth, size := min(p.depth, p.rows-k), p.sums().Size()
	start := p.packedSize(k, p.cols) + j*depth
	return p.data[start*size:][:p.packedSize(depth, min(cols, p.cols-j))*size]
}

// packSlab copies j.b into j.slab, in pieces that read long runs of it.
func (j *job) packSlab() {
	const pieceSize = 16 << 10
	depth := j.slab.depth
	j.taskRows, j.taskCols = depth, roundUp(ceilDiv(pieceSize, depth), j.slab.width)
	if j.b.ColStride == 1 {
		j.taskCols = evenly(j.b.Cols, 1024, j.slab.width)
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
		count := min(j.taskRows, src.Rows-first)
		p.packRows(p.block(k, col, j.taskCols), src, first, count, p.width)
	}
}
