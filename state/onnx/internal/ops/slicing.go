package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func slice(n node) run {
	startsOf, endsOf := listIn(n, "starts", 1, 10), listIn(n, "ends", 2, 10)
	axesOf := listIn(n, "axes", 3, 10)
	return func(c call) {
		x, starts, ends, axes, steps := c.In(0), startsOf(c), endsOf(c), axesOf(c), c.Ints(4)
		if axes == nil {
			axes = upTo(len(starts))
		}
		if steps == nil {
			steps = slices.Repeat([]int{1}, len(starts))
		}
		if len(starts) != len(axes) || len(ends) != len(axes) || len(steps) != len(axes) {
			engine.Failf("the starts, ends, axes and steps differ in length")
		}
		for i, axis := range axesIn(x.Rank(), axes) {
			x = sliced(x, axis, starts[i], ends[i], steps[i])
		}
		c.Return(x)
	}
}

func sliced(x *tensor.Tensor, axis, start, end, step int) *tensor.Tensor {
	size := x.Size(axis)
	if step >= 0 {
		return x.SliceStep(axis, start, end, min(step, size+1))
	}
	within := func(at, least int) int {
		if at < 0 {
			at += size
		}
		return min(max(at, least), size-1)
	}
	part := x.Slice(axis, within(end, -1)+1, within(start, 0)+1)
	return part.Flip(axis).SliceStep(axis, 0, tensor.End, -max(step, -size-1))
}

// A source tells which of size elements a position outside them repeats.
type source = func(at, size int) int

var padSources = map[string]source{
	"constant": nil,
	"edge":     func(at, size int) int { return min(max(at, 0), size-1) },
	"wrap":     func(at, size int) int { return (at%size + size) % size },
	"reflect": func(at, size int) int {
		period := max(1, 2*(size-1))
		at = max(at, -at) % period
		return min(at, period-at)
	},
}

func pad(n node) run {
	repeats, widthsOf := engine.Choice(n, "mode", "constant", padSources), listIn(n, "pads", 1, 11)
	fixed := n.Float("value", 0)
	n.Fixed(2)
	return func(c call) {
		x, widths, value := c.In(0), widthsOf(c), fixed
		if given := c.Setting(2); given != nil && given.Numel() > 0 {
			value = given.Item()
		}
		axes := axesIn(x.Rank(), c.Ints(3))
		if len(widths) != 2*len(axes) {
			engine.Failf("%d axes cannot have the pads %v", len(axes), widths)
		}
		for i, axis := range axes {
			before, after := widths[i], widths[len(axes)+i]
			if repeats == nil {
				x = padded(x, axis, before, after, value)
			} else if before != 0 || after != 0 {
				x = repeated(c, padded(x, axis, min(before, 0), min(after, 0), 0), axis, before,
					after, repeats)
			}
		}
		c.Return(x)
	}
}

// padded fills margins along one axis with value. A negative one cuts.
func padded(x *tensor.Tensor, axis, before, after int, value float64) *tensor.Tensor {
	if before == 0 && after == 0 {
		return x
	}
	lastFirst := append(make([]int, 2*(x.Rank()-1-axis)), max(before, 0), max(after, 0))
	return x.PadValue(value, lastFirst...).Narrow(axis, max(-before, 0), x.Size(axis)+before+after)
}

func repeated(c call, x *tensor.Tensor, axis, before, after int, from source) *tensor.Tensor {
	size, before := x.Size(axis), max(before, 0)
	if size == 0 {
		engine.Failf("an empty axis has nothing to repeat")
	}
	count := float64(before + size + max(after, 0)) // a tensor, unlike a slice, can refuse it
	picks := tensor.ToSlice[int](tensor.Factory{DType: tensor.Int64}.Arange(0, count, 1))
	for i := range picks {
		picks[i] = from(i-before, size)
	}
	return x.IndexSelect(axis, c.Place(tensor.FromSlice(picks)))
}

func centerCropPad(n node) run {
	given := n.Ints("axes")
	return func(c call) {
		x, sizes := c.In(0), c.Ints(1)
		for i, axis := range axesIn(x.Rank(), given) {
			more := sizes[i] - x.Size(axis)
			x = padded(x, axis, more/2, more-more/2, 0)
		}
		c.Return(x)
	}
}

func triangle(n node) run {
	keep := (*tensor.Tensor).Tril
	if n.Flag("upper", true) {
		keep = (*tensor.Tensor).Triu
	}
	return func(c call) {
		diagonal := 0
		if c.Optional(1) != nil {
			diagonal = intIn(c, 1)
		}
		c.Return(keep(c.In(0), diagonal))
	}
}

func reverseSequence(n node) run {
	batch, time := n.Int("batch_axis", 1), n.Int("time_axis", 0)
	if batch+time != 1 || batch*time != 0 {
		n.Refuse("the batch and time axes must be 0 and 1")
	}
	return func(c call) {
		x := c.In(0).MoveDim(batch, 0)
		steps, lengths := positions(c, x.Size(1)), c.In(1).Unsqueeze(1)
		picks := tensor.Where(steps.Lt(lengths), lengths.Sub(steps).SubScalar(1), steps)
		c.Return(x.Index(positions(c, x.Size(0)).Unsqueeze(1), picks).MoveDim(0, batch))
	}
}

func init() {
	define("Slice", 1, 5, 1, slice)
	define("Pad", 2, 4, 1, pad)
	define("CenterCropPad", 18, 2, 1, centerCropPad)
	define("Trilu", 14, 2, 1, triangle)
	define("ReverseSequence", 10, 2, 1, reverseSequence)
}
