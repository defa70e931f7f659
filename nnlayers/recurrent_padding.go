package nnlayers

import (
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// padding knows where the sequences of a batch [length, batch, features] end. The
// zero value stands for sequences that all have the full length.
type padding struct {
	ends     *tensor.Tensor // each sequence's last step, [1, batch, 1]
	beyond   *tensor.Tensor // Bool, [length, batch, 1]
	mirrored *tensor.Tensor // the step that a reversed sequence has there, [length, batch, 1]
}

func newPadding(kind string, x *tensor.Tensor, lengths []int) padding {
	length := x.Size(0)
	if length == 0 {
		kit.Fail(kind, x, "needs at least one time step")
	}
	if lengths == nil {
		return padding{}
	}
	outOfRange := func(n int) bool { return n < 1 || n > length }
	if len(lengths) != x.Size(1) || slices.ContainsFunc(lengths, outOfRange) {
		kit.Fail(kind, x, "needs %d lengths from 1 to %d, not %v", x.Size(1), length, lengths)
	}
	ends := tensor.FromSlice(lengths, 1, len(lengths), 1).ToDevice(x.Device()).SubScalar(1)
	steps := ends.Factory().Arange(0, float64(length), 1).View(length, 1, 1)
	beyond := steps.Gt(ends)
	return padding{ends, beyond, tensor.Where(beyond, steps, ends.Sub(steps))}
}

func (p padding) zeroed(x *tensor.Tensor) *tensor.Tensor {
	if p.beyond == nil {
		return x
	}
	return x.MaskedFill(p.beyond, 0)
}

// inDirection reverses each sequence for direction 1, and leaves its padding at the end.
func (p padding) inDirection(direction int, x *tensor.Tensor) *tensor.Tensor {
	switch {
	case direction == 0:
		return x
	case p.mirrored == nil:
		return x.Flip(0)
	}
	return x.Gather(0, p.mirrored.Expand(x.Shape()...))
}

func (p padding) last(x *tensor.Tensor) *tensor.Tensor {
	if p.ends == nil {
		return x.At(-1)
	}
	return x.Gather(0, p.ends.Expand(1, -1, x.Size(2))).At(0)
}
