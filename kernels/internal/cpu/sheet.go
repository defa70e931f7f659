package cpu

import "unsafe"

// A sheet is one operand's part of several rows of a grid. Loops over sheets pay for a call once
// for many rows, which matters when the rows are short.
type sheet struct {
	first         unsafe.Pointer
	rowStep, step int // in elements
}

// sheet returns the part of an operand that starts at first.
func (g grid) sheet(operand int, first unsafe.Pointer) sheet {
	s := sheet{first: first, step: g.step(operand)}
	if rank := len(g.shape); rank > 1 {
		s.rowStep = g.strides[operand][rank-2]
	}
	return s
}

// sheets visits positions [lo, hi) in order, as so many rows of n positions each.
func (g grid) sheets(lo, hi int, visit func(at offsets, rows, n int)) {
	width, partOfRow := g.width(), func(at offsets, n int) { visit(at, 1, n) }
	first, last := (lo+width-1)/width, hi/width
	if first+1 >= last {
		g.rows(lo, hi, partOfRow)
		return
	}
	heads := grid{shape: g.shape[:len(g.shape)-1], strides: g.strides}
	if lo < first*width {
		g.rows(lo, first*width, partOfRow)
	}
	heads.rows(first, last, func(at offsets, rows int) { visit(at, rows, width) })
	if last*width < hi {
		g.rows(last*width, hi, partOfRow)
	}
}

func element[T any](p unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(p, i*int(unsafe.Sizeof(*new(T)))))
}

// rowOf returns the address of a sheet's row.
func rowOf[T any](s sheet, row int) unsafe.Pointer {
	return unsafe.Pointer(element[T](s.first, row*s.rowStep))
}
