package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

func (c backend) Copy(dst, src prim.View) {
	to, from := dst.DType, src.DType
	switch {
	case dst.Numel == 0:
	case to == from && dst.Contiguous && src.Contiguous:
		copyBytes(slice[byte](start(dst), dst.Numel*to.Size()),
			slice[byte](start(src), dst.Numel*to.Size()))
	case to == from:
		copyStrided(dst, src)
	case to.IsComplex():
		prim.CopyComplex(c, dst, src)
	case dst.Numel <= cheapGrain && dst.Contiguous && src.Contiguous:
		convert(dst.Numel, to, start(dst), from, start(src))
	default:
		sweep(cheapGrain, func(n int, p runs) { convert(n, to, p[0], from, p[1]) }, dst, src)
	}
}

func copyStrided(dst, src prim.View) {
	g := newGrid(dst.Layout, src.Layout)
	if across := g.transposedAcross(1); across >= 0 {
		copyTransposed(dst, src, g, across)
		return
	}
	size, dstStep, srcStep := dst.DType.Size(), g.step(0), g.step(1)
	parallel.For(g.size, cheapGrain/2, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			move(size, n, address(dst, at[0]), dstStep, address(src, at[1]), srcStep)
		})
	})
}

// copyTransposed copies by tiles when dst is contiguous in g's last dimension and src in dimension
// across, so that both use the whole of each cache line that they touch.
func copyTransposed(dst, src prim.View, g grid, across int) {
	const side = 64
	last := len(g.shape) - 1
	rows, columns := g.shape[across], g.shape[last]
	dstStride, srcStride := g.strides[0][across], g.strides[1][last]
	tileRows := min(rows, side*side/min(columns, side))
	tileColumns := min(columns, side*side/min(rows, side))

	// Two more operands count the row and the column at which a tile starts.
	tiles := grid{
		shape: g.shape, strides: append(g.strides, make([]int, last+1), make([]int, last+1)),
	}
	tiles.strides[2][across], tiles.strides[3][last] = 1, 1
	for _, strides := range tiles.strides {
		strides[across] *= tileRows
		strides[last] *= tileColumns
	}
	tiles.shape[across], tiles.shape[last] = parallel.Chunks(rows, tileRows), parallel.Chunks(columns, tileColumns)
	tiles.size = g.size / (rows * columns) * tiles.shape[across] * tiles.shape[last]

	words := wordsOf(dst.DType.Size())
	tiles.each(tileRows*tileColumns/2, func(at offsets) {
		words.transpose(min(tileRows, rows-at[2]), min(tileColumns, columns-at[3]),
			address(dst, at[0]), dstStride, address(src, at[1]), srcStride)
	})
}
