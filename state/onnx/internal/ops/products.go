package ops

import (
	"github.com/strut/strut/tensor"
)

// gemmOf returns the product of a node's inputs, with the bias.
func gemmOf(n node) func(c call) *tensor.Tensor {
	alpha, beta := n.Float("alpha", 1), n.Float("beta", 1)
	transposeA, transposeB := n.Flag("transA", false), n.Flag("transB", false)
	return func(c call) *tensor.Tensor {
		a, b := transposedIf(transposeA, c.In(0)), transposedIf(transposeB, c.In(1))
		y := scaled(widened(a).MatMul(widened(b)), alpha)
		if bias := c.Optional(2); bias != nil && beta != 0 {
			y = y.Add(scaled(widened(bias), beta))
		}
		return y.To(a.DType())
	}
}

func gemm(n node) run {
	multiply := gemmOf(n)
	return func(c call) { c.Return(multiply(c)) }
}

func transposedIf(wanted bool, x *tensor.Tensor) *tensor.Tensor {
	if wanted && x.Rank() > 1 {
		return x.Transpose(-1, -2)
	}
	return x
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
		x, weights := widened(c.In(0)), widened(c.In(1))
		picks, biases := c.In(2).To(tensor.Int64), c.Optional(3)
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
