package cpu

import (
	"iter"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/vision"
)

// A 16-bit convolution works in float32. It is cut into pieces, and only one piece at a
// time is widened: some images or some rows of one, and some of the filters.

// pieceElements is about the most that a piece has of the weight, and of the input or the output.
// Tests make it smaller.
var pieceElements = 1 << 19

// A convolution is the operands of one of the three kernels, or a piece of them.
type convolution struct {
	y, x, weight prim.View
	window       prim.Window
}

func (backend) Conv(y, x, weight, bias prim.View, window prim.Window) {
	if y.DType == prim.Float64 {
		var r relayout
		c := r.conv64(convolution{y, x, weight, window}, destination, source, source)
		c.Output(r.doubles(bias, source))
		r.finish()
		return
	}
	for first, block := range (convolution{y, x, weight, window}).byOutputChannels() {
		var shared relayout
		filters, e := shared.filters(block.weight, source), vision.Epilogue{}
		if bias.Present() {
			e.Bias = shared.vector(part(bias, 0, first, first+filters.Out), source)
		}
		for p := range block.byPixels(convolution.outputRows, y.Shape[2]) {
			var r relayout
			vision.Conv(r.images(p.y, destination), r.images(p.x, source), filters, p.window, e)
			r.finish()
		}
		shared.finish()
	}
}

func (backend) ConvInputGrad(x, y, weight prim.View, window prim.Window) {
	if y.DType == prim.Float64 {
		var r relayout
		r.conv64(convolution{y, x, weight, window}, source, destination, source).InputGrad()
		r.finish()
		return
	}
	for block := range (convolution{y, x, weight, window}).byInputChannels() {
		var shared relayout
		filters := shared.filters(block.weight, source)
		for p := range block.byPixels(convolution.inputRows, x.Shape[2]) {
			var r relayout
			vision.ConvInputGrad(r.images(p.x, destination), r.images(p.y, source), filters, p.window)
			r.finish()
		}
		shared.finish()
	}
}

func (backend) ConvWeightGrad(weight, x, y prim.View, window prim.Window) {
	if y.DType == prim.Float64 {
		var r relayout
		r.conv64(convolution{y, x, weight, window}, source, source, destination).WeightGrad()
		r.finish()
		return
	}
	for _, block := range (convolution{y, x, weight, window}).byOutputChannels() {
		var shared relayout
		sum, mode := shared.filters(block.weight, destination), prim.Overwrite
		for p := range block.byPixels(convolution.outputRows, y.Shape[2]) {
			var r relayout
			vision.ConvWeightGrad(sum, r.images(p.x, source), r.images(p.y, source), p.window, mode)
			r.finish()
			mode = prim.Accumulate
		}
		shared.finish()
	}
}

func (r *relayout) conv64(c convolution, y, x, weight role) *vision.Conv64 {
	planes := func(v prim.View, as role) vision.Planes {
		s := v.Shape
		return vision.Planes{
			Data: r.doubles(v, as), Count: s[0], Channels: s[1], Height: s[2], Width: s[3],
		}
	}
	return &vision.Conv64{
		Y: planes(c.y, y), X: planes(c.x, x), Weight: r.doubles(c.weight, weight),
		Groups: c.x.Shape[1] / c.weight.Shape[1], Window: c.window,
	}
}

// part returns the positions [lo, hi) of a dimension of v.
func part(v prim.View, dim, lo, hi int) prim.View {
	if hi-lo == v.Shape[dim] {
		return v
	}
	return v.With(narrowed(v.Layout, dim, lo, hi-lo))
}

// cuts yields even ranges of [0, n), whose lengths are multiples of unit but for the last.
func cuts(n, pieces, unit int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		step := parallel.Chunks(n, pieces*unit) * unit
		for lo := 0; lo < n; lo += step {
			if !yield(lo, min(lo+step, n)) {
				return
			}
		}
	}
}

// channelCuts cuts a dimension of a large 16-bit weight without groups.
func (c convolution) channelCuts(dim int) iter.Seq2[int, int] {
	const wholePanels = 64
	pieces := 1
	if c.weight.DType.IsHalf() && c.weight.Shape[1] == c.x.Shape[1] {
		pieces = parallel.Chunks(c.weight.Numel, pieceElements)
	}
	return cuts(c.weight.Shape[dim], pieces, wholePanels)
}

// byOutputChannels yields each piece with its first channel.
func (c convolution) byOutputChannels() iter.Seq2[int, convolution] {
	return func(yield func(int, convolution) bool) {
		for lo, hi := range c.channelCuts(0) {
			if !yield(lo, convolution{part(c.y, 1, lo, hi), c.x, part(c.weight, 0, lo, hi), c.window}) {
				return
			}
		}
	}
}

func (c convolution) byInputChannels() iter.Seq[convolution] {
	return func(yield func(convolution) bool) {
		groups := c.x.Shape[1] / c.weight.Shape[1] // one, unless there is a single piece
		for lo, hi := range c.channelCuts(1) {
			x := part(c.x, 1, groups*lo, groups*hi)
			if !yield(convolution{c.y, x, part(c.weight, 1, lo, hi), c.window}) {
				return
			}
		}
	}
}

// byPixels yields some whole images at a time or, if one is too large, bands of its rows.
func (c convolution) byPixels(
	band func(c convolution, lo, hi int) convolution, rows int,
) iter.Seq[convolution] {
	return func(yield func(convolution) bool) {
		const tileRows = 4 // of Winograd's method
		batch, pieces := c.x.Shape[0], 1
		if c.x.DType.IsHalf() {
			pieces = parallel.Chunks(max(c.x.Numel, c.y.Numel), pieceElements)
		}
		for first, end := range cuts(batch, pieces, 1) {
			images := convolution{part(c.y, 0, first, end), part(c.x, 0, first, end), c.weight, c.window}
			for lo, hi := range cuts(rows, parallel.Chunks(pieces, batch), tileRows) {
				piece := images
				if hi-lo < rows {
					piece = band(images, lo, hi)
				}
				if !yield(piece) {
					return
				}
			}
		}
	}
}

// outputRows returns the rows [lo, hi) of y, with those of x that they read.
func (c convolution) outputRows(lo, hi int) convolution {
	w, height := &c.window, c.x.Shape[2]
	top := min(max(w.At(0, lo, 0), 0), height-1)
	bottom := min(max(w.At(0, hi-1, w.Size[0]-1)+1, top+1), height)
	return c.band(lo, hi, top, bottom)
}

// inputRows returns the rows [lo, hi) of x, with those of y that read them.
func (c convolution) inputRows(lo, hi int) convolution {
	w, height := &c.window, c.y.Shape[2]
	top := min(max((lo+w.Padding[0]-w.Reach(0)+1)/w.Stride[0], 0), height-1)
	bottom := min((hi-1+w.Padding[0])/w.Stride[0]+1, height)
	return c.band(top, bottom, lo, hi)
}

// band keeps some rows of y and of x. The padding is negative if those of y lie wholly below x.
func (c convolution) band(yTop, yBottom, xTop, xBottom int) convolution {
	c.window.Padding[0] = xTop - c.window.At(0, yTop, 0)
	c.y, c.x = part(c.y, 2, yTop, yBottom), part(c.x, 2, xTop, xBottom)
	return c
}
