package simd

import (
	"slices"
	"testing"
)

func TestReductionsAtEveryLength(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for n := range 150 {
			// Small whole numbers add up exactly in any order. All are negative, so a padding zero
			// would be the largest.
			a, b := fenced(t, make([]float32, n)), fenced(t, make([]float32, n))
			sum, dot, squares, largest := float32(0), float32(0), float32(0), -inf
			for i := range a {
				a[i], b[i] = float32(-1-(i*7+n)%151), float32(i%5-2)
				sum, dot, squares, largest = sum+a[i], dot+a[i]*b[i], squares+a[i]*a[i], max(largest, a[i])
			}
			if got, want := CenteredSquares(a, -2), squares+4*sum+4*float32(n); got != want {
				t.Errorf("CenteredSquares of %d = %v, want %v", n, got, want)
			}
			got, want := []float32{Sum(a), Dot(a, b), SumSquares(a), Max(a)}, []float32{sum, dot, squares, largest}
			if !slices.Equal(got, want) {
				t.Errorf("Sum, Dot, SumSquares and Max of %d = %v, want %v", n, got, want)
			}
		}
	})
}

func TestMaxFindsNaNAnywhere(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for i := range 150 {
			x := normals(1, 150, 1)
			x[i] = nan
			if got := Max(x); !sameBits(got, nan) {
				t.Errorf("Max with NaN at %d = %g", i, got)
			}
		}
	})
}

func TestExpSum(t *testing.T) {
	inputs := slices.Concat(normals(1, 40, 3), []float32{-inf, -1e30, -200},
		normals(2, 100, 10), []float32{inf, 200, nan})
	onEachPath(t, func(t *testing.T) {
		for n := range len(inputs) + 1 {
			got, want := fenced(t, make([]float32, n)), make([]float32, n)
			gotSum, wantSum := ExpSum(got, inputs, 2.5), expSumGo(want, inputs, 2.5)
			if !slices.EqualFunc(got, want, tolerance{ulps: 1}.allows) ||
				!(tolerance{ulps: 4}).allows(gotSum, wantSum) {
				t.Fatalf("ExpSum of %d = %v, %g; want %v, %g", n, got, gotSum, want, wantSum)
			}
		}
	})
}
