package tensor

import "github.com/strut/strut/internal/prim"

// areIntegers reports whether t and those of the others that are not nil share an integer dtype.
func (t *Tensor) areIntegers(others ...*Tensor) bool {
	for _, other := range others {
		if other != nil && other.DType() != t.DType() {
			return false
		}
	}
	return t.DType().isInteger()
}

// integerMatMul is MatMul for matrices whose leading dimensions broadcast to batch.
func (t *Tensor) integerMatMul(u *Tensor, batch, shape []int) *Tensor {
	kernel, ok := fused[prim.IntegerProductKernels](t)
	if !ok || t.Numel() == 0 || u.Numel() == 0 {
		return t.summedProducts(u, product(shape))
	}
	out := result(t.DType(), rowMajor(shape), t, u)
	kernel.IntegerMatMul(out.stacked(batch), t.stacked(batch), u.stacked(batch))
	return out.finish("MatMul", from(t), from(u))
}

func (t *Tensor) integerLinear(weight, bias *Tensor) *Tensor {
	t.linearSizes(weight, bias)
	if bias == nil {
		return t.matMul(weight.T())
	}
	return t.matMul(weight.T()).Add(bias)
}

// summedProducts composes a product of integers that has so many results, a few terms at a time.
func (t *Tensor) summedProducts(u *Tensor, results int) *Tensor {
	const mostTerms = 1 << 24
	left, right := t.To(Int64).Unsqueeze(-1), u.To(Int64).Unsqueeze(-3)
	depth, step := t.Size(-1), max(mostTerms/max(results, 1), 1)
	partial := func(first int) *Tensor {
		count := min(step, depth-first)
		return left.Narrow(-2, first, count).Mul(right.Narrow(-2, first, count)).Sum(-2)
	}
	sums := partial(0)
	for first := step; first < depth; first += step {
		sums = sums.Add(partial(first))
	}
	return sums.To(t.DType())
}
