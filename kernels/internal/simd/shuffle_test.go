package simd

import (
	"slices"
	"testing"
)

func TestShufflesAtEveryLength(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		backwards, evens := func(i, n int) int { return n - 1 - i }, func(i, _ int) int { return 2 * i }
		checkShuffle(t, Reverse[float32], backwards)
		checkShuffle(t, Reverse[float64], backwards)
		checkShuffle(t, EveryOther[float32], evens)
		checkShuffle(t, EveryOther[float64], evens)
		checkShuffle(t, EveryOtherShort, evens)
	})
}

// checkShuffle takes the place in x that element i of n comes from.
func checkShuffle[T Float | uint16](t *testing.T, shuffle func(dst, x []T), from func(i, n int) int) {
	t.Helper()
	const fence, sentinel = 19, 7
	for n := range 70 {
		x := make([]T, max(from(0, n), from(n-1, n), -1)+1)
		for i := range x {
			x[i] = T(40000 + i)
		}
		got := slices.Repeat([]T{sentinel}, n+2*fence)
		want := slices.Clone(got)
		for i := range n {
			want[fence+i] = x[from(i, n)]
		}
		if shuffle(got[fence:][:n], x); !slices.Equal(got, want) {
			t.Fatalf("%d elements became %v, want %v", n, got, want)
		}
	}
}
