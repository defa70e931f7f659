package gemm

import (
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A task computes one block of C on one core.
type task struct {
	*job
	a         Matrix // its rows of A
	col, cols int
	tile      Tile
}

func (j *job) multiplyTask(index int) {
	down := ceilDiv(j.a.Rows, j.taskRows)
	row, col := index%down*j.taskRows, index/down*j.taskCols
	out := j.out.block(row, col, j.taskRows, j.taskCols)
	t := task{job: j, a: j.a.Block(row, 0, j.taskRows, j.a.Cols), col: col, cols: out.c.Cols}
	t.tile.panelCols = j.blocking.panelCols
	if start, direct := j.out.start(); direct {
		if start.Data != nil {
			start = start.Block(row, col, j.taskRows, j.taskCols)
		}
		t.multiply(out.c, start)
		return
	}
	width := roundUp(t.cols, simd.Lanes())
	scratch := parallel.Borrow(t.a.Rows * width)
	t.multiply(RowMajor(scratch.Data, t.a.Rows, width), Matrix{})
	j.out.write(row, col, Matrix{scratch.Data, t.a.Rows, t.cols, width, 1})
	scratch.Return()
}

// multiply sets c to start plus the task's product. c may include B's padding columns.
func (t *task) multiply(c, start Matrix) {
	depth, cols := t.blocking.depth, t.blocking.cols
	var aCopy Matrix
	var bCopy []float32
	if !t.job.a.denseRows() {
		stride := roundUp(depth, 32) + 16 // an odd number of cache lines spreads the rows over the cache's sets
		scratch := parallel.Borrow(t.a.Rows * stride)
		defer scratch.Return()
		aCopy = Matrix{scratch.Data, t.a.Rows, depth, stride, 1}
	}
	if t.packed == nil {
		scratch := parallel.Borrow(depth * cols)
		defer scratch.Return()
		bCopy = scratch.Data
	}

	for k := 0; k < t.a.Cols; k += depth {
		a := t.a.Block(0, k, t.a.Rows, depth)
		if aCopy.Data != nil {
			aCopy.Cols = a.Cols
			copyMatrix(aCopy, a)
			a = aCopy
		}
		for j := 0; j < t.cols; j += cols {
			b := t.blockOfB(k, j)
			if t.tile.B = b.Data; bCopy != nil {
				packRows(bCopy, b, 0, b.Rows, t.blocking.panelCols)
				t.tile.B = bCopy
			}
			t.multiplyBlock(c.Block(0, j, c.Rows, cols), start, a, k, j)
		}
		start = c
	}
}

// blockOfB is where the block at row k and the task's column j lies in memory, or
// empty past the end.
func (t *task) blockOfB(k, j int) Matrix {
	if j >= t.cols {
		k, j = k+t.blocking.depth, 0
	}
	cols := min(t.blocking.cols, t.cols-j)
	switch {
	case k >= t.a.Cols:
		return Matrix{}
	case t.packed != nil:
		panels := t.packed.block(k, t.col+j, cols)
		return RowMajor(panels, 1, len(panels))
	}
	return t.b.Block(k, t.col+j, t.blocking.depth, cols)
}

// multiplyBlock runs every row of a, the layer of A at column k, against the block of B at (k, j).
func (t *task) multiplyBlock(c, start, a Matrix, k, j int) {
	tile, most := &t.tile, t.blocking.tileRows
	tile.A, tile.Depth, tile.Cols, tile.CStride, tile.StartStride = a.Data, a.Cols, c.Cols, c.RowStride, start.RowStride

	// Fetch ahead whichever operand is not in the cache yet.
	firstUse := j == 0 && !t.blocking.streaming
	inPlace := t.job.a.denseRows()
	nextA := Matrix{}
	if k+a.Cols < t.a.Cols {
		nextA = t.a.Block(0, k+a.Cols, a.Rows, a.Cols)
	}
	if lastUse := j+t.blocking.cols >= t.cols; lastUse && !inPlace && !t.blocking.streaming {
		tile.Prefetch(nextA)
	} else {
		tile.Prefetch(t.blockOfB(k, j+t.blocking.cols))
		if t.packed != nil && t.blocking.streaming {
			// Spread the fetch over all the tiles that read this block: a burst would saturate
			// memory and stall the sums.
			const steps, elementBytes = 4, 4
			tile.args.fetchPace = min(tile.args.fetchPace,
				ceilDiv(steps*elementBytes*t.blocking.panelCols, ceilDiv(a.Rows, most)))
		}
	}

	for i := 0; i < a.Rows; i += tile.Rows {
		// The last few tiles share the rows evenly, as a very short tile cannot keep
		// the multipliers busy.
		left := a.Rows - i
		if tile.Rows = most; left < 4*most {
			tile.Rows = ceilDiv(left, ceilDiv(left, most))
		}
		for r := range tile.Rows {
			tile.RowStart[r] = (i + r) * a.RowStride
		}
		tile.C, tile.Start = c.Data[i*c.RowStride:], nil
		if start.Data != nil {
			tile.Start = start.Data[i*start.RowStride+j:]
		}
		if firstUse && inPlace {
			if left > tile.Rows {
				tile.Prefetch(a.Block(i+tile.Rows, 0, most, a.Cols))
			} else {
				tile.Prefetch(nextA.Block(0, 0, most, a.Cols))
			}
		}
		tile.Run()
	}
}
