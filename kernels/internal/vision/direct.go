package vision

import (
	"runtime"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A convolution is the product of the filters and a matrix of patches, with a row of taps for each
// output pixel. The forward pass reads the patches where they lie in the input. The gradients hold
// a block of them at a time.
const (
	taskProducts = 1 << 21 // multiplications in a task of the forward pass
	slabFloats   = 1 << 15 // of the filters that stay in the cache while pixels go by
	patchFloats  = 1 << 16 // of a block of patches, unless that is fewer than leastPatches
	leastPatches = 192     // which repay packing the filters
	partFloats   = 1 << 20 // of all partial sums of a weight's gradient
)

// padded returns x, or a copy in scratch with a border of zeros so that every tap of y lies inside.
func padded(y, x Images, w prim.Window) (_ Images, scratch *parallel.Scratch) {
	p := x
	p.Height = max(x.Height+w.Padding[0], (y.Height-1)*w.Stride[0]+w.Reach(0))
	p.Width = max(x.Width+w.Padding[1], (y.Width-1)*w.Stride[1]+w.Reach(1))
	if p.Height == x.Height && p.Width == x.Width && x.Pitch == x.Channels && w.Padding[0] >= 0 {
		return x, parallel.Borrow(0)
	}
	scratch = parallel.Borrow(p.pixels() * p.Channels)
	p.Data, p.Pitch = scratch.Data, p.Channels
	parallel.For(p.Count*p.Height, grain/(p.Width*p.Pitch), func(lo, hi int) {
		for line := lo; line < hi; line++ {
			to := p.Data[line*p.Width*p.Pitch:][:p.Width*p.Pitch]
			clear(to)
			if row := line%p.Height - w.Padding[0]; row >= 0 && row < x.Height {
				copyPixels(to[w.Padding[1]*p.Pitch:],
					x.pixel(line/p.Height, row, 0), x.Width, x.Channels, x.Pitch)
			}
		}
	})
	return p, scratch
}

// copyPixels copies the channels of n pixels that lie step apart to dst, without gaps.
func copyPixels(dst, src []float32, n, channels, step int) {
	if step == channels {
		n, channels = 1, n*channels
	}
	for i := range n {
		copy(dst[i*channels:][:channels], src[i*step:])
	}
}

// A cursor walks through the pixels of some images.
type cursor struct{ image, row, column int }

func (m Images) cursorAt(pixel int) (c cursor) {
	c.image, c.row, c.column = m.locate(pixel)
	return c
}

func (c *cursor) next(m *Images) {
	if c.column++; c.column == m.Width {
		if c.column, c.row = 0, c.row+1; c.row == m.Height {
			c.row, c.image = 0, c.image+1
		}
	}
}

func (m Images) matrix() gemm.Matrix {
	return gemm.Matrix{
		Data: m.Data, Rows: m.pixels(), Cols: m.Channels, RowStride: m.Pitch, ColStride: 1,
	}
}

// matrix returns a row for each filter, of its taps and then channels. It may lie in scratch.
func (f Filters) matrix() (_ gemm.Matrix, scratch *parallel.Scratch) {
	if f.isChannelsLast() {
		return gemm.RowMajor(f.Data, f.Out, f.size()), parallel.Borrow(0)
	}
	scratch = parallel.Borrow(len(f.Data))
	transposeEach(scratch.Data, f.Data, f.In, f.Taps)
	return gemm.RowMajor(scratch.Data, f.Out, f.size()), scratch
}

// A direct is the forward pass, which multiplies the patches by a slab of the filters at a time.
type direct struct {
	y, x   Images // x has room for all taps
	w      prim.Window
	bias   []float32
	finish *finisher
	// The kernel takes a patch as evenly spaced runs. With gaps between columns, each row of
	// the window is a pass.
	shape             gemm.Tile
	passes, rowStride int
}

func directOutput(y, x Images, f Filters, bias []float32, finish *finisher, w prim.Window) {
	x, border := padded(y, x, w)
	defer border.Return()
	d := direct{y: y, x: x, w: w, bias: bias, finish: finish, passes: 1}
	d.rowStride = w.Dilation[0] * x.Width * x.Pitch
	d.shape = gemm.Tile{
		Depth: w.Size[1] * f.In, Segments: w.Size[0], SegmentStride: d.rowStride, CStride: y.Pitch,
	}
	if w.Dilation[1] > 1 {
		d.shape.Depth, d.shape.Segments, d.shape.SegmentStride = f.In, w.Size[1], w.Dilation[1]*x.Pitch
		d.passes = w.Size[0]
	}
	slabCols := min(max(slabFloats/f.size()/gemm.PanelCols(), 1)*gemm.PanelCols(), f.Out)
	if f.Packed {
		d.multiplyPacked(f, slabCols)
	} else {
		d.packAndMultiply(f, slabCols)
	}
}

func (d *direct) packAndMultiply(f Filters, slabCols int) {
	filters, reordered := f.matrix()
	defer reordered.Return()
	depth := f.size() / d.passes
	parallel.For(f.Out, slabCols, func(lo, hi int) {
		size := gemm.PackedSize(depth, hi-lo)
		slab := parallel.Borrow(d.passes * size)
		defer slab.Return()
		for pass := range d.passes {
			gemm.PackPanels(slab.Data[pass*size:], filters.Block(lo, pass*depth, hi-lo, depth).T())
		}
		d.multiply(span{lo, hi - lo}, slab.Data, nil)
	})
}

// multiplyPacked gives a core several slabs in a row, so that it can fetch each while it is busy
// with the one before. No sum crosses a slab, so the number of cores changes no bit.
func (d *direct) multiplyPacked(f Filters, slabCols int) {
	perTask := parallel.Chunks(f.Out, 2*runtime.GOMAXPROCS(0)*slabCols) * slabCols
	parallel.For(f.Out, perTask, func(lo, hi int) {
		slab := func(first int) []float32 {
			return f.Data[min(first, hi)*f.size() : min(first+slabCols, hi)*f.size()]
		}
		for ; lo < hi; lo += slabCols {
			d.multiply(span{lo, min(slabCols, hi-lo)}, slab(lo), slab(lo+slabCols))
		}
	})
}

// multiply computes some channels of all pixels, and meanwhile brings next into the cache.
func (d *direct) multiply(out span, slab, next []float32) {
	y, x, w := &d.y, &d.x, &d.w
	perTask := parallel.Chunks(max(taskProducts/len(slab), 64), gemm.TileRows) * gemm.TileRows
	perTask = parallel.Chunks(y.pixels(), max(y.pixels()/perTask, 1)*gemm.TileRows) * gemm.TileRows
	perPixel := parallel.Chunks(len(next), y.pixels())
	parallel.For(y.pixels(), perTask, func(lo, hi int) {
		tile, at := d.shape, y.cursorAt(lo)
		for ; lo < hi; lo += tile.Rows {
			// The last few tiles share the rows evenly, as a very short one is slow.
			if tile.Rows = gemm.TileRows; hi-lo < 4*gemm.TileRows {
				tile.Rows = parallel.Chunks(hi-lo, parallel.Chunks(hi-lo, gemm.TileRows))
			}
			tile.Cols, tile.C = out.n, y.Data[lo*y.Pitch+out.first:]
			for i := range tile.Rows {
				line := at.image*x.Height + at.row*w.Stride[0]
				tile.RowStart[i] = (line*x.Width + at.column*w.Stride[1]) * x.Pitch
				at.next(y)
			}
			if tile.Start, tile.StartStride = nil, 0; d.bias != nil {
				tile.Start = d.bias[out.first:]
			}
			if first := lo * perPixel; first < len(next) {
				share := next[first:min(first+tile.Rows*perPixel, len(next))]
				tile.Prefetch(gemm.RowMajor(share, 1, len(share)).Operand())
			}
			for pass := range d.passes {
				tile.A, tile.B = x.Data[pass*d.rowStride:], slab[pass*len(slab)/d.passes:]
				tile.Run()
				tile.Start, tile.StartStride = tile.C, tile.CStride
			}
			d.finish.apply(y, span{lo, tile.Rows}, out)
		}
	})
}

// eachPatchRun pairs the patches of some pixels of y, run by run, with the parts of x
// that they stand for.
func eachPatchRun(patches gemm.Matrix, firstPixel int, y, x Images, w prim.Window, visit func(patch, image []float32)) {
	at, n, step := y.cursorAt(firstPixel), x.Channels, w.Dilation[1]*x.Pitch
	for i := range patches.Rows {
		top, bottom := w.Taps(0, at.row, x.Height)
		left, right := w.Taps(1, at.column, x.Width)
		runs, length := right-left, n
		if step == n {
			runs, length = min(runs, 1), runs*n
		}
		to := i*patches.RowStride + (top*w.Size[1]+left)*n
		from := ((at.image*x.Height+w.At(0, at.row, top))*x.Width + w.At(1, at.column, left)) * x.Pitch
		for range bottom - top {
			for run := range runs {
				visit(patches.Data[to+run*n:][:length], x.Data[from+run*step:][:length])
			}
			to, from = to+w.Size[1]*n, from+w.Dilation[0]*x.Width*x.Pitch
		}
		at.next(&y)
	}
}

// eachPatchBlock lends visit the memory for the patches of each block of the pixels [lo, hi).
func eachPatchBlock(lo, hi, depth int, visit func(patches gemm.Matrix, firstPixel int)) {
	rows := parallel.Chunks(hi-lo, max((hi-lo)/patchRows(depth), 1))
	scratch := parallel.Borrow(rows * depth)
	defer scratch.Return()
	for ; lo < hi; lo += rows {
		n := min(rows, hi-lo)
		visit(gemm.RowMajor(scratch.Data[:n*depth], n, depth), lo)
	}
}

func patchRows(depth int) int { return max(patchFloats/depth, leastPatches) }

// isPointwise reports whether the patches are the pixels of x themselves.
func isPointwise(w prim.Window) bool {
	return w.Size == [2]int{1, 1} && w.Stride == [2]int{1, 1} && w.Padding == [2]int{}
}

func directInputGrad(x, y Images, f Filters, w prim.Window) {
	filters, reordered := f.matrix()
	defer reordered.Return()
	if isPointwise(w) && x.pixels() == y.pixels() {
		gemm.Product{C: x.matrix(), A: y.matrix(), B: filters}.Run()
		return
	}
	// Patches overlap, so a core takes whole images.
	inputs, outputs := x.Height*x.Width, y.Height*y.Width
	parallel.For(x.Count, parallel.Chunks(leastPatches, outputs), func(lo, hi int) {
		if x.Pitch == x.Channels {
			clear(x.Data[lo*inputs*x.Pitch : hi*inputs*x.Pitch])
		} else {
			for pixel := lo * inputs; pixel < hi*inputs; pixel++ {
				clear(x.Data[pixel*x.Pitch:][:x.Channels])
			}
		}
		eachPatchBlock(lo*outputs, hi*outputs, f.size(), func(patches gemm.Matrix, first int) {
			gemm.Product{
				C: patches, A: y.matrix().Block(first, 0, patches.Rows, f.Out), B: filters,
			}.Run()
			eachPatchRun(patches, first, y, x, w, func(patch, image []float32) {
				simd.Add(image, image, patch)
			})
		})
	})
}

func directWeightGrad(f Filters, x, y Images, w prim.Window) {
	size := len(f.Data)
	perPart := max(patchRows(f.size()), parallel.Chunks(y.pixels(), min(max(partFloats/size, 1), 64)))
	count := parallel.Chunks(y.pixels(), perPart)
	parts := parallel.Borrow(count * size)
	defer parts.Return()
	parallel.For(y.pixels(), perPart, func(lo, hi int) {
		sum := gemm.RowMajor(parts.Data[lo/perPart*size:], f.Out, f.size())
		if isPointwise(w) && x.pixels() == y.pixels() {
			gemm.Product{
				C: sum, A: y.matrix().Block(lo, 0, hi-lo, f.Out).T(),
				B: x.matrix().Block(lo, 0, hi-lo, f.In),
			}.Run()
			return
		}
		eachPatchBlock(lo, hi, f.size(), func(patches gemm.Matrix, first int) {
			clear(patches.Data)
			eachPatchRun(patches, first, y, x, w, func(patch, image []float32) { copy(patch, image) })
			gemm.Product{
				C: sum, A: y.matrix().Block(first, 0, patches.Rows, f.Out).T(),
				B: patches, Accumulate: first > lo,
			}.Run()
		})
	})
	addParts(parts.Data[:size], parts.Data[size:])
	f.setRows(parts.Data)
}
