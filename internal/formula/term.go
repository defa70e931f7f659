package formula

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// A Term is a value in a formula. One that is used twice is computed once. Its methods mean what
// those of a tensor do.
type Term = *node

type node struct {
	term prim.Term
	args []Term
}

// Constant returns v as a term.
func Constant(v float64) Term { return &node{term: prim.Term{Kind: prim.ConstantTerm, Value: v}} }

// Map returns op of t.
func (t *node) Map(op prim.UnaryOp) Term {
	return &node{prim.Term{Kind: prim.UnaryTerm, Unary: op}, []Term{t}}
}

// With returns op of t and u.
func (t *node) With(op prim.BinaryOp, u Term) Term {
	return &node{prim.Term{Kind: prim.BinaryTerm, Binary: op}, []Term{t, u}}
}

func (t *node) Add(u Term) Term { return t.With(prim.Add, u) }
func (t *node) Sub(u Term) Term { return t.With(prim.Sub, u) }
func (t *node) Mul(u Term) Term { return t.With(prim.Mul, u) }
func (t *node) Div(u Term) Term { return t.With(prim.Div, u) }

func (t *node) AddScalar(v float64) Term { return t.Add(Constant(v)) }
func (t *node) MulScalar(v float64) Term { return t.Mul(Constant(v)) }
func (t *node) DivScalar(v float64) Term { return t.Div(Constant(v)) }

func (t *node) Neg() Term     { return t.Map(prim.Neg) }
func (t *node) Abs() Term     { return t.Map(prim.Abs) }
func (t *node) Exp() Term     { return t.Map(prim.Exp) }
func (t *node) Log() Term     { return t.Map(prim.Log) }
func (t *node) Log1p() Term   { return t.Map(prim.Log1p) }
func (t *node) Sigmoid() Term { return t.Map(prim.Sigmoid) }
func (t *node) Sqrt() Term    { return t.Map(prim.Sqrt) }
func (t *node) Square() Term  { return t.Mul(t) }

// OneMinus returns 1 - t.
func (t *node) OneMinus() Term { return Constant(1).Sub(t) }

// Bounded returns t + shift, limited to [low, high], times scale. All four are numbers.
func (t *node) Bounded(shift, low, high, scale Term) Term {
	return &node{prim.Term{Kind: prim.BoundedTerm}, []Term{t, shift, low, high, scale}}
}

// Clamp limits t to the numbers low and high.
func (t *node) Clamp(low, high Term) Term {
	return t.Bounded(Constant(math.Copysign(0, -1)), low, high, Constant(1)) // -0 keeps both zeros
}

// A Condition is a comparison of two terms. It is false where either is NaN.
type Condition struct {
	op   prim.BinaryOp
	a, b Term
}

func (t *node) Eq(u Term) Condition { return Condition{prim.Eq, t, u} }
func (t *node) Lt(u Term) Condition { return Condition{prim.Lt, t, u} }
func (t *node) Le(u Term) Condition { return Condition{prim.Le, t, u} }
func (t *node) Gt(u Term) Condition { return u.Lt(t) }

// Choose returns yes where c holds, and no elsewhere.
func (c Condition) Choose(yes, no Term) Term {
	return &node{prim.Term{Kind: prim.ChoiceTerm, Binary: c.op}, []Term{c.a, c.b, yes, no}}
}
