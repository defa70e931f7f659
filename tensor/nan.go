package tensor

// NaNSum is Sum that takes NaN for zero.
func (t *Tensor) NaNSum(dims ...int) *Tensor { return t.withoutNaN().Sum(dims...) }

// NaNSumKeep is NaNSum that leaves dims at size one.
func (t *Tensor) NaNSumKeep(dims ...int) *Tensor { return t.withoutNaN().SumKeep(dims...) }

func (t *Tensor) withoutNaN() *Tensor {
	if !t.DType().IsFloat() {
		return t.MaskedFill(t.IsNaN(), 0)
	}
	return zeroForNaN.of(t, zeroAtNaN)
}

var (
	zeroForNaN = define("ZeroForNaN", 1, func(x term) term { return x.Eq(x).Choose(x, constant(0)) })
	zeroAtNaN  = define("ZeroAtNaN", 2, func(g, x term) term { return x.Eq(x).Choose(g, constant(0)) })
)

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
