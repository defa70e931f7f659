package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// Bincount returns, as Int64, how often each of 0, 1, 2, … occurs in the integer vector t. The
// result reaches to the largest value, and has at least minLength elements. It waits for the
// device.
func (t *Tensor) Bincount(minLength int) *Tensor {
	return t.sumsByBin(t.factoryOf(Int64).Ones().Expand(t.shape()...), minLength)
}

// BincountWeighted is Bincount that adds up a weight for each element. The result has the dtype of
// floating-point weights, and is otherwise Float64.
func (t *Tensor) BincountWeighted(weights *Tensor, minLength int) *Tensor {
	if weights.Rank() != 1 || weights.Numel() != t.Numel() {
		failf([]*Tensor{t, weights}, "needs a vector with one weight for each element")
	}
	if !weights.DType().IsFloat() {
		weights = weights.To(Float64)
	}
	return t.sumsByBin(weights, minLength)
}

func (t *Tensor) sumsByBin(weights *Tensor, length int) *Tensor {
	if t.Rank() != 1 || !t.DType().isInteger() || length < 0 {
		t.failf("needs a vector of integers, and a least length that is not negative")
	}
	if t = t.Contiguous(); t.Numel() > 0 { // it is read three times
		length = max(length, int(min(t.Amax().Item(), math.MaxInt/2))+1)
	}
	return weights.Factory().Zeros(length).ScatterAdd(0, t.To(Int64), weights)
}

// Histc counts the elements in each of so many equal bins from low to high, in t's dtype. The last
// bin includes high, and no bin takes NaN or what lies outside. If low equals high, the range is
// that of the elements, for which it waits for the device.
func (t *Tensor) Histc(bins int, low, high float64) *Tensor {
	t.needFloat()
	x := t.Detach().wide().Flatten(0, -1)
	if low == high && x.Numel() > 0 {
		low, high = x.Amin().Item(), x.Amax().Item()
	}
	if low == high {
		low, high = low-1, high+1
	}
	if bins <= 0 || !(low < high) || math.IsInf(high-low, 0) {
		t.failf("cannot divide the range from %v to %v into %d bins", low, high, bins)
	}
	checkShape([]int{bins})
	if bins > 1<<24 || high-low > math.MaxFloat32/float64(bins) {
		x = x.To(Float64)
	}
	inside := x.GeScalar(low).LogicalAnd(x.LeScalar(high))
	place := x.SubScalar(low).MulScalar(float64(bins)).DivScalar(high - low)
	place = place.ClampMax(float64(bins - 1))
	// What lies outside goes to one more bin.
	bin := Where(inside, place, x.Factory().Full(float64(bins))).To(Int64)
	return bin.Factory().Zeros(bins+1).countInPlace(0, bin).Narrow(0, 0, bins).To(t.DType())
}

// countInPlace adds one to t wherever index points along axis.
func (t *Tensor) countInPlace(axis int, index *Tensor) *Tensor {
	ones := t.Factory().Ones().Expand(index.shape()...)
	return t.scatterInPlace("ScatterAdd", axis, index, ones, prim.Accumulate)
}
