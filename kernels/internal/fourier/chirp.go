package fourier

import "github.com/strut/strut/kernels/internal/simd"

// A chirp is Bluestein's method. Since jk = (j² + k² - (k-j)²)/2, a transform of any length is a
// convolution with e^(∓πi·j²/n), between two products with its conjugate.
type chirp[T simd.Float] struct {
	padded   *Plan[T]
	twiddles []T // e^(πi·j²/n)
	spectrum []T // of their conjugates from j = 1-n to n-1, divided by the padded length
}

func newChirp[T simd.Float](n int) *chirp[T] {
	m := smoothFrom(2*n - 1)
	exact := roots[float64](n, 2*n, func(j int) int { return int(int64(j) * int64(j) % int64(2*n)) })
	filter := Tile[float64]{Data: make([]float64, 2*m), Spare: make([]float64, 2*m), Run: 2}
	for j := range n {
		set(filter.Data, 2*j, twiddle(exact, j, -1))
		set(filter.Data, 2*((m-j)%m), twiddle(exact, j, -1))
	}
	newPlan[float64](m).Transform(&filter, 1, 1/float64(m))
	return &chirp[T]{newPlan[T](m), rounded[T](exact), rounded[T](filter.Data)}
}

// smoothFrom returns the least length from n on that is a power of two times 1, 3, 5 or 7.
func smoothFrom(n int) int {
	best := 2 * n
	for _, m := range []int{1, 3, 5, 7} {
		for m < n {
			m *= 2
		}
		best = min(best, m)
	}
	return best
}

func rounded[T simd.Float](exact []float64) []T {
	values := make([]T, len(exact))
	for i, v := range exact {
		values[i] = T(v)
	}
	return values
}

func (c *chirp[T]) transform(t *Tile[T], sign, scale T) {
	multiplyRows := func(factors []T) { stage(1, factors, t.Data, t.Data, t.Run, sign) }
	multiplyRows(c.twiddles)
	clear(t.Data[len(c.twiddles)/2*t.Run : c.padded.n*t.Run])
	c.padded.Transform(t, sign, 1)
	multiplyRows(c.spectrum)
	c.padded.Transform(t, -sign, scale)
	multiplyRows(c.twiddles)
}
