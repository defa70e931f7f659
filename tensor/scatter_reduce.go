package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// A ScatterMode says how [Tensor.ScatterReduce] joins the values that meet in one place.
type ScatterMode uint8

// The modes. PyTorch calls the last two "amax" and "amin".
const (
	ScatterSum ScatterMode = iota
	ScatterMean
	ScatterProd
	ScatterMax
	ScatterMin
)

// ScatterOptions are the options of [Tensor.ScatterReduce].
type ScatterOptions struct {
	Mode ScatterMode
	// ExcludeSelf leaves out t's own value wherever an index points. The other places keep it.
	ExcludeSelf bool
}

// ScatterReduce is Scatter that joins all the values that reach a place, t's own among them.
// Values that tie for a maximum or a minimum share its gradient.
//
//	// The largest message that reaches each node, or zero if none does.
//	to := targets.Unsqueeze(1).Expand(messages.Shape()...)
//	largest := ScatterOptions{Mode: ScatterMax, ExcludeSelf: true}
//	nodes.ZerosLike().ScatterReduce(0, to, messages, largest)
func (t *Tensor) ScatterReduce(dim int, index, source *Tensor, options ScatterOptions) *Tensor {
	axis := t.axis(dim)
	t.needReal()
	t.needSource(source, prim.Accumulate)
	switch {
	case options.Mode > ScatterMin:
		t.failf("there is no scatter mode %d", options.Mode)
	case options.Mode == ScatterMean:
		t.needFloat()
	}
	if index.Numel() == 0 {
		return t.ScatterAdd(dim, index, source)
	}
	index = index.asIndex().atLeastVector()
	source = source.atLeastVector().croppedTo(index, -1).wide()
	out := t.atLeastVector().wide()
	out.croppedTo(index, axis) // checks the shapes
	if options.ExcludeSelf {
		out = out.Scatter(axis, index, options.Mode.neutral(source))
	}
	switch options.Mode {
	case ScatterSum:
		out = out.ScatterAdd(axis, index, source)
	case ScatterMean:
		out = out.ScatterAdd(axis, index, source).Div(out.arrivals(axis, index, options))
	case ScatterProd:
		out = out.scatterProd(axis, index, source)
	case ScatterMax:
		out = out.scatterExtreme("ScatterMax", prim.Max, axis, index, source)
	case ScatterMin:
		out = out.scatterExtreme("ScatterMin", prim.Min, axis, index, source)
	}
	return out.To(t.DType()).Reshape(t.shape()...)
}

// neutral returns values of source's shape that change nothing when source is joined to them.
func (m ScatterMode) neutral(source *Tensor) *Tensor {
	if (m == ScatterMax || m == ScatterMin) && !source.DType().IsFloat() {
		return source
	}
	value := [...]float64{ScatterProd: 1, ScatterMax: math.Inf(-1), ScatterMin: math.Inf(1)}[m]
	return source.Factory().Full(value).Expand(source.shape()...)
}

// arrivals returns how many values a mean has in each place of t, in a shape that broadcasts.
func (t *Tensor) arrivals(axis int, index *Tensor, options ScatterOptions) *Tensor {
	index, shape := index.withoutRepeats(axis, t.shape())
	f := t.factoryOf(Int64)
	counts := f.Full(float64(bit(!options.ExcludeSelf)), shape...)
	return counts.countInPlace(axis, index).To(t.DType()).ClampMin(1)
}

// scatterReduced returns a copy of t joined with source, and records nothing.
func (t *Tensor) scatterReduced(op prim.ReduceOp, axis int, index, source *Tensor) *Tensor {
	out := result(t.DType(), t.layout().RowMajor(), t, index, source)
	t.backend().Copy(out.operand(), t.operand())
	corner := prim.LayoutOf(index.shapeWith(axis, t.Size(axis)), out.layout().Strides, 0)
	target := out.operand().With(corner)
	check(t.backend().ScatterReduce(op, target, source.operand(), index.operand(), axis), t, index)
	return out
}

func (t *Tensor) scatterProd(axis int, index, source *Tensor) *Tensor {
	own := func(g *Tensor, s saved) *Tensor { return g.scatterProd(axis, s[0], s[1]) }
	arriving := func(g *Tensor, s saved) *Tensor {
		index, source, weights := s[0], s[1], g.Mul(s[2])
		isZero := source.EqScalar(0)
		zeros := g.ZerosLike().ScatterAdd(axis, index, isZero.To(g.DType())).Gather(axis, index)
		// Dividing a product by a factor gives the others, unless that factor is its only zero.
		onlyZero := isZero.LogicalAnd(zeros.EqScalar(1))
		return Where(onlyZero,
			weights.scatterProd(axis, index, source.MaskedFill(onlyZero, 1)).Gather(axis, index),
			weights.scatterProd(axis, index, source).Gather(axis, index).Div(source.MaskedFill(isZero, 1)))
	}
	return t.scatterReduced(prim.Prod, axis, index, source).finishWith("ScatterProd",
		attributes{ints("dim", axis)},
		wrt(t, own, index, source), from(index), wrt(source, arriving, index, source, t))
}

func (t *Tensor) scatterExtreme(
	name string, op prim.ReduceOp, axis int, index, source *Tensor,
) *Tensor {
	a := attributes{ints("dim", axis)}
	out := t.scatterReduced(op, axis, index, source)
	if out.finishWith(name, a, from(t), from(index), from(source)); !records(t, index, source) {
		return out
	}
	// A rule saves three tensors at most, so the ties are counted now.
	ownWins := t.Eq(out).To(t.DType())
	wins := source.Eq(out.Gather(axis, index)).To(t.DType())
	winners := ownWins.ScatterAdd(axis, index, wins)
	return out.finishWith(name, a,
		wrt(t, func(g *Tensor, s saved) *Tensor { return g.Div(s[0]).Mul(s[1]) }, winners, ownWins),
		from(index),
		wrt(source, func(g *Tensor, s saved) *Tensor {
			return g.Div(s[0]).Gather(axis, s[1]).Mul(s[2])
		}, winners, index, wins))
}
