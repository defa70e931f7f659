//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// everyKindOfTerm is a formula of two tensors and a number.
var everyKindOfTerm = formula.New(2, func(a, b, limit formula.Term) formula.Term {
	root := a.With(prim.Pow, formula.Constant(0.5))
	return a.Lt(b).Choose(b.Clamp(formula.Constant(-1), limit), root.Add(b.Abs().OneMinus()))
})

func formulaCall(in prim.DType, a, b prim.View) prim.FormulaCall {
	return prim.FormulaCall{
		Formula: everyKindOfTerm, In: in,
		Tensors: [prim.MaxFormulaTensors]prim.View{a, b}, Numbers: prim.FormulaNumbers{1.5},
	}
}

func TestEvaluate(t *testing.T) {
	r := newTrial(t)
	for _, from := range allDTypes {
		for _, to := range append([]prim.DType{prim.Bool}, floats...) {
			for _, in := range []prim.DType{prim.Float32, prim.Float64} {
				shape := r.shape(0)
				r.compare([]any{from, in, to}, func(b kernels.Backend, v []prim.View) {
					b.(prim.FormulaKernels).Evaluate(v[0], formulaCall(in, v[1], v[2]))
				}, r.filled(r.strided(shape...), to),
					r.wild(r.source(shape...), from), r.wild(r.source(shape...), in))
			}
		}
	}
}

func TestFold(t *testing.T) {
	r := newTrial(t)
	for _, from := range allDTypes {
		for _, in := range []prim.DType{prim.Float32, prim.Float64, from.Compute()} {
			shape := r.shape(1)
			dst := r.filled(r.dense(resized(shape, r.IntN(len(shape)), 1)...), in)
			x := r.filled(r.source(shape...), from)
			r.compare([]any{from, in}, func(b kernels.Backend, v []prim.View) {
				call := prim.FormulaCall{In: in, Tensors: [prim.MaxFormulaTensors]prim.View{v[1]}}
				b.(prim.FormulaKernels).Fold(prim.Sum, v[0], call)
			}, dst, x)
			if in.IsFloat() {
				r.compare([]any{"a formula", from, in}, func(b kernels.Backend, v []prim.View) {
					b.(prim.FormulaKernels).Fold(prim.Max, v[0], formulaCall(in, v[1], v[2]))
				}, r.filled(r.dense(3, 1), in),
					r.filled(r.source(3, 9), from), r.filled(r.source(3, 9), in))
			}
		}
	}
}
