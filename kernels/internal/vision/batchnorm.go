package vision

import (
	"math"

	"github.com/strut/strut/kernels/internal/parallel"
)

// Norm holds the vectors, one value to a channel, of (x - Mean) / √(Variance + Eps) · Weight +
// Bias, where x has a row of channels for each pixel. Weight and Bias may be nil.
type Norm struct {
	Mean, Variance, Weight, Bias []float32
	Eps                          float64
	// FromBatch says that Mean and Variance are those of x.
	FromBatch bool
}

// momentRows is how many pixels are added up in float32. Their totals are then added in float64.
const momentRows = 256

// blockMoments has sum fill two zeroed vectors for each block of pixels, on all cores, and then
// calls merge in order. Both get the block's place in x.
func blockMoments(
	x []float32, channels int, sum, merge func(sums, products []float32, at, rows int),
) {
	pixels := len(x) / channels
	blocks := parallel.Chunks(pixels, momentRows)
	partial := parallel.Borrow(2 * blocks * channels)
	defer partial.Return()
	clear(partial.Data)
	visit := func(lo, hi int, f func(sums, products []float32, at, rows int)) {
		for block := lo; block < hi; block++ {
			both, first := partial.Data[2*block*channels:], block*momentRows
			f(both[:channels], both[channels:2*channels],
				first*channels, min(momentRows, pixels-first))
		}
	}
	parallel.For(blocks, grain/(momentRows*channels), func(lo, hi int) { visit(lo, hi, sum) })
	visit(0, blocks, merge)
}

// Moments computes each channel's mean and biased variance in one pass. A block measures from its
// own first pixel, so a mean that is far from zero costs no precision.
func Moments(mean, variance, x []float32) {
	channels := len(mean)
	totals := make([]struct{ sum, squares float64 }, channels) // measured from the first pixel of all
	blockMoments(x, channels, func(sums, squares []float32, at, rows int) {
		addMoments(&sums[0], &squares[0], &x[at], &x[at], &x[at], &x[at], rows, channels)
	}, func(sums, squares []float32, at, rows int) {
		for c := range totals {
			shift, sum := float64(x[at+c])-float64(x[c]), float64(sums[c])
			totals[c].sum += sum + shift*float64(rows)
			totals[c].squares += float64(squares[c]) + shift*(2*sum+shift*float64(rows))
		}
	})
	pixels := float64(len(x) / channels)
	for c, total := range totals {
		offset := total.sum / pixels
		mean[c], variance[c] = float32(float64(x[c])+offset), float32(max(total.squares/pixels-offset*offset, 0))
	}
}

// factors returns a channel's reciprocal standard deviation, and that times its weight.
func (n Norm) factors(c int) (inverse, gain float64) {
	inverse = 1 / math.Sqrt(float64(n.Variance[c])+n.Eps)
	if n.Weight == nil {
		return inverse, inverse
	}
	return inverse, inverse * float64(n.Weight[c])
}

// coefficients fills the vectors with which the norm is (x - Mean)·scale + shift.
func (n Norm) coefficients(scale, shift []float32) {
	for c := range scale {
		_, gain := n.factors(c)
		scale[c], shift[c] = float32(gain), 0
	}
	copy(shift, n.Bias)
}

// Apply sets y to the normalized x.
func (n Norm) Apply(y, x []float32) {
	channels := len(n.Mean)
	vectors := parallel.Borrow(2 * channels)
	defer vectors.Return()
	scale, shift := vectors.Data[:channels], vectors.Data[channels:]
	n.coefficients(scale, shift)
	parallel.For(len(x)/channels, grain/channels, func(lo, hi int) {
		rescale(&y[lo*channels], &x[lo*channels], &n.Mean[0], &scale[0], &shift[0], hi-lo, channels)
	})
}

// Gradients computes those of dx, dweight and dbias that are not nil.
func (n Norm) Gradients(dx, dweight, dbias, dy, x []float32) {
	channels, pixels := len(n.Mean), len(x)/len(n.Mean)
	if !n.FromBatch && dx != nil {
		Norm{Mean: make([]float32, channels), Variance: n.Variance, Weight: n.Weight, Eps: n.Eps}.Apply(dx, dy)
		dx = nil
	}
	if dx == nil && dweight == nil && dbias == nil {
		return
	}
	vectors := parallel.Borrow(3 * channels)
	defer vectors.Return()
	scale, shift, gains := vectors.Data[:channels], vectors.Data[channels:2*channels], vectors.Data[2*channels:]
	clear(shift)
	totals := make([]struct{ sum, product float64 }, channels)
	blockMoments(x, channels, func(sums, products []float32, at, rows int) {
		addMoments(&sums[0], &products[0], &dy[at], &shift[0], &x[at], &n.Mean[0], rows, channels)
	}, func(sums, products []float32, _, _ int) {
		for c := range totals {
			totals[c].sum += float64(sums[c])
			totals[c].product += float64(products[c])
		}
	})
	for c, total := range totals {
		inverse, gain := n.factors(c)
		if dweight != nil {
			dweight[c] = float32(total.product * inverse)
		}
		if dbias != nil {
			dbias[c] = float32(total.sum)
		}
		share := -gain / float64(pixels)
		scale[c] = float32(share * total.product * inverse * inverse)
		shift[c] = float32(share * total.sum)
		gains[c] = float32(gain)
	}
	if dx != nil {
		parallel.For(pixels, grain/channels, func(lo, hi int) {
			at := lo * channels
			rescalePlus(&dx[at], &x[at], &n.Mean[0], &scale[0],
				&shift[0], &dy[at], &gains[0], hi-lo, channels)
		})
	}
}
