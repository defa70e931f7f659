package tensor

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/strut/strut/internal/prim"
)

// precise returns f for the Float64 values that a distribution is derived from.
func (f Factory) precise() Factory {
	f.DType = Float64
	return f
}

func (f Factory) needFloat() {
	if !f.DType.IsFloat() {
		failf(nil, "draws floating-point values, not %v", f.DType)
	}
}

// Bernoulli returns values that are 1 with probability p and else 0, in any dtype.
func (f Factory) Bernoulli(p float64, shape ...int) *Tensor {
	needProbability(p)
	dtype := f.DType
	f.DType = Float32
	return f.draw(prim.Bernoulli, p, 1, shape).To(dtype)
}

// Exponential returns values drawn from the exponential distribution with mean 1/rate.
func (f Factory) Exponential(rate float64, shape ...int) *Tensor {
	f.needFloat()
	if !(rate > 0) {
		failf(nil, "the rate %v is not positive", rate)
	}
	return f.precise().Rand(shape...).Neg().Log1p().DivScalar(-rate).To(f.DType)
}

// TruncatedNormal returns values drawn from the part of a normal distribution
// between low and high. These are values, not multiples of std, and may be infinite.
func (f Factory) TruncatedNormal(mean, std, low, high float64, shape ...int) *Tensor {
	f.needFloat()
	if !(std > 0 && low < high) {
		failf(nil, "needs a positive standard deviation and low < high, not %v and the range from %v to %v", std, low, high)
	}
	if low-mean > mean-high {
		std = -std // mirror, since probabilities are precise only near zero
	}
	cdf := func(x float64) float64 { return math.Erfc((mean-x)/std/math.Sqrt2) / 2 }
	from, to := min(cdf(low), cdf(high)), max(cdf(low), cdf(high))
	if to == 0 {
		failf(nil, "the range from %v to %v is too far from the mean %v", low, high, mean)
	}
	uniform := f.precise().Rand(shape...)
	values := ToSlice[float64](uniform)
	for i, u := range values {
		p := min(max(from+u*(to-from), math.SmallestNonzeroFloat64), 1-0x1p-53)
		values[i] = min(max(mean+std*mathext.NormalQuantile(p), low), high)
	}
	return uploaded(values, shape, uniform).To(f.DType)
}

// drawing returns a factory of Float64 values from stream, for an op on t.
func (t *Tensor) drawing(stream *Generator) Factory {
	t.needFloat()
	f := t.Factory().precise()
	f.Generator = stream
	return f
}

// Bernoulli returns a tensor like t in which each element is 1 with the probability
// in t and else 0. A nil stream means the default generator.
func (t *Tensor) Bernoulli(stream *Generator) *Tensor {
	f := t.drawing(stream)
	if t.GeScalar(0).LogicalAnd(t.LeScalar(1)).All().Item() == 0 {
		t.failf("a probability is not between 0 and 1")
	}
	return f.Rand(t.shape()...).Lt(t).To(t.DType())
}

// Multinomial draws count different positions from each row of the weights t
// [..., n], and returns them as Int64 [..., count] in the order drawn. Weights need
// not add up to one, and a zero is never drawn. A nil stream means the default generator.
func (t *Tensor) Multinomial(count int, stream *Generator) *Tensor {
	if count == 1 {
		return t.MultinomialWithReplacement(1, stream)
	}
	f := t.drawing(stream)
	t.weightRows(count, count)
	// The positions arrive as in a race whose runners have the weights as speeds.
	weights := t.Detach().To(Float64)
	delays := f.Exponential(1, t.shape()...).ClampMin(math.SmallestNonzeroFloat64)
	_, winners := weights.Log().Sub(delays.Log()).TopK(-1, count)
	return winners
}

// MultinomialWithReplacement is Multinomial with independent draws, which may repeat.
func (t *Tensor) MultinomialWithReplacement(count int, stream *Generator) *Tensor {
	f, rows := t.drawing(stream), t.weightRows(count, 1)
	shape := t.shapeWith(t.Rank()-1, count)
	uniform := ToSlice[float64](f.Rand(shape...))
	drawn := make([]int64, 0, len(uniform))
	for r, row := range rows {
		total := floats.CumSum(row, row)[len(row)-1]
		for _, u := range uniform[r*count:][:count] {
			drawn = append(drawn,
				int64(sort.Search(len(row)-1, func(i int) bool { return row[i]/total > u })))
		}
	}
	return uploaded(drawn, shape, t)
}

// weightRows returns a copy of each row of t, having checked that count positions
// can be drawn from it and that at least needed weights are positive.
func (t *Tensor) weightRows(count, needed int) (rows [][]float64) {
	_, n := t.sizedAxis(-1)
	if count <= 0 || n == 0 {
		t.failf("cannot draw %d of %d positions", count, n)
	}
	for weights := ToSlice[float64](t); len(weights) > 0; weights = weights[n:] {
		row := weights[:n]
		if sum := floats.Sum(row); math.IsNaN(sum-sum) || floats.Min(row) < 0 {
			t.failf("row %d has a negative, infinite or NaN weight; "+
				"pass probabilities, such as a Softmax", len(rows))
		}
		if positive := floats.Count(func(w float64) bool { return w > 0 }, row); positive < needed {
			t.failf("row %d has %d positive weights, and the draw needs %d",
				len(rows), positive, needed)
		}
		rows = append(rows, row)
	}
	return rows
}
