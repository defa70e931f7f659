package gemm

import (
	"unsafe"

	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// With so few rows in A, the time goes to reading B, so it is read once, where it lies.
const (
	mostVectors = 4
	dotRows     = 4        // columns of B that dots reads side by side
	addedRows   = 8        // rows of B that addRows does
	leastRead   = 32 << 10 // elements of B in a task
)

func suitsVectors(a, b Matrix) bool {
	return a.Rows <= mostVectors && b.Rows >= 16 && (b.RowStride == 1 || b.ColStride == 1)
}

func (j *job) multiplyVectors() {
	k, n := j.b.Rows, j.b.Cols
	if j.b.RowStride != 1 {
		// Runs as long as possible, but a task's sums must stay in the first-level cache.
		j.taskCols = evenly(n, min(ceilDiv(n, j.tasksFor(k*n, leastRead, 1)), 4096/j.a.Rows), 16)
		j.forEach(ceilDiv(n, j.taskCols), (*job).addRowsTask)
		return
	}
	if !j.a.denseRows() {
		scratch := parallel.Borrow(j.a.Rows * k)
		defer scratch.Return()
		dense := RowMajor(scratch.Data, j.a.Rows, k)
		copyMatrix(dense, j.a)
		j.a = dense
	}
	j.taskCols = evenly(n,
		min(ceilDiv(n, j.tasksFor(k*n, leastRead, 4)), ceilDiv(16*leastRead, k), 4096), dotRows)
	j.forEach(ceilDiv(n, j.taskCols), (*job).dotsTask)
}

// dotArgs is read by the assembly. For g < groups, y[v][r][g] is the dot product of x[v] and
// rows[r] + g·stride.
type dotArgs struct {
	rows                           [dotRows]*float32
	x                              [2]*float32
	y                              [2][dotRows]*float32
	vectors, groups, depth, stride int
}

// dotsTask gives each of the kernel's rows a quarter of the columns, so that each reads one
// long run of memory.
func (j *job) dotsTask(index int) {
	b := j.b.Block(0, index*j.taskCols, j.b.Rows, j.taskCols)
	scratch := parallel.Borrow(j.a.Rows * b.Cols)
	sums, quarter := RowMajor(scratch.Data, j.a.Rows, b.Cols), ceilDiv(b.Cols, dotRows)
	step := quarter
	if sums.Rows > 2 {
		step = ceilDiv(2048, b.Rows) // the second pair of vectors should find B in the cache
	}
	d := dotArgs{depth: b.Rows, stride: b.ColStride}
	for done := 0; done < quarter; done += step {
		for i := 0; i < sums.Rows; i += len(d.x) {
			d.vectors, d.groups = min(len(d.x), sums.Rows-i), min(step, quarter-done)
			for r := range d.rows {
				col := min(r*quarter, b.Cols-quarter) + done // the last quarters overlap if they must
				d.rows[r] = &b.Data[col*b.ColStride]
				for v := range d.vectors {
					d.x[v], d.y[v][r] = &j.a.row(i + v)[0], &sums.row(i + v)[col]
				}
			}
			dots(&d)
		}
	}
	j.out.write(0, index*j.taskCols, sums)
	scratch.Return()
}

func dotsGo(d *dotArgs) {
	for v, x := range d.x[:d.vectors] {
		for r, first := range d.rows {
			rows, y := unsafe.Slice(first, (d.groups-1)*d.stride+d.depth), unsafe.Slice(d.y[v][r], d.groups)
			for g := range y {
				y[g] = simd.Dot(unsafe.Slice(x, d.depth), rows[g*d.stride:])
			}
		}
	}
}

// rowArgs is read by the assembly.
type rowArgs struct {
	rows    [addedRows]*float32
	weights [addedRows]float32
}

// addRowsTask gives each of the kernel's rows an eighth of B, for the same reason as dotsTask.
func (j *job) addRowsTask(index int) {
	b := j.b.Block(0, index*j.taskCols, j.b.Rows, j.taskCols)
	scratch := parallel.Borrow(j.a.Rows * b.Cols)
	clear(scratch.Data)
	sums, eighth := RowMajor(scratch.Data, j.a.Rows, b.Cols), b.Rows/addedRows
	a := &j.a
	var args rowArgs
	for first := range eighth {
		for i := range a.Rows {
			for r := range args.rows {
				k := r*eighth + first
				args.rows[r], args.weights[r] = &b.Data[k*b.RowStride], a.Data[i*a.RowStride+k*a.ColStride]
			}
			addRows(sums.row(i), &args)
		}
	}
	for k := eighth * addedRows; k < b.Rows; k++ {
		for i := range a.Rows {
			simd.Axpy(sums.row(i), b.row(k), a.Data[i*a.RowStride+k*a.ColStride])
		}
	}
	j.out.write(0, index*j.taskCols, sums)
	scratch.Return()
}

func addRowsGo(y []float32, r *rowArgs) {
	for i, first := range r.rows {
		for j, v := range unsafe.Slice(first, len(y)) {
			y[j] += r.weights[i] * v
		}
	}
}
