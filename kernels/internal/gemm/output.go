package gemm

import "github.com/strut/strut/internal/prim"

// output is where a product goes, and what is done to it on the way.
type output struct {
	c          Operand
	addends    addends
	activation func(dst, x []float32)
}

// addends have the shape of C, or are absent. Only the first may be C itself.
type addends [3]Operand

func (o *output) block(i, j, rows, cols int) output {
	part := output{c: o.c.Block(i, j, rows, cols), activation: o.activation}
	for n := range o.addends {
		if addend := &o.addends[n]; addend.present() {
			part.addends[n] = addend.Block(i, j, rows, cols)
		}
	}
	return part
}

func (o *output) transpose() {
	o.c = o.c.T()
	for n := range o.addends {
		if addend := &o.addends[n]; addend.present() {
			*addend = addend.T()
		}
	}
}

// takeStart removes and returns the first addend that a kernel can add to its sums, if any.
func (o *output) takeStart(sums prim.DType) (start Operand) {
	for n := range o.addends {
		if addend := &o.addends[n]; addend.present() && addend.plain(sums) {
			start, *addend = *addend, Operand{}
			break
		}
	}
	return start
}

// finish applies the addends and the activation to sums, in place.
func (o *output) finish(sums Operand) {
	for n := range o.addends {
		if o.addends[n].present() {
			addTo(sums, o.addends[n])
		}
	}
	for i := 0; o.activation != nil && i < sums.Rows; i++ {
		row := elements[float32](sums.row(i))
		o.activation(row, row)
	}
}

// write finishes sums, which it may change, and delivers them to c.
func (o *output) write(sums Operand) {
	if o.c.ColStride != 1 && o.c.RowStride == 1 {
		o.transpose()
		sums = sums.T()
	}
	switch {
	case o.c.plain(sums.DType) && !o.addends[0].present():
		Copy(o.c, sums)
		o.finish(o.c)
		return
	case !sums.denseRows():
		dense, scratch := borrow(sums.DType, sums.Rows, sums.Cols)
		defer scratch.Return()
		Copy(dense, sums)
		sums = dense
	}
	o.finish(sums)
	Copy(o.c, sums)
}
