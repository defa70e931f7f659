package cpu

import (
	"math"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// convert changes the dtype of n contiguous elements.
func convert(n int, to prim.DType, dst unsafe.Pointer, from prim.DType, src unsafe.Pointer) {
	switch {
	case to == prim.Float32 && from.IsHalf():
		widen(slice[float32](dst, n), from, src)
	case to.IsHalf() && from == prim.Float32:
		narrow(to, dst, slice[float32](src, n))
	case to.IsHalf() || from.IsHalf():
		convertInSteps(n, to, dst, from, src)
	case from == prim.Float32:
		convertFloats(to, dst, slice[float32](src, n))
	case from == prim.Float64:
		convertFloats(to, dst, slice[float64](src, n))
	case from == prim.Int64 && to == prim.Float32:
		simd.FromInt64(slice[float32](dst, n), slice[int64](src, n))
	case from == prim.Int64 && to == prim.Float64:
		simd.FromInt64(slice[float64](dst, n), slice[int64](src, n))
	case from == prim.Int64 && to == prim.Bool:
		simd.Int64ToBool(slice[uint8](dst, n), slice[int64](src, n))
	case from == prim.Int64 && to == prim.Int32 && n > 0 && simd.Path() != simd.Go: // low words first
		everyOther(slice[int32](dst, n), src)
	case from == prim.Int64:
		convertIntegers(to, dst, slice[int64](src, n))
	case from == prim.Int32 && to == prim.Float32:
		simd.FromInt32(slice[float32](dst, n), slice[int32](src, n))
	case from == prim.Int32:
		convertIntegers(to, dst, slice[int32](src, n))
	case from == prim.Int16:
		convertIntegers(to, dst, slice[int16](src, n))
	case from == prim.Int8:
		convertIntegers(to, dst, slice[int8](src, n))
	case from != prim.Uint8 && from != prim.Bool:
		panic(noKernel(from))
	case to == prim.Float32:
		simd.FromUint8(slice[float32](dst, n), slice[uint8](src, n))
	case to == prim.Float64:
		simd.FromUint8(slice[float64](dst, n), slice[uint8](src, n))
	case to == prim.Int64:
		simd.Uint8ToInt64(slice[int64](dst, n), slice[uint8](src, n))
	default:
		convertIntegers(to, dst, slice[uint8](src, n))
	}
}

// convertInSteps converts to or from 16 bits by way of float32, and still rounds only once.
func convertInSteps(n int, to prim.DType, dst unsafe.Pointer, from prim.DType, src unsafe.Pointer) {
	scratch := parallel.Borrow(3 * stageLength)
	for done := 0; done < n; done += stageLength {
		n := min(stageLength, n-done)
		floats, doubles := scratch.Data[:n], slice[float64](pointer(scratch.Data[stageLength:]), n)
		switch next := unsafe.Add(src, done*from.Size()); {
		case from == prim.Float64:
			simd.RoundToOdd(floats, slice[float64](next, n))
		case from.Size() > 2:
			convert(n, prim.Float64, pointer(doubles), from, next)
			simd.RoundToOdd(floats, doubles)
		default:
			convert(n, prim.Float32, pointer(floats), from, next)
		}
		convert(n, to, unsafe.Add(dst, done*to.Size()), prim.Float32, pointer(floats))
	}
	scratch.Return()
}

func convertFloats[S simd.Float](to prim.DType, dst unsafe.Pointer, src []S) {
	switch n, is32 := len(src), simd.Is32[S](); {
	case to == prim.Float64 && is32:
		simd.ToFloat64(slice[float64](dst, n), simd.Retype[float32](src))
	case to == prim.Float32 && !is32:
		simd.FromFloat64(slice[float32](dst, n), simd.Retype[float64](src))
	case to.IsFloat():
		copy(slice[S](dst, n), src)
	case to == prim.Int64:
		truncate(slice[int64](dst, n), src, math.MinInt64)
	case to == prim.Int32 && is32:
		simd.ToInt32(slice[int32](dst, n), simd.Retype[float32](src))
	case to == prim.Int32:
		truncate(slice[int32](dst, n), src, math.MinInt32)
	case to == prim.Int16:
		truncate(slice[int16](dst, n), src, math.MinInt64)
	case to == prim.Int8 || to == prim.Uint8: // the same bits
		truncate(slice[uint8](dst, n), src, math.MinInt64)
	case to == prim.Bool:
		out, zero := slice[uint8](dst, n), slice[S](pointer(zeroStage[:]), stageLength)
		for done := 0; done < n; done += stageLength {
			simd.NotEqual(out[done:min(done+stageLength, n)], src[done:], zero)
		}
	default:
		panic(noKernel(to))
	}
}

var zeroStage [stageLength]float64

// truncate takes least for NaN and for what is as large as it, since Go leaves those to the
// processor. A narrower D then wraps around.
func truncate[D constraints.Integer, S simd.Float](dst []D, src []S, least int64) {
	low, dst := S(least), dst[:len(src)]
	inVectors := !simd.Is32[S]() && unsafe.Sizeof(D(0)) >= 4 && simd.Path() != simd.Go
	for len(src) > 0 {
		n := min(len(src), stageLength)
		switch squares := simd.SumSquares(src[:n]); {
		case inVectors && squares < min(low*low/2, 0x1p100):
			truncateSmall(dst[:n], simd.Retype[float64](src[:n]))
		case squares < low*low/2: // so all fit
			convertEach(dst[:n], src[:n])
		default:
			for i, v := range src[:n] {
				if dst[i] = D(least); v > low && v < -low {
					dst[i] = D(int64(v))
				}
			}
		}
		dst, src = dst[n:], src[n:]
	}
}

// truncateSmall takes up to a stage of numbers below 2⁵¹ in size, for an int64 or an int32 D.
func truncateSmall[D constraints.Integer](dst []D, src []float64) {
	if unsafe.Sizeof(D(0)) == 8 {
		simd.SmallToInt64(simd.Retype[int64](dst), src)
		return
	}
	scratch, longs := borrow[int64](len(dst))
	simd.SmallToInt64(longs, src)
	everyOther(dst, pointer(longs)) // the low words come first
	scratch.Return()
}

func convertIntegers[S constraints.Integer](to prim.DType, dst unsafe.Pointer, src []S) {
	switch n := len(src); to {
	case prim.Float32:
		convertEach(slice[float32](dst, n), src)
	case prim.Float64:
		convertEach(slice[float64](dst, n), src)
	case prim.Int64:
		convertEach(slice[int64](dst, n), src)
	case prim.Int32:
		convertEach(slice[int32](dst, n), src)
	case prim.Int16:
		convertEach(slice[int16](dst, n), src)
	case prim.Int8, prim.Uint8: // the same bits
		convertEach(slice[uint8](dst, n), src)
	case prim.Bool:
		for i, out := 0, slice[bool](dst, n); i < n; i++ {
			out[i] = src[i] != 0
		}
	default:
		panic(noKernel(to))
	}
}

// convertEach goes through int64. It takes four elements in a turn, which
// Go's compiler would not do by itself.
func convertEach[D, S number](dst []D, src []S) {
	for ; len(src) >= 4 && len(dst) >= 4; dst, src = dst[4:], src[4:] {
		a, b, c, d := int64(src[0]), int64(src[1]), int64(src[2]), int64(src[3])
		dst[0], dst[1], dst[2], dst[3] = D(a), D(b), D(c), D(d)
	}
	for i, v := range src {
		dst[i] = D(int64(v))
	}
}

func widen(dst []float32, from prim.DType, src unsafe.Pointer) {
	switch from {
	case prim.Float16:
		simd.FromFloat16(dst, slice[uint16](src, len(dst)))
	case prim.BFloat16:
		simd.FromBFloat16(dst, slice[uint16](src, len(dst)))
	default:
		panic(noKernel(from))
	}
}

func narrow(to prim.DType, dst unsafe.Pointer, src []float32) {
	switch to {
	case prim.Float16:
		simd.ToFloat16(slice[uint16](dst, len(src)), src)
	case prim.BFloat16:
		simd.ToBFloat16(slice[uint16](dst, len(src)), src)
	default:
		panic(noKernel(to))
	}
}
