package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// This file is the two ops that pools, resizing and bags of embeddings are made of: the weighted
// sum and the largest of each output's taps. Both work along one dimension after another.

// A tapGrid has the taps of neighbouring dimensions, from first on.
type tapGrid struct {
	first int
	axes  []*prim.Taps
}

// shapeFrom returns shape with the grid's dimensions as long as length says.
func (g tapGrid) shapeFrom(shape []int, length func(*prim.Taps) int) []int {
	shape = slices.Clone(shape)
	for i, taps := range g.axes {
		shape[g.first+i] = length(taps)
	}
	return shape
}

func (g tapGrid) attributes() attributes {
	a := attributes{ints("first_dim", g.first)}
	for _, taps := range g.axes {
		a = append(a, ints("first", taps.First...), ints("end", taps.End...),
			ints("step", taps.Step),
			ints("sources", taps.Sources...),
			numbers("weights", taps.Weights...), numbers("scales", taps.Scales...))
	}
	return a
}

// onSpatial applies op to t [batch, channels, ...], with a grid over the dimensions after the
// channels. A channels-last t is handed over with its channels last, and its results stay so.
func (t *Tensor) onSpatial(axes []*prim.Taps, op func(*Tensor, tapGrid) *Tensor) *Tensor {
	if t.Size(1) > 1 && t.layout().Strides[1] == 1 && !t.IsContiguous() {
		return op(t.MoveDim(1, -1), tapGrid{1, axes}).MoveDim(-1, 1)
	}
	return op(t, tapGrid{2, axes})
}

// around returns the contiguous t, which may be nil, as an operand [outer, size of axis, inner].
func (t *Tensor) around(axis int) prim.View {
	if t == nil {
		return prim.View{}
	}
	shape := t.shape()
	folded := prim.RowMajor(product(shape[:axis]), shape[axis], product(shape[axis+1:]))
	return t.operand().With(folded.At(t.layout().Offset))
}

// forTapKernels returns t if the kernels take it as it is, and else a temporary copy.
func (t *Tensor) forTapKernels() *Tensor {
	switch {
	case t.DType().isHalf():
		return t.copied(Float32, t.layout().RowMajor())
	case !t.IsContiguous():
		return t.copied(t.DType(), t.layout().RowMajor())
	}
	return t
}

// sumOfTaps returns each output's weighted sum of its taps in t.
func (t *Tensor) sumOfTaps(g tapGrid) *Tensor {
	checkShape(g.shapeFrom(t.shape(), (*prim.Taps).Count))
	if kernel, ok := g.kernelFor(t); ok {
		return t.sumOverGrid(kernel, g)
	}
	if kernel, ok := t.backend().(prim.TapKernels); ok {
		return t.alongTaps(kernel, g, false)
	}
	x := t.wide()
	for i, taps := range g.axes {
		x = x.composedSumOfTaps(g.first+i, taps)
	}
	return x.To(t.DType())
}

// alongTaps is sumOfTaps, or with spread its transpose. Each is the other's derivative.
func (t *Tensor) alongTaps(kernel prim.TapKernels, g tapGrid, spread bool) *Tensor {
	op, apply, shape := "SumTaps", kernel.SumTaps, g.shapeFrom(t.shape(), (*prim.Taps).Count)
	if spread {
		op, apply = "SpreadTaps", kernel.SpreadTaps
		shape = g.shapeFrom(t.shape(), func(taps *prim.Taps) int { return taps.Length })
	}
	return t.throughTaps(g, shape, apply, !spread).finishWith(op, g.attributes(),
		wrt(t, func(grad *Tensor, _ saved) *Tensor { return grad.alongTaps(kernel, g, !spread) }))
}

// shortestConverted is the shortest 16-bit row that SumTaps converts faster than a copy of all
// does.
const shortestConverted = 32

// throughTaps runs a kernel along each of the grid's dimensions, to get to shape, and records
// nothing.
func (t *Tensor) throughTaps(
	g tapGrid, shape []int, kernel func(dst, src prim.View, taps *prim.Taps), readsHalves bool,
) *Tensor {
	out, order, wide := t, g.cheapestOrder(t.shape(), shape), DType(t.DType().prim().Compute())
	advance := func(next *Tensor) {
		if out != t {
			release(out)
		}
		out = next
	}
	if !readsHalves || !t.IsContiguous() || product(t.shape()[order[0]+1:]) < shortestConverted {
		out = t.forTapKernels()
	}
	for _, axis := range order {
		next := result(wide, rowMajor(out.shapeWith(axis, shape[axis])), t)
		if out.Numel() == 0 || next.Numel() == 0 {
			next.filled(0)
		} else {
			kernel(next.around(axis), out.around(axis), g.axes[axis-g.first])
		}
		advance(next)
	}
	if t.DType() != wide {
		advance(out.copied(t.DType(), out.layout()))
	}
	return out
}

// cheapestOrder returns the grid's dimensions so that the last one, which is the slowest to go
// along, comes when the tensor is smallest.
func (g tapGrid) cheapestOrder(from, to []int) []int {
	var shrinking, growing []int
	for axis := g.first; axis < g.first+len(g.axes); axis++ {
		if to[axis] <= from[axis] {
			shrinking = append(shrinking, axis)
		} else {
			growing = slices.Insert(growing, 0, axis)
		}
	}
	return append(shrinking, growing...)
}

func (t *Tensor) composedSumOfTaps(axis int, taps *prim.Taps) *Tensor {
	var sources, outputs []int64
	var weights []float64
	for i, first := range taps.First {
		for tap := first; tap < taps.End[i]; tap += taps.Step {
			sources, outputs = append(sources, int64(taps.Source(tap))), append(outputs, int64(i))
			weights = append(weights, taps.Weight(i, tap))
		}
	}
	terms := t.IndexSelect(axis, t.vector(sources)).Mul(t.constantAlong(axis, weights))
	sums := t.Factory().Zeros(t.shapeWith(axis, taps.Count())...)
	return sums.IndexAddInPlace(axis, t.vector(outputs), terms)
}

// vector returns indices on t's device.
func (t *Tensor) vector(indices []int64) *Tensor {
	return uploaded(indices, []int{len(indices)}, t)
}

// constantAlong returns values in t's dtype and on its device, shaped to broadcast
// along an axis of t.
func (t *Tensor) constantAlong(axis int, values []float64) *Tensor {
	shape := append([]int{len(values)}, slices.Repeat([]int{1}, t.Rank()-1-axis)...)
	return uploaded(values, shape, t).To(t.DType())
}

// maxOfTaps returns the values of largestOfTaps.
func (t *Tensor) maxOfTaps(g tapGrid) *Tensor {
	if kernel, ok := g.kernelFor(t); ok && !records(t) {
		return t.largestOverGrid(kernel, g, nil).finishWith("LargestTaps", g.attributes(), from(t))
	}
	kernel, ok := t.backend().(prim.TapKernels)
	if !ok || records(t) {
		values, _ := t.largestOfTaps(g)
		return values
	}
	shape := g.shapeFrom(t.shape(), (*prim.Taps).Count)
	values := t.throughTaps(g, shape, kernel.MaxTaps, false)
	return values.finishWith("LargestTaps", g.attributes(), from(t))
}

// largestOfTaps returns each output's largest tap in t, or -Inf if it has none, and the row-major
// position of that tap within the grid's dimensions. NaN wins, and of equal values the first.
func (t *Tensor) largestOfTaps(g tapGrid) (values, places *Tensor) {
	checkShape(g.shapeFrom(t.shape(), (*prim.Taps).Count))
	if kernel, ok := g.kernelFor(t); ok {
		places = result(Int64, g.outputLayout(t), t)
		values = t.largestOverGrid(kernel, g, places)
	} else if kernel, ok := t.backend().(prim.TapKernels); ok {
		values, places = t.largestAlongTaps(kernel, g)
	} else {
		return t.composedLargestOfTaps(g)
	}
	places.finishWith("LargestTapPlaces", g.attributes(), from(t))
	shape := t.shape()
	toWinners := func(grad *Tensor, s saved) *Tensor { return grad.toPlaces(s[0], g, shape) }
	return values.finishWith("LargestTaps", g.attributes(), wrt(t, toWinners, places)), places
}

// largestAlongTaps is largestOfTaps one dimension after another, and records nothing.
func (t *Tensor) largestAlongTaps(kernel prim.TapKernels, g tapGrid) (values, places *Tensor) {
	values, stride := t.forTapKernels(), 1
	for i, taps := range slices.Backward(g.axes) {
		axis := g.first + i
		layout := rowMajor(values.shapeWith(axis, taps.Count()))
		y, yAt := result(values.DType(), layout, t), result(Int64, layout, t)
		if values.Numel() == 0 || y.Numel() == 0 {
			y, yAt = y.filled(math.Inf(-1)), yAt.filled(0)
		} else {
			kernel.LargestTaps(y.around(axis), yAt.around(axis),
				values.around(axis), places.around(axis), taps, stride)
		}
		if values != t {
			release(values, places)
		}
		values, places, stride = y, yAt, stride*taps.Length
	}
	if wide := values; t.DType().isHalf() {
		values = wide.copied(t.DType(), wide.layout())
		release(wide)
	}
	return values, places
}

// toPlaces returns zeros of the given shape, with each output in t added at its place.
func (t *Tensor) toPlaces(places *Tensor, g tapGrid, shape []int) *Tensor {
	if kernel, ok := g.kernelFor(t); ok && !records(t) && !g.isDilated() {
		x := result(t.DType(), rowMajor(shape), t)
		kernel.SpreadToLargest(x.operand(), t.contiguousOperand(), places.operand(),
			g.first, g.axes)
		return x.finishWith("SpreadToLargest", g.attributes(), from(t), from(places))
	}
	terms, area := g.flattened(g.withoutEmpty(t.wide(), 0)), product(shape[g.first:][:len(g.axes)])
	zeros := terms.Factory().Zeros(terms.shapeWith(g.first, area)...)
	zeros.scatterInPlace("ScatterAdd", g.first, g.flattened(places), terms, prim.Accumulate)
	return zeros.View(shape...)
}

func (g tapGrid) flattened(t *Tensor) *Tensor { return t.Flatten(g.first, g.first+len(g.axes)-1) }

// withoutEmpty returns the outputs t with value in those that have no taps.
func (g tapGrid) withoutEmpty(t *Tensor, value float64) *Tensor {
	for axis, taps := range g.axes {
		empty := make([]float64, taps.Count())
		for i, first := range taps.First {
			empty[i] = float64(bit(first >= taps.End[i]))
		}
		if slices.Contains(empty, 1) {
			t = t.MaskedFill(t.constantAlong(g.first+axis, empty).To(Bool), value)
		}
	}
	return t
}

func (t *Tensor) composedLargestOfTaps(g tapGrid) (values, places *Tensor) {
	values, stride := t.wide(), 1
	for i, taps := range slices.Backward(g.axes) {
		axis := g.first + i
		padded, most := paddedSources(taps)
		sources, shape := t.vector(padded), values.shapeWith(axis, len(padded))
		winners := func(candidates, winner *Tensor) *Tensor {
			windows := candidates.Unflatten(axis, taps.Count(), most)
			return windows.Gather(axis+1, winner).Squeeze(axis + 1)
		}
		candidates := values.IndexSelect(axis, sources)
		winner := candidates.Unflatten(axis, taps.Count(), most).ArgMaxKeep(axis + 1)
		at := sources.MulScalar(float64(stride)).alongAxis(axis, shape)
		if places != nil {
			at = at.Add(places.IndexSelect(axis, sources))
		}
		values, places = winners(candidates, winner), winners(at, winner)
		stride *= taps.Length
	}
	return g.withoutEmpty(values, math.Inf(-1)).To(t.DType()), places
}

// paddedSources lists equally many sources for each output. One that has fewer repeats its last.
func paddedSources(taps *prim.Taps) (sources []int64, most int) {
	most = 1
	for i, first := range taps.First {
		most = max(most, (taps.End[i]-first+taps.Step-1)/taps.Step)
	}
	for i, tap := range taps.First {
		source := 0
		for range most {
			if tap < taps.End[i] {
				source, tap = taps.Source(tap), tap+taps.Step
			}
			sources = append(sources, int64(source))
		}
	}
	return sources, most
}
