package cpu

import (
	"slices"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// checkIndex reads each stored index once, however often it is broadcast.
func checkIndex(index prim.View, size int) (err error) {
	shape := slices.Clone(index.Shape)
	for d, stride := range index.Strides {
		if stride == 0 {
			shape[d] = 1
		}
	}
	g := newGrid(prim.NewLayout(shape, index.Strides, 0))
	positions, step := elements[int64](index), g.step(0)
	g.rows(0, g.size, func(at offsets, n int) {
		for i := 0; i < n && err == nil; i++ {
			if position := positions[at[0]+i*step]; uint64(position) >= uint64(size) {
				err = prim.IndexError(position, size)
			}
		}
	})
	return err
}

// pinned returns the layout that follows table in every dimension of shape but dim,
// where it stays at zero.
func pinned(table prim.View, shape []int, dim int) *prim.Layout {
	strides := slices.Clone(table.Strides)
	strides[dim] = 0
	return prim.NewLayout(shape, strides, table.Offset)
}

func (backend) Gather(dst, src, index prim.View, dim int) error {
	if index.Numel == 0 {
		return nil
	}
	dst, src, index = atLeastVector(dst), atLeastVector(src), atLeastVector(index)
	if err := checkIndex(index, src.Shape[dim]); err != nil {
		return err
	}
	g := newGrid(dst.Layout, pinned(src, dst.Shape, dim), index.Layout)
	positions, size, stride := elements[int64](index), dst.DType.Size(), src.Strides[dim]
	dstStep, srcStep, indexStep := g.step(0), g.step(1), g.step(2)
	words := wordsOf(size)
	parallel.For(g.size, cheapGrain/2, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			if indexStep == 0 {
				move(size, n, address(dst, at[0]), dstStep,
					address(src, at[1]+int(positions[at[2]])*stride), srcStep)
				return
			}
			row := indexedRow{positions[at[2]:], n, dstStep, srcStep, indexStep, stride}
			words.gather(address(dst, at[0]), address(src, at[1]), row)
		})
	})
	return nil
}

// An indexedRow pairs element i·step of one operand with element i·tableStep +
// positions[i·indexStep]·stride of a table.
type indexedRow struct {
	positions                             []int64
	n, step, tableStep, indexStep, stride int
}

func (r *indexedRow) inTable(i int) int {
	return i*r.tableStep + int(r.positions[i*r.indexStep])*r.stride
}

func (c backend) Scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) error {
	if index.Numel == 0 {
		return nil
	}
	dst, src, index = atLeastVector(dst), atLeastVector(src), atLeastVector(index)
	if err := checkIndex(index, dst.Shape[dim]); err != nil {
		return err
	}
	if mode == prim.Accumulate && dst.DType.IsComplex() {
		for which := range 2 {
			scatterInParts(dst.Part(which), src.Part(which), index, dim, mode)
		}
	} else if mode == prim.Accumulate && dst.DType.IsHalf() {
		c.inFloat32(dst, src, mode, func(dst, src prim.View) {
			scatterInParts(dst, src, index, dim, mode)
		})
	} else {
		scatterInParts(dst, src, index, dim, mode)
	}
	return nil
}

// scatterInParts splits a dimension other than dim among the cores, so that no two
// write the same element.
func scatterInParts(dst, src, index prim.View, dim int, mode prim.WriteMode) {
	split := -1
	for d, size := range src.Shape {
		if d != dim && size > 1 && (split < 0 || dst.Strides[d] > dst.Strides[split]) {
			split = d
		}
	}
	if split < 0 || src.Numel <= cheapGrain {
		scatter(dst, src, index, dim, mode)
		return
	}
	const longRow = 256
	grain := max(cheapGrain/(src.Numel/src.Shape[split]), longRow/max(dst.Strides[split], 1))
	parallel.For(src.Shape[split], grain, func(lo, hi int) {
		part := func(v prim.View) prim.View { return v.With(narrowed(v.Layout, split, lo, hi-lo)) }
		scatter(part(dst), part(src), part(index), dim, mode)
	})
}

func scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) {
	g := newGrid(src.Layout, pinned(dst, src.Shape, dim), index.Layout)
	positions, size, stride := elements[int64](index), dst.DType.Size(), dst.Strides[dim]
	srcStep, dstStep, indexStep := g.step(0), g.step(1), g.step(2)
	words := wordsOf(size)
	wholeRows := indexStep == 0 && srcStep == 1 && dstStep == 1
	g.rows(0, g.size, func(at offsets, n int) {
		from, row := address(src, at[0]), indexedRow{positions[at[2]:], n, srcStep, dstStep, indexStep, stride}
		switch to := address(dst, at[1]+row.inTable(0)); {
		case wholeRows && mode == prim.Accumulate:
			loopsOf(dst.DType).binary(prim.Add, n, to, to, from)
		case wholeRows:
			move(size, n, to, 1, from, 1)
		case mode == prim.Accumulate:
			folderOf(dst.DType).scatterAdd(address(dst, at[1]), from, row)
		default:
			words.scatter(address(dst, at[1]), from, row)
		}
	})
}

func element[T any](p unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(p, i*int(unsafe.Sizeof(*new(T)))))
}

func (wordLoops[T]) gather(dst, table unsafe.Pointer, row indexedRow) {
	for i := range row.n {
		*element[T](dst, i*row.step) = *element[T](table, row.inTable(i))
	}
}

func (wordLoops[T]) scatter(table, src unsafe.Pointer, row indexedRow) {
	for i := range row.n {
		*element[T](table, row.inTable(i)) = *element[T](src, i*row.step)
	}
}

func (folds[T, Wide]) scatterAdd(table, src unsafe.Pointer, row indexedRow) {
	for i := range row.n {
		*element[T](table, row.inTable(i)) += *element[T](src, i*row.step)
	}
}
