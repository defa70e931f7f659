package gemm

import "github.com/strut/strut/kernels/internal/simd"

// innerPiece is how many terms of a lone dot product are summed apart from the rest, which shares
// them among cores and keeps the rounding error of a long one small.
const innerPiece = 8 << 10

// multiplyInner is for one row times one column.
func (j *job) multiplyInner() {
	out, pieces := j.out, ceilDiv(j.a.Cols, innerPiece)
	sums, scratch := borrow(j.sums(), 1, pieces)
	j.out.c = sums
	if j.arithmetic == doubles {
		addPieces[float64](j, innerTask[float64])
	} else {
		addPieces[float32](j, innerTask[float32])
	}
	out.write(sums.Block(0, 0, 1, 1))
	scratch.Return()
}

// addPieces leaves the total in place of the first.
func addPieces[T simd.Float](j *job, task func(j *job, index int)) {
	sums := elements[T](j.out.c.row(0))
	j.forEach(len(sums), task)
	sums[0] = simd.Sum(sums)
}

func innerTask[T simd.Float](j *job, index int) {
	room, scratch := borrow(j.sums(), 2, innerPiece)
	piece := func(vector Operand, slot int) []T {
		vector = vector.Block(0, index*innerPiece, 1, innerPiece)
		if !vector.plain(j.sums()) {
			dense := room.Block(slot, 0, 1, vector.Cols)
			Copy(dense, vector)
			vector = dense
		}
		return elements[T](vector.row(0))
	}
	elements[T](j.out.c.Data)[index] = simd.Dot(piece(j.a, 0), piece(j.b.T(), 1))
	scratch.Return()
}
