package tensor

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// asIndex returns t, which must hold integers, as Int64.
func (t *Tensor) asIndex() *Tensor {
	if t.DType() != Int64 && t.DType() != Int32 && t.Numel() > 0 {
		t.failf("an index must be int64 or int32")
	}
	return t.To(Int64)
}

// croppedTo returns the corner of t that index covers, whole along skip.
func (t *Tensor) croppedTo(index *Tensor, skip int) *Tensor {
	if t.Rank() != index.Rank() {
		failf([]*Tensor{t, index}, "the index needs as many dimensions as the tensor")
	}
	cropped := t
	for d, size := range index.shape() {
		switch {
		case d == skip || size == t.shape()[d]:
		case size > t.shape()[d]:
			failf([]*Tensor{t, index}, "the index is larger than the tensor in dimension %d", d)
		default:
			cropped = cropped.Narrow(d, 0, size)
		}
	}
	return cropped
}

// Gather returns a tensor of index's shape with out[i][j] = t[index[i][j]][j]
// for dim 0, and so on.
func (t *Tensor) Gather(dim int, index *Tensor) *Tensor {
	axis := t.axis(dim)
	if t.Rank() == 0 || index.Rank() == 0 {
		return t.atLeastVector().Gather(dim, index.atLeastVector()).Reshape(index.shape()...)
	}
	if index.Numel() == 0 && index.Rank() != t.Rank() {
		return t.Flatten(0, -1).Narrow(0, 0, 0).Reshape(index.shape()...).Clone()
	}
	return t.croppedTo(index, axis).gather(axis, index.asIndex(), passOn)
}

// gather is Gather of checked operands. Its gradient, a new tensor, goes through amend.
func (t *Tensor) gather(axis int, index *Tensor, amend rule) *Tensor {
	out := result(t.DType(), index.layout().RowMajor(), t, index)
	check(t.backend().Gather(out.operand(), t.operand(), index.operand(), axis), t, index)
	return out.finishGather(t, axis, index, amend)
}

// finishGather is the exit of an op whose result t holds the elements of table that index names.
func (t *Tensor) finishGather(table *Tensor, axis int, index *Tensor, amend rule) *Tensor {
	shape := table.shape()
	gradient := func(g *Tensor, s saved) *Tensor {
		sums := g.Factory().Zeros(shape...).scatterInPlace("ScatterAdd", axis, s[0], g, prim.Accumulate)
		return amend(sums, s)
	}
	return t.finishWith("Gather", attributes{ints("dim", axis)},
		wrt(table, gradient, index), from(index))
}

// TakeAlongDim is Gather in which t and index broadcast outside dim, and an index may count from
// the end. It takes the positions that ArgSort and ArgMaxKeep give.
func (t *Tensor) TakeAlongDim(dim int, index *Tensor) *Tensor {
	axis, size := t.sizedAxis(dim)
	if index.Rank() != t.Rank() {
		failf([]*Tensor{t, index}, "the index needs as many dimensions as the tensor")
	}
	shape, ok := broadcastShapes(t.shapeWith(axis, 1), index.shape())
	if !ok {
		failf([]*Tensor{t, index}, "the shapes do not broadcast outside dimension %d", dim)
	}
	index = index.fromEnd(size).Expand(shape...)
	return t.Expand(index.shapeWith(axis, size)...).Gather(axis, index)
}

// Scatter returns a copy of t with out[index[i][j]][j] = source[i][j] for dim 0,
// and so on. Of repeated indices the last wins, and only its source gets the gradient.
func (t *Tensor) Scatter(dim int, index, source *Tensor) *Tensor {
	return t.clonedFor(index, source).scatterInPlace("Scatter", dim, index, source, prim.Overwrite)
}

// ScatterAdd is Scatter that adds.
func (t *Tensor) ScatterAdd(dim int, index, source *Tensor) *Tensor {
	return t.clonedFor(index, source).scatterInPlace("ScatterAdd",
		dim, index, source, prim.Accumulate)
}

// clonedFor returns a copy of t to scatter into. It takes the marks of the other
// operands now, since a write does not pass them on.
func (t *Tensor) clonedFor(index, source *Tensor) *Tensor {
	return t.MarkedLike(index).MarkedLike(source).Clone()
}

func (t *Tensor) needSource(source *Tensor, mode prim.WriteMode) {
	switch {
	case source.DType() != t.DType():
		failf([]*Tensor{t, source}, "the source needs the tensor's dtype; convert it with To")
	case mode == prim.Accumulate && t.DType() == Bool:
		t.failf("bools cannot be added; convert them with To")
	}
}

func (t *Tensor) scatterInPlace(
	op string, dim int, index, source *Tensor, mode prim.WriteMode,
) *Tensor {
	axis := t.axis(dim)
	t.needSource(source, mode)
	if index.Numel() == 0 {
		return t.beginWrite(&index, &source).finishWith(op,
			attributes{ints("dim", axis)}, wrt(t, passOn), from(index), unread(source))
	}
	index = index.asIndex().atLeastVector()
	target, source := t.atLeastVector().croppedTo(index, axis), source.atLeastVector().croppedTo(index, -1)
	w := target.beginWrite(&index, &source)
	check(t.backend().Scatter(target.operand(), source.operand(), index.operand(), axis, mode), t, index)

	kept, taken := wrt(target, passOn), func(g *Tensor, s saved) *Tensor { return g.Gather(axis, s[0]) }
	if mode == prim.Overwrite {
		kept = wrt(target, func(g *Tensor, s saved) *Tensor {
			return g.Scatter(axis, s[0], g.Factory().Zeros().Expand(s[0].shape()...))
		}, index)
		taken = func(g *Tensor, s saved) *Tensor {
			return g.Gather(axis, s[0]).MaskedFill(s[0].overwritten(axis, g.shape()), 0)
		}
	}
	w.finishWith(op, attributes{ints("dim", axis)}, kept, from(index), wrt(source, taken, index))
	return t
}

// overwritten returns where the index t, of a Scatter into shape, is repeated later along axis.
func (t *Tensor) overwritten(axis int, shape []int) *Tensor {
	t, shape = t.withoutRepeats(axis, shape)
	order := t.Factory().positions(t.Size(axis)).alongAxis(axis, t.shape())
	last := t.Factory().Zeros(shape...).scatterInPlace("Scatter", axis, t, order, prim.Overwrite)
	return last.Gather(axis, t).Ne(order)
}

// withoutRepeats cuts the index t, of a scatter along axis into shape, to size one in the other
// dimensions over which it is only broadcast, and shape with it.
func (t *Tensor) withoutRepeats(axis int, shape []int) (*Tensor, []int) {
	shape = slices.Clone(shape)
	for d, stride := range t.layout().Strides {
		if d != axis && stride == 0 && t.Size(d) == shape[d] && shape[d] > 1 {
			t, shape[d] = t.Narrow(d, 0, 1), 1
		}
	}
	return t, shape
}

// alongAxis repeats the vector index over shape, running along axis.
func (t *Tensor) alongAxis(axis int, shape []int) *Tensor {
	if t.Rank() > 1 {
		t.failf("the index must be a vector")
	}
	line := slices.Repeat([]int{1}, len(shape))
	line[axis] = t.Numel()
	return t.asIndex().Reshape(line...).Expand(shape...)
}

// Embedding returns a copy of the rows of the table t [count, width] that the integer
// ids name, in a tensor of shape [ids..., width].
func (t *Tensor) Embedding(ids *Tensor) *Tensor {
	t.checkTable(ids)
	if t.isEncoded() {
		return t.embeddingEncoded(ids)
	}
	return t.IndexSelect(0, ids.Reshape(ids.Numel())).Reshape(append(ids.Shape(), t.Size(1))...).
		summarized("Embedding", nil, t, ids)
}

// EmbeddingPadded is Embedding in which the row padding gets no gradient.
func (t *Tensor) EmbeddingPadded(ids *Tensor, padding int) *Tensor {
	t.checkTable(ids)
	count, width := t.Size(0), t.Size(1)
	if padding < -count || padding >= count {
		check(prim.IndexError(int64(padding), count), t)
	}
	if t.isEncoded() {
		return t.embeddingEncoded(ids)
	}
	index := ids.Reshape(ids.Numel()).alongAxis(0, []int{ids.Numel(), width})
	return t.gather(0, index, func(sums *Tensor, _ saved) *Tensor {
		sums.Select(0, padding).Zero()
		return sums
	}).Reshape(append(ids.Shape(), width)...).summarized("Embedding", nil, t, ids)
}

func (t *Tensor) checkTable(ids *Tensor) {
	if t.Rank() != 2 {
		failf([]*Tensor{t, ids}, "the table must be a matrix")
	}
	core.Meet(t.core(), ids.core()) // here an error still shows the ids in the caller's shape
}

// OneHot returns the Int64 tensor [t..., classes] that is 1 at each index in t
// and 0 elsewhere.
func (t *Tensor) OneHot(classes int) *Tensor {
	if classes <= 0 {
		t.failf("needs a positive number of classes, not %d", classes)
	}
	index := t.asIndex().Unsqueeze(-1)
	return index.Factory().Zeros(append(t.Shape(), classes)...).
		scatterInPlace("Scatter", -1, index, index.OnesLike(), prim.Overwrite)
}
