package fourier

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/kernels/internal/simd"
)

const sentinel, margin = 12345, 32

// fenced returns n random numbers, and all of the memory around them.
func fenced[T simd.Float](n int) (values, all []T) {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	all = slices.Repeat([]T{sentinel}, n+2*margin)
	values = all[margin:][:n:n]
	for i := range values {
		values[i] = T(random.NormFloat64())
	}
	return values, all
}

func expectClose[T simd.Float](t *testing.T, what string, got, want []T, size float64) {
	t.Helper()
	tolerance := 2e-14 * size
	if simd.Is32[T]() {
		tolerance = 1e-6 * size
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%s in %T: number %d is %v, want %v", what, want[i], i, got[i], want[i])
		}
	}
}

func TestRoutinesMatchTheirTwins(t *testing.T) {
	testRoutines[float32](t)
	testRoutines[float64](t)
}

func testRoutines[T simd.Float](t *testing.T) {
	const groups = 3
	for run := 2; run <= 36; run += 2 {
		sign := T(run%4 - 1)
		compare := func(name string, rows int, routine, twin func(twiddles, dst, src []T)) {
			twiddles, _ := fenced[T](2 * rows)
			src, _ := fenced[T](rows * run)
			got, aroundGot := fenced[T](rows * run)
			want, aroundWant := fenced[T](rows * run)
			routine(twiddles, got, src)
			twin(twiddles, want, src)
			expectClose(t, fmt.Sprint(name, " on runs of ", run), aroundGot, aroundWant, 8)
		}
		for _, radix := range append([]int{1}, radices...) {
			compare(fmt.Sprint("radix ", radix), groups*radix,
				func(twiddles, dst, src []T) { stage(radix, twiddles, dst, src, run, sign) },
				func(twiddles, dst, src []T) { stageGo(radix, twiddles, dst, src, groups*run, run, sign) })
		}
		compare("untangle", groups+1,
			func(twiddles, dst, src []T) { untangle(twiddles, dst, src, groups, run, sign, 0.5) },
			func(twiddles, dst, src []T) { untangleGo(twiddles, dst, src, groups, run, sign, 0.5) })
	}
}

func TestTransformsMatchGonum(t *testing.T) {
	testTransforms[float32](t)
	testTransforms[float64](t)
}

func testTransforms[T simd.Float](t *testing.T) {
	const run, scale = 6, 0.25
	for _, n := range []int{1, 2, 3, 7, 8, 11, 16, 26, 31, 49, 60, 97, 210, 400, 512, 1009, 4096} {
		p, sign := PlanFor[T](n), T(n%2*2-1)
		tile := func() *Tile[T] {
			data, _ := fenced[T](p.Rows() * run)
			return &Tile[T]{Data: data, Spare: make([]T, len(data)), Run: run}
		}
		got, want := tile(), tile()
		p.Transform(got, sign, scale)
		p.byGonum(want, sign, scale)
		expectClose(t, fmt.Sprint("length ", n), got.Data[:n*run], want.Data[:n*run], 4*math.Sqrt(float64(n)))
	}
}
