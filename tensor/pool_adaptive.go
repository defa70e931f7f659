package tensor

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/internal/prim"
)

// AdaptiveAvgPool1d is AdaptiveAvgPool2d for sequences.
func (t *Tensor) AdaptiveAvgPool1d(length int) *Tensor { return t.adaptiveAvgPool(length) }

// AdaptiveAvgPool2d shrinks t [batch, channels, rows, columns] or [channels, rows, columns] to
// height × width, each pixel the mean of those that it covers, wholly or in part.
func (t *Tensor) AdaptiveAvgPool2d(height, width int) *Tensor {
	return t.adaptiveAvgPool(height, width)
}

// AdaptiveAvgPool3d is AdaptiveAvgPool2d for volumes.
func (t *Tensor) AdaptiveAvgPool3d(depth, height, width int) *Tensor {
	return t.adaptiveAvgPool(depth, height, width)
}

// AdaptiveMaxPool1d is AdaptiveMaxPool2d for sequences.
func (t *Tensor) AdaptiveMaxPool1d(length int) *Tensor { return t.adaptiveMaxPool(length) }

// AdaptiveMaxPool2d is AdaptiveAvgPool2d for the largest value.
func (t *Tensor) AdaptiveMaxPool2d(height, width int) *Tensor {
	return t.adaptiveMaxPool(height, width)
}

// AdaptiveMaxPool3d is AdaptiveMaxPool2d for volumes.
func (t *Tensor) AdaptiveMaxPool3d(depth, height, width int) *Tensor {
	return t.adaptiveMaxPool(depth, height, width)
}

// AdaptiveMaxPoolWithIndices is an adaptive max pool over as many spatial dimensions as size has
// values. The indices are those of MaxPoolWithIndices.
func (t *Tensor) AdaptiveMaxPoolWithIndices(size ...int) (values, indices *Tensor) {
	return t.poolWithIndices(t.adaptiveTaps(size))
}

// smallArea is the most pixels for which a plain sum beats the blocks of Mean, and loses nothing.
const smallArea = 256

func (t *Tensor) adaptiveAvgPool(size ...int) *Tensor {
	axes := t.adaptiveTaps(size)
	return t.onBatch(len(size), func(x *Tensor) *Tensor {
		area := product(x.spatial(len(size)))
		switch {
		case product(size) > 1:
			return x.onSpatial(axes, (*Tensor).sumOfTaps)
		case area > smallArea || !x.IsContiguous() || x.Device() != CPU:
			return x.MeanKeep(x.allAxes()[2:]...)
		}
		means := x.Flatten(2, -1).sumOfTaps(tapGrid{2, []*prim.Taps{coveredTaps(area, 1)}})
		return means.Unflatten(2, size...)
	}).summarized("AdaptiveAvgPool", attributes{ints("size", size...)}, t)
}

func (t *Tensor) adaptiveMaxPool(size ...int) *Tensor {
	axes, slides := t.adaptiveTaps(size), make([]slide, len(size))
	a := attributes{ints("size", size...)}
	for d, length := range t.spatial(len(size)) {
		if length%size[d] != 0 {
			return t.poolWithoutIndices(axes).summarized("AdaptiveMaxPool", a, t)
		}
		window := length / size[d]
		slides[d] = slide{length: length, size: window, stride: window, dilation: 1, count: size[d]}
	}
	return t.maxPool(slides).summarized("AdaptiveMaxPool", a, t)
}

// adaptiveTaps checks t and the size, and returns the taps of each spatial dimension.
func (t *Tensor) adaptiveTaps(size []int) (axes []*prim.Taps) {
	t.needFloat()
	dims := t.dimsOf(size)
	if slices.Min(size) <= 0 || slices.Max(size) > math.MaxInt32 {
		t.failf("the output size %s must be positive, and at most %d",
			strings.ReplaceAll(strings.Trim(fmt.Sprint(size), "[]"), " ", "×"), math.MaxInt32)
	}
	t.needSpatial(dims)
	checkShape(slices.Concat(t.shape()[:t.Rank()-dims], size))
	for d, length := range t.spatial(dims) {
		axes = append(axes, coveredTaps(length, size[d]))
	}
	return axes
}

// coveredTaps averages, for each of count equal parts of length, the positions that it touches.
func coveredTaps(length, count int) *prim.Taps {
	taps := &prim.Taps{Length: length, Step: 1}
	for i := range count {
		first, end := i*length/count, ((i+1)*length+count-1)/count
		taps.First, taps.End = append(taps.First, first), append(taps.End, end)
		taps.Scales = append(taps.Scales, 1/float64(end-first))
	}
	return taps
}
