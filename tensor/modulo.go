package tensor

import "github.com/strut/strut/internal/prim"

// Remainder returns t modulo u, with the sign of u, as in Python.
func (t *Tensor) Remainder(u *Tensor) *Tensor {
	out := t.divide(prim.Remainder, u)
	return out.finish("Remainder",
		wrt(t, out.summing(t, passOn)), wrt(u, remainderGradient.rule, u, t))
}

// Fmod returns t modulo u, with the sign of t, as Go's % does.
func (t *Tensor) Fmod(u *Tensor) *Tensor {
	out := t.divide(prim.Fmod, u)
	return out.finish("Fmod", wrt(t, out.summing(t, passOn)), wrt(u, fmodGradient.rule, u, t))
}

// Rounding dividend/divisor itself would be off by one where that rounds up to a whole number.
var (
	remainderGradient = define("RemainderGrad", 3, func(g, divisor, dividend term) term {
		return g.Mul(dividend.With(prim.Remainder, divisor).Sub(dividend).Div(divisor).Map(prim.Round))
	})
	fmodGradient = define("FmodGrad", 3, func(g, divisor, dividend term) term {
		return g.Mul(dividend.With(prim.Fmod, divisor).Sub(dividend).Div(divisor).Map(prim.Round))
	})
)

// FloorDivide returns t / u rounded down, like Python's //. Integers stay integers.
func (t *Tensor) FloorDivide(u *Tensor) *Tensor {
	return t.divide(prim.FloorDivide, u).finish("FloorDivide", wrt(t, nothing), wrt(u, nothing))
}

func (t *Tensor) divide(op prim.BinaryOp, u *Tensor) *Tensor {
	// An export would refuse the read.
	if resultType(t, u).isInteger() && !meet(t, u).Traced() && u.EqScalar(0).Any().Item() != 0 {
		failf([]*Tensor{t, u}, "integer division by zero")
	}
	return binary(op, t, u)
}

// RemainderScalar returns t modulo v, with the sign of v.
func (t *Tensor) RemainderScalar(v float64) *Tensor {
	return t.divideByScalar("RemainderScalar", prim.Remainder, v, passOn)
}

// FmodScalar returns t modulo v, with the sign of t.
func (t *Tensor) FmodScalar(v float64) *Tensor {
	return t.divideByScalar("FmodScalar", prim.Fmod, v, passOn)
}

// FloorDivideScalar returns t / v rounded down.
func (t *Tensor) FloorDivideScalar(v float64) *Tensor {
	if v == -1 && t.DType().isInteger() {
		return t.Neg() // which never wraps around
	}
	return t.divideByScalar("FloorDivideScalar", prim.FloorDivide, v, nothing)
}

func (t *Tensor) divideByScalar(name string, op prim.BinaryOp, v float64, r rule) *Tensor {
	if v == 0 && !t.DType().isDifferentiable() {
		t.failf("integer division by zero")
	}
	return binaryScalar(op, t, v).finishWith(name, attributes{numbers("value", v)}, wrt(t, r))
}
