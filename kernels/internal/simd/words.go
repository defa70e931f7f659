package simd

import "github.com/strut/strut/internal/half"

func bitwiseGo(dst, a, b []uint32, differ, both uint32) {
	for i := range dst {
		dst[i] = (a[i]^b[i])&differ | a[i]&b[i]&both
	}
}

func maskBitsGo(dst, x []uint32, keep, flip uint32) {
	for i := range dst {
		dst[i] = x[i]&keep ^ flip
	}
}

func mergeBitsGo(dst, a, b []uint32, fromB uint32) {
	for i := range dst {
		dst[i] = a[i]&^fromB | b[i]&fromB
	}
}

func addPairsGo(dst, a, b []uint32) {
	zipPairs(dst, a, b, func(a, b float32) float32 { return a + b })
}

func subPairsGo(dst, a, b []uint32) {
	zipPairs(dst, a, b, func(a, b float32) float32 { return a - b })
}

func mulPairsGo(dst, a, b []uint32) {
	zipPairs(dst, a, b, func(a, b float32) float32 { return a * b })
}

func divPairsGo(dst, a, b []uint32) {
	zipPairs(dst, a, b, func(a, b float32) float32 { return a / b })
}

func addScalarPairsGo(dst, x []uint32, s float32) {
	zipPairs(dst, x, x, func(x, _ float32) float32 { return x + s })
}

func mulScalarPairsGo(dst, x []uint32, s float32) {
	zipPairs(dst, x, x, func(x, _ float32) float32 { return x * s })
}

func zipPairs(dst, a, b []uint32, f func(a, b float32) float32) {
	one := func(a, b uint32) uint32 {
		return uint32(half.NewBFloat16(f(half.BFloat16(a).Float32(), half.BFloat16(b).Float32())))
	}
	for i := range dst {
		dst[i] = one(a[i], b[i]) | one(a[i]>>16, b[i]>>16)<<16
	}
}
