package spatial

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// LocalResponseNorm divides each element of x [batch, channels, ...] by (k + alpha·m)^beta, where m
// is the mean square over size channels around it. PyTorch's defaults are 1e-4, 0.75 and 1.
func LocalResponseNorm(x *tensor.Tensor, size int, alpha, beta, k float64) *tensor.Tensor {
	op.NeedFloat(x)
	if x.Rank() < 3 || size <= 0 {
		op.Failf([]*tensor.Tensor{x},
			"needs an input [batch, channels, ...] with at least one more "+
				"dimension, and a positive size, not %d", size)
	}
	if x.Numel() == 0 {
		return x.Clone()
	}
	wide := op.Wide(x)
	across := tensor.AvgPoolOptions{Stride: []int{1}, Padding: []int{size / 2, 0}}
	means := wide.Square().Flatten(2, -1).AvgPool2d([]int{size, 1}, across).Narrow(1, 0, x.Size(1))
	scales := means.MulScalar(alpha).AddScalarInPlace(k).PowScalar(-beta)
	return op.NarrowedLike(wide.Mul(scales.Reshape(x.Shape()...)), x)
}
