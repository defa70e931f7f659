package simd

import (
	"math"

	"github.com/strut/strut/internal/half"
)

func fromBFloat16Go(dst []float32, src []uint16) {
	for i := range dst {
		dst[i] = half.BFloat16(src[i]).Float32()
	}
}

func addBFloat16Go(dst, a []float32, b []uint16) {
	for i := range dst {
		dst[i] = a[i] + half.BFloat16(b[i]).Float32()
	}
}

func mulFloat32Go(dst, a []float64, b []float32) {
	for i := range dst {
		dst[i] = a[i] * float64(b[i])
	}
}

func toBFloat16Go(dst []uint16, src []float32) {
	for i := range dst {
		dst[i] = uint16(half.NewBFloat16(src[i]))
	}
}

func fromFloat16Go(dst []float32, src []uint16) {
	for i := range dst {
		dst[i] = half.Float16(src[i]).Float32()
	}
}

func toFloat16Go(dst []uint16, src []float32) {
	for i := range dst {
		dst[i] = uint16(half.NewFloat16(src[i]))
	}
}

func roundToOddGo(dst []float32, src []float64) {
	for i := range dst {
		dst[i] = half.RoundToOdd(src[i])
	}
}

func toFloat64Go(dst []float64, src []float32)   { toFloats(dst, src) }
func fromFloat64Go(dst []float32, src []float64) { toFloats(dst, src) }
func fromUint8Go[T Float](dst []T, src []uint8)  { toFloats(dst, src) }
func fromInt32Go(dst []float32, src []int32)     { toFloats(dst, src) }

// FromInt64 rounds to nearest.
func FromInt64[T Float](dst []T, src []int64) {
	const piece, small = 1024, 1<<51 - 1 // a piece stays in the cache from its check on
	for done := 0; done < len(dst); done += piece {
		switch dst, src := dst[done:min(done+piece, len(dst))], src[done:]; {
		case leastMargin(src[:len(dst)], -small, small) < 0:
			toFloats(dst, src)
		case Is32[T]():
			smallLongsToFloat32(Retype[float32](dst), src)
		default:
			smallLongsToFloat64(Retype[float64](dst), src)
		}
	}
}

func smallLongsToFloat64Go(dst []float64, src []int64) { toFloats(dst, src) }
func smallLongsToFloat32Go(dst []float32, src []int64) { toFloats(dst, src) }

func toFloats[D Float, S Float | uint8 | int32 | int64](dst []D, src []S) {
	for i := range dst {
		dst[i] = D(src[i])
	}
}

func toInt32Go(dst []int32, src []float32) {
	for i := range dst {
		dst[i] = math.MinInt32
		if v := src[i]; v > -1<<31 && v < 1<<31 {
			dst[i] = int32(v)
		}
	}
}

func smallToInt64Go(dst []int64, src []float64) {
	for i := range dst {
		dst[i] = int64(src[i])
	}
}
