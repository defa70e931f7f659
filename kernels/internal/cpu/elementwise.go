package cpu

import (
	"slices"
	"unsafe"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// Each kernel here calls its loop directly on small contiguous operands, which allocates nothing.

func (backend) Unary(op prim.UnaryOp, dst, x prim.View) {
	loops, grain := loopsOf(x.DType), unaryGrain(op)
	if dst.Numel <= grain && dst.Contiguous && x.Contiguous {
		loops.unary(op, dst.Numel, start(dst), start(x))
		return
	}
	sweep(grain, func(n int, p runs) { loops.unary(op, n, p[0], p[1]) }, dst, x)
}

func unaryGrain(op prim.UnaryOp) int {
	switch op {
	case prim.Neg, prim.Abs, prim.Sign, prim.ReLU, prim.Floor, prim.Ceil, prim.Round, prim.Trunc:
		return cheapGrain
	}
	return costlyGrain
}

func binaryGrain(op prim.BinaryOp) int {
	switch op {
	case prim.Remainder, prim.Fmod, prim.FloorDivide, prim.Pow, prim.Atan2, prim.Polygamma,
		prim.GELUGrad, prim.GELUTanhGrad, prim.SiLUGrad:
		return costlyGrain
	}
	return cheapGrain
}

func (backend) Binary(op prim.BinaryOp, dst, a, b prim.View) {
	loops, grain := loopsOf(a.DType), binaryGrain(op)
	if dst.Numel <= grain && dst.Contiguous && a.Contiguous && b.Contiguous {
		loops.binary(op, dst.Numel, start(dst), start(a), start(b))
		return
	}
	commutes := op == prim.Add || op == prim.Mul
	if !byColumn(op, dst, a, b) && (!commutes || !byColumn(op, dst, b, a)) {
		sweep(grain, func(n int, p runs) { loops.binary(op, n, p[0], p[1], p[2]) }, dst, a, b)
	}
}

// byColumn does arithmetic in which each long row meets one number of b, as a channel does its
// scale. It reports whether the operands are such.
func byColumn(op prim.BinaryOp, dst, a, b prim.View) bool {
	if !a.DType.IsFloat() || float32Loops.scalars[op] == nil || dst.Numel < stageLength ||
		!slices.Contains(b.Strides, 0) {
		return false
	}
	g := newGrid(dst.Layout, a.Layout, b.Layout)
	if g.width() < shortRow || g.step(0) != 1 || g.step(1) != 1 || g.step(2) != 0 {
		return false
	}
	loops := loopsOf(a.DType)
	parallel.For(g.size, cheapGrain, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			number := prim.Scalar{Float: floatAt(b.DType, address(b, at[2]))}
			loops.binaryScalar(op, n, address(dst, at[0]), address(a, at[1]), number)
		})
	})
	return true
}

func floatAt(dtype prim.DType, p unsafe.Pointer) float64 {
	switch dtype {
	case prim.Float64:
		return *(*float64)(p)
	case prim.Float32:
		return float64(*(*float32)(p))
	case prim.Float16:
		return float64((*half.Float16)(p).Float32())
	case prim.BFloat16:
		return float64((*half.BFloat16)(p).Float32())
	}
	panic(noKernel(dtype))
}

func (backend) BinaryScalar(op prim.BinaryOp, dst, a prim.View, b prim.Scalar) {
	loops, grain := loopsOf(a.DType), binaryGrain(op)
	if dst.Numel <= grain && dst.Contiguous && a.Contiguous {
		loops.binaryScalar(op, dst.Numel, start(dst), start(a), b)
		return
	}
	sweep(grain, func(n int, p runs) { loops.binaryScalar(op, n, p[0], p[1], b) }, dst, a)
}

func (backend) Where(dst, condition, a, b prim.View) {
	size := dst.DType.Size()
	if dst.Numel <= cheapGrain && dst.Contiguous &&
		condition.Contiguous && a.Contiguous && b.Contiguous {
		where(size, dst.Numel, start(dst), start(condition), start(a), start(b))
		return
	}
	sweep(cheapGrain, func(n int, p runs) { where(size, n, p[0], p[1], p[2], p[3]) },
		dst, condition, a, b)
}

func where(size, n int, dst, condition, a, b unsafe.Pointer) {
	switch holds := slice[uint8](condition, n); size {
	case 2:
		simd.WhereShorts(slice[uint16](dst, n), holds, slice[uint16](a, n), slice[uint16](b, n))
	case 4:
		simd.Where(slice[float32](dst, n), holds, slice[float32](a, n), slice[float32](b, n))
	case 8:
		simd.Where(slice[float64](dst, n), holds, slice[float64](a, n), slice[float64](b, n))
	default:
		wordsOf(size).where(n, dst, condition, a, b)
	}
}

func (c backend) Fill(dst prim.View, value prim.Scalar) {
	dtype := dst.DType
	if dtype.IsComplex() {
		prim.FillComplex(c, dst, value)
		return
	}
	if dst.Numel <= cheapGrain && dst.Contiguous {
		fillScalar(dtype, dst.Numel, start(dst), value)
		return
	}
	sweep(cheapGrain, func(n int, p runs) { fillScalar(dtype, n, p[0], value) }, dst)
}

func fillScalar(dtype prim.DType, n int, dst unsafe.Pointer, value prim.Scalar) {
	switch {
	case n == 0:
		return
	case dtype == prim.Bool:
		*(*bool)(dst) = value.Float != 0 || value.Int != 0
	case dtype.IsFloat():
		convert(1, dtype, dst, prim.Float64, unsafe.Pointer(&value.Float))
	case dtype.Is(prim.Integers):
		convert(1, dtype, dst, prim.Int64, unsafe.Pointer(&value.Int))
	default:
		panic(noKernel(dtype))
	}
	move(dtype.Size(), n, dst, 1, dst, 0)
}

func (backend) Iota(dst prim.View) {
	values := elements[int64](dst)
	parallel.For(len(values), cheapGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			values[i] = int64(i)
		}
	})
}
