package tensor

// A kernel computes 16-bit values in float32 and rounds once. An op or a derivative of several
// steps has to do the same itself: in 16 bits a square, a count or a term of a sum may overflow
// or vanish although the result fits. The engine rounds a gradient after it has summed it.

// widest returns a 16-bit t in float64, for products and powers that outgrow float32 too.
func (t *Tensor) widest() *Tensor {
	if t.DType().isHalf() {
		return t.To(Float64)
	}
	return t
}

// computed returns the dtype whose arithmetic gives the results of d.
func (d DType) computed() DType { return DType(d.prim().Compute()) }

// gradientType returns the dtype in which a rule that gets g may give the gradient of an input.
// Under float16 autocast that stays in float32, where small values survive.
func gradientType(input DType, g *Tensor) DType {
	if input == Float16 {
		return g.DType()
	}
	return input
}

// inFloat32 returns r for a gradient and saved tensors that are first widened.
func inFloat32(r rule) rule {
	return func(g *Tensor, s saved) *Tensor {
		return r(g.wide(), saved{s[0].wide(), s[1].wide(), s[2].wide()})
	}
}

// summing returns the rule r of an operand of the elementwise op that gave t. If the operand was
// broadcast, r gives the terms of a sum, which must not be rounded to 16 bits one by one.
func (t *Tensor) summing(operand *Tensor, r rule) rule {
	if t.DType().isHalf() && operand.Numel() != t.Numel() {
		return inFloat32(r)
	}
	return r
}

// roundsAnOperand reports whether arithmetic in the dtype in would first cut a or b down to 16
// bits: a count, say, or a float32 tensor without dimensions.
func roundsAnOperand(in DType, a, b *Tensor) bool {
	return in.isHalf() && max(a.DType().Size(), b.DType().Size()) > in.Size()
}
