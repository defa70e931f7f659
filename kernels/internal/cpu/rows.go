package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// rowPiece is how much of a long row is worked on at once: it stays in the first-level cache
// between passes, its sum is precise in float32, and the assembly returns soon.
const rowPiece = 2048

// rowKernels are the kernels along the last dimension that compute in one dtype.
type rowKernels interface {
	softmax(form prim.SoftmaxForm, y, x prim.View)
	softmaxGrad(form prim.SoftmaxForm, dx, dy, y prim.View)
	crossEntropy(op prim.CrossEntropy, losses prim.View)
	crossEntropyGrad(op prim.CrossEntropy, dLogits, dLosses prim.View)
	norm(op prim.Norm, y prim.View)
	normGrad(op prim.Norm, dx, dWeight, dBias, dy prim.View)
	groupNorm(op prim.Norm, y prim.View)
	groupNormGrad(op prim.Norm, dx, dWeight, dBias, dy prim.View)
}

type rowsIn[T simd.Float] struct{}

func rowKernelsFor(v prim.View) rowKernels {
	if v.DType == prim.Float64 {
		return rowsIn[float64]{}
	}
	return rowsIn[float32]{}
}

// floatRows is a contiguous operand seen as rows that are computed in T. A 16-bit row passes
// through a stage.
type floatRows[T simd.Float] struct {
	first        unsafe.Pointer // nil if the operand is absent
	dtype        prim.DType
	count, width int
}

// rowsOf returns the rows along the last dimension.
func (k rowsIn[T]) rowsOf(v prim.View) floatRows[T] {
	if !v.Present() {
		return floatRows[T]{}
	}
	return k.rowsOfWidth(v, v.Shape[len(v.Shape)-1])
}

func (rowsIn[T]) rowsOfWidth(v prim.View, width int) floatRows[T] {
	if !v.Present() {
		return floatRows[T]{}
	}
	return floatRows[T]{start(v), v.DType, v.Numel / width, width}
}

// vector returns the values of a small operand, or nil if it is absent.
func (k rowsIn[T]) vector(v prim.View) []T {
	if !v.Present() {
		return nil
	}
	var stage []T
	if v.DType.IsHalf() {
		stage = make([]T, v.Numel)
	}
	return k.rowsOfWidth(v, v.Numel).read(0, stage)
}

func (r floatRows[T]) address(i int) unsafe.Pointer {
	return unsafe.Add(r.first, i*r.width*r.dtype.Size())
}

// row returns the place for the values of row i, which commit then stores.
func (r floatRows[T]) row(i int, stage []T) []T {
	if r.dtype.IsHalf() {
		return stage
	}
	return slice[T](r.address(i), r.width)
}

func (r floatRows[T]) read(i int, stage []T) []T {
	if r.dtype.IsHalf() {
		eachPiece(r.width, func(lo, hi int) {
			widen(simd.Retype[float32](stage[lo:hi]), r.dtype, unsafe.Add(r.address(i), 2*lo))
		})
	}
	return r.row(i, stage)
}

func (r floatRows[T]) commit(i int, values []T) {
	if r.dtype.IsHalf() {
		eachPiece(r.width, func(lo, hi int) {
			narrow(r.dtype, unsafe.Add(r.address(i), 2*lo), simd.Retype[float32](values[lo:hi]))
		})
	}
}

// grain is the number of rows that one core takes at a time. A short row costs mostly calls.
func (r floatRows[T]) grain() int { return max(2*costlyGrain/(r.width+32), 1) }

// rowStages are buffers as long as a row.
type rowStages[T any] [4][]T

// inChunks calls body for chunks of rows on all cores, with so many stages.
func (r floatRows[T]) inChunks(grain, stages int, body func(first, end int, s rowStages[T])) {
	parallel.For(r.count, grain, func(first, end int) {
		scratch, all := borrow[T](stages * r.width)
		defer scratch.Return()
		var s rowStages[T]
		for i := range stages {
			s[i] = all[i*r.width:][:r.width]
		}
		body(first, end, s)
	})
}

// each calls body for every row, on all cores.
func (r floatRows[T]) each(stages int, body func(i int, s rowStages[T])) {
	r.inChunks(r.grain(), stages, func(first, end int, s rowStages[T]) {
		for i := first; i < end; i++ {
			body(i, s)
		}
	})
}

// stagesIfHalf returns n if any of the operands needs a stage.
func stagesIfHalf(n int, operands ...prim.View) int {
	for _, v := range operands {
		if v.DType.IsHalf() {
			return n
		}
	}
	return 0
}

// eachPiece calls body for the pieces of a row of n elements.
func eachPiece(n int, body func(lo, hi int)) {
	for lo := 0; lo < n; lo += rowPiece {
		body(lo, min(lo+rowPiece, n))
	}
}

// sumPieces adds up what part gives for the pieces of a row of n elements.
func sumPieces[T simd.Float](n int, part func(lo, hi int) T) (total float64) {
	for lo := 0; lo < n; lo += rowPiece {
		total += float64(part(lo, min(lo+rowPiece, n)))
	}
	return total
}

func sumOf[T simd.Float](x []T) float64 {
	return sumPieces(len(x), func(lo, hi int) T { return simd.Sum(x[lo:hi]) })
}

func dotOf[T simd.Float](a, b []T) float64 {
	return sumPieces(len(a), func(lo, hi int) T { return simd.Dot(a[lo:hi], b[lo:]) })
}
