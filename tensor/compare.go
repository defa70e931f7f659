package tensor

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// discrete runs an op that has no derivative.
func (t *Tensor) discrete(name string, op prim.BinaryOp, u *Tensor) *Tensor {
	return binary(op, t, u).finish(name, from(t), from(u))
}

func (t *Tensor) compareScalar(name string, op prim.BinaryOp, v float64) *Tensor {
	return binaryScalar(op, t, v).finishWith(name, attributes{numbers("value", v)}, from(t))
}

// Eq returns the Bool tensor t == u.
func (t *Tensor) Eq(u *Tensor) *Tensor { return t.discrete("Eq", prim.Eq, u) }

// Ne returns the Bool tensor t != u.
func (t *Tensor) Ne(u *Tensor) *Tensor { return t.discrete("Ne", prim.Ne, u) }

// Lt returns the Bool tensor t < u.
func (t *Tensor) Lt(u *Tensor) *Tensor { return t.discrete("Lt", prim.Lt, u) }

// Le returns the Bool tensor t <= u.
func (t *Tensor) Le(u *Tensor) *Tensor { return t.discrete("Le", prim.Le, u) }

// Gt returns the Bool tensor t > u.
func (t *Tensor) Gt(u *Tensor) *Tensor { return u.Lt(t) }

// Ge returns the Bool tensor t >= u.
func (t *Tensor) Ge(u *Tensor) *Tensor { return u.Le(t) }

// EqScalar returns the Bool tensor t == v.
func (t *Tensor) EqScalar(v float64) *Tensor { return t.compareScalar("EqScalar", prim.Eq, v) }

// NeScalar returns the Bool tensor t != v.
func (t *Tensor) NeScalar(v float64) *Tensor { return t.compareScalar("NeScalar", prim.Ne, v) }

// LtScalar returns the Bool tensor t < v.
func (t *Tensor) LtScalar(v float64) *Tensor { return t.compareScalar("LtScalar", prim.Lt, v) }

// LeScalar returns the Bool tensor t <= v.
func (t *Tensor) LeScalar(v float64) *Tensor { return t.compareScalar("LeScalar", prim.Le, v) }

// GtScalar returns the Bool tensor t > v.
func (t *Tensor) GtScalar(v float64) *Tensor { return t.Gt(t.comparand(v)) }

// GeScalar returns the Bool tensor t >= v.
func (t *Tensor) GeScalar(v float64) *Tensor { return t.Ge(t.comparand(v)) }

// comparand returns v as a scalar tensor that compares with t as v does.
func (t *Tensor) comparand(v float64) *Tensor {
	dtype := comparisonType(t.DType(), v)
	// With one dimension it takes part in promotion like any other tensor.
	return t.factoryOf(dtype).Full(v, slices.Repeat([]int{1}, min(t.Rank(), 1))...)
}

// comparisonType returns the dtype in which to compare d with v. A number that d
// cannot hold must not wrap around: 300 does not equal the uint8 44.
func comparisonType(d DType, v float64) DType {
	switch {
	case d.isDifferentiable() || d.holds(v):
		return d
	case Int64.holds(v):
		return Int64
	}
	return Float64
}

// LogicalNot returns the Bool tensor t == 0.
func (t *Tensor) LogicalNot() *Tensor {
	if t.DType() == Bool {
		return t.LogicalXor(t.Factory().Ones())
	}
	return t.EqScalar(0)
}

// LogicalAnd returns a Bool tensor of where both t and u are not zero.
func (t *Tensor) LogicalAnd(u *Tensor) *Tensor {
	return t.To(Bool).discrete("LogicalAnd", prim.BitwiseAnd, u.To(Bool))
}

// LogicalOr returns a Bool tensor of where t or u is not zero.
func (t *Tensor) LogicalOr(u *Tensor) *Tensor {
	return t.To(Bool).discrete("LogicalOr", prim.BitwiseOr, u.To(Bool))
}

// LogicalXor returns a Bool tensor of where just one of t and u is not zero.
func (t *Tensor) LogicalXor(u *Tensor) *Tensor {
	return t.To(Bool).discrete("LogicalXor", prim.BitwiseXor, u.To(Bool))
}

// IsNaN returns a Bool tensor of where t is NaN.
func (t *Tensor) IsNaN() *Tensor { return t.Ne(t) }

// IsInf returns a Bool tensor of where t is infinite.
func (t *Tensor) IsInf() *Tensor {
	if t.isComplex() {
		return t.ViewAsReal().IsInf().Any(-1)
	}
	return isInf.holdsOf(t.DType(), t)
}

// holdsOf returns a Bool tensor of where p, computed for operands of dtype, is not zero.
func (p pointwise) holdsOf(dtype DType, inputs ...*Tensor) *Tensor {
	if !dtype.IsFloat() {
		dtype = Float64
	}
	partials := make([]core.Partial, len(inputs))
	for i, t := range inputs {
		partials[i] = from(t)
	}
	return p.finish(p.values(Bool, dtype, inputs...), partials...)
}

var (
	isInf = define("IsInf", 1, func(x term) term {
		return x.Abs().Eq(constant(math.Inf(1))).Choose(constant(1), constant(0))
	})
	isFinite = define("IsFinite", 1, func(x term) term {
		return x.Abs().Lt(constant(math.Inf(1))).Choose(constant(1), constant(0))
	})
	isClose = define("IsClose", 2, func(a, b, rtol, atol term) term {
		yes, no, gap := constant(1), constant(0), a.Sub(b).Abs()
		near := gap.Le(b.Abs().Mul(rtol).Add(atol)).Choose(yes, no)
		return a.Eq(b).Choose(yes, gap.Lt(constant(math.Inf(1))).Choose(near, no))
	})
)

// IsFinite returns a Bool tensor of where t is neither NaN nor infinite.
func (t *Tensor) IsFinite() *Tensor {
	if t.isComplex() {
		return t.ViewAsReal().IsFinite().All(-1)
	}
	return isFinite.holdsOf(t.DType(), t)
}

// IsClose returns a Bool tensor of where |t - u| ≤ atol + rtol·|u|. An infinity is close only to
// itself, and NaN to nothing. PyTorch's defaults are 1e-5 and 1e-8.
func (t *Tensor) IsClose(u *Tensor, rtol, atol float64) *Tensor {
	t.needReal()
	u.needReal()
	if !(rtol >= 0 && atol >= 0) {
		t.failf("the tolerances %v and %v must not be negative", rtol, atol)
	}
	return isClose.with(rtol, atol).holdsOf(resultType(t, u), t, u)
}

// Equal reports whether t and u have the same shape and equal elements. NaN equals
// nothing, and nil only nil. For tests, package tensorcmp also shows differences.
func (t *Tensor) Equal(u *Tensor) bool {
	if t == nil || u == nil {
		return t == u
	}
	return slices.Equal(t.shape(), u.shape()) && t.Ne(u).Sum().Item() == 0
}

// AllClose reports whether t and u have the same shape and |t - u| ≤ atol + rtol·|u|
// everywhere. An infinity is close only to itself, and NaN to nothing.
func (t *Tensor) AllClose(u *Tensor, rtol, atol float64) bool {
	if !slices.Equal(t.shape(), u.shape()) {
		return false
	}
	if t.isComplex() || u.isComplex() {
		return slices.EqualFunc(ToSlice[complex128](t), ToSlice[complex128](u), func(v, want complex128) bool {
			return v == want || !cmplx.IsInf(want) && cmplx.Abs(v-want) <= atol+rtol*cmplx.Abs(want)
		})
	}
	want := ToSlice[float64](u)
	for i, v := range ToSlice[float64](t) {
		if v != want[i] && (math.IsInf(want[i], 0) || !(math.Abs(v-want[i]) <= atol+rtol*math.Abs(want[i]))) {
			return false
		}
	}
	return true
}

// Where returns a where the Bool condition holds and b elsewhere. All three broadcast.
func Where(condition, a, b *Tensor) *Tensor {
	if condition.DType() != Bool {
		failf([]*Tensor{condition, a, b},
			"the condition must be bool; make one with a comparison such as NeScalar(0)")
	}
	dtype := resultType(a, b)
	out := result(dtype, resultLayout(a, b, condition), condition, a, b)
	shape := out.shape()
	out.backend().Where(out.operand(), condition.operandAs(Bool, shape),
		a.operandAs(dtype, shape), b.operandAs(dtype, shape))
	return out.finish("Where", from(condition),
		wrt(a, out.summing(a, insideMask), condition), wrt(b, out.summing(b, outsideMask), condition))
}

func insideMask(g *Tensor, s saved) *Tensor  { return Where(s[0], g, g.Factory().Zeros()) }
func outsideMask(g *Tensor, s saved) *Tensor { return g.MaskedFill(s[0], 0) }

// MaskedFill returns a copy of t with value where the Bool mask holds. Both broadcast.
func (t *Tensor) MaskedFill(mask *Tensor, value float64) *Tensor {
	return Where(mask, t.Factory().Full(value), t)
}
