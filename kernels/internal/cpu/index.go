package cpu

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// checkIndex refuses an index outside [low, size). It reads each stored index once, however often
// it is broadcast.
func checkIndex(index prim.View, low, size int) (err error) {
	shape := slices.Clone(index.Shape)
	for d, stride := range index.Strides {
		if stride == 0 {
			shape[d] = 1
		}
	}
	g := newGrid(prim.NewLayout(shape, index.Strides, 0))
	g.rows(0, g.size, func(at offsets, n int) {
		row, step := address(index, at[0]), g.step(0)
		if step == 1 && allInside(slice[int64](row, n), int64(low), int64(size)) {
			return
		}
		for i := 0; i < n && err == nil; i++ {
			if p := *element[int64](row, i*step); p < int64(low) || p >= int64(size) {
				err = prim.IndexError(p, size)
			}
		}
	})
	return err
}

func allInside(positions []int64, low, size int64) bool {
	for piece := range slices.Chunk(positions, cheapGrain) {
		if !simd.Within(piece, low, size-1) {
			return false
		}
	}
	return true
}

func (backend) Ravel(dst, major, index prim.View, size int) error {
	if dst.Numel == 0 {
		return nil
	}
	if err := checkIndex(index, -size, size); err != nil {
		return err
	}
	g := newGrid(dst.Layout, major.Layout, index.Layout)
	parallel.For(g.size, cheapGrain/2, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			majors, majorStep := address(major, at[1]), g.step(1)
			positions, step, size := address(index, at[2]), g.step(2), int64(size)
			out := slice[int64](address(dst, at[0]), n)
			for i := range out {
				p := *element[int64](positions, i*step)
				out[i] = *element[int64](majors, i*majorStep)*size + p + p>>63&size
			}
		})
	})
	return nil
}

// A lookup pairs each element of flat with the element of table that lies in the same place,
// but index·stride further on.
type lookup struct {
	flat, table, index sheet
	rows, n, stride    int
}

// lookups holds the operands of a gather or a scatter.
type lookups struct {
	grid
	flat, table, index prim.View
	stride             int
}

// pinned returns the layout that follows table in every dimension of shape but dim,
// where it stays at zero.
func pinned(table prim.View, shape []int, dim int) *prim.Layout {
	strides := slices.Clone(table.Strides)
	strides[dim] = 0
	return prim.NewLayout(shape, strides, table.Offset)
}

func newLookups(flat, table, index prim.View, dim int) *lookups {
	// The first operand only sets the order, which a broadcast source could not.
	g := newGrid(flat.Packed(), flat.Layout, pinned(table, flat.Shape, dim), index.Layout)
	return &lookups{g, flat, table, index, table.Strides[dim]}
}

// transposesTable reports whether so much of the table is read across its cache lines that
// transposing all of it first is cheaper.
func (l *lookups) transposesTable() bool {
	const lineBytes = 64
	return !l.table.Contiguous && l.step(2)*l.table.DType.Size() >= lineBytes &&
		l.size > cheapGrain && 4*l.size >= l.table.Numel
}

func (l *lookups) visit(lo, hi int, loop func(lookup)) {
	l.sheets(lo, hi, func(at offsets, rows, n int) {
		loop(lookup{
			l.sheet(1, address(l.flat, at[1])), l.sheet(2, address(l.table, at[2])),
			l.sheet(3, address(l.index, at[3])), rows, n, l.stride,
		})
	})
}

func (c backend) Gather(dst, src, index prim.View, dim int) error {
	if index.Numel == 0 {
		return nil
	}
	dst, src, index = atLeastVector(dst), atLeastVector(src), atLeastVector(index)
	if err := checkIndex(index, 0, src.Shape[dim]); err != nil {
		return err
	}
	l, gather := newLookups(dst, src, index, dim), wordsOf(dst.DType.Size()).gather
	if l.transposesTable() && dst.Contiguous {
		rows := c.temporary(src.RowMajor(), src.DType)
		defer c.Free(rows.Memory)
		c.Copy(rows, src)
		l = newLookups(dst, rows, index, dim)
	}
	parallel.For(l.size, cheapGrain/2, func(lo, hi int) { l.visit(lo, hi, gather) })
	return nil
}

func (c backend) Scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) error {
	if mode == prim.Accumulate {
		return c.ScatterReduce(prim.Sum, dst, src, index, dim)
	}
	return scatter(dst, src, index, dim, wordsOf(dst.DType.Size()).scatter)
}

func (c backend) ScatterReduce(op prim.ReduceOp, dst, src, index prim.View, dim int) (err error) {
	switch {
	case dst.DType.IsComplex() && op == prim.Sum:
		for which := range 2 {
			err = c.ScatterReduce(op, dst.Part(which), src.Part(which), index, dim)
		}
	case dst.DType.IsHalf() && namesLongRows(dst, src, index, dim):
		err = c.joinHalfRows(op, dst, src, index)
	case dst.DType.IsHalf() && src.Numel*sparseScatter <= dst.Numel:
		err = c.joinFewHalves(op, dst, src, index, dim)
	case dst.DType.IsHalf():
		c.inFloat32(dst, src, prim.Accumulate, func(dst, src prim.View) {
			err = c.ScatterReduce(op, dst, src, index, dim)
		})
	default:
		lanes, loops := laneLoopsOf(dst.DType), loopsOf(dst.DType)
		err = scatter(dst, src, index, dim, func(l lookup) { lanes.scatterReduce(op, loops, l) })
	}
	return err
}

// sparseScatter is how many elements can be converted in the time that one is looked up and put
// back.
const sparseScatter = 32

// joinFewHalves is ScatterReduce into a large 16-bit dst. It widens only the elements that index
// names, and leaves the rest of their float32 stand-in untouched.
func (c backend) joinFewHalves(op prim.ReduceOp, dst, src, index prim.View, dim int) error {
	standIn := c.temporary(dst.Packed(), prim.Float32)
	named, wide := c.temporary(src.RowMajor(), dst.DType), c.temporary(src.RowMajor(), prim.Float32)
	defer c.Free(standIn.Memory)
	defer c.Free(named.Memory)
	defer c.Free(wide.Memory)
	if err := c.Gather(named, dst, index, dim); err != nil {
		return err
	}
	c.Copy(wide, named)
	seeded := c.Scatter(standIn, wide, index, dim, prim.Overwrite)
	c.Copy(wide, src)
	joined := c.ScatterReduce(op, standIn, wide, index, dim)
	gathered := c.Gather(wide, standIn, index, dim)
	c.Copy(named, wide)
	return cmp.Or(seeded, joined, gathered, c.Scatter(dst, named, index, dim, prim.Overwrite))
}

// scatter splits a dimension other than dim among the cores, so that no two write the same element.
func scatter(dst, src, index prim.View, dim int, loop func(lookup)) error {
	if index.Numel == 0 {
		return nil
	}
	dst, src, index = atLeastVector(dst), atLeastVector(src), atLeastVector(index)
	if err := checkIndex(index, 0, dst.Shape[dim]); err != nil {
		return err
	}
	split := -1
	for d, size := range src.Shape {
		if d != dim && size > 1 && (split < 0 || dst.Strides[d] > dst.Strides[split]) {
			split = d
		}
	}
	if split < 0 || src.Numel <= cheapGrain {
		newLookups(src, dst, index, dim).visit(0, src.Numel, loop)
		return nil
	}
	const longRow = 256
	grain := max(cheapGrain/(src.Numel/src.Shape[split]), longRow/max(dst.Strides[split], 1))
	parallel.For(src.Shape[split], grain, func(lo, hi int) {
		part := func(v prim.View) prim.View { return v.With(narrowed(v.Layout, split, lo, hi-lo)) }
		l := newLookups(part(src), part(dst), part(index), dim)
		l.visit(0, l.size, loop)
	})
	return nil
}
