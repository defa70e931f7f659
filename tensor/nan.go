package tensor

// NaNSum is Sum that takes NaN for zero.
func (t *Tensor) NaNSum(dims ...int) *Tensor { return t.withoutNaN().Sum(dims...) }

// NaNSumKeep is NaNSum that leaves dims at size one.
func (t *Tensor) NaNSumKeep(dims ...int) *Tensor { return t.withoutNaN().SumKeep(dims...) }

func (t *Tensor) withoutNaN() *Tensor { return t.MaskedFill(t.IsNaN(), 0) }

// NaNMean is the Mean of the elements that are not NaN. It is NaN where there are none.
func (t *Tensor) NaNMean(dims ...int) *Tensor {
	return t.NaNMeanKeep(dims...).Reshape(t.fold(dims).dropped...)
}

// NaNMeanKeep is NaNMean that leaves dims at size one.
func (t *Tensor) NaNMeanKeep(dims ...int) *Tensor {
	t.needFloat()
	x := t.wide()
	known := x.Eq(x)
	return Where(known, x, x.Factory().Zeros()).SumKeep(dims...).Div(known.SumKeep(dims...)).To(t.DType())
}
