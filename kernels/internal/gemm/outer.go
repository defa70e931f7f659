package gemm

import "github.com/strut/strut/kernels/internal/simd"

// leastOuterCols is the width from which a row of an outer product is worth a call of its own.
const leastOuterCols = 128

// multiplyOuter is for a depth of one. The time goes to writing C, which is fastest row by row.
func (j *job) multiplyOuter() {
	j.a = j.a.T()
	for _, vector := range [...]*Operand{&j.a, &j.b} {
		if !vector.plain(j.sums()) {
			dense, scratch := borrow(j.sums(), 1, vector.Cols)
			defer scratch.Return()
			Copy(dense, *vector)
			*vector = dense
		}
	}
	j.taskCols = evenly(j.b.Cols, leastRead, 1)
	j.taskRows = ceilDiv(leastRead, j.taskCols)
	j.forEach(ceilDiv(j.a.Cols, j.taskRows)*ceilDiv(j.b.Cols, j.taskCols), (*job).outerTask)
}

func (j *job) outerTask(index int) {
	across := ceilDiv(j.b.Cols, j.taskCols)
	out, i, col := j.out, index/across*j.taskRows, index%across*j.taskCols
	out.narrow(i, col, j.taskRows, j.taskCols)
	column, row := j.a.Block(0, i, 1, j.taskRows), j.b.Block(0, col, 1, j.taskCols)
	multiply := scaleRows[float32]
	if j.arithmetic == doubles {
		multiply = scaleRows[float64]
	}
	if out.c.DType == j.sums() && !out.earlier.present() {
		multiply(out.c, column.row(0), row.row(0))
		out.finish(out.c)
		return
	}
	sums, scratch := borrow(j.sums(), out.c.Rows, out.c.Cols)
	multiply(sums, column.row(0), row.row(0))
	out.write(sums)
	scratch.Return()
}

func scaleRows[T simd.Float](c Operand, column, row []byte) {
	for i, scale := range elements[T](column) {
		simd.MulScalar(elements[T](c.row(i)), elements[T](row), scale)
	}
}
