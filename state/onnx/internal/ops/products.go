package ops

import (
	"github.com/strut/strut/tensor"
)

func gemm(n node) run {
	alpha, beta := n.Float("alpha", 1), n.Float("beta", 1)
	transposeA, transposeB := n.Flag("transA", false), n.Flag("transB", false)
	return func(c call) {
		a, b, bias := c.In(0), c.In(1), c.Optional(2)
		if transposeA {
			a = a.Transpose(0, 1)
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

func init() {
	define("MatMul", 1, 2, 1, binary((*tensor.Tensor).MatMul))
	define("Gemm", 7, 3, 1, gemm)
	define("Einsum", 12, many, 1, einsum)
	define("Det", 11, 1, 1, unary((*tensor.Tensor).Det))
}
