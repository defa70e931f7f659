package gemm

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// With so few rows in A, the time goes to reading B, so it is read once, where it lies, and
// widened in registers.
const (
	mostVectors = 4
	dotRows     = 4        // columns of B that dots reads side by side
	addedRows   = 8        // rows of B that addRows does
	leastRead   = 32 << 10 // elements of B in a task
	stripCols   = 128      // the widest B whose rows are too short for addRows
)

func suitsVectors(rows int, b *Operand) bool {
	return rows <= mostVectors && b.Rows >= 16 && (b.RowStride == 1 || b.ColStride == 1)
}

func (j *job) multiplyVectors() {
	k, n := j.b.Rows, j.b.Cols
	if !j.a.plain(j.sums()) {
		dense, scratch := borrow(j.sums(), j.a.Rows, k)
		defer scratch.Return()
		Copy(dense, j.a)
		j.a = dense
	}
	if j.b.RowStride == 1 {
		j.taskCols = evenly(n,
			min(ceilDiv(n, j.tasksFor(k*n, leastRead, 4)), ceilDiv(16*leastRead, k), 4096), dotRows)
	} else {
		// Runs as long as possible, but a task's sums must stay in the first-level cache.
		j.taskCols = evenly(n, min(ceilDiv(n, j.tasksFor(k*n, leastRead, 1)), 4096/j.a.Rows), 16)
	}
	j.forEach(ceilDiv(n, j.taskCols), (*job).vectorsTask)
}

func (j *job) vectorsTask(index int) {
	b := j.b.Block(0, index*j.taskCols, j.b.Rows, j.taskCols)
	sums, scratch := borrow(j.sums(), j.a.Rows, b.Cols)
	// The kernels read 16-bit numbers only in whole vectors, and leave a ragged edge to addEdge.
	unit := 1
	if b.DType.IsHalf() {
		unit = j.lanes()
	}
	if b.RowStride == 1 {
		depth := b.Rows - b.Rows%unit
		dotColumns(&sums, &j.a, new(b.Block(0, 0, depth, b.Cols)))
		addEdge(sums, j.a, b, depth, 0)
	} else {
		whole := b.Block(0, 0, b.Rows, b.Cols-b.Cols%unit)
		if clear(sums.Data); j.b.Cols <= stripCols {
			addShortRows(&sums, &j.a, &whole)
		} else {
			addLongRows(&sums, &j.a, &whole)
		}
		addEdge(sums, j.a, b, 0, whole.Cols)
	}
	out := j.out
	out.narrow(0, index*j.taskCols, sums.Rows, sums.Cols)
	out.write(sums)
	scratch.Return()
}

// addEdge adds the terms of b from row k and column col on, if there are any.
func addEdge(sums, a, b Operand, k, col int) {
	if k == b.Rows || col == b.Cols {
		return
	}
	wide, scratch := borrow(sums.DType, b.Rows-k, b.Cols-col)
	Copy(wide, b.Block(k, col, b.Rows, b.Cols))
	sums.narrow(0, col, sums.Rows, sums.Cols)
	a.narrow(0, k, a.Rows, a.Cols)
	addShortRows(&sums, &a, &wide)
	scratch.Return()
}

// dotArgs is read by the assembly. For g < groups, y[v][r][g] is the dot product of x[v] and
// what lies g·stride bytes after rows[r].
type dotArgs struct {
	rows                           [dotRows]unsafe.Pointer
	x                              [2]unsafe.Pointer
	y                              [2][dotRows]unsafe.Pointer
	vectors, groups, depth, stride int
}

// run calls the kernel for the dtype of B.
func (d *dotArgs) run(dtype prim.DType) {
	switch dtype {
	case prim.BFloat16:
		dotsBFloat16(d)
	case prim.Float16:
		dotsFloat16(d)
	case prim.Float64:
		dotsFloat64(d)
	default:
		dots(d)
	}
}

// dotColumns gives each of the kernel's rows a quarter of the columns, so that each reads one
// long run of memory.
func dotColumns(sums, a, b *Operand) {
	quarter := ceilDiv(b.Cols, dotRows)
	step := quarter
	if sums.Rows > 2 {
		step = ceilDiv(2048, b.Rows) // the second pair of vectors should find B in the cache
	}
	d := dotArgs{depth: b.Rows, stride: b.offset(0, 1)}
	for done := 0; done < quarter; done += step {
		for i := 0; i < sums.Rows; i += len(d.x) {
			d.vectors, d.groups = min(len(d.x), sums.Rows-i), min(step, quarter-done)
			for row := range d.rows {
				col := min(row*quarter, b.Cols-quarter) + done // the last quarters may overlap
				d.rows[row] = b.at(0, col)
				for v := range d.vectors {
					d.x[v], d.y[v][row] = a.at(i+v, 0), sums.at(i+v, col)
				}
			}
			d.run(b.DType)
		}
	}
}

// rowArgs is read by the assembly. It adds each of rows times its weight to the cols elements of y.
type rowArgs struct {
	rows, weights [addedRows]unsafe.Pointer
	y             unsafe.Pointer
	cols          int
}

// run calls the kernel for the dtype of B.
func (r *rowArgs) run(dtype prim.DType) {
	switch dtype {
	case prim.BFloat16:
		addRowsBFloat16(r)
	case prim.Float16:
		addRowsFloat16(r)
	case prim.Float64:
		addRowsFloat64(r)
	default:
		addRows(r)
	}
}

// addLongRows gives each of the kernel's rows an eighth of B, for the same reason as dotColumns.
func addLongRows(sums, a, b *Operand) {
	eighth := b.Rows / addedRows
	if rest := eighth * addedRows; rest < b.Rows {
		left, right := a.Block(0, rest, a.Rows, a.Cols), b.Block(rest, 0, b.Rows, b.Cols)
		addShortRows(sums, &left, &right)
	}
	args := rowArgs{cols: b.Cols}
	for first := range eighth {
		for i := range a.Rows {
			for row := range args.rows {
				k := row*eighth + first
				args.rows[row], args.weights[row] = b.at(k, 0), a.at(i, k)
			}
			args.y = sums.at(i, 0)
			args.run(b.DType)
		}
	}
}

// addShortRows takes as many rows of B at a time as stay in the first-level cache.
func addShortRows(sums, a, b *Operand) {
	const depth = 64
	for k := 0; k < b.Rows; k += depth {
		args := stripArgs{count: 1, accumulate: 1}
		args.aim(sums, new(a.Block(0, k, a.Rows, depth)), new(b.Block(k, 0, depth, b.Cols)), 0)
		args.run(b.DType)
	}
}
