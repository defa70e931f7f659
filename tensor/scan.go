package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// CumSum returns the running sums along dim. Integers and bools give Int64.
func (t *Tensor) CumSum(dim int) *Tensor {
	axis := t.axis(dim)
	if t.isComplex() {
		return Complex(t.Real().CumSum(dim), t.Imag().CumSum(dim))
	}
	return t.scan(prim.CumSum, axis).finishWith("CumSum", attributes{ints("dim", axis)},
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.sumsFromEnd(axis) }))
}

// scan runs op along axis, and records nothing.
func (t *Tensor) scan(op prim.ScanOp, axis int) *Tensor {
	t.needReal()
	dtype := t.DType()
	if !dtype.IsFloat() {
		dtype = Int64
	}
	if t.Rank() == 0 {
		return t.copied(dtype, t.layout().RowMajor())
	}
	out := result(dtype, t.layout().RowMajor(), t)
	t.backend().Scan(op, out.operand(), t.operandAs(dtype, t.shape()), axis)
	return out
}

func (t *Tensor) sumsFromEnd(axis int) *Tensor { return t.Flip(axis).CumSum(axis).Flip(axis) }

// CumProd returns the running products along dim. Integers and bools give Int64. Its gradient
// waits for the device, to learn whether there is a zero.
func (t *Tensor) CumProd(dim int) *Tensor {
	axis := t.axis(dim)
	if t.DType().isHalf() {
		return t.wide().CumProd(dim).To(t.DType())
	}
	out := t.scan(prim.CumProd, axis)
	gradient := func(g *Tensor, s saved) *Tensor {
		x, products := s[0], s[1]
		if x.Rank() == 0 || x.Size(axis) <= 1 {
			return g
		}
		if x.EqScalar(0).Any().Item() == 0 {
			return g.Mul(products).sumsFromEnd(axis).Div(x)
		}
		earlier := Cat(axis, x.Narrow(axis, 0, 1).OnesLike(), products.Slice(axis, 0, -1))
		return earlier.Mul(g.discountedSums(axis, x.Slice(axis, 1, End)))
	}
	return out.finishWith("CumProd", attributes{ints("dim", axis)}, wrt(t, gradient, t, out))
}

// discountedSums returns r with r[i] = t[i] + factors[i]·r[i+1] along axis, where factors is one
// shorter than t. Each round doubles how far the sums reach, and none divides.
func (t *Tensor) discountedSums(axis int, factors *Tensor) *Tensor {
	for reach := 1; reach < t.Size(axis); reach *= 2 {
		later := factors.Mul(t.Slice(axis, reach, End))
		t = Cat(axis, t.Slice(axis, 0, -reach).Add(later), t.Slice(axis, -reach, End))
		factors = factors.Slice(axis, 0, -reach).Mul(factors.Slice(axis, reach, End))
	}
	return t
}

// LogCumSumExp returns Log(CumSum(Exp(t))) along dim, without overflow.
func (t *Tensor) LogCumSumExp(dim int) *Tensor {
	axis, dtype := t.axis(dim), t.DType().orFloat()
	x := t.To(dtype).wide()
	out := x.scan(prim.LogCumSumExp, axis)
	gradient := func(g *Tensor, s saved) *Tensor {
		if g.Rank() == 0 {
			return g
		}
		// Nothing has been summed where the result is -Inf, and no difference may be NaN there.
		logs := s[1].ClampMin(-math.MaxFloat32)
		if g.DType() == Float64 {
			logs = s[1].ClampMin(-math.MaxFloat64)
		}
		decay := logs.Slice(axis, 0, -1).Sub(logs.Slice(axis, 1, End)).Exp()
		return s[0].Sub(logs).Exp().Mul(g.discountedSums(axis, decay))
	}
	out.finishWith("LogCumSumExp", attributes{ints("dim", axis)}, wrt(x, gradient, x, out))
	return out.To(dtype)
}

// CumMax returns the largest value so far along dim, and its Int64 position. Of equal values
// the last is taken, and NaN is the largest.
func (t *Tensor) CumMax(dim int) (values, indices *Tensor) {
	return t.runningExtremes("CumMax", prim.Max, dim)
}

// CumMin is CumMax for the smallest value. NaN wins here too.
func (t *Tensor) CumMin(dim int) (values, indices *Tensor) {
	return t.runningExtremes("CumMin", prim.Min, dim)
}

func (t *Tensor) runningExtremes(name string, op prim.ReduceOp, dim int) (values, indices *Tensor) {
	t.needReal()
	axis, layout := t.axis(dim), t.layout().RowMajor()
	if t.Rank() == 0 {
		return t.Clone(), result(Int64, layout, t).filled(0)
	}
	values, indices = result(t.DType(), layout, t), result(Int64, layout, t)
	t.backend().ArgScan(op, values.operand(), indices.operand(), t.operand(), axis)
	indices.finishWith(name, attributes{ints("dim", axis)}, from(t))
	return values.finishGather(t, axis, indices, passOn), indices
}

// Diff returns each element along dim less the one before it, so the result is one shorter.
// For bools it tells whether the two differ.
func (t *Tensor) Diff(dim int) *Tensor {
	later, earlier := t.Slice(dim, 1, End), t.Slice(dim, 0, -1)
	if t.DType() == Bool {
		return later.Ne(earlier)
	}
	return later.Sub(earlier)
}
