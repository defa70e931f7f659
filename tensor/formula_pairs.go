package tensor

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
)

func init() {
	core.MapPairs = func(p formula.Pair, a, b *core.Tensor) *core.Tensor {
		return pair(p).of((*Tensor)(a), (*Tensor)(b)).core()
	}
	core.SumPairs = func(p formula.Pair, a, b *core.Tensor) *core.Tensor {
		return pair(p).sumOf((*Tensor)(a), (*Tensor)(b)).core()
	}
}

// A pair is a function of two tensors that is computed, and returned, in the precision of the
// first: float32 for 16 bits. An export sees its steps, so it needs no rule there.
type pair formula.Pair

func (p pair) part(f *prim.Formula, name string) pointwise { return pointwise{name, f, p.Numbers} }

func (p pair) of(a, b *Tensor) *Tensor { return p.in(a.DType(), a, b) }

func (p pair) in(precision DType, a, b *Tensor) *Tensor {
	b.needReal()
	value, dtype := p.part(p.Value, p.Name), precision.computed()
	if meet(a, b).Traced() {
		return value.composed(dtype, a, b)
	}
	ruleOf := func(gradient pointwise) rule { return gradient.rule }
	return value.finish(value.values(dtype, dtype, a, b),
		p.partial(p.ForFirst, ruleOf, a, b), p.partial(p.ForSecond, ruleOf, b, a))
}

// sumOf adds up the values along the last dimension, without storing them.
func (p pair) sumOf(a, b *Tensor) *Tensor {
	if meet(a, b).Traced() {
		return p.of(a, b).Sum(-1)
	}
	whole := a.Detach().Expand(resultLayout(a, b).Shape...)
	value, f := p.part(p.Value, p.Name), whole.fold([]int{-1})
	sums := value.folded(prim.Sum, a.DType().computed(), f, f.dropped, whole, b)
	if !p.OfDifference {
		ruleOf := func(gradient pointwise) rule { return gradient.spreading(f) }
		return value.finish(sums,
			p.partial(p.ForFirst, ruleOf, a, b), p.partial(p.ForSecond, ruleOf, b, a))
	}
	fusion{
		inputs: []*Tensor{a, b},
		gradients: func(grads, s []*Tensor, _ []bool) []*Tensor {
			g, a, b := grads[0].Reshape(f.kept...), s[0], s[1]
			gradient := p.part(p.ForFirst, p.Name+"Grad")
			terms := gradient.values(g.DType(), g.DType(), g, a, b)
			gradient.finish(terms, from(g), from(a), from(b))
			return []*Tensor{terms.SumTo(a.shape()...), terms.SumTo(b.shape()...).Neg()}
		},
		composition: func(in []*Tensor) []*Tensor { return []*Tensor{p.of(in[0], in[1]).Sum(-1)} },
	}.finish(p.Name, attributes{numbers("numbers", p.Numbers[:]...)}, sums)
	return sums
}

func (p pair) partial(f *prim.Formula, ruleOf func(pointwise) rule, own, other *Tensor) core.Partial {
	if f == nil {
		return from(own)
	}
	gradient := p.part(f, p.Name+"Grad")
	isOperand := func(t prim.Term) bool { return t.Kind == prim.TensorTerm && t.Index > 0 }
	if slices.ContainsFunc(f.Terms, isOperand) {
		return wrt(own, ruleOf(gradient), own, other)
	}
	return wrt(own, func(g *Tensor, _ saved) *Tensor { return gradient.composed(g.DType(), g) })
}
