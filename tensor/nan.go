package tensor

import "github.com/strut/strut/internal/prim"

// NaNSum is Sum that takes NaN for zero.
func (t *Tensor) NaNSum(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.nanSum(f, f.dropped)
}

// NaNSumKeep is NaNSum that leaves dims at size one.
func (t *Tensor) NaNSumKeep(dims ...int) *Tensor {
	f := t.fold(dims)
	return t.nanSum(f, f.kept)
}

func (t *Tensor) nanSum(f folding, shape []int) *Tensor {
	if !t.DType().IsFloat() {
		return t.MaskedFill(t.IsNaN(), 0).sum(f, shape)
	}
	out := zeroForNaN.folded(prim.Sum, DType(t.DType().prim().Compute()), f, shape, t)
	return out.finishWith("NaNSum", attributes{ints("dims", f.axes...)},
		wrt(t, func(g *Tensor, s saved) *Tensor {
			return g.To(s[0].DType()).Reshape(f.kept...).MaskedFill(s[0].IsNaN(), 0)
		}, t)).To(t.DType())
}

var zeroForNaN = define("ZeroForNaN", 1, func(x term) term {
	return x.Eq(x).Choose(x, constant(0))
}).as(prim.ZeroForNaN)

// NaNMean is the Mean of the elements that are not NaN. It is NaN where there are none.
func (t *Tensor) NaNMean(dims ...int) *Tensor {
	return t.NaNMeanKeep(dims...).Reshape(t.fold(dims).dropped...)
}

// NaNMeanKeep is NaNMean that leaves dims at size one.
func (t *Tensor) NaNMeanKeep(dims ...int) *Tensor {
	t.needFloat()
	x := t.wide()
	return x.NaNSumKeep(dims...).Div(x.Eq(x).SumKeep(dims...)).To(t.DType())
}
