package vision

import (
	"math"

	"github.com/strut/strut/kernels/internal/parallel"
)

// An Epilogue is done to each part of a convolution's result while that is in the cache, in
// this order. Any of it may be left out.
type Epilogue struct {
	Bias     []float32
	Norm     *Norm
	Residual []float32 // is laid out as the result is
	ReLU     bool
}

// A finisher sets y to max((y - center)·scale + shift + residual, floor). Its vectors and residual
// start at the same channel as the images that it is used on. The nil finisher does nothing.
type finisher struct {
	center, scale, shift []float32
	residual             []float32
	floor                float32
	noResidual           []float32 // stands in for a row of it
}

// minusZero changes no number that it is added to, not even the sign of a zero.
var minusZero = float32(math.Copysign(0, -1))

// finisher returns all of e but the bias. It may lie in scratch.
func (e Epilogue) finisher(channels int) (_ *finisher, scratch *parallel.Scratch) {
	if e.Norm == nil && e.Residual == nil && !e.ReLU {
		return nil, parallel.Borrow(0)
	}
	f, scratch := newFinisher(channels)
	if f.residual = e.Residual; e.ReLU {
		f.floor = 0
	}
	if e.Norm != nil {
		f.center = e.Norm.Mean
		e.Norm.coefficients(f.scale, f.shift)
	}
	return f, scratch
}

// newFinisher returns one that changes nothing.
func newFinisher(channels int) (*finisher, *parallel.Scratch) {
	scratch := parallel.Borrow(4 * channels)
	constant := func(part int, value float32) []float32 {
		vector := scratch.Data[part*channels:][:channels]
		for c := range vector {
			vector[c] = value
		}
		return vector
	}
	return &finisher{
		center: constant(0, 0), scale: constant(1, 1), shift: constant(2, minusZero),
		noResidual: constant(3, minusZero), floor: float32(math.Inf(-1)),
	}, scratch
}

// from returns the finisher for the channels from first on.
func (f *finisher) from(first int) *finisher {
	if f == nil || first == 0 {
		return f
	}
	rest := *f
	rest.center, rest.scale, rest.shift = f.center[first:], f.scale[first:], f.shift[first:]
	if f.residual != nil {
		rest.residual = f.residual[first:]
	}
	return &rest
}

// apply finishes some channels of a run of y's pixels.
func (f *finisher) apply(y *Images, pixels, channels span) {
	if f == nil {
		return
	}
	c, at := channels.first, pixels.first*y.Pitch+channels.first
	residual, stride := &f.noResidual[0], 0
	if f.residual != nil {
		residual, stride = &f.residual[at], y.Pitch
	}
	finishPixels(&y.Data[at], y.Pitch, &f.center[c], &f.scale[c], &f.shift[c],
		residual, stride, f.floor, pixels.n, channels.n)
}

func finishPixelsGo(
	y *float32, stride int, center, scale, shift, residual *float32, residualStride int,
	floor float32, rows, n int,
) {
	for r := range rows {
		row := cell(y, r*stride)
		rescaleGo(row, row, center, scale, shift, 1, n)
		for c := range n {
			v := *cell(row, c) + *cell(residual, r*residualStride+c)
			if v < floor {
				v = floor
			}
			*cell(row, c) = v
		}
	}
}
