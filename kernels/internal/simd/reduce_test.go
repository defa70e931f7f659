package simd

import (
	"slices"
	"testing"
)

func TestReductionsAtEveryLength(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		checkReductions[float32](t)
		checkReductions[float64](t)
		for n, want := 0, 1.0; n < 70; n, want = n+1, -2*want {
			if got := Product(slices.Repeat([]float64{-2}, 70)[:n]); got != want {
				t.Errorf("Product of %d = %v, want %v", n, got, want)
			}
		}
	})
}

func checkReductions[T Float](t *testing.T) {
	for n := range 150 {
		// Small whole numbers add up exactly in any order. All are negative, so a padding zero
		// would be the largest. What lies past the end would spoil any result.
		a, b := slices.Repeat([]T{T(nan)}, n+20)[:n], slices.Repeat([]T{T(nan)}, n+20)[:n]
		sum, dot, squares, largest, least := T(0), T(0), T(0), T(-inf), T(inf)
		for i := range a {
			a[i], b[i] = T(-1-(i*7+n)%151), T(i%5+1)
			sum, dot, squares = sum+a[i], dot+a[i]*b[i], squares+a[i]*a[i]
			largest, least = max(largest, a[i]), min(least, b[i])
		}
		got := []T{Sum(a), Dot(a, b), SumSquares(a), CenteredSquares(a, -2), Max(a), Min(b)}
		want := []T{sum, dot, squares, squares + 4*sum + 4*T(n), largest, least}
		if !slices.Equal(got, want) {
			t.Errorf("the sums and extremes of %d are %v, want %v", n, got, want)
		}
	}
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
