package spatial

import (
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// MaxUnpool puts the results of Tensor.MaxPoolWithIndices back where they came from, in zeros of
// the given size, which has a value for each spatial dimension. As in PyTorch, values that share
// an index each get its gradient.
func MaxUnpool(values, indices *tensor.Tensor, size ...int) *tensor.Tensor {
	op.NeedFloat(values)
	first := values.Rank() - len(size)
	if len(size) == 0 || first != 1 && first != 2 ||
		!slices.Equal(values.Shape(), indices.Shape()) {
		op.Failf([]*tensor.Tensor{values, indices}, "needs values [batch, channels, ...] or "+
			"[channels, ...], indices of their shape, and a size for each spatial dimension, not %v", size)
	}
	flat, places := values.Flatten(first, -1), indices.Flatten(first, -1)
	shape := slices.Concat(values.Shape()[:first], size)
	zeros := values.Factory().Zeros().Expand(shape...).Flatten(first, -1)
	out := op.Finish("MaxUnpool", zeros.Scatter(first, places, flat.Detach()), flat,
		func(g, places *tensor.Tensor) *tensor.Tensor { return g.Gather(first, places) }, places)
	return out.View(shape...)
}
