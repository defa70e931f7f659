package tensor

import "github.com/strut/strut/internal/prim"

// BitwiseAnd returns t & u, for integers or bools.
func (t *Tensor) BitwiseAnd(u *Tensor) *Tensor { return t.discrete("BitwiseAnd", prim.BitwiseAnd, u) }

// BitwiseOr returns t | u, for integers or bools.
func (t *Tensor) BitwiseOr(u *Tensor) *Tensor { return t.discrete("BitwiseOr", prim.BitwiseOr, u) }

// BitwiseXor returns t ^ u, for integers or bools.
func (t *Tensor) BitwiseXor(u *Tensor) *Tensor { return t.discrete("BitwiseXor", prim.BitwiseXor, u) }

// BitwiseNot flips every bit of an integer, and negates a bool.
func (t *Tensor) BitwiseNot() *Tensor {
	if t.DType() == Bool {
		return t.LogicalNot()
	}
	return unary(prim.BitwiseNot, t).finish("BitwiseNot", from(t))
}

// BitwiseLeftShift returns t << u. A negative u shifts all bits out.
func (t *Tensor) BitwiseLeftShift(u *Tensor) *Tensor {
	return t.discrete("BitwiseLeftShift", prim.ShiftLeft, u)
}

// BitwiseRightShift returns t >> u, which keeps the sign. A negative u shifts all bits out.
func (t *Tensor) BitwiseRightShift(u *Tensor) *Tensor {
	return t.discrete("BitwiseRightShift", prim.ShiftRight, u)
}
