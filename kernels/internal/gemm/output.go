package gemm

import "github.com/strut/strut/internal/prim"

// output is where a product goes, and what is done to it on the way, in this order. The operands
// have the shape of c, or are absent.
type output struct {
	earlier    Operand // sums so far; only this may be c itself
	bias       Operand
	residual   Operand
	activation func(dst, x []float32)
	c          Operand
}

func (o *output) operands() [4]*Operand {
	return [...]*Operand{&o.earlier, &o.bias, &o.residual, &o.c}
}

// narrow cuts o down to a block.
func (o *output) narrow(i, j, rows, cols int) {
	for _, m := range o.operands() {
		if m.present() {
			m.narrow(i, j, rows, cols)
		}
	}
}

func (o *output) transpose() {
	for _, m := range o.operands() {
		m.transpose()
	}
}

// takeStart removes and returns the first addend that a kernel can add to its sums, if any.
func (o *output) takeStart(sums prim.DType) (start Operand) {
	for _, addend := range [...]*Operand{&o.earlier, &o.bias} {
		if addend.present() && addend.plain(sums) {
			start, *addend = *addend, Operand{}
			break
		}
	}
	return start
}

// finish applies the addends and the activation to sums, in place.
func (o *output) finish(sums Operand) {
	for _, addend := range [...]*Operand{&o.earlier, &o.bias, &o.residual} {
		if addend.present() {
			addTo(sums, *addend)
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
	case o.c.plain(sums.DType) && !o.earlier.present():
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
