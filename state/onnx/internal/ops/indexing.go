package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func gather(n node) run {
	given := n.Int("axis", 0)
	return func(c call) {
		x, indices := c.In(0), c.In(1)
		if axis := axisIn(x.Rank(), given); indices.Rank() == 0 {
			c.Return(x.Select(axis, intIn(c, 1)))
		} else {
			c.Return(x.Index(append(make([]*tensor.Tensor, axis), indices.To(tensor.Int64))...))
		}
	}
}

func gatherElements(n node) run {
	axis := n.Int("axis", 0)
	return func(c call) { c.Return(c.In(0).Gather(axis, fromStart(c.In(1), c.In(0).Size(axis)))) }
}

func gatherND(n node) run {
	batch := n.Int("batch_dims", 0)
	return func(c call) {
		x, tuples := c.In(0), c.In(1).To(tensor.Int64)
		if tuples.Size(-1) > x.Rank()-batch {
			engine.Failf("%d indices are too many for the shape %v", tuples.Size(-1), x.Shape())
		}
		var indices []*tensor.Tensor
		for axis := range batch {
			shape := slices.Repeat([]int{1}, tuples.Rank()-1)
			shape[axis] = x.Size(axis)
			indices = append(indices, positions(c, x.Size(axis)).Reshape(shape...))
		}
		c.Return(x.Index(append(indices, tuples.Unbind(-1)...)...))
	}
}

type scatterer = func(x *tensor.Tensor, axis int, indices, updates *tensor.Tensor) *tensor.Tensor

func scattererOf(n node) scatterer {
	by := func(mode tensor.ScatterMode) scatterer {
		return func(x *tensor.Tensor, axis int, indices, updates *tensor.Tensor) *tensor.Tensor {
			return x.ScatterReduce(axis, indices, updates, tensor.ScatterOptions{Mode: mode})
		}
	}
	return engine.Choice(n, "reduction", "none", map[string]scatterer{
		"none": (*tensor.Tensor).Scatter, "add": (*tensor.Tensor).ScatterAdd,
		"mul": by(tensor.ScatterProd), "max": by(tensor.ScatterMax), "min": by(tensor.ScatterMin),
		"mean": scatterMean,
	})
}

// scatterMean counts the element that was there. Integers round down.
func scatterMean(x *tensor.Tensor, axis int, indices, updates *tensor.Tensor) *tensor.Tensor {
	mean := func(dtype tensor.DType, divide func(sums, counts *tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
		wide, more := x.To(dtype), updates.To(dtype)
		counts := wide.OnesLike().ScatterAdd(axis, indices, more.OnesLike())
		return divide(wide.ScatterAdd(axis, indices, more), counts).To(x.DType())
	}
	if x.DType().IsFloat() {
		return mean(tensor.Float64, (*tensor.Tensor).Div)
	}
	return mean(tensor.Int64, (*tensor.Tensor).FloorDivide)
}

func scatterElements(n node) run {
	axis, scatter := n.Int("axis", 0), scattererOf(n)
	return func(c call) {
		c.Return(scatter(c.In(0), axis, fromStart(c.In(1), c.In(0).Size(axis)), c.In(2)))
	}
}

func scatterND(n node) run {
	scatter := scattererOf(n)
	return func(c call) {
		x, tuples := c.In(0), c.In(1).To(tensor.Int64)
		indexed, rest := x.Shape()[:tuples.Size(-1)], product(x.Shape()[tuples.Size(-1):])
		// Looking the rows up checks each index against its own dimension.
		rows := positions(c, product(indexed)).Reshape(append([]int{1}, indexed...)...)
		first := tuples.Factory().Zeros(tuples.Shape()[:tuples.Rank()-1]...) // a tuple may be empty
		rows = rows.Index(append([]*tensor.Tensor{first}, tuples.Unbind(-1)...)...)
		updates := c.In(2).Reshape(rows.Numel(), rest)
		rows = rows.Reshape(rows.Numel(), 1).Expand(updates.Shape()...)
		c.Return(scatter(x.Reshape(product(indexed), rest), 0, rows, updates).Reshape(x.Shape()...))
	}
}

func tensorScatter(n node) run {
	axis := n.Int("axis", -2)
	wraps := engine.Choice(n, "mode", "linear", map[string]bool{"linear": false, "circular": true})
	return func(c call) {
		cache, update := c.In(0).MoveDim(axis, 1), c.In(1).MoveDim(axis, 1)
		places := positions(c, update.Size(1))
		if starts := c.Optional(2); starts != nil {
			places = places.Add(starts.Unsqueeze(1))
		}
		if wraps {
			places = places.RemainderScalar(float64(cache.Size(1)))
		}
		c.Return(cache.IndexPut(update, positions(c, cache.Size(0)).Unsqueeze(1), places).MoveDim(1, axis))
	}
}

// alongOrFlat returns how to get the first input, which is flattened if the node has no axis.
func alongOrFlat(n node) (axis int, input func(call) *tensor.Tensor) {
	if n.Has("axis") {
		return n.Int("axis", 0), func(c call) *tensor.Tensor { return c.In(0) }
	}
	return 0, func(c call) *tensor.Tensor { return c.In(0).Reshape(c.In(0).Numel()) }
}

func compress(n node) run {
	axis, input := alongOrFlat(n)
	return func(c call) { c.Return(input(c).IndexSelect(axis, c.In(1).Nonzero().Squeeze(1))) }
}

func unique(n node) run {
	axis, input := alongOrFlat(n)
	sorted := n.Flag("sorted", true)
	return func(c call) {
		values, inverse, counts := input(c).UniqueAlong(axis)
		firsts := counts.ZerosLike().ScatterReduce(0, inverse, positions(c, inverse.Numel()),
			tensor.ScatterOptions{Mode: tensor.ScatterMin, ExcludeSelf: true})
		if !sorted {
			order := firsts.ArgSort(0)
			values, firsts = values.IndexSelect(axis, order), firsts.Index(order)
			counts = counts.Index(order)
			inverse = order.ArgSort(0).Index(inverse)
		}
		c.Return(values, firsts, inverse, counts)
	}
}

func oneHot(n node) run {
	axis := n.Int("axis", -1)
	n.Fixed(0, 1, 2)
	return func(c call) {
		depth, values := intIn(c, 1), c.In(2)
		hot := fromStart(c.In(0), depth).Unsqueeze(-1).Eq(positions(c, depth)).MoveDim(-1, axis)
		c.Return(tensor.Where(hot, values.Select(0, 1), values.Select(0, 0)))
	}
}

func nonZero(x *tensor.Tensor) *tensor.Tensor { return x.Nonzero().Transpose(0, 1) }

func init() {
	define("Gather", 1, 2, 1, gather)
	define("GatherElements", 11, 2, 1, gatherElements)
	define("GatherND", 11, 2, 1, gatherND)
	define("Scatter", 9, 3, 1, scatterElements)
	define("ScatterElements", 11, 3, 1, scatterElements)
	define("ScatterND", 11, 3, 1, scatterND)
	define("TensorScatter", 24, 3, 1, tensorScatter)
	define("Compress", 9, 2, 1, compress)
	define("Unique", 11, 1, 4, unique)
	define("OneHot", 9, 3, 1, oneHot)
	define("NonZero", 9, 1, 1, unary(nonZero))
}
