package tensor

import (
	"slices"

	"github.com/strut/strut/internal/core"
)

// Cat copies tensors, one after the other along dim, into a contiguous one of their
// promoted dtype. Their shapes differ only in dim, but as in PyTorch an empty vector
// joins anything.
func Cat(dim int, tensors ...*Tensor) *Tensor {
	if len(tensors) == 0 {
		failf(nil, "needs at least one tensor")
	}
	dtype := tensors[0].DType()
	for _, t := range tensors {
		dtype = promote(dtype, t.DType())
	}
	joinsAnything := func(t *Tensor) bool { return t.Rank() == 1 && t.Numel() == 0 }
	first, axis := tensors[0], 0
	if i := slices.IndexFunc(tensors, func(t *Tensor) bool { return !joinsAnything(t) }); i >= 0 {
		first = tensors[i]
		axis, _ = first.sizedAxis(dim)
	}
	total := 0
	for _, t := range tensors {
		if joinsAnything(t) {
			continue
		}
		if t.Rank() != first.Rank() ||
			!slices.Equal(t.shape(), first.shapeWith(axis, t.shape()[axis])) {
			failf([]*Tensor{first, t}, "the shapes differ outside dimension %d", dim)
		}
		total += t.shape()[axis]
	}

	out := result(dtype, rowMajor(first.shapeWith(axis, total)), tensors...)
	partials, next := make([]core.Partial, len(tensors)), 0
	for i, t := range tensors {
		if joinsAnything(t) {
			partials[i] = unread(t)
			continue
		}
		start, size := next, t.shape()[axis]
		t.backend().Copy(out.operand().With(stepped(out.layout(), axis, start, size, 1)), t.operand())
		partials[i] = wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Narrow(axis, start, size) })
		next += size
	}
	return out.finishWith("Cat", attributes{ints("dim", axis)}, partials...)
}

// Stack is Cat of tensors of one shape along a new dimension dim.
func Stack(dim int, tensors ...*Tensor) *Tensor {
	slabs := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		if !slices.Equal(t.shape(), tensors[0].shape()) {
			failf([]*Tensor{tensors[0], t}, "the shapes differ")
		}
		slabs[i] = t.Unsqueeze(dim)
	}
	return Cat(dim, slabs...)
}
