package grad

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// This file differentiates views, and writes through them. All are one case: a part and a whole
// lie in one storage, so their gradients can lie in one buffer in the same way.
//
// For x of shape [2, 3], y = x.Select(1, 2) shows the offsets 2 and 5. The gradient g of y goes
// to the same offsets of a zeroed buffer, which is then read with the layout of x:
//
//	buffer    0 0 g₀ 0 0 g₁
//	gradient  [[0 0 g₀] [0 0 g₁]]
//
// A write such as y.CopyFrom(v) works the other way round. The gradient of the new x goes into
// the buffer. What stands at 2 and 5 belongs to v, and the rest to the old x.

// A gradientBuffer is a vector that holds gradients where a storage holds the values.
type gradientBuffer struct {
	elements *tensor.Tensor
	origin   int // the offset in that storage of the first element
}

// at returns the gradient of the tensor that has layout l.
func (b gradientBuffer) at(l *prim.Layout) *tensor.Tensor {
	return b.elements.AsStrided(l.Shape, l.Strides, l.Offset-b.origin)
}

func (p *pass) zeroBuffer(
	placement *core.Placement, o *core.Output, dtype prim.DType,
) gradientBuffer {
	first, end := extent(placement)
	elements := inner.Public(core.New(o.Backend, dtype, prim.RowMajor(end-first), p.mode))
	return gradientBuffer{elements.Zero(), first}
}

// bufferWith returns a buffer in which the whole has the gradient g, or zeros if g is nil.
// Where it can it takes g's own memory, so that a loop over the rows of a tensor costs each
// row once and not the whole tensor.
func (p *pass) bufferWith(
	placement *core.Placement, g *tensor.Tensor, o *core.Output,
) gradientBuffer {
	if g == nil {
		return p.zeroBuffer(placement, o, o.DType)
	}
	if b, ok := bufferUnder(placement, g); ok && (p.mayChange(g) || g == p.taskOf(o).inBuffer) {
		return b
	}
	b := p.zeroBuffer(placement, o, inner.Of(g).DType())
	b.at(placement.Whole).CopyFrom(g)
	return b
}

// bufferUnder returns g's own memory as a buffer, if g lies there as the whole does.
func bufferUnder(placement *core.Placement, g *tensor.Tensor) (b gradientBuffer, ok bool) {
	whole := placement.Whole
	first, end := extent(placement)
	liesLikeWhole := end-first == whole.Numel &&
		inner.Of(g).Layout().Equal(whole.At(g.StorageOffset()))
	elements := cmp.Or(g.Base(), g)
	return gradientBuffer{elements, first - g.StorageOffset()},
		liesLikeWhole && elements.DType() == g.DType()
}

// extent returns the offsets in the storage between which the whole and the part lie.
func extent(placement *core.Placement) (first, end int) {
	whole, part := placement.Whole, placement.Part
	return min(whole.Offset, part.Offset), max(whole.Offset+whole.Span(), part.Offset+part.Span())
}

// differentiateView adds g, the gradient of the part, to that of the whole.
func (p *pass) differentiateView(n *core.Node, g *tensor.Tensor) {
	from, whole, part := n.Inputs[0].From, n.Placement.Whole, n.Placement.Part
	if isComplex(from) != isComplex(&n.Outputs[0]) {
		p.differentiateMixedView(n, g)
		return
	}
	if whole.Overlaps() || from.DType.IsHalf() && part.MayOverlap() {
		p.results[0] = p.sumAtSharedOffsets(n.Placement, g, from)
		return
	}
	sum := p.sumOf(from)
	before := *sum
	b := p.bufferWith(n.Placement, before, from)
	addOverlapping(b.at(part), g)
	*sum = p.hold(b.at(whole))
	p.taskOf(from).inBuffer = *sum
	p.drop(before)
}

// sumAtSharedOffsets returns the gradient of the whole where many elements lie at one offset.
// It adds 16-bit terms in float32, since bfloat16 stops counting at 256.
func (p *pass) sumAtSharedOffsets(
	placement *core.Placement, g *tensor.Tensor, o *core.Output,
) *tensor.Tensor {
	dtype := o.DType
	if dtype.IsHalf() {
		dtype = prim.Float32
	}
	sums := p.zeroBuffer(placement, o, dtype)
	addOverlapping(sums.at(placement.Part), g)
	if !placement.Whole.Overlaps() {
		return sums.at(placement.Whole)
	}
	// The elements of the whole that share an offset share its gradient.
	counts := p.zeroBuffer(placement, o, dtype).at(placement.Whole)
	addOverlapping(counts, counts.OnesLike())
	return sums.at(placement.Whole).Div(counts)
}

// addOverlapping adds g to a target in which elements may share a location, by
// taking one slice at a time along dimensions until none does.
func addOverlapping(target, g *tensor.Tensor) {
	l := inner.Of(target).Layout()
	if !l.MayOverlap() {
		target.AddInPlace(g)
		return
	}
	for d, size := range l.Shape {
		if size > 1 && l.Strides[d] == 0 {
			addOverlapping(target.Select(d, 0), g.To(target.DType()).Sum(d))
			return
		}
	}
	d := shortestColliding(l)
	for i := range l.Shape[d] {
		addOverlapping(target.Select(d, i), g.Select(d, i))
	}
}

// shortestColliding returns the shortest dimension that steps into another or is
// stepped into, as the window of an Unfold is; failing that, the shortest of all.
func shortestColliding(l *prim.Layout) int {
	stepsInto := func(d, e int) bool {
		return d != e && l.Strides[e] <= l.Strides[d] && l.Strides[d] < l.Shape[e]*l.Strides[e]
	}
	var long []int
	for d, size := range l.Shape {
		if size > 1 {
			long = append(long, d)
		}
	}
	slices.SortStableFunc(long, func(d, e int) int { return l.Shape[d] - l.Shape[e] })
	return long[max(0, slices.IndexFunc(long, func(d int) bool {
		return slices.ContainsFunc(long, func(e int) bool {
			return stepsInto(d, e) || stepsInto(e, d)
		})
	}))]
}

// differentiateWrite splits g, the gradient of a base after a write through a view. The part's
// share goes to what was written, and the rest to the base as it was before.
func (p *pass) differentiateWrite(n *core.Node, g *tensor.Tensor) {
	oldBase, written := n.Inputs[0], n.Inputs[1]
	if isComplex(written.From) != isComplex(&n.Outputs[0]) {
		p.differentiateMixedWrite(n, g)
		return
	}
	b, readable := bufferUnder(n.Placement, g)
	if !readable || p.wants(oldBase) || p.createGraph {
		b = p.bufferWith(n.Placement, g, &n.Outputs[0])
	}
	if p.wants(written) {
		p.results[1] = b.at(n.Placement.Part).Clone()
	}
	if p.wants(oldBase) {
		b.at(n.Placement.Part).Zero()
		p.results[0] = b.at(n.Placement.Whole)
		p.taskOf(oldBase.From).inBuffer = p.results[0]
	}
}
