package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// complexBinary is binary for a complex dtype. Like that it records nothing.
func complexBinary(op prim.BinaryOp, dtype DType, a, b *Tensor) *Tensor {
	layout := resultLayout(a, b)
	scales := op == prim.Mul || op == prim.Div
	if scales && !b.isComplex() {
		return a.Detach().To(dtype).scaled(op, b, layout)
	}
	if op == prim.Mul && !a.isComplex() {
		return b.Detach().To(dtype).scaled(op, a, layout)
	}
	if op == prim.Add || op == prim.Sub {
		out := result(dtype, layout, a, b)
		out.backend().Binary(op, out.operand().Pairs(),
			a.operandAs(dtype, out.shape()).Pairs(), b.operandAs(dtype, out.shape()).Pairs())
		return out
	}
	if kernel, ok := a.backend().(prim.ComplexKernels); ok && scales {
		out := result(dtype, layout, a, b)
		kernel.BinaryComplex(op, out.operand(),
			a.operandAs(dtype, out.shape()), b.operandAs(dtype, out.shape()))
		return out
	}
	p, q := a.Detach().To(dtype).parts()
	r, s := b.Detach().To(dtype).parts()
	switch op {
	case prim.Mul:
		return Complex(p.Mul(r).Sub(q.Mul(s)), p.Mul(s).Add(q.Mul(r)))
	case prim.Div:
		return quotient(p, q, r, s)
	case prim.Eq:
		return p.Eq(r).LogicalAnd(q.Eq(s))
	case prim.Ne:
		return p.Ne(r).LogicalOr(q.Ne(s))
	}
	failf([]*Tensor{a, b}, "is not defined for %v; take Real, Imag or Abs first", dtype)
	return nil
}

// mulConjugate returns t·Conj(u).
func (t *Tensor) mulConjugate(u *Tensor) *Tensor {
	if !u.isComplex() {
		return t.Mul(u)
	}
	kernel, ok := t.backend().(prim.ConjugateKernels)
	if !ok || t.DType() != u.DType() || records(t, u) {
		return t.Mul(u.Conj())
	}
	out := result(t.DType(), resultLayout(t, u), t, u)
	kernel.MulConjugate(out.operand(),
		t.operandAs(t.DType(), out.shape()), u.operandAs(t.DType(), out.shape()))
	return out.finish("MulConjugate", from(t), from(u))
}

// scaled multiplies or divides the complex t by the real u, and records nothing.
func (t *Tensor) scaled(op prim.BinaryOp, u *Tensor, layout *prim.Layout) *Tensor {
	out := result(t.DType(), layout, t, u)
	z, by := t.operandAs(t.DType(), out.shape()), u.operandAs(t.DType().real(), out.shape())
	for which := range 2 {
		out.backend().Binary(op, out.operand().Part(which), z.Part(which), by)
	}
	return out
}

// quotient returns (p + iq)/(r + is). It scales the divisor first, whose square may overflow.
func quotient(p, q, r, s *Tensor) *Tensor {
	scale := r.Abs().Maximum(s.Abs())
	zero := scale.EqScalar(0)
	scale = scale.MaskedFill(zero, 1)
	u, v := r.Div(scale).MaskedFill(zero, 1), s.Div(scale)
	divisor := r.Mul(u).Add(s.Mul(v))
	return Complex(p.Mul(u).Add(q.Mul(v)).Div(divisor), q.Mul(u).Sub(p.Mul(v)).Div(divisor))
}

// complexScalar is binaryScalar for a complex t.
func complexScalar(op prim.BinaryOp, t *Tensor, v float64) *Tensor {
	if op != prim.Mul && op != prim.Div {
		return complexBinary(op, t.DType(), t, t.Factory().Full(v))
	}
	out := result(t.DType(), t.layout().Packed(), t)
	t.backend().BinaryScalar(op, out.operand().Pairs(), t.operand().Pairs(), prim.Number(v))
	return out
}

// mapComplex applies a unary op to the complex t.
func (t *Tensor) mapComplex(name string, op prim.UnaryOp) *Tensor {
	re, im := t.parts()
	switch op {
	case prim.Abs:
		out := result(re.DType(), t.layout().Packed(), t)
		t.backend().Binary(prim.Hypot, out.operand(), re.operand(), im.operand())
		return out.finish(name, wrt(t, func(g *Tensor, s saved) *Tensor {
			zero := s[1].EqScalar(0)
			return s[0].Div(s[1].MaskedFill(zero, 1)).Mul(g.MaskedFill(zero, 0))
		}, t, out))
	case prim.Exp:
		out := Polar(re.Exp(), im)
		return out.finish(name, wrt(t, timesSaved, out))
	case prim.Log:
		return Complex(re.Hypot(im).Log(), im.Atan2(re)).finish(name, wrt(t, overSaved, t))
	case prim.Sqrt:
		out := principalRoot(re, im)
		return out.finish(name, wrt(t, func(g *Tensor, s saved) *Tensor {
			return overSaved(g, s).MulScalar(0.5)
		}, out))
	case prim.Rsqrt:
		return t.Sqrt().Reciprocal()
	case prim.Reciprocal:
		return t.Factory().Ones().Div(t)
	}
	t.needReal()
	return nil
}

// principalRoot returns the square root of re + i·im whose real part is not negative. Its larger
// part comes from a sum that cannot cancel, and the smaller one from that.
func principalRoot(re, im *Tensor) *Tensor {
	larger := re.Hypot(im).MulScalar(0.5).Add(re.Abs().MulScalar(0.5)).Sqrt()
	smaller := im.Div(larger.MaskedFill(larger.EqScalar(0), 1)).MulScalar(0.5)
	left := re.LtScalar(0)
	return Complex(Where(left, smaller.Abs(), larger), Where(left, larger.CopySign(im), smaller))
}

// complexPower returns t to the power of u, of which at least one is complex.
func (t *Tensor) complexPower(u *Tensor) *Tensor {
	dtype := resultType(t, u)
	t, u = t.To(Complex128), u.To(Complex128) // Exp magnifies the rounding of its argument
	// The logarithm never sees a zero. The powers of that are set by hand.
	zero := t.EqScalar(0)
	power := t.MaskedFill(zero, 1).Log().Mul(u).Exp()
	ofZero := Where(u.EqScalar(1), t, u.Factory().Zeros()).MaskedFill(u.Real().LeScalar(0), math.Inf(1))
	return Where(zero, ofZero.MaskedFill(u.EqScalar(0), 1), power).To(dtype)
}

// complexPowerScalar multiplies where it can, which is faster and more exact than a logarithm.
func (t *Tensor) complexPowerScalar(v float64) *Tensor {
	const mostMultiplied = 64
	switch {
	case v == 0:
		return t.OnesLike().finishWith("PowScalar", attributes{numbers("value", v)}, wrt(t, nothing))
	case v == 0.5:
		return t.Sqrt()
	case v == 1:
		return t.Clone()
	case v != math.Trunc(v) || math.Abs(v) > mostMultiplied:
		return t.complexPower(t.Factory().Full(v))
	case v < 0:
		return t.Reciprocal().complexPowerScalar(-v)
	case int(v)%2 == 1:
		return t.complexPowerScalar(v - 1).Mul(t)
	case v == 2:
		return t.Mul(t)
	}
	return t.Mul(t).complexPowerScalar(v / 2)
}

// complexProducts multiplies up each row of the complex matrix t, by halves.
func (t *Tensor) complexProducts() *Tensor {
	for t = t.PadValue(1, 0, bit(t.Size(1) == 0)); t.Size(1) > 1; {
		halves := t.PadValue(1, 0, t.Size(1)%2).Chunk(1, 2)
		t = halves[0].Mul(halves[1])
	}
	return t.Squeeze(1)
}

// complexMatMul is MatMul where an operand is complex. It takes one real product, since
//
//	[x y] · [ p q]  =  [xp-yq  xq+yp]
//	        [-q p]
func (t *Tensor) complexMatMul(u *Tensor) *Tensor {
	if t.DType().real() != u.DType().real() {
		failf([]*Tensor{t, u}, "the operands need parts of one dtype; convert with To")
	}
	switch {
	case t.Rank() == 0 || u.Rank() == 0 || t.Size(-1) != u.Size(max(u.Rank()-2, 0)):
		return t.Real().matMul(u.Real()) // which refuses them
	case u.Rank() == 1:
		return t.complexMatMul(u.Unsqueeze(1)).Squeeze(-1)
	}
	u = u.To(promote(u.DType(), Complex64))
	right := u.ViewAsReal().Flatten(-2, -1)
	if t.isComplex() {
		turned := Stack(-1, u.Imag().Neg(), u.Real()).Flatten(-2, -1)
		t, right = t.ViewAsReal().Flatten(-2, -1), Stack(-2, right, turned).Flatten(-3, -2)
	}
	return t.matMul(right).Unflatten(-1, u.Size(-1), 2).asComplex()
}
