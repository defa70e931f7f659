package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func shapeOf(n node) run {
	start, end := n.Int("start", 0), n.Int("end", tensor.End)
	return func(c call) {
		c.Set(0, c.Known(tensor.FromSlice(c.RequiredSetting(0).Shape()).Slice(0, start, end)))
	}
}

func sizeOf(node) run {
	return func(c call) { c.Set(0, c.Known(tensor.Scalar(c.RequiredSetting(0).Numel()))) }
}

func reshape(n node) run {
	zeroIsZero := n.Flag("allowzero", false)
	return func(c call) {
		x, shape := c.In(0), engine.List[int](c.RequiredSetting(1))
		for i, size := range shape {
			if size == 0 && !zeroIsZero {
				shape[i] = x.Size(i)
			}
		}
		c.Return(x.Reshape(shape...))
	}
}

func flatten(n node) run {
	axis := n.Int("axis", 1)
	return func(c call) {
		shape, at := c.In(0).Shape(), axis
		if at != len(shape) {
			at = axisIn(len(shape), at)
		}
		c.Return(c.In(0).Reshape(product(shape[:at]), product(shape[at:])))
	}
}

func squeeze(n node) run {
	axesOf := listIn(n, "axes", 1, 13)
	return func(c call) {
		x, axes := c.In(0), axesOf(c)
		for _, axis := range axes {
			if x.Size(axis) != 1 {
				engine.Failf("axis %d of the shape %v is not of size 1", axis, x.Shape())
			}
		}
		c.Return(x.Squeeze(axes...))
	}
}

func unsqueeze(n node) run {
	axesOf := listIn(n, "axes", 1, 13)
	return func(c call) {
		x, axes := c.In(0), axesOf(c)
		if axes == nil {
			engine.Failf("the axes are missing")
		}
		for _, axis := range slices.Sorted(slices.Values(axesIn(x.Rank()+len(axes), axes))) {
			x = x.Unsqueeze(axis)
		}
		c.Return(x)
	}
}

func transpose(n node) run {
	given := n.Ints("perm")
	return func(c call) {
		order := given
		if order == nil {
			order = upTo(c.In(0).Rank())
			slices.Reverse(order)
		}
		c.Return(c.In(0).Permute(order...))
	}
}

// expand broadcasts both ways, so a size of 1 keeps the input's.
func expand(node) run {
	return func(c call) {
		x, shape := c.In(0), engine.List[int](c.RequiredSetting(1))
		shape = append(slices.Repeat([]int{1}, max(0, x.Rank()-len(shape))), shape...)
		for i := 1; i <= x.Rank(); i++ {
			if shape[len(shape)-i] == 1 {
				shape[len(shape)-i] = x.Size(-i)
			}
		}
		c.Return(expanded(x, shape))
	}
}

func tile(node) run {
	return func(c call) {
		if counts := c.Ints(1); len(counts) != c.In(0).Rank() {
			engine.Failf("%d dimensions need as many repeats, not %v", c.In(0).Rank(), counts)
		}
		c.Return(c.In(0).Repeat(c.Ints(1)...))
	}
}

func concat(n node) run {
	n.Need("axis")
	axis := n.Int("axis", 0)
	return func(c call) { c.Return(tensor.Cat(axis, c.From(0)...)) }
}

func split(n node) run {
	axis, sizesOf, count := n.Int("axis", 0), listIn(n, "split", 1, 13), n.Outputs()
	if n.Int("num_outputs", count) != count || count == 0 {
		n.Refuse("num_outputs is not the number of outputs")
	}
	return func(c call) {
		x, sizes := c.In(0), sizesOf(c)
		if len(sizes) == 0 {
			for left, each := x.Size(axis), (x.Size(axis)+count-1)/count; len(sizes) < count; {
				sizes, left = append(sizes, min(each, left)), max(0, left-each)
			}
		}
		if len(sizes) != count {
			engine.Failf("%d outputs cannot have the sizes %v", count, sizes)
		}
		c.Return(x.SplitSizes(axis, sizes...)...)
	}
}

// blocks returns the attributes of DepthToSpace and its opposite.
func blocks(n node) (side int, depthFirst bool) {
	if side = n.Int("blocksize", 0); side < 1 {
		n.Refuse("the blocksize must be positive")
	}
	return side, engine.Choice(n, "mode", "DCR", map[string]bool{"DCR": true, "CRD": false})
}

func depthToSpace(n node) run {
	side, depthFirst := blocks(n)
	return func(c call) {
		x := c.In(0)
		if depthFirst {
			x = x.Unflatten(1, side, side, -1).Permute(0, 3, 4, 1, 5, 2)
		} else {
			x = x.Unflatten(1, -1, side, side).Permute(0, 1, 4, 2, 5, 3)
		}
		c.Return(x.Flatten(4, 5).Flatten(2, 3))
	}
}

func spaceToDepth(n node) run {
	side, depthFirst := blocks(n)
	order := []int{0, 1, 3, 5, 2, 4}
	if depthFirst {
		order = []int{0, 3, 5, 1, 2, 4}
	}
	return func(c call) {
		c.Return(c.In(0).Unflatten(3, -1, side).Unflatten(2, -1, side).Permute(order...).Flatten(1, 3))
	}
}

func init() {
	define("Identity", 1, 1, 1, func(node) run { return func(c call) { c.Set(0, c.Value(0)) } })
	define("Shape", 1, 1, 1, shapeOf)
	define("Size", 1, 1, 1, sizeOf)
	define("Reshape", 5, 2, 1, reshape)
	define("Flatten", 1, 1, 1, flatten)
	define("Squeeze", 1, 2, 1, squeeze)
	define("Unsqueeze", 1, 2, 1, unsqueeze)
	define("Transpose", 1, 1, 1, transpose)
	define("Expand", 8, 2, 1, expand)
	define("Tile", 6, 2, 1, tile)
	define("Concat", 4, many, 1, concat)
	define("Split", 2, 2, many, split)
	define("DepthToSpace", 1, 1, 1, depthToSpace)
	define("SpaceToDepth", 1, 1, 1, spaceToDepth)
}
