package tensor

import "github.com/strut/strut/internal/formula"

// CosineSimilarity returns the cosine of the angle between t and u along dim, which it removes.
// The two broadcast. A length below eps counts as eps; PyTorch's default is 1e-8.
func (t *Tensor) CosineSimilarity(u *Tensor, dim int, eps float64) *Tensor {
	t.needFloat()
	u.needFloat()
	if !(eps >= 0) {
		t.failf("eps is %v, but must be 0 or more", eps)
	}
	shape, dtype := resultLayout(t, u).Shape, promote(t.DType(), u.DType())
	a, b := t.To(dtype).wide().Expand(shape...), u.To(dtype).wide().Expand(shape...)
	length := func(x *Tensor) *Tensor {
		norm := x.VectorNorm(2, dim)
		// The bound changes the value and not the derivative, so a short vector can still turn.
		return norm.Add(norm.Detach().ClampMin(eps).Sub(norm.Detach()))
	}
	return a.Mul(b).Sum(dim).Div(length(a)).Div(length(b)).To(dtype)
}

// PairwiseDistance returns the norm of the given order of t - u + eps along the last dimension.
// PyTorch's defaults are 2 and 1e-6.
func (t *Tensor) PairwiseDistance(u *Tensor, order, eps float64) *Tensor {
	t.needFloat()
	u.needFloat()
	difference := pair(formula.Difference.With(eps)).in(promote(t.DType(), u.DType()), t, u)
	return difference.VectorNorm(order, -1).To(promote(t.DType(), u.DType()))
}
