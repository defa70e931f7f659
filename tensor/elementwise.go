package tensor

import "github.com/strut/strut/internal/prim"

// unary, binary and binaryScalar run an elementwise kernel and record nothing.

// unaryType returns the dtype in which op runs on t.
func unaryType(op prim.UnaryOp, t *Tensor) DType {
	dtype := t.DType()
	if op.Takes(prim.DType(dtype)) {
		return dtype
	}
	t.needReal()
	if op.Takes(prim.Int64) || !op.Takes(prim.DType(dtype.orFloat())) {
		t.failf("is not defined for %v; convert it with To", dtype)
	}
	return dtype.orFloat()
}

func unary(op prim.UnaryOp, t *Tensor) *Tensor {
	dtype := unaryType(op, t)
	out := result(DType(op.Result(prim.DType(dtype))), t.layout().Packed(), t)
	t.backend().Unary(op, out.operand(), t.operandAs(dtype, t.shape()))
	return out
}

// binaryKernel returns the op to run on operands promoted to dtype, the dtype to
// run it in and the dtype of the result.
func binaryKernel(
	op prim.BinaryOp, dtype DType, operands ...*Tensor,
) (_ prim.BinaryOp, in, out DType) {
	switch {
	case op.Takes(prim.DType(dtype)):
	case !op.Takes(prim.Int64) && op.Takes(prim.DType(dtype.orFloat())):
		dtype = dtype.orFloat()
	case dtype != Bool:
		failf(operands, "is not defined for %v; convert with To", dtype)
	case op == prim.Add:
		op = prim.Maximum
	case op == prim.Mul:
		op = prim.Minimum
	default:
		failf(operands, "is not defined for bool; convert with To, or use the logical ops")
	}
	return op, dtype, DType(op.Result(prim.DType(dtype)))
}

func binary(op prim.BinaryOp, a, b *Tensor) *Tensor {
	promoted := resultType(a, b)
	if promoted.IsComplex() {
		return complexBinary(op, promoted, a, b)
	}
	op, in, dtype := binaryKernel(op, promoted, a, b)
	computed := dtype
	if roundsAnOperand(dtype, a, b) {
		in, computed = Float32, Float32
	}
	out := result(computed, resultLayout(a, b), a, b)
	left, right := in, in
	if a.DType() != b.DType() {
		left, right = a.readAs(op, in), b.readAs(op, in)
	}
	shape := out.shape()
	a.backend().Binary(op, out.operand(), a.operandAs(left, shape), b.operandAs(right, shape))
	if computed != dtype {
		return out.copied(dtype, out.layout())
	}
	return out
}

// readAs returns the dtype that t must have as an operand of op, which is computed in a dtype.
func (t *Tensor) readAs(op prim.BinaryOp, in DType) DType {
	if in == Float32 && t.DType().isHalf() && t.mixesPrecisions() {
		switch op {
		case prim.Add, prim.Sub, prim.Mul, prim.Div:
			return t.DType()
		}
	}
	return in
}

func binaryScalar(op prim.BinaryOp, t *Tensor, v float64) *Tensor {
	dtype := scalarType(t.DType(), v)
	switch {
	case dtype.IsComplex():
		return complexScalar(op, t, v)
	case op.Compares():
		dtype = comparisonType(t.DType(), v)
		v = dtype.nearest(v)
	case dtype.IsFloat():
	case canOverflow(op):
		dtype = arithmeticType(t.DType(), v)
		t.needNoOverflow(op, v, dtype)
	case op == prim.Remainder || op == prim.Fmod || op == prim.FloorDivide:
		t.needExact(v)
	}
	op, in, dtype := binaryKernel(op, dtype, t)
	out := result(dtype, t.layout().Packed(), t)
	t.backend().BinaryScalar(op, out.operand(), t.operandAs(in, t.shape()), prim.Number(v))
	return out
}
