package ops

import (
	"github.com/strut/strut/tensor"
)

func gemm(n node) run {
	alpha, beta := n.Float("alpha", 1), n.Float("beta", 1)
	transposeA, transposeB := n.Flag("transA", false), n.Flag("transB", false)
	return func(c call) {
		a, b, bias := c.In(0), c.In(1), c.Optional(2)
		if transposeA && a.Rank() > 1 {
			a = a.Transpose(-1, -2)
		}
		if transposeB {
			b = b.Transpose(0, 1)
		}
		y := scaled(widened(a).MatMul(widened(b)), alpha)
		if bias != nil && beta != 0 {
			y = y.Add(scaled(widened(bias), beta))
		}
		c.Return(y.To(a.DType()))
	}
}

func scaled(x *tensor.Tensor, factor float64) *tensor.Tensor {
	if factor == 1 {
		return x
	}
	return x.MulScalar(factor)
}

func einsum(n node) run {
	n.Need("equation")
	equation := n.Text("equation", "")
	return func(c call) { c.Return(tensor.Einsum(equation, c.From(0)...).To(c.In(0).DType())) }
}

// groupedMatMul multiplies each row by the matrices of the experts that were picked for it.
func groupedMatMul(n node) run {
	transposed := n.Flag("transB", false)
	return func(c call) {
		x, weights, picks, biases := widened(c.In(0)), widened(c.In(1)), c.In(2).To(tensor.Int64), c.Optional(3)
		if !transposed {
			weights = weights.Transpose(1, 2)
		}
		y := x.Factory().Zeros(picks.Size(0), picks.Size(1), weights.Size(1))
		experts, _, _ := picks.Unique()
		for _, expert := range tensor.ToSlice[int](experts) {
			at := picks.EqScalar(float64(expert)).Nonzero().Unbind(1)
			product := x.IndexSelect(0, at[0]).Linear(weights.Select(0, expert), nil)
			if biases != nil {
				product = product.Add(biases.Select(0, expert))
			}
			y.IndexPutInPlace(product, at...)
		}
		c.Return(y.To(c.In(0).DType()))
	}
}

func init() {
	define("GroupedMatMul", 29, 4, 1, groupedMatMul)
	define("MatMul", 1, 2, 1, binary((*tensor.Tensor).MatMul))
	define("Gemm", 7, 3, 1, gemm)
	define("Einsum", 12, many, 1, einsum)
	define("Det", 11, 1, 1, unary((*tensor.Tensor).Det))
}
