//go:build cuda

package kernels_cuda

import (
	"iter"

	"github.com/strut/strut/internal/prim"
)

// Tests make these smaller.
var (
	patchBytes  = 256 << 20 // about the most that patches take at a time
	manyPatches = 1 << 24   // elements, which take several times as long to write as a launch does
)

// A patchOrder says how the elements of a patch, and so of a filter, follow each other.
type patchOrder bool

const byChannels, byTaps patchOrder = false, true

// of returns the filters of a convolution with their last three dimensions in this order.
func (order patchOrder) of(filters prim.View) prim.View {
	if order == byTaps {
		return permuted(filters, 0, 1, 3, 4, 2)
	}
	return filters
}

// patchOrder follows the filters, which then need no copy. But patches by taps are written four
// channels at a time, and that repays the copy if they are many.
func (c convolution) patchOrder() patchOrder {
	_, ok := merged(c.filters, 2, 4)
	many := c.pixels()*c.groups()*c.patchSize() >= manyPatches
	switch channels := c.filters.Shape[2]; {
	case !ok, channels == c.patchSize():
		return byTaps
	case channels%width == 0 && c.x.Strides[1] == 1 && many:
		return byTaps
	}
	return byChannels
}

// filterRows returns the matrices [groups, out/groups, patch size].
func (d *device) filterRows(c convolution, order patchOrder) prim.View {
	filters := order.of(c.filters)
	rows, ok := merged(filters, 2, 4)
	if !ok {
		rows, _ = merged(d.copied(filters, filters.DType), 2, 4)
	}
	return rows
}

// patches yields pieces of c, each with its patches [groups, pixels, patch size]. They share one
// temporary, if x cannot serve as it is.
func (d *device) patches(c convolution, order patchOrder) iter.Seq2[convolution, prim.View] {
	return func(yield func(convolution, prim.View) bool) {
		if rows, ok := pixelRows(c.x, c.groups()); ok && c.isPointwise() {
			yield(c, rows)
			return
		}
		const (
			alignment  = 8 // tensor cores want rows that start on 16 bytes
			longestRun = 16
		)
		pitch := ceilDiv(c.patchSize(), alignment) * alignment
		pieces := c.cut(c.groups()*pitch*c.x.DType.Size(), convolution.outputBands)
		room := d.temporary(c.x.DType, pieces[0].pixels(), c.groups(), pitch)
		for _, piece := range pieces {
			patches := piece.withChannels(room, c.groups()*pitch)
			args := piece.args()
			args.x = d.images(split(piece.x, 1, c.groups()))
			args.y = d.images(split(patches, 1, c.groups()))
			args.run = min(max(args.y.packs()/(2*busyThreads), 1), longestRun)
			args.byTaps = flag(order == byTaps)
			threads := ceilDiv(piece.pixels(), args.run) * c.groups() * pitch / width
			launch(d, c.kernel("write_patches"), threadEach(threads), args)
			rows, _ := pixelRows(patches, c.groups())
			if !yield(piece, sliced(rows, 2, 0, c.patchSize())) {
				return
			}
		}
	}
}

// sumPatches computes the gradient of x from that of its patches, which is never rounded to 16
// bits.
func (d *device) sumPatches(c convolution) {
	c.y = d.inPixelRows(c.y)
	filters, dtype := d.filterRows(c, byTaps), c.x.DType.Compute()
	channels, pixels := c.groups()*c.patchSize(), 0
	pieces := c.cut(channels*dtype.Size(), convolution.inputBands)
	for _, piece := range pieces {
		pixels = max(pixels, piece.pixels())
	}
	room := d.temporary(dtype, pixels, channels)
	for _, piece := range pieces {
		patches := piece.withChannels(room, channels)
		rows, _ := pixelRows(patches, c.groups())
		d.matMul(rows, piece.yRows(), filters, prim.View{}, prim.Overwrite)
		args := piece.args()
		args.x = d.images(split(piece.x, 1, c.groups()))
		args.y = d.images(split(patches, 1, channels/c.filters.Shape[2]))
		launch(d, c.kernel("sum_patches"), threadEach(args.x.packs()), args)
	}
}

// withChannels returns room as channels-last images that have the pixels of y.
func (c convolution) withChannels(room prim.View, channels int) prim.View {
	return room.With(prim.ChannelsLast(c.y.Shape[0], channels, c.y.Shape[2], c.y.Shape[3]))
}

// cut returns pieces whose patches fit in patchBytes: some whole images each or, if one is too
// large, bands of its rows.
func (c convolution) cut(
	pixelBytes int, bands func(image convolution, rows int) []convolution,
) (pieces []convolution) {
	batch, height := c.y.Shape[0], c.y.Shape[2]
	rows := max(patchBytes/(pixelBytes*c.y.Shape[3]), 1)
	if rows >= batch*height {
		return []convolution{c}
	}
	for first, count := 0, max(rows/height, 1); first < batch; first += count {
		piece, end := c, min(first+count, batch)
		piece.y, piece.x = sliced(c.y, 0, first, end), sliced(c.x, 0, first, end)
		if rows >= height {
			pieces = append(pieces, piece)
		} else {
			pieces = append(pieces, bands(piece, rows)...)
		}
	}
	return pieces
}

// outputBands gives each band so many rows of y, and all of x.
func (c convolution) outputBands(rows int) (bands []convolution) {
	for top, height := 0, c.y.Shape[2]; top < height; top += rows {
		bands = append(bands, c.band(top, min(top+rows, height), 0, c.x.Shape[2]))
	}
	return bands
}

// inputBands gives each band its own rows of x, and about so many of y that read them. Those
// overlap, so a band is at least as high as the window.
func (c convolution) inputBands(rows int) (bands []convolution) {
	w, last := c.window, c.y.Shape[2]-1
	reader := func(row int) int { return min(max(row+w.Padding[0], 0)/w.Stride[0], last) }
	step := max(rows*w.Stride[0], w.Reach(0))
	for top, height := 0, c.x.Shape[2]; top < height; top += step {
		end := min(top+step, height)
		bands = append(bands, c.band(reader(top-w.Reach(0)+1), reader(end-1)+1, top, end))
	}
	return bands
}

func (c convolution) band(yTop, yEnd, xTop, xEnd int) convolution {
	c.window.Padding[0] = xTop - c.window.At(0, yTop, 0)
	c.y, c.x = sliced(c.y, 2, yTop, yEnd), sliced(c.x, 2, xTop, xEnd)
	return c
}
