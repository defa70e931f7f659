package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// fewestMoved is the shortest row that is worth a call to a loop of its own.
const fewestMoved = 12

// movesRows reports whether each row has one index, as in an embedding, and is worth a call.
func (l *lookup) movesRows() bool { return l.index.step == 0 && l.n >= fewestMoved }

// isDense reports whether the elements and their indices are neighbours along the rows.
func (l *lookup) isDense() bool { return l.flat.step == 1 && l.index.step == 1 }

// indexedRow returns the row of the table that the first index of a row names.
func indexedRow[T any](l *lookup, row int) unsafe.Pointer {
	position := *(*int64)(rowOf[int64](l.index, row))
	return unsafe.Pointer(element[T](l.table.first, row*l.table.rowStep+int(position)*l.stride))
}

func (wordLoops[T]) gather(l lookup) {
	if l.index.step == 0 && l.n < fewestMoved && l.table.rowStep == 0 {
		for i := range l.n { // a few long loops down the columns beat many short ones
			gatherColumn(element[T](l.flat.first, i*l.flat.step),
				element[T](l.table.first, i*l.table.step), &l)
		}
		return
	}
	if l.movesRows() && l.flat.step == 1 && l.table.step == 1 {
		gatherWholeRows[T](&l)
		return
	}
	if l.n < fewestMoved && l.isDense() && l.table.step == 0 {
		gatherShortRows[T](&l)
		return
	}
	for r := range l.rows {
		flat, table := rowOf[T](l.flat, r), rowOf[T](l.table, r)
		switch index := rowOf[int64](l.index, r); {
		case l.movesRows():
			moveWords[T](l.n, flat, l.flat.step, indexedRow[T](&l, r), l.table.step)
		case l.isDense():
			gatherDense(slice[T](flat, l.n), table, slice[int64](index, l.n), l.table.step, l.stride)
		default:
			for i := range l.n {
				at := i*l.table.step + int(*element[int64](index, i*l.index.step))*l.stride
				*element[T](flat, i*l.flat.step) = *element[T](table, at)
			}
		}
	}
}

// The dense loops are functions of their own so that their variables stay in registers.

//go:noinline
func gatherColumn[T any](out, table *T, l *lookup) {
	index, step, indexStep, stride := l.index.first, l.flat.rowStep, l.index.rowStep, l.stride
	for r := range l.rows {
		at := int(*element[int64](index, r*indexStep)) * stride
		*element[T](unsafe.Pointer(out), r*step) = *element[T](unsafe.Pointer(table), at)
	}
}

//go:noinline
func gatherWholeRows[T any](l *lookup) {
	for r := range l.rows {
		copy(slice[T](rowOf[T](l.flat, r), l.n), slice[T](indexedRow[T](l, r), l.n))
	}
}

//go:noinline
func gatherShortRows[T any](l *lookup) {
	n, stride := l.n, l.stride
	for r := range l.rows {
		out, table, index := rowOf[T](l.flat, r), rowOf[T](l.table, r), rowOf[int64](l.index, r)
		for i := range n {
			*element[T](out, i) = *element[T](table, int(*element[int64](index, i))*stride)
		}
	}
}

//go:noinline
func gatherDense[T any](out []T, table unsafe.Pointer, index []int64, step, stride int) {
	out = out[:len(index)]
	if step == 0 && stride == 1 {
		for i, p := range index {
			out[i] = *element[T](table, int(p))
		}
		return
	}
	for i, p := range index {
		out[i] = *element[T](table, i*step+int(p)*stride)
	}
}

//go:noinline
func scatterDense[T any](table unsafe.Pointer, in []T, index []int64, step, stride int) {
	in = in[:len(index)]
	for i, p := range index {
		*element[T](table, i*step+int(p)*stride) = in[i]
	}
}

//go:noinline
func scatterAddDense[T number](table unsafe.Pointer, in []T, index []int64, step, stride int) {
	in = in[:len(index)]
	for i, p := range index {
		*element[T](table, i*step+int(p)*stride) += in[i]
	}
}

//go:noinline
func scatterAddOne[T number](table unsafe.Pointer, value T, index []int64, step, stride int) {
	if step == 0 && stride == 1 { // a histogram
		for ; len(index) >= 4; index = index[4:] { // loaded ahead of the stores, as in dealWords
			a, b, c, d := index[0], index[1], index[2], index[3]
			*element[T](table, int(a)) += value
			*element[T](table, int(b)) += value
			*element[T](table, int(c)) += value
			*element[T](table, int(d)) += value
		}
		for _, p := range index {
			*element[T](table, int(p)) += value
		}
		return
	}
	for i, p := range index {
		*element[T](table, i*step+int(p)*stride) += value
	}
}

func (wordLoops[T]) scatter(l lookup) {
	for r := range l.rows {
		flat, table := rowOf[T](l.flat, r), rowOf[T](l.table, r)
		switch index := rowOf[int64](l.index, r); {
		case l.movesRows():
			moveWords[T](l.n, indexedRow[T](&l, r), l.table.step, flat, l.flat.step)
		case l.isDense():
			scatterDense(table, slice[T](flat, l.n), slice[int64](index, l.n), l.table.step, l.stride)
		default:
			scatterStrided[T](table, flat, index, &l)
		}
	}
}

//go:noinline
func scatterStrided[T any](table, in, index unsafe.Pointer, l *lookup) {
	step, inStep, indexStep, stride := l.table.step, l.flat.step, l.index.step, l.stride
	for i := range l.n {
		at := i*step + int(*element[int64](index, i*indexStep))*stride
		*element[T](table, at) = *element[T](in, i*inStep)
	}
}

func (laneLoopsFor[T, Wide]) scatterReduce(op prim.ReduceOp, rows loops, l lookup) {
	combiner := op.Combiner()
	for r := range l.rows {
		flat, table := rowOf[T](l.flat, r), rowOf[T](l.table, r)
		switch index := rowOf[int64](l.index, r); {
		case l.movesRows() && l.flat.step == 1 && l.table.step == 1:
			to := indexedRow[T](&l, r)
			rows.binary(combiner, l.n, to, to, flat)
		case op == prim.Sum && l.isDense():
			scatterAddDense(table, slice[T](flat, l.n), slice[int64](index, l.n), l.table.step, l.stride)
		case op == prim.Sum && l.flat.step == 0 && l.index.step == 1:
			scatterAddOne(table, *(*T)(flat), slice[int64](index, l.n), l.table.step, l.stride)
		default:
			combineStrided[T](op, table, flat, index, &l)
		}
	}
}

func combineStrided[T number](op prim.ReduceOp, table, in, index unsafe.Pointer, l *lookup) {
	step, inStep, indexStep, stride := l.table.step, l.flat.step, l.index.step, l.stride
	for i := range l.n {
		to := element[T](table, i*step+int(*element[int64](index, i*indexStep))*stride)
		switch v := *element[T](in, i*inStep); op {
		case prim.Sum:
			*to += v
		case prim.Prod:
			*to *= v
		case prim.Max:
			*to = max(*to, v)
		case prim.Min:
			*to = min(*to, v)
		default:
			panic(noKernel(op))
		}
	}
}
