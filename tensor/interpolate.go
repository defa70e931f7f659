package tensor

import (
	"math"
	"slices"
)

// InterpolateMode is how Interpolate fills in between pixels, along each spatial dimension in turn.
type InterpolateMode uint8

// The modes. Bilinear is also PyTorch's "linear" and "trilinear".
const (
	Nearest InterpolateMode = iota
	Bilinear
	Bicubic
)

// InterpolateOptions are the settings of Interpolate.
type InterpolateOptions struct {
	Mode InterpolateMode
	// AlignCorners lines up the centres of the outermost pixels instead of their edges. It
	// is not for Nearest.
	AlignCorners bool
}

// Interpolate resizes the spatial dimensions of t [batch, channels, ...] to size, which has a value
// for each of them or one for all. It does not smooth before it shrinks. Nearest takes any dtype.
func (t *Tensor) Interpolate(size []int, options InterpolateOptions) *Tensor {
	t.needRankAtLeast(3)
	if len(size) == 1 {
		size = slices.Repeat(size, t.Rank()-2)
	}
	switch {
	case len(size) != t.Rank()-2 || slices.Min(size) <= 0:
		t.failf("the size %v needs a positive value for each of %d spatial dimensions",
			size, t.Rank()-2)
	case product(t.shape()[2:]) == 0:
		t.failf("needs at least one pixel")
	case options.Mode > Bicubic:
		t.failf("%d is no InterpolateMode", options.Mode)
	case options.Mode == Nearest && options.AlignCorners:
		t.failf("AlignCorners needs the mode Bilinear or Bicubic")
	}
	checkShape(slices.Concat(t.shape()[:2], size))
	out := t
	if options.Mode != Nearest {
		t.needFloat()
		out = t.wide()
	}
	first := 2
	if t.layout().Strides[1] == 1 { // a channels-last tensor stays so, and is gathered a whole pixel at a time
		out, first = out.MoveDim(1, -1), 1
	}
	// The last dimension goes first, while there is least to gather one element at a time.
	for i, count := range slices.Backward(size) {
		if options.Mode == Nearest {
			out = out.nearestAlong(first+i, count)
		} else {
			out = out.blendAlong(first+i, count, options)
		}
	}
	if first == 1 {
		out = out.MoveDim(-1, 1)
	}
	return out.To(t.DType())
}

func (t *Tensor) nearestAlong(axis, count int) *Tensor {
	size, sources := t.Size(axis), make([]int64, count)
	scale := float32(size) / float32(count) // PyTorch rounds to float32 here, which decides some pixels
	for i := range sources {
		sources[i] = min(int64(float32(i)*scale), int64(size-1))
	}
	return t.IndexSelect(axis, uploaded(sources, []int{count}, t))
}

// blendAlong adds up the weighted neighbours of each new position: two or, for Bicubic, four.
func (t *Tensor) blendAlong(axis, count int, options InterpolateOptions) (sum *Tensor) {
	size, radius, weigh := float64(t.Size(axis)), 1, func(distance float64) float64 { return 1 - distance }
	if options.Mode == Bicubic {
		radius, weigh = 2, cubicWeight
	}
	for tap := 1 - radius; tap <= radius; tap++ {
		sources, weights := make([]int64, count), make([]float64, count)
		for i := range count {
			position := (float64(i)+0.5)*size/float64(count) - 0.5
			if options.AlignCorners {
				position = float64(i) * (size - 1) / float64(max(count-1, 1))
			}
			source := math.Floor(position) + float64(tap)
			sources[i], weights[i] = int64(min(max(source, 0), size-1)), weigh(math.Abs(source-position))
		}
		term := t.IndexSelect(axis, uploaded(sources, []int{count}, t)).Mul(t.constantAlong(axis, weights))
		if sum == nil {
			sum = term
		} else {
			sum.AddInPlace(term)
		}
	}
	return sum
}

// cubicWeight is Keys's cubic convolution kernel, with the constant of PyTorch and OpenCV.
func cubicWeight(d float64) float64 {
	const a = -0.75
	if d <= 1 {
		return ((a+2)*d-(a+3))*d*d + 1
	}
	return a * (((d-5)*d+8)*d - 4)
}
