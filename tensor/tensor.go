package tensor

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// A Tensor is an array of up to 16 dimensions with one dtype, on one device.
// Use it by pointer; the zero value is not a tensor.
type Tensor core.Tensor

func (t *Tensor) core() *core.Tensor   { return (*core.Tensor)(t) }
func (t *Tensor) layout() *prim.Layout { return t.present().Layout() }
func (t *Tensor) operand() prim.View   { return t.core().View() }

// present is core for an operand that is not optional.
func (t *Tensor) present() *core.Tensor {
	if t == nil || t.core().Layout() == nil {
		t.failAbsent()
	}
	return t.core()
}

func (t *Tensor) failAbsent() {
	if t == nil {
		failf(nil, "a tensor is nil, as a gradient is before Backward has reached it")
	}
	failf(nil, "the zero Tensor is no tensor; make one with Zeros, FromSlice or the like")
}

// shape is Shape without the copy. It must not be changed.
func (t *Tensor) shape() []int { return t.layout().Shape }

// Shape returns the size of each dimension, in a new slice.
func (t *Tensor) Shape() []int { return append([]int{}, t.shape()...) }

// Size returns the size of one dimension.
func (t *Tensor) Size(dim int) int {
	if t.Rank() == 0 {
		t.failf("a scalar has no dimensions")
	}
	return t.shape()[t.axis(dim)]
}

// Rank returns the number of dimensions, which is 0 for a scalar.
func (t *Tensor) Rank() int { return len(t.shape()) }

// Numel returns the number of elements.
func (t *Tensor) Numel() int { return t.layout().Numel }

// Strides returns the step, in elements, along each dimension, in a new slice.
func (t *Tensor) Strides() []int { return slices.Clone(t.layout().Strides) }

// StorageOffset returns where in its storage the first element lies.
func (t *Tensor) StorageOffset() int { return t.layout().Offset }

// IsContiguous reports whether the elements lie in row-major order without gaps.
func (t *Tensor) IsContiguous() bool { return t.layout().Contiguous }

// DType returns the element type.
func (t *Tensor) DType() DType { return DType(t.present().DType()) }

// Device returns where the elements are.
func (t *Tensor) Device() Device { return deviceOf(t.backend()) }

// Base returns the tensor that t is a view of, or nil if t is no view. The base
// of a view of a view is the original.
func (t *Tensor) Base() *Tensor { return (*Tensor)(t.present().Base()) }

// RequiresGrad reports whether ops on t are recorded for a backward pass.
func (t *Tensor) RequiresGrad() bool { return t.core().RequiresGrad() }

// IsLeaf reports whether t has no history: it needs no gradient, or it was not
// computed from a tensor that does.
func (t *Tensor) IsLeaf() bool { return t.core().IsLeaf() }

// RequireGrad makes t, a floating-point or complex leaf, collect a gradient, and
// returns it. If t was a view it becomes a base of its own, on the same storage.
func (t *Tensor) RequireGrad() *Tensor {
	if !t.RequiresGrad() {
		t.needDifferentiable()
		t.core().SetRequiresGrad(true)
	}
	return t
}

// Grad returns the gradient that backward passes have added up in the leaf t, or
// nil if there is none yet. For any other tensor, ask grad.Of.
func (t *Tensor) Grad() *Tensor {
	if !t.IsLeaf() {
		t.failf("only a leaf collects a gradient; use grad.Of or grad.Hook for this tensor")
	}
	return (*Tensor)(t.present().Grad())
}

// ZeroGrad drops the gradient of t, so that Grad returns nil.
func (t *Tensor) ZeroGrad() { t.present().ZeroGrad() }

// Detach returns a tensor with t's elements and no history. It is no view, but
// it shares t's storage and version counter: a backward pass notices a write
// through it.
func (t *Tensor) Detach() *Tensor {
	return (*Tensor)(t.present().Detached(t.core().Mode())).finish("Detach", from(t))
}

// unmarked is Detach that also drops the marks, for temporaries that no scope should hold.
func (t *Tensor) unmarked() *Tensor {
	return (*Tensor)(t.core().Detached(nil)).finish("Detach", from(t))
}

// MarkedLike returns a view of t that also carries the marks of other, so that
// ops on it join the grad.Without, grad.Scope or grad.Autocast that other is in.
// It returns t if that has them all.
func (t *Tensor) MarkedLike(other *Tensor) *Tensor {
	mode := t.present().Mode().Join(other.present().Mode())
	if mode == t.core().Mode() {
		return t
	}
	return (*Tensor)(t.core().Alias(mode))
}
