package cpu

import (
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

const maxOperands = 4

// offsets holds a distance in elements for each operand.
type offsets [maxOperands]int

// A grid is the positions of operands of one shape, numbered in the first
// operand's order in memory.
type grid struct {
	shape   []int
	strides [][]int // by operand
	size    int
}

func newGrid(layouts ...*prim.Layout) grid {
	shape, strides := prim.Coalesce(layouts...)
	return grid{shape, strides, layouts[0].Numel}
}

// lanes returns the grid of the first elements along dim.
func lanes(dim int, layouts ...*prim.Layout) grid {
	var heads [maxOperands]*prim.Layout
	for i, l := range layouts {
		heads[i] = narrowed(l, dim, 0, 1)
	}
	return newGrid(heads[:len(layouts)]...)
}

func narrowed(l *prim.Layout, dim, from, size int) *prim.Layout {
	shape := slices.Clone(l.Shape)
	shape[dim] = size
	return prim.NewLayout(shape, l.Strides, l.Offset+from*l.Strides[dim])
}

// width is the length of a row: a run of positions in the last dimension.
func (g grid) width() int { return g.shape[len(g.shape)-1] }

// step is the distance between an operand's elements in a row.
func (g grid) step(operand int) int { return g.strides[operand][len(g.shape)-1] }

// rows visits positions [lo, hi) in order, as rows or parts of rows.
func (g grid) rows(lo, hi int, visit func(at offsets, n int)) {
	var index [prim.MaxRank]int
	var at offsets
	last := len(g.shape) - 1
	for d, rest := last, lo; rest > 0; d-- {
		index[d], rest = rest%g.shape[d], rest/g.shape[d]
		for i, strides := range g.strides {
			at[i] += index[d] * strides[d]
		}
	}
	for lo < hi {
		n := min(g.shape[last]-index[last], hi-lo)
		visit(at, n)
		lo += n
		for d := last - 1; d >= 0; d-- {
			for i, strides := range g.strides {
				at[i] += strides[d] - index[d+1]*strides[d+1]
			}
			index[d+1] = 0
			if index[d]+1 < g.shape[d] {
				index[d]++
				break
			}
			index[d] = g.shape[d]
		}
	}
}

// each visits every position, on all cores. cost is the elements of scalar work that a visit does.
func (g grid) each(cost int, visit func(at offsets)) {
	parallel.For(g.size, 2*costlyGrain/max(cost, 1), func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			for range n {
				visit(at)
				for i := range g.strides {
					at[i] += g.step(i)
				}
			}
		})
	})
}

// isDense reports whether an operand's elements lie one after another in the
// order of the positions.
func (g grid) isDense(operand int) bool {
	stride := 1
	for d, size := range slices.Backward(g.shape) {
		if size > 1 && g.strides[operand][d] != stride {
			return false
		}
		stride *= size
	}
	return true
}

func (g grid) repeatsRow(operand int) bool {
	return slices.Max(g.strides[operand][:len(g.shape)-1]) == 0
}

// transposedAcross returns the dimension in which an operand is contiguous if only the first one
// is so in rows, or -1.
func (g grid) transposedAcross(operand int) int {
	if g.step(0) != 1 || g.step(operand) <= 1 {
		return -1
	}
	return slices.Index(g.strides[operand], 1)
}
