package simd

import (
	"slices"
	"testing"
)

func TestRowsAtOnceHaveTheSameBits(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for width := 1; width < 150; width++ {
			narrow := normals(1, 16*width, 1)
			wide := make([]float64, len(narrow))
			for i, v := range narrow {
				wide[i] = float64(v)
			}
			if got, want := WidenedProduct(narrow[:width]), Product(wide[:width]); got != want {
				t.Errorf("WidenedProduct of %d = %v, want %v", width, got, want)
			}
			MulScalar(wide, wide, 0.1) // or their sums would be exact in any order
			checkSums(t, narrow, width)
			checkSums(t, wide, width)
		}
	})
}

// checkSums takes 16 rows. The last element of each result is a sentinel.
func checkSums[T Float](t *testing.T, x []T, width int) {
	t.Helper()
	got, want := slices.Repeat([]T{7}, 17), slices.Repeat([]T{7}, 17)
	for name, fold := range map[string]struct {
		rows func(dst, x []T)
		one  func(x []T) T
	}{"Sum": {SumRows[T], Sum[T]}, "Max": {MaxRows[T], Max[T]}, "Min": {MinRows[T], Min[T]}} {
		foldRows(want[:16], x, width, fold.one)
		if fold.rows(got[:16], x); !slices.Equal(got, want) {
			t.Errorf("%sRows of %d = %v, want %v", name, width, got, want)
		}
	}
	got, want = slices.Clone(x[:width+1]), slices.Clone(x[:width+1])
	addSevenGo(want[:width], x, width+1)
	if AddSeven(got[:width], x, width+1); !slices.Equal(got, want) {
		t.Errorf("AddSeven of %d = %v, want %v", width, got, want)
	}
	got, want = slices.Repeat([]T{7}, 2*width+1), nil
	for rows := range slices.Chunk(slices.Clone(x), 8*width) {
		for half := 4 * width; half >= width; half /= 2 {
			Add(rows[:half], rows, rows[half:])
		}
		want = append(want, rows[:width]...)
	}
	if SumEights(got[:2*width], x, width); !slices.Equal(got, append(want, 7)) {
		t.Errorf("SumEights of %d = %v, want %v", width, got, want)
	}
}
