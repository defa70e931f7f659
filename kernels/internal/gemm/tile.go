package gemm

import (
	"unsafe"

	"github.com/strut/strut/kernels/internal/simd"
)

// TileRows is the most rows that the kernel computes at once, on every path.
const TileRows = 6

const cacheLine = 64 // bytes

// PanelCols is the width of a panel of B on the path in use.
func PanelCols() int { return singles.panelCols() }

// Tile is the kernel, for callers that gather the rows of A themselves, such as a
// convolution over a padded NHWC image. Run computes C = Start + A·B for up to TileRows rows
// and any number of columns.
//
// Keep one Tile for a whole loop, and change its fields between calls. The kernel is at
// its best when B fits in half of the second-level cache and meets many rows in turn. Go
// cannot preempt a call.
type Tile struct {
	Rows, Cols int

	// Row i of A is Segments runs of Depth elements; run s starts at
	// A[RowStart[i] + s·SegmentStride]. Zero Segments count as one.
	A                              []float32
	RowStart                       [TileRows]int
	Depth, Segments, SegmentStride int

	// B is Segments·Depth rows by Cols, laid out by PackPanels. It may have SpareRows more,
	// which are not read.
	B         []float32
	SpareRows int

	// Row i of the result starts at C[i·CStride].
	C       []float32
	CStride int

	// Start is nil, or C to accumulate, or a bias with StartStride zero, or any other addend.
	Start       []float32
	StartStride int

	args tileArgs
}

// Prefetch has the following calls of Run bring m into the cache as they compute, in place of
// any earlier request.
func (t *Tile) Prefetch(m Operand) { t.args.prefetch(m) }

// Run computes the tile. Rows, Cols and Depth must be positive.
func (t *Tile) Run() {
	const size = 4
	args := &t.args
	args.rows, args.depth, args.segments = t.Rows, t.Depth, max(t.Segments, 1)
	args.gap = size * (t.SegmentStride - t.Depth)
	for i, start := range t.RowStart[:t.Rows] {
		_ = t.A[start+(args.segments-1)*t.SegmentStride+t.Depth-1]
		args.a[i] = unsafe.Pointer(&t.A[start])
	}
	_ = t.B[PackedSize(args.segments*t.Depth+t.SpareRows, t.Cols)-1]
	_ = t.C[(t.Rows-1)*t.CStride+t.Cols-1]
	args.b, args.c, args.start = unsafe.Pointer(&t.B[0]), unsafe.Pointer(&t.C[0]), nil
	args.cStride, args.startStride = size*t.CStride, size*t.StartStride
	if t.Start != nil {
		_ = t.Start[(t.Rows-1)*t.StartStride+t.Cols-1]
		args.start = unsafe.Pointer(&t.Start[0])
	}
	args.run(singles, t.Cols, PanelCols(), t.SpareRows)
}

// tileArgs is read by the assembly. Strides and gaps are in bytes.
type tileArgs struct {
	a                    [TileRows]unsafe.Pointer
	b, c, start          unsafe.Pointer
	rows, vectors        int // of a tile
	rowBytes             int // of c, a multiple of a tile's
	depth, segments, gap int // gap runs from the end of one segment to the start of the next
	cStride, startStride int
	panelGap             int // what is not read at the end of each panel

	// What is left to prefetch: the bytes from fetchNext to fetchEnd, then fetchRows more rows.
	fetchNext, fetchEnd                uintptr
	fetchRows, fetchBytes, fetchStride int
	fetchPace                          int // bytes for every four steps of depth
}

func (t *tileArgs) prefetch(m Operand) {
	if m.ColStride != 1 {
		m = m.T()
	}
	if m.pairGap != 0 {
		m.Rows, m.RowStride = 2*m.Rows, m.pairGap
	}
	if m.RowStride == m.Cols {
		m.Rows, m.Cols = 1, m.Rows*m.Cols
	}
	if m.ColStride != 1 {
		m = Operand{}
	}
	size := m.DType.Size()
	t.fetchPace = max(2, simd.Lanes()/4) * cacheLine // all that the kernel asks for at a time
	t.fetchRows, t.fetchBytes, t.fetchStride = m.Rows-1, size*m.Cols, size*m.RowStride
	t.fetchNext = uintptr(m.first())
	if t.fetchNext%cacheLine != 0 || t.fetchStride%cacheLine != 0 {
		t.fetchBytes += cacheLine - size
	}
	t.fetchEnd = t.fetchNext + uintptr(t.fetchBytes)
}

// run computes cols columns from panels of the given width. It changes b, c and start.
func (t *tileArgs) run(x arithmetic, cols, panelCols, spareRows int) {
	size, lanes := x.sums().Size(), x.lanes()
	compute := func(cols, width int) {
		t.rowBytes, t.vectors, t.panelGap = cols*size, width/lanes, spareRows*width*size
		x.tiles(t)
	}
	rest := cols % panelCols
	if whole := cols - rest; whole > 0 {
		if compute(whole, panelCols); rest == 0 {
			return
		}
		t.b = unsafe.Add(t.b, whole*(t.segments*t.depth+spareRows)*size)
		if t.c = unsafe.Add(t.c, whole*size); t.start != nil {
			t.start = unsafe.Add(t.start, whole*size)
		}
	}
	width := roundUp(rest, lanes)
	if rest == width {
		compute(width, width)
		return
	}
	// The kernel moves only whole vectors, so a ragged edge goes through a buffer.
	edge, scratch := borrow(x.sums(), t.rows, width)
	c, cStride, start := t.c, t.cStride, t.start
	t.c, t.cStride, t.start = edge.first(), width*size, nil
	compute(width, width)
	for i := range t.rows {
		row, sums := run[byte](c, i*cStride, rest*size), edge.row(i)
		if start != nil {
			addRun(x.sums(), row, sums, run[byte](start, i*t.startStride, rest*size))
		} else {
			copy(row, sums)
		}
	}
	t.cStride = cStride
	scratch.Return()
}
