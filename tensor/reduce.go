package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// folding says which dimensions a reduction folds.
type folding struct {
	kept    []int // the result's shape with the folded dimensions at size one
	dropped []int // the same without them
	axes    []int // those that are folded
	count   int   // elements folded into each result
}

func (t *Tensor) fold(dims []int) folding {
	axes := t.axes(dims)
	if len(axes) == 0 {
		axes = t.allAxes()
	}
	f := folding{kept: t.Shape(), dropped: make([]int, 0, t.Rank()), axes: axes, count: 1}
	for d, size := range t.shape() {
		if slices.Contains(axes, d) {
			f.kept[d], f.count = 1, f.count*size
		} else {
			f.dropped = append(f.dropped, size)
		}
	}
	return f
}

// reduce folds t to f.kept, presented as shape, and records nothing.
func (t *Tensor) reduce(op prim.ReduceOp, f folding, shape []int) *Tensor {
	if op == prim.Max || op == prim.Min {
		t.needReal()
		t.needElements(f)
	} else if !t.DType().isDifferentiable() {
		return t.reduceIn(Int64, op, f, shape)
	}
	return t.reduceIn(t.DType(), op, f, shape)
}

// reduceIn is reduce in a dtype that may be wider than t's.
func (t *Tensor) reduceIn(dtype DType, op prim.ReduceOp, f folding, shape []int) *Tensor {
	if op != prim.Sum {
		t.needReal()
	}
	if _, fuses := t.backend().(prim.FormulaKernels); fuses && dtype != t.DType() {
		return pointwise{}.folded(op, dtype, f, shape, t)
	}
	out := result(dtype, prim.RowMajor(shape...), t)
	t.backend().Reduce(op, out.operand().With(prim.RowMajor(f.kept...)).Pairs(),
		t.operandAs(dtype, t.shape()).Pairs())
	return out
}

func (t *Tensor) needElements(f folding) {
	if f.count == 0 {
		t.failf("an empty dimension has no largest or smallest element")
	}
}

// Sum adds up dims, by default all. Integers and bools give Int64.
func (t *Tensor) Sum(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.sum(f, f.dropped)
}

// SumKeep is Sum that leaves dims at size one.
func (t *Tensor) SumKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.sum(f, f.kept)
}

func (t *Tensor) sum(f folding, shape []int) *Tensor {
	return t.reduce(prim.Sum, f, shape).finishSum(t, f)
}

// finishSum is the exit of t, which has the sums of terms.
func (t *Tensor) finishSum(terms *Tensor, f folding) *Tensor {
	whole, dtype := terms.shape(), terms.DType()
	return t.finishWith("Sum", attributes{ints("dims", f.axes...)},
		wrt(terms, func(g *Tensor, _ saved) *Tensor {
			return g.To(gradientType(dtype, g)).Reshape(f.kept...).Expand(whole...)
		}))
}

// SumTo adds up the dimensions along which shape would be broadcast to give t's
// shape. It returns t if there are none.
func (t *Tensor) SumTo(shape ...int) *Tensor {
	if slices.Equal(shape, t.shape()) {
		return t
	}
	if !broadcastsTo(shape, t.shape()) {
		t.failf("shape %v does not broadcast to this one", slices.Clone(shape))
	}
	kept := append(slices.Repeat([]int{1}, t.Rank()-len(shape)), shape...)
	axes := slices.DeleteFunc(t.allAxes(), func(d int) bool { return kept[d] == t.shape()[d] })
	return t.sum(folding{kept: kept, axes: axes}, shape)
}

// Mean averages dims, by default all.
func (t *Tensor) Mean(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.mean(f, f.dropped)
}

// MeanKeep is Mean that leaves dims at size one.
func (t *Tensor) MeanKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.mean(f, f.kept)
}

func (t *Tensor) mean(f folding, shape []int) *Tensor {
	t.needDifferentiable()
	if t.DType().isHalf() {
		return t.meanIn(Float32, f, shape).To(t.DType())
	}
	return t.meanIn(t.DType(), f, shape)
}

func (t *Tensor) meanIn(dtype DType, f folding, shape []int) *Tensor {
	return t.reduceIn(dtype, prim.Sum, f, shape).finishSum(t, f).DivScalar(float64(f.count)).
		summarized("Mean", attributes{ints("dims", f.axes...)}, t)
}

// Amax returns the largest values over dims, by default all. Ties share the gradient.
func (t *Tensor) Amax(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.extreme("Amax", prim.Max, f, f.dropped)
}

// AmaxKeep is Amax that leaves dims at size one.
func (t *Tensor) AmaxKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.extreme("Amax", prim.Max, f, f.kept)
}

// Amin returns the smallest values over dims, by default all. Ties share the gradient.
func (t *Tensor) Amin(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.extreme("Amin", prim.Min, f, f.dropped)
}

// AminKeep is Amin that leaves dims at size one.
func (t *Tensor) AminKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.extreme("Amin", prim.Min, f, f.kept)
}

func (t *Tensor) extreme(name string, op prim.ReduceOp, f folding, shape []int) *Tensor {
	out := t.reduce(op, f, shape)
	return out.finishWith(name, attributes{ints("dims", f.axes...)}, wrt(t, func(g *Tensor, s saved) *Tensor {
		x, extreme := s[0], s[1].Reshape(f.kept...)
		ties := isWinner.folded(prim.Sum, x.DType().computed(), f, f.kept, x, extreme)
		share := g.wide().Reshape(f.kept...).Div(isWinner.finish(ties, from(x), from(extreme)))
		return winnerGradient.rule(share, saved{x, extreme})
	}, t, out))
}

func oneIfEqual(a, b term) term { return a.Eq(b).Choose(constant(1), constant(0)) }

var (
	isWinner       = define("CountEqual", 2, oneIfEqual)
	winnerGradient = define("ExtremeGrad", 3, func(share, x, extreme term) term {
		return share.Mul(oneIfEqual(x, extreme))
	})
)

// Any reports, as a Bool tensor, whether any element over dims is not zero.
func (t *Tensor) Any(dims ...int) *Tensor { return t.To(Bool).Sum(dims...).NeScalar(0) }

// AnyKeep is Any that leaves dims at size one.
func (t *Tensor) AnyKeep(dims ...int) *Tensor { return t.To(Bool).SumKeep(dims...).NeScalar(0) }

// All reports, as a Bool tensor, whether no element over dims is zero.
func (t *Tensor) All(dims ...int) *Tensor { return t.LogicalNot().Sum(dims...).EqScalar(0) }

// AllKeep is All that leaves dims at size one.
func (t *Tensor) AllKeep(dims ...int) *Tensor { return t.LogicalNot().SumKeep(dims...).EqScalar(0) }

// Prod multiplies up dims, by default all. Integers and bools give Int64.
func (t *Tensor) Prod(dims ...int) *Tensor { return t.prod(dims, t.fold(dims).dropped) }

// ProdKeep is Prod that leaves dims at size one.
func (t *Tensor) ProdKeep(dims ...int) *Tensor { return t.prod(dims, t.fold(dims).kept) }

func (t *Tensor) prod(dims, shape []int) *Tensor {
	f, axes := t.fold(dims), t.axes(dims)
	order := t.allAxes()
	if len(axes) > 0 && t.Rank() > 0 {
		order = append(slices.DeleteFunc(order, func(d int) bool { return slices.Contains(axes, d) }), axes...)
	}
	lines := t.Permute(order...).Reshape(product(shape), f.count)
	if t.isComplex() {
		return lines.complexProducts().Reshape(shape...)
	}
	in, dtype := Int64, Int64
	if t.DType().IsFloat() {
		in, dtype = Float64, t.DType()
	}
	out := lines.reduceIn(in, prim.Prod, lines.fold([]int{1}), shape)
	return out.finishWith("Prod", attributes{ints("dims", 1)},
		wrt(lines, productRule, lines, out)).To(dtype)
}

// productRule divides each product by its factors, unless one has vanished or overflowed.
func productRule(g *Tensor, s saved) *Tensor {
	lines, products, g := s[0], s[1].Reshape(g.Numel(), 1), g.Reshape(g.Numel(), 1)
	size := products.Detach().Abs()
	if size.GtScalar(0x1p-1022).LogicalAnd(size.IsFinite()).All().Item() != 0 {
		return factorGradient.rule(g, saved{lines, products})
	}
	return lines.To(Float64).productsOfOthers().Mul(g)
}

var factorGradient = define("ProdGrad", 3, func(g, x, product term) term {
	return g.Mul(product.Div(x))
})

// productsOfOthers returns, for each element of a matrix, the product of the rest
// of its row. It never divides, so zeros need no care at any order.
func (t *Tensor) productsOfOthers() *Tensor {
	n := t.Size(1)
	if n <= 1 {
		return t.OnesLike()
	}
	halves := t.PadValue(1, 0, n%2).Chunk(1, 2)
	rest := halves[0].Mul(halves[1]).productsOfOthers()
	return Cat(1, rest.Mul(halves[1]), rest.Mul(halves[0])).Narrow(1, 0, n)
}

// LogSumExp returns log(Sum(Exp(t))) over dims, by default all, without overflow.
func (t *Tensor) LogSumExp(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.logSumExp(f, f.dropped)
}

// LogSumExpKeep is LogSumExp that leaves dims at size one.
func (t *Tensor) LogSumExpKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.logSumExp(f, f.kept)
}

func (t *Tensor) logSumExp(f folding, shape []int) *Tensor {
	t.needReal()
	dtype := t.DType().orFloat()
	x := t.To(dtype)
	if f.count == 0 {
		return x.sum(f, shape).Log()
	}
	peak := x.Detach().extreme("Amax", prim.Max, f, f.kept)
	peak = peak.MaskedFill(peak.IsInf(), 0)
	sum := shiftedExp.folded(prim.Sum, dtype.computed(), f, shape, x, peak)
	sum = sum.finishWith("SumOfExps", attributes{ints("dims", f.axes...)},
		wrt(x, shiftedExpGradient.spreading(f), x, peak), from(peak))
	return sum.Log().Add(peak.wide().Reshape(shape...)).To(dtype)
}

var (
	shiftedExp         = define("ShiftedExp", 2, func(x, peak term) term { return x.Sub(peak).Exp() })
	shiftedExpGradient = define("LogSumExpGrad", 3, func(g, x, peak term) term {
		return g.Mul(x.Sub(peak).Exp())
	})
)
