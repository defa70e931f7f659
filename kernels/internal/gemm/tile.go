package gemm

import (
	"unsafe"

	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// TileRows is the most rows that the kernel computes at once, on every path.
const TileRows = 6

const cacheLine = 64 // bytes

// PanelCols is the width of a panel of B on the path in use.
func PanelCols() int {
	if simd.Path() == simd.AVX512 {
		return 64
	}
	return 16
}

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

	panelCols int // if not PanelCols()
	args      tileArgs
}

// tileArgs is read by the assembly.
type tileArgs struct {
	a                    [TileRows]*float32
	b, c, start          *float32
	rows, vectors, cols  int // cols is a multiple of a panel's width, which is vectors·Lanes()
	depth, segments, gap int // gap runs from the end of one segment to the start of the next
	cStride, startStride int
	panelGap             int // the unread elements at the end of each panel

	// What is left to prefetch: the bytes from fetchNext to fetchEnd, then fetchRows more rows.
	fetchNext, fetchEnd                uintptr
	fetchRows, fetchBytes, fetchStride int
	fetchPace                          int // bytes for every four steps of depth
}

// Prefetch has the following calls of Run bring m into the cache as they compute, in place of
// any earlier request.
func (t *Tile) Prefetch(m Matrix) {
	if m.ColStride != 1 {
		m = m.T()
	}
	if m.RowStride == m.Cols {
		m.Rows, m.Cols = 1, m.Rows*m.Cols
	}
	if m.ColStride != 1 {
		m = Matrix{}
	}
	args := &t.args
	args.fetchPace = max(2, simd.Lanes()/4) * cacheLine // all that the kernel asks for at a time
	args.fetchRows, args.fetchBytes, args.fetchStride = m.Rows-1, 4*m.Cols, 4*m.RowStride
	args.fetchNext = uintptr(unsafe.Pointer(unsafe.SliceData(m.Data)))
	if args.fetchNext%cacheLine != 0 || args.fetchStride%cacheLine != 0 {
		args.fetchBytes += cacheLine - 4
	}
	args.fetchEnd = args.fetchNext + uintptr(args.fetchBytes)
}

// Run computes the tile. Rows, Cols and Depth must be positive.
func (t *Tile) Run() {
	args, lanes, panel := &t.args, simd.Lanes(), t.panelCols
	if panel == 0 {
		panel = PanelCols()
	}
	args.rows, args.depth, args.segments, args.gap = t.Rows, t.Depth, max(t.Segments, 1), t.SegmentStride-t.Depth
	for i, start := range t.RowStart[:t.Rows] {
		_ = t.A[start+(args.segments-1)*t.SegmentStride+t.Depth-1]
		args.a[i] = &t.A[start]
	}
	depth := args.segments*t.Depth + t.SpareRows
	_, _ = t.B[depth*roundUp(t.Cols, lanes)-1], t.C[(t.Rows-1)*t.CStride+t.Cols-1]
	args.cStride, args.start, args.startStride = t.CStride, nil, t.StartStride
	if t.Start != nil {
		_ = t.Start[(t.Rows-1)*t.StartStride+t.Cols-1]
	}

	whole := t.Cols - t.Cols%panel
	if whole > 0 {
		t.aim(0, whole, panel/lanes)
		tiles(args)
	}
	rest := t.Cols - whole
	if rest == 0 {
		return
	}
	width := roundUp(rest, lanes)
	t.aim(whole, width, width/lanes)
	if rest == width {
		tiles(args)
		return
	}
	// The kernel moves only whole vectors, so a ragged edge goes through a buffer.
	edge := parallel.Borrow(t.Rows * width)
	args.c, args.cStride, args.start = &edge.Data[0], width, nil
	tiles(args)
	for i := range t.Rows {
		row, sums := t.C[i*t.CStride+whole:][:rest], edge.Data[i*width:]
		if t.Start != nil {
			simd.Add(row, sums, t.Start[i*t.StartStride+whole:])
		} else {
			copy(row, sums)
		}
	}
	edge.Return()
}

// aim points the kernel at cols columns from the first on.
func (t *Tile) aim(first, cols, vectors int) {
	args := &t.args
	args.cols, args.vectors, args.panelGap = cols, vectors, t.SpareRows*vectors*simd.Lanes()
	args.b, args.c = &t.B[first*(args.segments*args.depth+t.SpareRows)], &t.C[first]
	if t.Start != nil {
		args.start = &t.Start[first]
	}
}

func tilesGo(t *tileArgs) {
	width := t.vectors * simd.Lanes()
	depth := t.segments*t.depth + t.panelGap/width
	b, c := unsafe.Slice(t.b, depth*t.cols), unsafe.Slice(t.c, (t.rows-1)*t.cStride+t.cols)
	for j := 0; j < t.cols; j += 4 {
		columns := b[j/width*width*depth+j%width:]
		for upper := 0; upper < t.rows; upper += 2 {
			pair := [2]int{upper, min(upper+1, t.rows-1)}
			sums := t.twoByFour(pair, columns, width)
			for r, i := range pair[:min(2, t.rows-upper)] {
				if t.start != nil {
					for l, v := range unsafe.Slice(t.start, i*t.startStride+j+4)[i*t.startStride+j:] {
						sums[r][l] += v
					}
				}
				copy(c[i*t.cStride+j:], sums[r][:])
			}
		}
	}
}

// twoByFour is as large a tile as the compiler keeps in registers.
func (t *tileArgs) twoByFour(rows [2]int, b []float32, stride int) [2][4]float32 {
	var u0, u1, u2, u3, l0, l1, l2, l3 float32
	next := 0
	for s := range t.segments {
		offset := 4 * s * (t.depth + t.gap)
		upper := unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(t.a[rows[0]]), offset)), t.depth)
		lower := unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(t.a[rows[1]]), offset)), t.depth)
		for k, u := range upper {
			l, row := lower[k], b[next:next+4:next+4]
			u0, l0 = u0+u*row[0], l0+l*row[0]
			u1, l1 = u1+u*row[1], l1+l*row[1]
			u2, l2 = u2+u*row[2], l2+l*row[2]
			u3, l3 = u3+u*row[3], l3+l*row[3]
			next += stride
		}
	}
	return [2][4]float32{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}
