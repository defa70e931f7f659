package gemm

import "unsafe"

// A task computes one block of C on one core.
type task struct {
	*job
	a         Operand // its rows of A
	col, cols int
	widened   Operand // room for a tile's rows of A, if they have 16 bits
	rounded   Operand // its block of C, if that has 16 bits and dense rows
	tile      tileArgs
}

func (j *job) multiplyTask(index int) {
	down := ceilDiv(j.a.Rows, j.taskRows)
	row, col := index%down*j.taskRows, index/down*j.taskCols
	out, start := j.out, Operand{}
	dense := out.c.denseRows() // asked of the whole, so that no cut changes the order of additions
	if dense {
		start = out.takeStart(j.sums())
	}
	if out.narrow(row, col, j.taskRows, j.taskCols); start.present() {
		start.narrow(row, col, j.taskRows, j.taskCols)
	}
	t := task{job: j, a: j.a.Block(row, 0, j.taskRows, j.a.Cols), col: col, cols: out.c.Cols}
	if dense && out.c.DType == j.sums() {
		t.multiply(out.c, start)
		out.finish(out.c)
		return
	}
	padded, scratch := borrow(j.sums(), t.a.Rows, roundUp(t.cols, j.lanes()))
	sums := padded.Block(0, 0, padded.Rows, t.cols)
	if dense {
		t.rounded = out.c
		t.multiply(sums, start)
	} else {
		t.multiply(padded, Operand{})
	}
	out.write(sums)
	scratch.Return()
}

// multiply sets c to start plus the task's product. c may include B's padding columns.
func (t *task) multiply(c, start Operand) {
	depth, cols := t.blocking.depth, t.blocking.cols
	var aCopy, bCopy Operand
	switch {
	case !t.job.a.denseRows():
		room, scratch := borrow(t.sums(), t.a.Rows, spread(depth, t.sums()))
		defer scratch.Return()
		aCopy = room
	case t.a.DType != t.sums():
		room, scratch := borrow(t.sums(), TileRows, spread(depth, t.sums()))
		defer scratch.Return()
		t.widened = room
	}
	if t.packed == nil {
		room, scratch := borrow(t.sums(), depth, cols)
		defer scratch.Return()
		bCopy = room
	}

	for k := 0; k < t.a.Cols; k += depth {
		a := t.a.Block(0, k, t.a.Rows, depth)
		if aCopy.present() {
			aCopy.Cols = a.Cols
			Copy(aCopy, a)
			a = aCopy
		}
		for j := 0; j < t.cols; j += cols {
			b := t.blockOfB(k, j)
			if bCopy.present() {
				t.packRows(bCopy.Data, b, 0, b.Rows, t.blocking.panelCols)
				b = bCopy
			}
			t.prefetchBlock(a.Rows, k, j)
			t.multiplyBlock(c.Block(0, j, c.Rows, cols), &start, &a, b.first(), k, j)
		}
		start = c
	}
}

// blockOfB is where the block at row k and the task's column j lies in memory, or
// empty past the end.
func (t *task) blockOfB(k, j int) Operand {
	if j >= t.cols {
		k, j = k+t.blocking.depth, 0
	}
	cols := min(t.blocking.cols, t.cols-j)
	switch {
	case k >= t.a.Cols:
		return Operand{}
	case t.packed != nil:
		panels := t.packed.block(k, t.col+j, cols)
		return rowMajorIn(panels, t.sums(), 1, len(panels)/t.sums().Size())
	}
	return t.b.Block(k, t.col+j, t.blocking.depth, cols)
}

// layerAfter is up to rows rows of the layer of A that follows the one at column k, or empty.
func (t *task) layerAfter(k, rows int) Operand {
	if k += t.blocking.depth; k < t.a.Cols {
		return t.a.Block(0, k, rows, t.blocking.depth)
	}
	return Operand{}
}

// prefetchBlock has the block at (k, j) fetch what the next would not find in the cache.
func (t *task) prefetchBlock(rows, k, j int) {
	lastUse := j+t.blocking.cols >= t.cols
	if lastUse && !t.job.a.denseRows() && !t.blocking.streaming {
		t.tile.prefetch(t.layerAfter(k, rows))
		return
	}
	t.tile.prefetch(t.blockOfB(k, j+t.blocking.cols))
	if t.packed != nil && t.blocking.streaming {
		// Spread the fetch over all the tiles that read this block: a burst would saturate
		// memory and stall the sums.
		const steps, elementBytes = 4, 4
		t.tile.fetchPace = min(t.tile.fetchPace,
			ceilDiv(steps*elementBytes*t.blocking.panelCols, ceilDiv(rows, t.blocking.tileRows)))
	}
}

// multiplyBlock runs every row of a, the layer of A at column k, against the panels of the block
// of B at (k, j).
func (t *task) multiplyBlock(c Operand, start, a *Operand, panels unsafe.Pointer, k, j int) {
	tile, most := &t.tile, t.blocking.tileRows
	tile.depth, tile.segments = a.Cols, 1
	tile.cStride, tile.startStride = c.offset(1, 0), start.offset(1, 0)
	fetchesRows := j == 0 && !t.blocking.streaming && t.job.a.denseRows()
	fetchesC := t.rounded.present() && k+a.Cols == t.a.Cols
	for i := 0; i < a.Rows; i += tile.rows {
		// The last few tiles share the rows evenly, as a very short tile cannot keep
		// the multipliers busy.
		left := a.Rows - i
		if tile.rows = most; left < 4*most {
			tile.rows = ceilDiv(left, ceilDiv(left, most))
		}
		t.aimAtRows(a, i)
		tile.b, tile.c, tile.start = panels, c.at(i, 0), nil
		if start.present() {
			tile.start = start.at(i, j)
		}
		switch {
		case !fetchesRows:
		case left > tile.rows:
			tile.prefetch(a.Block(i+tile.rows, 0, most, a.Cols))
		default:
			tile.prefetch(t.layerAfter(k, most))
		}
		if r := &t.rounded; fetchesC {
			fetchBlock(&r.Data[r.offset(i, j)], r.offset(1, 0), tile.rows, c.Cols*r.DType.Size())
		}
		tile.run(t.arithmetic, c.Cols, t.blocking.panelCols, 0)
	}
}

// aimAtRows points the tile at the rows of a from the first on, or at a widened copy.
func (t *task) aimAtRows(a *Operand, first int) {
	if t.widened.present() {
		t.widened.Rows, t.widened.Cols = t.tile.rows, a.Cols
		Copy(t.widened, a.Block(first, 0, t.tile.rows, a.Cols))
		a, first = &t.widened, 0
	}
	for r := range t.tile.rows {
		t.tile.a[r] = a.at(first+r, 0)
	}
}
