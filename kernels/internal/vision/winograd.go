package vision

import (
	"sync/atomic"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// Winograd's method computes a 4×4 tile of a 3×3 convolution with 36 products per pair of channels
// instead of 144. Tiles and filters are transformed to 36 values each; for each of those, one
// matrix product sums over the channels.
//
// Transformed filters are four times the size of the weight, so they are never stored: each task
// transforms the few that it needs into its cache, which a block of tiles repays many times over.
const (
	blockTiles  = 132     // the most tiles that a task multiplies
	depthBlock  = 64      // channels of the filters that are transformed at a time
	roundFloats = 3 << 19 // bounds the transformed input that exists at a time
	// skew keeps rows from lying a multiple of 4 KiB apart, where they would share
	// a set of the cache.
	skew = 16
)

// suitsWinograd reports whether the saved products outweigh the transforms and the
// overhang of the last tiles.
func suitsWinograd(y Images, f Filters, w prim.Window) bool {
	one := [2]int{1, 1}
	tiles := parallel.Chunks(y.Height, tileOut) * parallel.Chunks(y.Width, tileOut)
	return w.Size == [2]int{3, 3} && w.Stride == one && w.Dilation == one &&
		min(f.In, f.Out) >= 16 && 7*tiles <= y.Height*y.Width
}

// A tiling covers an output with tiles, and cuts those into blocks.
type tiling struct {
	in, out Images
	padding [2]int
	grid    Images // has a pixel for each tile

	perBlock, blocksPerRound int
	// The transformed input of a block is [points, perBlock, channels], with these strides.
	pointStride, tileStride int
}

func newTiling(in, out Images, padding [2]int) tiling {
	t := tiling{in: in, out: out, padding: padding, tileStride: in.Channels + skew}
	t.grid = Images{
		Count: out.Count, Height: parallel.Chunks(out.Height, tileOut),
		Width: parallel.Chunks(out.Width, tileOut),
	}
	tiles := t.grid.pixels()
	blocks := parallel.Chunks(tiles, blockTiles)
	t.perBlock = min(tiles, parallel.Chunks(tiles, 6*blocks)*6)
	t.pointStride = t.perBlock*t.tileStride + skew
	t.blocksPerRound = min(max(roundFloats/(points*t.pointStride), 1),
		parallel.Chunks(tiles, t.perBlock))
	return t
}

// A tileTask is one block of tiles, with their transformed input, and one panel of output channels.
type tileTask struct {
	round, block int // block counts within the round
	tiles, panel span
	input        []float32
}

// run transforms the input, a round of blocks at a time, and calls task for each block and
// panel on all cores.
func (t tiling) run(task func(tileTask)) {
	blockSize, perRound := points*t.pointStride, t.blocksPerRound*t.perBlock
	transformed := parallel.Borrow(t.blocksPerRound * blockSize)
	defer transformed.Return()
	panels := parallel.Chunks(t.out.Channels, panelWidth())
	for round := range parallel.Chunks(t.grid.pixels(), perRound) {
		tiles := spanAt(round, perRound, t.grid.pixels())
		parallel.For(tiles.n, grain/(points*t.in.Channels), func(lo, hi int) {
			r := newTileStage(t.in, span{0, t.in.Channels})
			defer r.Return()
			for i := lo; i < hi; i++ {
				image, row, column := t.corner(tiles.first + i)
				src, srcRow, srcColumn := r.read(tileIn, image, row-t.padding[0], column-t.padding[1])
				dst := &transformed.Data[i/t.perBlock*blockSize+i%t.perBlock*t.tileStride]
				transformInput(dst, tileIn*t.pointStride, t.pointStride,
					src, srcRow, srcColumn, t.in.Channels, r.spare)
			}
		})
		parallel.For(parallel.Chunks(tiles.n, t.perBlock)*panels, 1, func(i, _ int) {
			block := i / panels
			own := spanAt(block, t.perBlock, tiles.n)
			own.first += tiles.first
			task(tileTask{
				round, block, own, spanAt(i%panels, panelWidth(), t.out.Channels),
				transformed.Data[block*blockSize:],
			})
		})
	}
}

// corner returns the first output pixel of a tile.
func (t *tiling) corner(tile int) (image, row, column int) {
	image, row, column = t.grid.locate(tile)
	return image, row * tileOut, column * tileOut
}

// A tileStage gives access to some channels of squares of pixels. Those that reach over an edge go
// through its buffer.
type tileStage struct {
	*parallel.Scratch
	images Images
	spare  *spareTile
	buffer []float32
}

func newTileStage(m Images, channels span) tileStage {
	const spare = len(spareTile{})
	scratch := parallel.Borrow(spare + points*channels.n)
	m.Data, m.Channels = m.Data[channels.first:], channels.n
	return tileStage{scratch, m, (*spareTile)(scratch.Data), scratch.Data[spare:]}
}

// place returns where a square lies: in the images if it is inside them, and else in the buffer.
func (s *tileStage) place(
	side, image, top, left int,
) (first *float32, rowStride, columnStride int, inside bool) {
	m := &s.images
	if top >= 0 && left >= 0 && top+side <= m.Height && left+side <= m.Width {
		return &m.pixel(image, top, left)[0], m.Width * m.Pitch, m.Pitch, true
	}
	return &s.buffer[0], side * m.Channels, m.Channels, false
}

// overlap visits the pixels that a square shares with the images.
func (s *tileStage) overlap(side, image, top, left int, visit func(buffered, pixel []float32)) {
	m := &s.images
	for row := max(top, 0); row < min(top+side, m.Height); row++ {
		for column := max(left, 0); column < min(left+side, m.Width); column++ {
			visit(s.buffer[((row-top)*side+column-left)*m.Channels:][:m.Channels],
				m.pixel(image, row, column)[:m.Channels])
		}
	}
}

// read returns a square that is zero outside the images.
func (s *tileStage) read(side, image, top, left int) (first *float32, rowStride, columnStride int) {
	first, rowStride, columnStride, inside := s.place(side, image, top, left)
	if !inside {
		clear(s.buffer[:side*rowStride])
		s.overlap(side, image, top, left, func(buffered, pixel []float32) { copy(buffered, pixel) })
	}
	return first, rowStride, columnStride
}

// A panelSpace is the working memory of a task. Each part has a panel of channels in
// its last dimension.
type panelSpace struct {
	*parallel.Scratch
	tiles, filters           []float32 // [points, tiles] and [points, depthBlock]
	tileStride, filterStride int       // between points
	taps, oldTaps            []float32 // [depthBlock, 9]
}

func newPanelSpace(tiles int) panelSpace {
	width := panelWidth()
	s := panelSpace{tileStride: (tiles*width | skew), filterStride: depthBlock*width + skew}
	s.Scratch = parallel.Borrow(points*(s.tileStride+s.filterStride) + 2*depthBlock*9*width)
	rest := s.Data
	take := func(n int) (part []float32) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	s.tiles, s.filters = take(points*s.tileStride), take(points*s.filterStride)
	s.taps, s.oldTaps = take(depthBlock*9*width), take(depthBlock*9*width)
	return s
}

// A tapBlock holds the 3×3 filters of some input channels, each tap a run of output channels.
type tapBlock struct {
	data                     []float32
	first                    int // where the top left tap of the first channel lies
	tapStride, channelStride int
}

// staged returns the block that stage [depth, 9, panel] holds.
func staged(stage []float32) tapBlock { return tapBlock{stage, 0, panelWidth(), 9 * panelWidth()} }

// flipped turns the filters by half a circle.
func (b tapBlock) flipped() tapBlock {
	b.first, b.tapStride = b.first+8*b.tapStride, -b.tapStride
	return b
}

// winograd convolves in to out, and applies the finishers in order. readTaps may put its block in
// stage. It reports whether out is usable: a NaN or infinity in the input spoils whole tiles,
// not just its own windows.
func winograd(
	out, in Images, padding [2]int, readTaps func(stage []float32, panel, depth span) tapBlock,
	finishers ...*finisher,
) bool {
	var spoiled atomic.Bool
	t, width := newTiling(in, out, padding), panelWidth()
	t.run(func(task tileTask) {
		s, stage := newPanelSpace(task.tiles.n), newTileStage(out, task.panel)
		defer s.Return()
		defer stage.Return()
		for i := range parallel.Chunks(in.Channels, depthBlock) {
			depth := spanAt(i, depthBlock, in.Channels)
			b := readTaps(s.taps, task.panel, depth)
			for c := range depth.n {
				transformWeight(&s.filters[c*width], tileIn*s.filterStride, s.filterStride,
					&b.data[b.first+c*b.channelStride], 3*b.tapStride, b.tapStride, task.panel.n, stage.spare)
			}
			for p := range points {
				multiplyPanel(&s.tiles[p*s.tileStride], &task.input[p*t.pointStride+depth.first], t.tileStride, 1,
					&s.filters[p*s.filterStride], task.tiles.n, depth.n, min(i, 1))
			}
		}
		for i := range task.tiles.n {
			image, top, left := t.corner(task.tiles.first + i)
			dst, dstRow, dstColumn, inside := stage.place(tileOut, image, top, left)
			transformOutput(dst, dstRow, dstColumn, &s.tiles[i*width],
				tileIn*s.tileStride, s.tileStride, task.panel.n, stage.spare)
			if task.panel.first == 0 && !isFinite(dst, dstRow, dstColumn) { // all channels are spoiled alike
				spoiled.Store(true)
			}
			if !inside {
				stage.overlap(tileOut, image, top, left, func(buffered, pixel []float32) {
					copy(pixel, buffered)
				})
			}
			for row := top; row < min(top+tileOut, out.Height); row++ {
				pixels := span{(image*out.Height+row)*out.Width + left, min(tileOut, out.Width-left)}
				for _, f := range finishers {
					f.apply(&out, pixels, task.panel)
				}
			}
		}
	})
	return !spoiled.Load()
}

// isFinite reports whether one channel of an output tile is finite. Its corners tell, since
// between them they read every pixel of the input tile.
func isFinite(first *float32, rowStride, columnStride int) bool {
	bottom, right := (tileOut-1)*rowStride, (tileOut-1)*columnStride
	tile := unsafe.Slice(first, bottom+right+1)
	return (tile[0]+tile[right]+tile[bottom]+tile[bottom+right])*0 == 0
}

func winogradOutput(y, x Images, f Filters, bias []float32, finish *finisher, w prim.Window) bool {
	var addBias *finisher
	if bias != nil {
		var scratch *parallel.Scratch
		addBias, scratch = newFinisher(f.Out)
		defer scratch.Return()
		addBias.shift = bias
	}
	return winograd(y, x, w.Padding, func(stage []float32, out, depth span) tapBlock {
		if f.Packed {
			panel, own := f.panel(f.Data, out.first)
			return tapBlock{panel, depth.first*own.n + out.first - own.first, f.In * own.n, own.n}
		}
		f.read(stage, panelWidth(), out, depth)
		return staged(stage)
	}, addBias, finish)
}

func winogradInputGrad(x, y Images, f Filters, w prim.Window) bool {
	padding := [2]int{2 - w.Padding[0], 2 - w.Padding[1]}
	return winograd(x, y, padding, func(stage []float32, panel, depth span) tapBlock {
		f.readAcross(stage, panelWidth(), depth, panel)
		return staged(stage).flipped()
	})
}

// winogradWeightGrad runs the method backward from y to the filters. Each block of a round has
// its own partial sum.
func winogradWeightGrad(f Filters, x, y Images, w prim.Window) {
	t, width := newTiling(x, y, w.Padding), panelWidth()
	parts := parallel.Borrow((t.blocksPerRound - 1) * len(f.Data))
	defer parts.Return()
	t.run(func(task tileTask) {
		s, stage := newPanelSpace(task.tiles.n), newTileStage(y, task.panel)
		defer s.Return()
		defer stage.Return()
		for i := range task.tiles.n {
			image, top, left := t.corner(task.tiles.first + i)
			src, srcRow, srcColumn := stage.read(tileOut, image, top, left)
			transformOutputGrad(&s.tiles[i*width], tileIn*s.tileStride,
				s.tileStride, src, srcRow, srcColumn, task.panel.n, stage.spare)
		}
		part := f
		if task.block > 0 {
			part.Data = parts.Data[(task.block-1)*len(f.Data):]
		}
		for i := range parallel.Chunks(x.Channels, depthBlock) {
			in := spanAt(i, depthBlock, x.Channels)
			for p := range points {
				multiplyPanel(&s.filters[p*s.filterStride], &task.input[p*t.pointStride+in.first], 1, t.tileStride,
					&s.tiles[p*s.tileStride], in.n, task.tiles.n, 0)
			}
			for c := range in.n {
				transformWeightGrad(&s.taps[c*9*width], 3*width, width,
					&s.filters[c*width], tileIn*s.filterStride,
					s.filterStride, task.panel.n, stage.spare)
			}
			if task.round > 0 {
				part.read(s.oldTaps, width, task.panel, in)
				simd.Add(s.taps[:in.n*9*width], s.taps, s.oldTaps)
			}
			part.write(s.taps, width, task.panel, in)
		}
	})
	addParts(f.Data, parts.Data)
}
