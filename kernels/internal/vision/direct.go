package vision

import (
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
	slabFloats   = 1 << 16 // of the filters that stay in the cache while pixels go by
	patchFloats  = 1 << 16 // of a block of patches, unless that is fewer than leastPatches
	leastPatches = 192     // which repay packing the filters
	partFloats   = 1 << 20 // of all partial sums of a weight's gradient
)

// padded returns x, or a copy in scratch with a border of zeros so that every tap of y lies inside.
func padded(y, x Images, w prim.Window) (_ Images, scratch *parallel.Scratch) {
	p := x
	p.Height = max(x.Height+w.Padding[0], (y.Height-1)*w.Stride[0]+w.Reach(0))
	p.Width = max(x.Width+w.Padding[1], (y.Width-1)*w.Stride[1]+w.Reach(1))
	if p.Height == x.Height && p.Width == x.Width && x.Pitch == x.Channels {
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

func directOutput(y, x Images, f Filters, bias []float32, w prim.Window) {
	x, border := padded(y, x, w)
	defer border.Return()
	filters, reordered := f.matrix()
	defer reordered.Return()

	// The kernel takes a patch as evenly spaced runs. With gaps between columns, each row of
	// the window is a pass.
	rowStride, passes := w.Dilation[0]*x.Width*x.Pitch, 1
	shape := gemm.Tile{
		Depth: w.Size[1] * f.In, Segments: w.Size[0], SegmentStride: rowStride, CStride: y.Pitch,
	}
	if w.Dilation[1] > 1 {
		shape.Depth, shape.Segments, shape.SegmentStride, passes = f.In, w.Size[1], w.Dilation[1]*x.Pitch, w.Size[0]
	}
	depth := f.size() / passes
	slabCols := min(max(slabFloats/f.size()/gemm.PanelCols(), 1)*gemm.PanelCols(), f.Out)
	slabs, slabSize := parallel.Chunks(f.Out, slabCols), gemm.PackedSize(depth, slabCols)
	perTask := parallel.Chunks(max(taskProducts/(f.size()*slabCols), 48), gemm.TileRows) * gemm.TileRows

	parallel.For(slabs, 1, func(slab, _ int) {
		out, packed := spanAt(slab, slabCols, f.Out), parallel.Borrow(passes*slabSize)
		defer packed.Return()
		for pass := range passes {
			gemm.PackPanels(packed.Data[pass*slabSize:],
				filters.Block(out.first, pass*depth, out.n, depth).T())
		}
		parallel.For(y.pixels(), perTask, func(lo, hi int) {
			tile, at := shape, y.cursorAt(lo)
			for ; lo < hi; lo += tile.Rows {
				tile.Rows, tile.Cols, tile.C = min(gemm.TileRows, hi-lo), out.n, y.Data[lo*y.Pitch+out.first:]
				for i := range tile.Rows {
					tile.RowStart[i] = ((at.image*x.Height+at.row*w.Stride[0])*x.Width + at.column*w.Stride[1]) * x.Pitch
					at.next(&y)
				}
				if tile.Start, tile.StartStride = nil, 0; bias != nil {
					tile.Start = bias[out.first:]
				}
				for pass := range passes {
					tile.A, tile.B = x.Data[pass*rowStride:], packed.Data[pass*slabSize:]
					tile.Run()
					tile.Start, tile.StartStride = tile.C, tile.CStride
				}
			}
		})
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
	if f.isChannelsLast() {
		copy(f.Data, parts.Data)
	} else {
		transposeEach(f.Data, parts.Data[:size], f.Taps, f.In)
	}
}
