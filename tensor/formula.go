package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
)

// A term is a value in the definition of a pointwise function.
type term = formula.Term

var constant = formula.Constant

// A pointwise is an elementwise function of several steps, such as an activation or a derivative.
// The CPU runs all steps on one piece of the operands after another, so it reads and writes
// memory once, and rounds to 16 bits once. For another device, or to be differentiated, the steps
// run as ops.
type pointwise struct {
	name    string
	formula *prim.Formula
	numbers prim.FormulaNumbers
}

// define takes a function of so many tensors, and then of the numbers that are given to with.
func define[D formula.Definition](name string, tensors int, definition D) pointwise {
	return pointwise{name: name, formula: formula.New(tensors, definition)}
}

// as says that a newly defined p is the formula of a shortcut.
func (p pointwise) as(shortcut prim.Shortcut) pointwise {
	p.formula.Shortcut = shortcut
	return p
}

func (p pointwise) with(numbers ...float64) pointwise {
	copy(p.numbers[:], numbers)
	return p
}

// values returns p of the inputs, computed in the precision of in and stored as dtype. It records
// nothing.
func (p pointwise) values(dtype, in DType, inputs ...*Tensor) *Tensor {
	in = in.computed()
	kernel, ok := inputs[0].backend().(prim.FormulaKernels)
	if !ok {
		return p.unfused(in, inputs).To(dtype)
	}
	out := result(dtype, resultLayout(inputs...), inputs...)
	kernel.Evaluate(out.operand(), p.call(in, out.shape(), inputs))
	return out
}

// folded is reduce for p of one or two inputs, the first of which has the shape that is folded.
// It computes and gives the dtype in.
func (p pointwise) folded(
	op prim.ReduceOp, in DType, f folding, shape []int, inputs ...*Tensor,
) *Tensor {
	kernel, ok := inputs[0].backend().(prim.FormulaKernels)
	if !ok {
		return p.unfused(in, inputs).reduce(op, f, shape)
	}
	out := result(in, prim.RowMajor(shape...), inputs...)
	kernel.Fold(op, out.operand().With(prim.RowMajor(f.kept...)), p.call(in, inputs[0].shape(), inputs))
	return out
}

func (p pointwise) call(in DType, shape []int, inputs []*Tensor) prim.FormulaCall {
	call := prim.FormulaCall{Formula: p.formula, In: in.prim(), Numbers: p.numbers}
	for i, t := range inputs {
		call.Tensors[i] = t.operandAs(t.DType(), shape)
	}
	return call
}

func (p pointwise) unfused(in DType, inputs []*Tensor) *Tensor {
	detached := make([]*Tensor, len(inputs))
	for i, t := range inputs {
		detached[i] = t.Detach()
	}
	return p.composed(in, detached...)
}

// finish is the exit of an op whose result out is p's values.
func (p pointwise) finish(out *Tensor, inputs ...core.Partial) *Tensor {
	return out.finishWith(p.name, attributes{numbers("numbers", p.numbers[:]...)}, inputs...)
}

// of returns p of the floating-point t. The gradient gets the same numbers.
func (p pointwise) of(t *Tensor, gradient pointwise) *Tensor {
	t.needFloat()
	gradient.numbers = p.numbers
	return p.finish(p.values(t.DType(), t.DType(), t), wrt(t, gradient.rule, t))
}

// ofPair returns p of t and u, in floating point even for integers. Each gradient is a function
// of g, its own operand and the other one.
func (p pointwise) ofPair(t, u *Tensor, forT, forU pointwise) *Tensor {
	t.needReal()
	u.needReal()
	dtype := resultType(t, u).orFloat()
	return p.finish(p.values(dtype, dtype, t, u), wrt(t, forT.rule, t, u), wrt(u, forU.rule, u, t))
}

// rule makes p, a function of g and the saved tensors, the rule for an input that has the shape
// and dtype of the first of those.
func (p pointwise) rule(g *Tensor, s saved) *Tensor {
	inputs, partials := []*Tensor{g, s[0], s[1]}, []core.Partial{from(g), from(s[0]), from(s[1])}
	if s[1] == nil {
		inputs, partials = inputs[:2], partials[:2]
	}
	dtype := g.DType().computed()
	if records(inputs...) {
		return p.composed(dtype, inputs...)
	}
	if s[0].Numel() >= g.Numel() { // or else the terms of a sum must not be rounded one by one
		dtype = gradientType(s[0].DType(), g)
	}
	return p.finish(p.values(dtype, g.DType(), inputs...), partials...)
}

// spreading is rule for the terms of a reduction, whose gradient has no folded dimensions.
func (p pointwise) spreading(f folding) rule {
	return func(g *Tensor, s saved) *Tensor { return p.rule(g.Reshape(f.kept...), s) }
}

// composed runs p's steps as ops in dtype.
func (p pointwise) composed(dtype DType, inputs ...*Tensor) *Tensor {
	terms := p.formula.Terms
	values := make([]*Tensor, len(terms))
	for i, t := range terms {
		arg := func(i int) *Tensor { return values[t.Args[i]] }
		number := func(i int) float64 { return terms[t.Args[i]].Scalar(&p.numbers) }
		switch {
		case t.Slot == prim.NoSlot:
		case t.IsScalar():
			values[i] = inputs[0].factoryOf(dtype).Full(t.Scalar(&p.numbers))
		case t.Kind == prim.TensorTerm:
			values[i] = inputs[t.Index].To(dtype)
		case t.Kind == prim.UnaryTerm:
			values[i] = unaryMethods()[t.Unary](arg(0))
		case t.Kind == prim.ChoiceTerm:
			values[i] = Where(binaryMethods()[t.Binary](arg(0), arg(1)), arg(2), arg(3))
		case t.Kind == prim.BoundedTerm:
			bounded := arg(0).AddScalar(number(1)).withScalar(prim.Maximum, number(2))
			values[i] = bounded.withScalar(prim.Minimum, number(3)).MulScalar(number(4))
		case terms[t.Args[1]].IsScalar():
			values[i] = arg(0).withScalar(t.Binary, number(1))
		default:
			values[i] = binaryMethods()[t.Binary](arg(0), arg(1))
		}
	}
	return values[len(values)-1]
}

// unaryMethods and binaryMethods have the ops that formulas use.
func unaryMethods() [prim.UnaryOpCount]func(*Tensor) *Tensor {
	return [prim.UnaryOpCount]func(*Tensor) *Tensor{
		prim.Neg: (*Tensor).Neg, prim.Abs: (*Tensor).Abs, prim.Sign: (*Tensor).Sign,
		prim.ReLU: (*Tensor).ReLU, prim.Round: (*Tensor).Round, prim.Trunc: (*Tensor).Trunc,
		prim.Exp: (*Tensor).Exp, prim.Expm1: (*Tensor).Expm1, prim.Log: (*Tensor).Log,
		prim.Log1p: (*Tensor).Log1p, prim.Sqrt: (*Tensor).Sqrt, prim.Rsqrt: (*Tensor).Rsqrt,
		prim.Sin: (*Tensor).Sin, prim.Cos: (*Tensor).Cos, prim.Sinh: (*Tensor).Sinh,
		prim.Cosh: (*Tensor).Cosh, prim.Sigmoid: (*Tensor).Sigmoid,
	}
}

func binaryMethods() [prim.BinaryOpCount]func(t, u *Tensor) *Tensor {
	return [prim.BinaryOpCount]func(t, u *Tensor) *Tensor{
		prim.Add: (*Tensor).Add, prim.Sub: (*Tensor).Sub, prim.Mul: (*Tensor).Mul,
		prim.Div: (*Tensor).Div, prim.Pow: (*Tensor).Pow, prim.Remainder: (*Tensor).Remainder, prim.Fmod: (*Tensor).Fmod,

		prim.Maximum: (*Tensor).Maximum, prim.Minimum: (*Tensor).Minimum,
		prim.CopySign: (*Tensor).CopySign, prim.Hypot: (*Tensor).Hypot, prim.Eq: (*Tensor).Eq,
		prim.Lt: (*Tensor).Lt, prim.Le: (*Tensor).Le,
	}
}

func (t *Tensor) withScalar(op prim.BinaryOp, v float64) *Tensor {
	switch op {
	case prim.Add:
		return t.AddScalar(v)
	case prim.Mul:
		return t.MulScalar(v)
	case prim.Pow:
		return t.PowScalar(v)
	case prim.Polygamma:
		return t.polygamma(v)
	}
	return binaryMethods()[op](t, t.Factory().Full(v))
}
