package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestComplexArithmetic(t *testing.T) {
	testComplex(t, MulComplex[float32], mulComplexGo)
	testComplex(t, MulComplex[float64], mulComplexGo)
	testComplex(t, MulConjugate[float32], mulConjugateGo)
	testComplex(t, MulConjugate[float64], mulConjugateGo)
	testComplex(t, DivComplex[float32], divComplexGo)
	testComplex(t, DivComplex[float64], divComplexGo)
}

func testComplex[T Float](t *testing.T, routine, twin func(dst, a, b []T)) {
	const most, margin = 70, 16
	random, numbers := rand.New(rand.NewPCG(1, 2)), make([]T, 2*most)
	for i := range numbers {
		numbers[i] = T(random.NormFloat64())
	}
	copy(numbers[most:], []T{0, 0, 1e30, -1e30, 0, 1e-30})
	for n := 0; n <= most; n += 2 {
		got := slices.Repeat([]T{12345}, n+2*margin)
		want := slices.Clone(got)
		routine(got[margin:][:n], numbers, numbers[most:])
		twin(want[margin:][:n], numbers, numbers[most:])
		if !slices.Equal(got, want) {
			t.Fatalf("%d numbers give %v, want %v", n, got, want)
		}
	}
}
