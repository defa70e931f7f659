package op

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Map returns p of the floating-point a and the real b, which broadcast. It passes over memory
// once, and gives the dtype of Wide(a).
func Map(p formula.Pair, a, b *tensor.Tensor) *tensor.Tensor {
	return inner.Public(core.MapPairs(p, inner.Of(a), inner.Of(b)))
}

// Sum is Map added up along the last dimension. It does not store the terms.
func Sum(p formula.Pair, a, b *tensor.Tensor) *tensor.Tensor {
	return inner.Public(core.SumPairs(p, inner.Of(a), inner.Of(b)))
}
