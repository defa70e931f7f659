package simd

import (
	"math"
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

func TestSumsAndRepeatsMatchTwins(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for width := 1; width < 150; width++ {
			checkWholeNumberRows[float32](t, width)
			checkWholeNumberRows[float64](t, width)
			table, longs := make([]uint16, 4*width), make([]int64, 4*width)
			for i := range table {
				table[i], longs[i] = uint16(0x3f00+i*37%999), int64(i+width)*0x4e3779b97f4a7c15
			}
			checkRows(t, "SumListed", width, func(dst []float32) {
				SumListed(dst, table, []int{3 * width, 0, 3 * width})
			})
			checkRows(t, "SumLongRows", 4, func(dst []int64) { SumLongRows(dst, longs) })
			checkRows(t, "maxLongRows", 4, func(dst []int64) { maxLongRows(dst, longs, width) })
			checkRows(t, "minLongRows", 4, func(dst []int64) { minLongRows(dst, longs, width) })
		}
	})
}

// checkWholeNumberRows takes sums that are exact in any order.
func checkWholeNumberRows[T Float](t *testing.T, width int) {
	x := make([]T, 7*width)
	for i := range x {
		x[i] = T(i * i % 101)
	}
	checkRows(t, "SumPairs", 2, func(dst []T) { SumPairs(dst, x[:2*width]) })
	checkRows(t, "RepeatEach", 7*width, func(dst []T) { RepeatEach(dst, x[:7], width) })
	checkRows(t, "RepeatEach", 3*width, func(dst []T) { RepeatEach(dst, x[:width], 3) })
	for i := 0; i < len(x); i += 3 {
		x[i] = T(math.NaN())
	}
	checkRows(t, "SumNumberRows", 7, func(dst []T) { SumNumberRows(dst, x) })
	checkRows(t, "AddSevenNumbers", width, func(dst []T) { AddSevenNumbers(dst, x, width) })
}

// checkRows compares a routine that writes n elements with its twin, between sentinels.
func checkRows[T Float | int64](t *testing.T, name string, n int, routine func(dst []T)) {
	t.Helper()
	const fence = 19
	got, want := slices.Repeat([]T{7}, n+2*fence), slices.Repeat([]T{7}, n+2*fence)
	onTwin(func() { routine(want[fence:][:n]) })
	if routine(got[fence:][:n]); !slices.Equal(got, want) {
		t.Fatalf("%s of %d = %v, want %v", name, n, got, want)
	}
}

func TestWithin(t *testing.T) {
	edges := []int64{math.MinInt64, -1 << 62, -1<<61 - 1, -1, 0, 1, 1<<61 + 1, 1 << 62, math.MaxInt64}
	onEachPath(t, func(t *testing.T) {
		for _, low := range edges {
			for _, high := range edges {
				for place := range 3 * len(edges) {
					x, v := slices.Repeat([]int64{low/2 + high/2}, 3*len(edges)), edges[place/3]
					want := low <= min(v, x[0]) && max(v, x[0]) <= high
					if x[place] = v; Within(x, low, high) != want {
						t.Fatalf("Within(%v, %d, %d) is not %v", x, low, high, want)
					}
				}
			}
		}
	})
}
