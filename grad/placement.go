package grad

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// A canvas is a flat buffer that stands for the storage under a Placement. The
// derivatives of views and of writes through them are drawn on it.
type canvas struct {
	buffer *tensor.Tensor
	origin int // the offset in the original storage at which the buffer starts
}

func (c canvas) at(l *prim.Layout) *tensor.Tensor {
	return c.buffer.AsStrided(l.Shape, l.Strides, l.Offset-c.origin)
}

// canvasFor returns a canvas that shows g, which may be nil, at the whole and
// zeros elsewhere. Where it can it takes g's own memory, so that a loop over the
// rows of a tensor costs each row once and not the whole tensor.
func (p *pass) canvasFor(placement *core.Placement, g *tensor.Tensor, o *core.Output) canvas {
	whole := placement.Whole
	first, end := extent(placement)
	private := g != nil && (p.mayChange(g) || g == p.taskOf(o).drawn)
	if private && end-first == whole.Numel && raw(g).Layout().Equal(whole.At(g.StorageOffset())) {
		return canvas{cmp.Or(g.Base(), g), first - g.StorageOffset()}
	}
	dtype := o.DType
	if g != nil {
		dtype = raw(g).DType() // wider, if it is a long sum
	}
	c := canvas{(*tensor.Tensor)(core.New(o.Backend, dtype, prim.RowMajor(end-first), p.mode)).Zero(), first}
	if g != nil {
		c.at(whole).CopyFrom(g)
	}
	return c
}

// wideCanvas returns zeros to add many terms to. They are float32 for a 16-bit o, since bfloat16
// stops counting at 256.
func (p *pass) wideCanvas(placement *core.Placement, o *core.Output) canvas {
	dtype := o.DType
	if dtype.IsHalf() {
		dtype = prim.Float32
	}
	first, end := extent(placement)
	buffer := (*tensor.Tensor)(core.New(o.Backend, dtype, prim.RowMajor(end-first), p.mode))
	return canvas{buffer.Zero(), first}
}

// extent returns the offsets in the storage between which the whole and the part lie.
func extent(placement *core.Placement) (first, end int) {
	whole, part := placement.Whole, placement.Part
	return min(whole.Offset, part.Offset), max(whole.Offset+whole.Span(), part.Offset+part.Span())
}

// placePart differentiates a view: g goes to where the part lies in the whole.
func (p *pass) placePart(n *core.Node, g *tensor.Tensor) {
	from, whole := n.Inputs[0].From, n.Placement.Whole
	if whole.Overlaps() { // elements that share a location share its gradient
		sums, counts := p.wideCanvas(n.Placement, from), p.wideCanvas(n.Placement, from)
		addOverlapping(sums.at(n.Placement.Part), g)
		addOverlapping(counts.at(whole), counts.at(whole).OnesLike())
		p.results[0] = sums.at(whole).Div(counts.at(whole))
		return
	}
	if from.DType.IsHalf() && n.Placement.Part.MayOverlap() {
		sums := p.wideCanvas(n.Placement, from)
		addOverlapping(sums.at(n.Placement.Part), g)
		p.results[0] = sums.at(whole)
		return
	}
	slot := p.sumOf(from)
	sum := *slot
	c := p.canvasFor(n.Placement, sum, from)
	addOverlapping(c.at(n.Placement.Part), g)
	*slot = p.hold(c.at(whole))
	p.taskOf(from).drawn = *slot
	p.drop(sum)
}

// addOverlapping adds g to a target in which elements may share a location, by
// taking one slice at a time along dimensions until none does.
func addOverlapping(target, g *tensor.Tensor) {
	l := raw(target).Layout()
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
		return slices.ContainsFunc(long, func(e int) bool { return stepsInto(d, e) || stepsInto(e, d) })
	}))]
}

// splitWritten differentiates a write through a view: the part's share of g goes
// to what was written, and the rest to the base as it was before.
func (p *pass) splitWritten(n *core.Node, g *tensor.Tensor) {
	c := p.canvasFor(n.Placement, g, &n.Outputs[0])
	if p.wants(n.Inputs[1]) {
		p.results[1] = c.at(n.Placement.Part).Clone()
	}
	if p.wants(n.Inputs[0]) {
		c.at(n.Placement.Part).Zero()
		p.results[0] = c.at(n.Placement.Whole)
		p.taskOf(n.Inputs[0].From).drawn = p.results[0]
	}
}
