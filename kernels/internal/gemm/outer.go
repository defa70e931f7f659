package gemm

import "github.com/strut/strut/kernels/internal/simd"

// leastOuterCols is the width from which a row of an outer product is worth a call of its own.
const leastOuterCols = 128

// multiplyOuter is for a depth of one. The time goes to writing C, which is fastest row by row.
func (j *job) multiplyOuter() {
	m, n := j.a.Rows, j.b.Cols
	column, columnScratch := borrow(j.sums(), 1, m)
	row, rowScratch := borrow(j.sums(), 1, n)
	Copy(column, j.a.T())
	Copy(row, j.b)
	j.a, j.b, j.taskRows = column, row, ceilDiv(leastRead, n)
	j.forEach(ceilDiv(m, j.taskRows), (*job).outerTask)
	columnScratch.Return()
	rowScratch.Return()
}

func (j *job) outerTask(index int) {
	out := j.out
	out.narrow(index*j.taskRows, 0, j.taskRows, j.b.Cols)
	column := j.a.Block(0, index*j.taskRows, 1, j.taskRows)
	multiply := scaleRows[float32]
	if j.arithmetic == doubles {
		multiply = scaleRows[float64]
	}
	if out.c.DType == j.sums() && !out.earlier.present() {
		multiply(out.c, column.row(0), j.b.row(0))
		out.finish(out.c)
		return
	}
	sums, scratch := borrow(j.sums(), out.c.Rows, out.c.Cols)
	multiply(sums, column.row(0), j.b.row(0))
	out.write(sums)
	scratch.Return()
}

func scaleRows[T simd.Float](c Operand, column, row []byte) {
	for i, scale := range elements[T](column) {
		simd.MulScalar(elements[T](c.row(i)), elements[T](row), scale)
	}
}
