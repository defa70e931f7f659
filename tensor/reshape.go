package tensor

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// resolveShape returns a copy of shape with numel elements, a -1 filled in.
func resolveShape(shape []int, numel int, operand *Tensor) []int {
	resolved := slices.Clone(shape)
	free := slices.Index(resolved, -1)
	if free >= 0 {
		resolved[free] = 1
	}
	checkShape(resolved)
	known := product(resolved)
	switch {
	case free >= 0 && known > 0 && numel%known == 0:
		resolved[free] = numel / known
	case free >= 0 || known != numel:
		operand.failf("%d elements do not make shape %v", numel, slices.Clone(shape))
	}
	return resolved
}

// restride returns the layout of shape that visits l's elements in the same
// order, or nil if no strides do.
func restride(l *prim.Layout, shape []int) *prim.Layout {
	if l.Contiguous {
		return prim.RowMajor(shape...).At(l.Offset)
	}
	// From the innermost outward, new dimensions use up runs of old ones that
	// step evenly. One that would straddle two runs has no stride.
	var room [prim.MaxRank]int
	strides := room[:len(shape)]
	old, left, stride := len(l.Shape), 1, 1
	for d, size := range slices.Backward(shape) {
		for left%size != 0 {
			if old--; l.Shape[old] == 1 {
				continue
			}
			if left == 1 {
				stride = l.Strides[old]
			} else if l.Strides[old] != stride*left {
				return nil
			}
			left *= l.Shape[old]
		}
		strides[d] = stride
		left, stride = left/size, stride*size
	}
	return prim.LayoutOf(shape, strides, l.Offset)
}

// reshaped returns the view of t with layout l, which has t's elements in order.
func (t *Tensor) reshaped(op string, a core.Attribute, l *prim.Layout) *Tensor {
	input := from(t)
	if t.RequiresGrad() { // the closure would cost each view in an inference an allocation
		shape := t.shape()
		input = wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Reshape(shape...) })
	}
	return t.newView(l).finishWith(op, attributes{a}, input)
}

// View returns a view with the same elements in another shape, in which one size
// may be -1. It fails where Reshape would copy.
func (t *Tensor) View(shape ...int) *Tensor {
	l := restride(t.layout(), resolveShape(shape, t.Numel(), t))
	if l == nil {
		t.failf("strides %v allow no view of shape %v; use Reshape, which copies",
			t.Strides(), slices.Clone(shape))
	}
	return t.reshaped("View", ints("shape", shape...), l)
}

// Reshape is View where the strides allow one, and otherwise a view of a copy.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	resolved := resolveShape(shape, t.Numel(), t)
	if l := restride(t.layout(), resolved); l != nil {
		return t.reshaped("Reshape", ints("shape", shape...), l)
	}
	return t.Clone().reshaped("Reshape", ints("shape", shape...), prim.RowMajor(resolved...))
}

// Flatten reshapes the dimensions from first to last, both included, into one.
func (t *Tensor) Flatten(first, last int) *Tensor {
	from, to := t.axis(first), t.axis(last)
	if from > to {
		t.failf("dimension %d comes after %d", first, last)
	}
	if t.Rank() == 0 {
		return t.Reshape(1)
	}
	return t.Reshape(slices.Replace(t.Shape(), from, to+1, product(t.shape()[from:to+1]))...)
}

// Unflatten returns a view with dim split into sizes, one of which may be -1.
func (t *Tensor) Unflatten(dim int, sizes ...int) *Tensor {
	axis, size := t.sizedAxis(dim)
	return t.View(slices.Replace(t.Shape(), axis, axis+1, resolveShape(sizes, size, t)...)...)
}

// Squeeze returns a view without those of dims, by default all, that have size one.
func (t *Tensor) Squeeze(dims ...int) *Tensor {
	axes := t.axes(dims)
	shape := make([]int, 0, t.Rank())
	for d, size := range t.shape() {
		if size != 1 || len(axes) > 0 && !slices.Contains(axes, d) {
			shape = append(shape, size)
		}
	}
	return t.reshaped("Squeeze", ints("dims", dims...), restride(t.layout(), shape))
}

// Unsqueeze returns a view with a new dimension of size one at dim.
func (t *Tensor) Unsqueeze(dim int) *Tensor {
	shape := slices.Insert(t.Shape(), t.axisAmong(dim, t.Rank()+1), 1)
	checkShape(shape)
	return t.reshaped("Unsqueeze", ints("dim", dim), restride(t.layout(), shape))
}

// atLeastVector returns a view of a scalar as one element, and else t.
func (t *Tensor) atLeastVector() *Tensor {
	if t.Rank() == 0 {
		return t.Unsqueeze(0)
	}
	return t
}

// Permute returns a view whose dimension i is dims[i] of t.
func (t *Tensor) Permute(dims ...int) *Tensor {
	if len(dims) != t.Rank() {
		t.failf("%v is no order of %d dimensions", slices.Clone(dims), t.Rank())
	}
	return t.permuted("Permute", t.axes(dims))
}

func (t *Tensor) permuted(op string, axes []int) *Tensor {
	l, n := t.layout(), len(axes)
	dims := make([]int, 3*n)
	shape, strides, inverse := dims[:n:n], dims[n:2*n:2*n], dims[2*n:]
	for d, axis := range axes {
		shape[d], strides[d], inverse[axis] = l.Shape[axis], l.Strides[axis], d
	}
	input := from(t)
	if t.RequiresGrad() {
		input = wrt(t, func(g *Tensor, _ saved) *Tensor { return g.permuted(op, inverse) })
	}
	return t.newView(prim.NewLayout(shape, strides, l.Offset)).finishWith(op, attributes{ints("order", axes...)}, input)
}

func (t *Tensor) allAxes() []int {
	axes := make([]int, t.Rank())
	for d := range axes {
		axes[d] = d
	}
	return axes
}

// Transpose returns a view with two dimensions swapped.
func (t *Tensor) Transpose(dim0, dim1 int) *Tensor {
	axes := t.allAxes()
	if a, b := t.axis(dim0), t.axis(dim1); a != b {
		axes[a], axes[b] = b, a
	}
	return t.permuted("Transpose", axes)
}

// T returns a view with the last two dimensions swapped: each matrix transposed.
func (t *Tensor) T() *Tensor {
	t.needRankAtLeast(2)
	return t.Transpose(-2, -1)
}

// MoveDim returns a view in which dimension from has moved to position to.
func (t *Tensor) MoveDim(from, to int) *Tensor {
	axis, _ := t.sizedAxis(from)
	return t.permuted("MoveDim", slices.Insert(without(t.allAxes(), axis), t.axis(to), axis))
}

// Expand returns a view that repeats dimensions of size one, and may add leading
// ones, without copying. A size of -1 keeps a dimension as it is.
func (t *Tensor) Expand(shape ...int) *Tensor {
	target := slices.Clone(shape)
	for d, size := range t.shape() {
		if at := len(target) - t.Rank() + d; at >= 0 && target[at] == -1 {
			target[at] = size
		}
	}
	checkShape(target)
	if !broadcastsTo(t.shape(), target) {
		t.failf("cannot be repeated to shape %v", target)
	}
	return t.newView(t.layout().Broadcast(target)).finishWith("Expand",
		attributes{ints("shape", shape...)}, wrt(t, passOn))
}
