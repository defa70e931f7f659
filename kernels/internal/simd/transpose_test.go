package simd

import (
	"slices"
	"testing"
)

func TestTranspose(t *testing.T) {
	sizes := []int{0, 1, 3, 4, 6, 8, 13, 16, 35, 130}
	onEachPath(t, func(t *testing.T) {
		for _, rows := range sizes {
			for _, cols := range sizes {
				src := normals(1, rows*(cols+3), 1)
				got, want := fenced(t, make([]float32, cols*(rows+2))), make([]float32, cols*(rows+2))
				Transpose(got, rows+2, src, cols+3, rows, cols)
				for i := range rows * cols {
					want[i%cols*(rows+2)+i/cols] = src[i/cols*(cols+3)+i%cols]
				}
				if !slices.Equal(got, want) {
					t.Errorf("wrong at %d×%d", rows, cols)
				}
				if !slices.Equal(thirds(want), transposedThirds(src, rows, cols)) {
					t.Errorf("float64 is wrong at %d×%d", rows, cols)
				}
			}
		}
	})
}

// thirds gives float64s that use all their bits, and zeros after them.
func thirds(x []float32) []float64 {
	wide := make([]float64, len(x)+40)
	for i, v := range x {
		wide[i] = float64(v) / 3
	}
	return wide
}

func transposedThirds(src []float32, rows, cols int) []float64 {
	dst := thirds(make([]float32, cols*(rows+2)))
	Transpose(dst, rows+2, thirds(src), cols+3, rows, cols)
	return dst
}
