package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// KthValue returns the k-th smallest values along dim, counting from one as PyTorch does, and
// their Int64 positions. NaN is the largest.
func (t *Tensor) KthValue(dim, k int) (values, indices *Tensor) {
	values, indices = t.KthValueKeep(dim, k)
	return values.Squeeze(dim), indices.Squeeze(dim)
}

// KthValueKeep is KthValue that leaves dim at size one.
func (t *Tensor) KthValueKeep(dim, k int) (values, indices *Tensor) {
	if size := t.fold([]int{dim}).count; k < 1 || k > size {
		t.failf("k counts from 1 to the %d elements of dimension %d, so it cannot be %d", size, dim, k)
	}
	return t.picked(dim, t.ranked(dim, prim.Ascending, k-1, 1))
}

// Median returns the middle values along dim and their Int64 positions. Of two middle values it
// takes the lower, where Quantile takes their mean. Any NaN makes the median NaN.
func (t *Tensor) Median(dim int) (values, indices *Tensor) {
	values, indices = t.MedianKeep(dim)
	return values.Squeeze(dim), indices.Squeeze(dim)
}

// MedianKeep is Median that leaves dim at size one.
func (t *Tensor) MedianKeep(dim int) (values, indices *Tensor) {
	size := t.fold([]int{dim}).count
	if size == 0 {
		t.failf("an empty dimension has no median")
	}
	peak, peakAt := t.Detach().MaxKeep(dim) // the first NaN, if there is one
	return t.picked(dim, Where(peak.IsNaN(), peakAt, t.ranked(dim, prim.Ascending, (size-1)/2, 1)))
}

// MedianAll returns the Median of all elements. Those that equal it share the gradient.
func (t *Tensor) MedianAll() *Tensor {
	median, _ := t.Detach().Flatten(0, -1).Median(0)
	out := result(t.DType(), median.layout().RowMajor(), t)
	t.backend().Copy(out.operand(), median.operand())
	return out.finish("MedianAll", wrt(t, inFloat32(func(g *Tensor, s saved) *Tensor {
		ties := Where(s[1].IsNaN(), s[0].IsNaN(), s[0].Eq(s[1])).To(g.DType())
		return ties.Mul(g.Div(ties.Sum()))
	}), t, out))
}

// A QuantileMethod says what a quantile is that falls between two values.
type QuantileMethod uint8

// The methods. Nearest takes the even rank if both are as near.
const (
	QuantileLinear QuantileMethod = iota
	QuantileLower
	QuantileHigher
	QuantileNearest
	QuantileMidpoint
)

// QuantileOptions are the options of [Tensor.QuantileWith].
type QuantileOptions struct {
	Method  QuantileMethod
	KeepDim bool
}

// Quantile returns the values below which the share q of those along dim lie, interpolated
// linearly. Any NaN makes the quantile NaN.
func (t *Tensor) Quantile(dim int, q float64) *Tensor {
	needProbability(q)
	return t.QuantileWith(dim, t.factoryOf(Float64).Full(q), QuantileOptions{})
}

// QuantileWith is Quantile for a scalar or a vector of shares. A vector gives the result a new
// first dimension. It waits for the device, to check the shares.
func (t *Tensor) QuantileWith(dim int, q *Tensor, options QuantileOptions) *Tensor {
	t.needFloat()
	q.needFloat()
	f := t.fold([]int{dim})
	if f.count == 0 || q.Rank() > 1 {
		failf([]*Tensor{t, q}, "needs a dimension that is not empty, and a scalar or a vector of shares")
	}
	for _, share := range ToSlice[float64](q) {
		needProbability(share)
	}
	// Ranks are rounded as the shares were, so that a float32 0.3 of 11 values is the fourth.
	if q = q.wide(); f.count > 1<<24 {
		q = q.To(Float64)
	}
	lines := t.wide().atLeastVector().MoveDim(dim, -1)
	ranks := q.Flatten(0, -1).MulScalar(float64(f.count - 1))
	out := lines.atRanks(ranks.Expand(lines.shapeWith(lines.Rank()-1, q.Numel())...), options.Method)
	shape := f.dropped
	if options.KeepDim {
		shape = f.kept
	}
	return out.MoveDim(-1, 0).Reshape(slices.Concat(q.shape(), shape)...).To(t.DType())
}

// atRanks returns the values that have the fractional ranks along the last dimension.
func (t *Tensor) atRanks(ranks *Tensor, method QuantileMethod) *Tensor {
	order := t.ArgSort(-1)
	hasNaN := t.Detach().Gather(-1, order.Narrow(-1, -1, 1)).IsNaN()
	ranks = ranks.MaskedFill(hasNaN, float64(t.Size(-1)-1))
	below, above := ranks.Detach().Floor(), ranks.Detach().Ceil()
	at := func(ranks *Tensor) *Tensor { return t.Gather(-1, order.Gather(-1, ranks.To(Int64))) }
	switch method {
	case QuantileLinear:
		return at(below).Lerp(at(above), ranks.Sub(below).To(t.DType()))
	case QuantileMidpoint:
		return at(below).LerpScalar(at(above), 0.5)
	case QuantileLower:
		return at(below)
	case QuantileHigher:
		return at(above)
	case QuantileNearest:
		return at(ranks.Detach().Round())
	}
	t.failf("there is no quantile method %d", method)
	return nil
}
