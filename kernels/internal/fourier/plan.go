// Package fourier computes discrete Fourier transforms of several signals side by side.
//
// A tile has a row for each sample, which holds that sample of every signal as a real and an
// imaginary part. So vector instructions need no shuffles between samples, at any length.
//
// gonum does the transforms. On a processor with vector instructions, stages in assembly stand in
// for it. Both are fast only for lengths with small prime factors, so any other length becomes a
// convolution of such a length.
package fourier

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/strut/strut/kernels/internal/simd"
)

// A Plan holds what transforms of one length share. It is safe from several goroutines.
type Plan[T simd.Float] struct {
	n         int
	radices   []int
	twiddles  [][]T     // for each radix
	chirp     *chirp[T] // in place of those, for a length that has other factors
	untangles func() []T
	gonum     sync.Pool // of *fourier.CmplxFFT
}

func newPlan[T simd.Float](n int) *Plan[T] {
	p := &Plan[T]{n: n}
	p.untangles = sync.OnceValue(func() []T { return roots[T](n+1, 2*n, func(k int) int { return k }) })
	p.gonum.New = func() any { return fourier.NewCmplxFFT(n) }
	var smooth bool
	if p.radices, smooth = factors(n); !smooth {
		p.chirp = newChirp[T](n)
		return p
	}
	rest := n
	for _, radix := range p.radices {
		step := func(k int) int { return k / radix * (k % radix) }
		p.twiddles, rest = append(p.twiddles, roots[T](rest, rest, step)), rest/radix
	}
	return p
}

// factors splits n into radices, and reports whether that left nothing.
func factors(n int) (found []int, smooth bool) {
	if n == 1 {
		return []int{1}, true
	}
	for _, radix := range radices {
		for ; n%radix == 0; n /= radix {
			found = append(found, radix)
		}
	}
	return found, n == 1
}

// roots returns the cosines and sines of count angles, each step(k)/n of a circle.
func roots[T simd.Float](count, n int, step func(k int) int) []T {
	pairs := make([]T, 2*count)
	for k := range count {
		// Whole quarters are taken off first, so that they give exact zeros and ones.
		quarters := 4 * (step(k) % n)
		sin, cos := math.Sincos(math.Pi / 2 * float64(quarters%n) / float64(n))
		for range quarters / n {
			sin, cos = cos, -sin
		}
		pairs[2*k], pairs[2*k+1] = T(cos), T(sin)
	}
	return pairs
}

// Rows returns how many rows a tile and its spare must have room for.
func (p *Plan[T]) Rows() int {
	if p.chirp != nil {
		return p.chirp.padded.n
	}
	return p.n + 1
}

// A Tile holds signals in Data, with Run numbers in each row. Transforms may swap Data and Spare.
type Tile[T simd.Float] struct {
	Data, Spare []T
	Run         int
}

func (t *Tile[T]) row(k int) []T { return t.Data[k*t.Run:][:t.Run] }
func (t *Tile[T]) swap()         { t.Data, t.Spare = t.Spare, t.Data }

// Transform replaces n rows x by scale · Σ x[j] · e^(sign·2πi·jk/n).
func (p *Plan[T]) Transform(t *Tile[T], sign, scale T) {
	switch {
	case p.chirp != nil:
		p.chirp.transform(t, sign, scale)
	case simd.Path() == simd.Go:
		p.byGonum(t, sign, scale)
	default:
		p.byStages(t, sign, scale)
	}
}

func (p *Plan[T]) byGonum(t *Tile[T], sign, scale T) {
	plan, _ := p.gonum.Get().(*fourier.CmplxFFT)
	defer p.gonum.Put(plan)
	line, transform := make([]complex128, p.n), plan.Coefficients
	if sign > 0 {
		transform = plan.Sequence
	}
	for i := 0; i < t.Run; i += 2 {
		for k := range line {
			line[k] = get(t.Data, k*t.Run+i)
		}
		for k, z := range transform(line, line) {
			set(t.Data, k*t.Run+i, z*complex(float64(scale), 0))
		}
	}
}

func (p *Plan[T]) byStages(t *Tile[T], sign, scale T) {
	run := t.Run
	for i, radix := range p.radices {
		twiddles := p.twiddles[i]
		if i == len(p.radices)-1 && scale != 1 { // the last ones are all 1
			twiddles = slices.Repeat([]T{scale, 0}, radix)
		}
		stage(radix, twiddles, t.Spare, t.Data, run, sign)
		t.swap()
		run *= radix
	}
}

// FromReal replaces 2n real samples, which lie as n complex ones, by their first n+1 frequencies.
func (p *Plan[T]) FromReal(t *Tile[T], scale T) {
	p.Transform(t, -1, 1)
	copy(t.row(p.n), t.row(0))
	untangle(p.untangles(), t.Spare, t.Data, p.n, t.Run, -1, scale/2)
	t.swap()
}

// ToReal goes the other way. The first and last frequencies of a real signal are real, so their
// imaginary parts are ignored.
func (p *Plan[T]) ToReal(t *Tile[T], scale T) {
	for i := 1; i < t.Run; i += 2 {
		t.row(0)[i], t.row(p.n)[i] = 0, 0
	}
	untangle(p.untangles()[:2*p.n], t.Spare, t.Data, p.n, t.Run, 1, scale)
	t.swap()
	p.Transform(t, 1, 1)
}
