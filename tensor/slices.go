package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// IndexSelect returns a copy of the slices of t along dim that the vector index names.
func (t *Tensor) IndexSelect(dim int, index *Tensor) *Tensor {
	axis := t.axis(dim)
	if t.Rank() == 0 {
		return t.Gather(0, index).Reshape()
	}
	return t.Gather(axis, index.alongAxis(axis, t.shapeWith(axis, index.Numel()))).
		summarized("IndexSelect", attributes{ints("dim", axis)}, t, index)
}

// IndexAdd returns a copy of t with slice i of source, along dim, added to slice index[i].
func (t *Tensor) IndexAdd(dim int, index, source *Tensor) *Tensor {
	return t.clonedFor(index, source).IndexAddInPlace(dim, index, source)
}

// IndexAddInPlace adds slice i of source, along dim, to slice index[i] of t.
func (t *Tensor) IndexAddInPlace(dim int, index, source *Tensor) *Tensor {
	return t.writeSlices("IndexAdd", dim, index, source, prim.Accumulate)
}

// IndexCopy is IndexAdd that overwrites. Of repeated indices the last wins.
func (t *Tensor) IndexCopy(dim int, index, source *Tensor) *Tensor {
	return t.clonedFor(index, source).IndexCopyInPlace(dim, index, source)
}

// IndexCopyInPlace sets slice index[i] of t, along dim, to slice i of source.
func (t *Tensor) IndexCopyInPlace(dim int, index, source *Tensor) *Tensor {
	return t.writeSlices("IndexCopy", dim, index, source, prim.Overwrite)
}

// IndexFill returns a copy of t with value in the slices along dim that the vector index names.
// An index may count from the end.
func (t *Tensor) IndexFill(dim int, index *Tensor, value float64) *Tensor {
	return t.MarkedLike(index).Clone().IndexFillInPlace(dim, index, value)
}

// IndexFillInPlace is IndexFill into t itself.
func (t *Tensor) IndexFillInPlace(dim int, index *Tensor, value float64) *Tensor {
	axis, line := t.axis(dim), t.atLeastVector()
	source := t.Factory().Full(value).Expand(line.shapeWith(axis, index.Numel())...)
	return t.writeSlices("IndexCopy", dim, index.fromEnd(line.Size(axis)), source, prim.Overwrite)
}

func (t *Tensor) writeSlices(
	op string, dim int, index, source *Tensor, mode prim.WriteMode,
) *Tensor {
	axis := t.axis(dim)
	shape := t.atLeastVector().shapeWith(axis, index.Numel())
	if !slices.Equal(source.atLeastVector().shape(), shape) {
		failf([]*Tensor{t, index, source}, "the source needs shape %v", shape)
	}
	return t.scatterInPlace(op, axis, index.alongAxis(axis, shape), source, mode)
}
