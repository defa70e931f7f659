package simd

import (
	"math"
	"slices"
	"testing"
)

// matchesTwin runs a routine of one source between sentinels, at each length of a tail.
func matchesTwin[D, S Float | uint8 | uint16 | int32 | uint32 | int64](
	t *testing.T, name string, routine func(dst []D, src []S), src []S, same func(a, b D) bool,
) {
	t.Helper()
	want := make([]D, len(src))
	onTwin(func() { routine(want, src) })
	for n := range 70 {
		if n == 69 {
			n = len(src)
		}
		got := slices.Repeat([]D{123}, n+40)
		routine(got[20:][:n], src)
		for i, v := range got {
			if at := i - 20; (at < 0 || at >= n) && v != 123 {
				t.Fatalf("%s wrote outside a slice of %d", name, n)
			} else if at >= 0 && at < n && !same(v, want[at]) {
				t.Fatalf("%s(%v) = %v, want %v", name, src[at], v, want[at])
			}
		}
	}
}

func identical[T comparable](a, b T) bool { return a == b }

func TestConversionsMatchTwins(t *testing.T) {
	shorts, bytes, words := make([]uint16, 1<<16), make([]uint8, 256), make([]int32, 999)
	floats := slices.Concat(specialValues, []float32{1 << 31, -1 << 31, 2147483520, -0.9})
	for i := range shorts {
		shorts[i], bytes[i%256], words[i%999] = uint16(i), uint8(i), int32(uint32(i)*0x9e3779b9)
		// Ties of both formats, and their neighbours.
		low := [...]uint32{0x8000, 0x7fff, 0x8001, 0x1000, 0x3000, 0x0fff, 0x1001}[i%7]
		floats = append(floats, math.Float32frombits(uint32(i)<<16|low))
	}
	doubles := []float64{1e300, -1e300, 1e-300, 0x1p-134, 0x1.00000001p-134}
	for i, v := range floats {
		doubles = append(doubles, float64(v)*(1+float64(i%3-1)*0x1p-40))
	}
	var longs []int64 // ties of both floats at every size, and their neighbours
	for shift := range 64 {
		for _, top := range []int64{1, 1<<24 + 1, 1<<24 + 3, 1<<53 + 1, 1<<53 + 3} {
			v := top << shift
			longs = append(longs, v-1, v, v+1, -v-1, -v, -v+1)
		}
	}
	small := slices.DeleteFunc(slices.Clone(longs), func(v int64) bool { return v>>51 != v>>63 || v == -1<<51 })
	sameFloat16 := func(a, b uint16) bool { return a == b || min(a&0x7fff, b&0x7fff) > 0x7c00 }
	through := func(narrow func([]uint16, []float32)) func([]uint16, []float64) {
		return func(dst []uint16, src []float64) {
			odd := make([]float32, len(dst))
			RoundToOdd(odd, src)
			narrow(dst, odd)
		}
	}
	onEachPath(t, func(t *testing.T) {
		matchesTwin(t, "FromBFloat16", FromBFloat16, shorts, sameBits)
		matchesTwin(t, "AddBFloat16", func(dst []float32, b []uint16) {
			AddBFloat16(dst, floats, b)
		}, shorts, sameBits)
		matchesTwin(t, "FromFloat16", FromFloat16, shorts, sameBits)
		matchesTwin(t, "ToBFloat16", ToBFloat16, floats, identical)
		matchesTwin(t, "ToFloat16", ToFloat16, floats, sameFloat16)
		matchesTwin(t, "ToFloat64", ToFloat64, floats, sameBits)
		matchesTwin(t, "FromFloat64", FromFloat64, doubles, sameBits)
		matchesTwin(t, "RoundToOdd", through(ToFloat16), doubles, sameFloat16)
		matchesTwin(t, "RoundToOdd", through(ToBFloat16), doubles,
			func(a, b uint16) bool { return a == b || min(a&0x7fff, b&0x7fff) > 0x7f80 })
		matchesTwin(t, "FromUint8", FromUint8[float32], bytes, sameBits)
		matchesTwin(t, "FromUint8", FromUint8[float64], bytes, sameBits)
		matchesTwin(t, "FromInt32", FromInt32, words, sameBits)
		for _, longs := range [][]int64{small, longs} {
			matchesTwin(t, "FromInt64", FromInt64[float64], longs, sameBits)
			matchesTwin(t, "FromInt64", FromInt64[float32], longs, sameBits)
		}
		matchesTwin(t, "SmallToInt64", SmallToInt64, slices.DeleteFunc(slices.Clone(doubles),
			func(v float64) bool { return !(math.Abs(v) < 1<<51) }), identical)
		matchesTwin(t, "Int64ToBool", Int64ToBool, longs, identical)
		matchesTwin(t, "Uint8ToInt64", Uint8ToInt64, bytes, identical)
		matchesTwin(t, "AddLongs", func(dst, a []int64) { AddLongs(dst, a, longs) }, longs[7:], identical)
		matchesTwin(t, "SubLongs", func(dst, a []int64) { SubLongs(dst, a, longs) }, longs[7:], identical)
		counts := slices.Clone(longs)
		for i := range counts[:len(counts)-20] {
			counts[i] = int64(i%300 - 20)
		}
		matchesTwin(t, "ShiftLongsLeft", func(dst, a []int64) { ShiftLongsLeft(dst, a, counts) }, longs, identical)
		matchesTwin(t, "ShiftLongsRight", func(dst, a []int64) { ShiftLongsRight(dst, a, counts) }, longs, identical)
		matchesTwin(t, "AddBFloat16Numbers", func(dst []float32, b []uint16) {
			AddBFloat16Numbers(dst, floats, b)
		}, shorts, sameBits)
		matchesTwin(t, "MulFloat32", func(dst []float64, b []float32) {
			MulFloat32(dst, doubles, b)
		}, floats, sameBits)
		matchesTwin(t, "ToInt32", ToInt32, floats, identical)
	})
}

func TestComparisonsMatchTwins(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		checkComparisons[float32](t)
		checkComparisons[float64](t)
		holds, a, b := make([]uint8, 99), make([]uint16, 99), make([]uint16, 99)
		for i := range holds {
			holds[i], a[i], b[i] = uint8(i*i%7&1), uint16(i*661), uint16(0xffff-i)
		}
		matchesTwin(t, "WhereShorts", func(dst []uint16, holds []uint8) {
			WhereShorts(dst, holds, a, b)
		}, holds, identical)
	})
}

func checkComparisons[T Float](t *testing.T) {
	var a, b []T
	var holds []uint8
	for i, x := range specialValues {
		for j, y := range specialValues {
			a, b, holds = append(a, T(x)), append(b, T(y)), append(holds, uint8((i+j*j)%3&1))
		}
	}
	for name, compare := range map[string]func(dst []uint8, a, b []T){
		"Equal": Equal[T], "NotEqual": NotEqual[T], "Less": Less[T], "LessOrEqual": LessOrEqual[T],
	} {
		matchesTwin(t, name, func(dst []uint8, a []T) { compare(dst, a, b) }, a, identical)
	}
	matchesTwin(t, "Where", func(dst []T, holds []uint8) { Where(dst, holds, a, b) }, holds, sameBits)
}

func TestWordsMatchTwins(t *testing.T) {
	a, b := make([]uint32, 9999), make([]uint32, 9999)
	for i := range a {
		a[i] = uint32(i) * 0x9e3779b9
		b[i] = a[i] ^ uint32(i*i)*0x85ebca6b&0x83ff83ff // of a similar size, so that sums round
	}
	samePairs := func(x, y uint32) bool {
		same := func(x, y uint32) bool { return x&0xffff == y&0xffff || min(x&0x7fff, y&0x7fff) > 0x7f80 }
		return same(x, y) && same(x>>16, y>>16)
	}
	onEachPath(t, func(t *testing.T) {
		for name, routine := range map[string]func(dst, a, b []uint32){
			"AddPairs": AddPairs, "SubPairs": SubPairs, "MulPairs": MulPairs, "DivPairs": DivPairs,
			"AddScalarPairs": func(dst, a, _ []uint32) { AddScalarPairs(dst, a, 0.3) },
			"MulScalarPairs": func(dst, a, _ []uint32) { MulScalarPairs(dst, a, 0.3) },
			"Bitwise":        func(dst, a, b []uint32) { Bitwise(dst, a, b, 0xffff00, 0xffff) },
			"MergeBits":      func(dst, a, b []uint32) { MergeBits(dst, a, b, 0xffff00) },
			"MaskBits":       func(dst, a, _ []uint32) { MaskBits(dst, a, 0xffff00, 0xffff) },
		} {
			matchesTwin(t, name, func(dst, a []uint32) { routine(dst, a, b) }, a, samePairs)
		}
	})
}
