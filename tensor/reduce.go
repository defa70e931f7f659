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
	dtype := t.DType()
	if op != prim.Sum {
		t.needReal()
	}
	if op == prim.Max || op == prim.Min {
		t.needElements(f)
	} else if !dtype.isDifferentiable() {
		dtype = Int64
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
	whole := t.shape()
	return t.reduce(prim.Sum, f, shape).finishWith("Sum", attributes{ints("dims", f.axes...)},
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Reshape(f.kept...).Expand(whole...) }))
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
	return t.wide().sum(f, shape).DivScalar(float64(f.count)).To(t.DType())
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
		winners := s[0].Eq(s[1].Reshape(f.kept...))
		return g.Reshape(f.kept...).Div(winners.sum(f, f.kept)).Mul(winners)
	}, t, out))
}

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
	if t.DType().isHalf() {
		return t.widest().prod(dims, shape).To(t.DType())
	}
	f, axes := t.fold(dims), t.axes(dims)
	order := t.allAxes()
	if len(axes) > 0 && t.Rank() > 0 {
		order = append(slices.DeleteFunc(order, func(d int) bool { return slices.Contains(axes, d) }), axes...)
	}
	lines := t.Permute(order...).Reshape(product(shape), f.count)
	if t.isComplex() {
		return lines.complexProducts().Reshape(shape...)
	}
	return lines.reduce(prim.Prod, lines.fold([]int{1}), shape).finishWith("Prod", attributes{ints("dims", 1)},
		wrt(lines, func(g *Tensor, s saved) *Tensor {
			return s[0].productsOfOthers().Mul(g.Reshape(g.Numel(), 1))
		}, lines))
}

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
	x := t.To(dtype).wide()
	if f.count == 0 {
		return x.sum(f, shape).Log().To(dtype)
	}
	peak := x.Detach().extreme("Amax", prim.Max, f, f.kept)
	peak = peak.MaskedFill(peak.IsInf(), 0)
	return x.Sub(peak).Exp().sum(f, shape).Log().Add(peak.Reshape(shape...)).To(dtype)
}
