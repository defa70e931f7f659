package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMulComplex(t *testing.T) {
	testMulComplex[float32](t)
	testMulComplex[float64](t)
}

func testMulComplex[T Float](t *testing.T) {
	const most, margin = 70, 16
	random, numbers := rand.New(rand.NewPCG(1, 2)), make([]T, 2*most)
	for i := range numbers {
		numbers[i] = T(random.NormFloat64())
	}
	for n := 0; n <= most; n += 2 {
		got := slices.Repeat([]T{12345}, n+2*margin)
		want := slices.Clone(got)
		MulComplex(got[margin:][:n], numbers, numbers[most:])
		mulComplexGo(want[margin:][:n], numbers, numbers[most:])
		if !slices.Equal(got, want) {
			t.Fatalf("%d numbers give %v, want %v", n, got, want)
		}
	}
}
