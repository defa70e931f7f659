package translate

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// shapes has the ops that make tensors, or only move elements.
var shapes = map[string]rule{
	"Reshape": reshape, "View": reshape, "Squeeze": reshape,
	"Permute": permute, "Transpose": permute, "MoveDim": permute,
	"Full": full, "Fill": full, "Cat": concatenate, "Pad": pad, "PadWith": padWith,
	"Unfold": unfold, "Diagonal": diagonal, "Flip": flip, "Roll": roll,
	"Tril": triangle("LessOrEqual"), "Triu": triangle("GreaterOrEqual"),
	"Unsqueeze":     func(c *call) string { return c.unsqueeze(c.in(0), c.int("dim")) },
	"Expand":        func(c *call) string { return c.expanded(c.in(0)) },
	"CopyFrom":      func(c *call) string { return c.expanded(c.arg(1)) },
	"Uninitialized": func(c *call) string { return c.expanded(c.float(0)) },
	"Arange":        func(c *call) string { return c.count(c.out.Shape[0]) },
	"Select": func(c *call) string {
		return c.gather(c.in(0), c.int("dim"), c.size(c.Ints["index"][0]))
	},
	"Narrow": func(c *call) string {
		start := c.Ints["start"][0]
		end := start.With(c.Ints["length"][0], plus)
		return c.op("Slice", c.in(0), c.sizes(start), c.sizes(end), c.list(c.int("dim")))
	},
	"Slice": func(c *call) string {
		bound := func(name string) string { return c.sizes(c.Ints[name]...) }
		return c.op("Slice", c.in(0), bound("start"), bound("end"), c.list(c.int("dim")), bound("step"))
	},
}

func (c *call) expanded(x string) string { return c.op("Expand", x, c.sizes(c.out.Shape...)) }

func full(c *call) string {
	if len(c.out.Shape) == 0 {
		return c.value(c.out.DType)
	}
	return c.expanded(c.value(c.out.DType))
}

func reshape(c *call) string { return c.reshaped(c.in(0), c.shape(0)) }

// reshaped gives x, of shape from, the shape of the result. Where it can, it has ONNX keep a size
// or find it, so that the shape is a constant.
func (c *call) reshaped(x string, from []trace.Size) string {
	target := slices.Clone(c.out.Shape)
	if slices.EqualFunc(from, target, slices.Equal) {
		return x
	}
	if len(target) > 0 && slices.Min(numel(target)) == 0 {
		return c.opWith("Reshape", with{"allowzero": 1}, x, c.sizes(target...))
	}
	var open []int
	for _, d := range dimensionsOf(c.out) {
		if d.axis < len(from) && slices.Equal(from[d.axis], d.size()) {
			target[d.axis] = always(0, d.size())
		} else {
			open = append(open, d.axis)
		}
	}
	if len(open) > 0 { // the largest is likeliest to be a product
		axis := slices.MaxFunc(open, func(a, b int) int { return target[a][0] - target[b][0] })
		target[axis] = always(-1, target[axis])
	}
	return c.op("Reshape", x, c.sizes(target...))
}

func permute(c *call) string {
	if order := c.ints("order"); !slices.IsSorted(order) {
		return c.transpose(c.in(0), order...)
	}
	return c.in(0)
}

func concatenate(c *call) string {
	var parts []string
	for i := range c.Inputs {
		joinsAnything := c.rank(i) == 1 && c.shape(i)[0].Is(0)
		if !joinsAnything || len(c.out.Shape) == 1 {
			parts = append(parts, c.arg(i))
		}
	}
	return c.opWith("Concat", with{"axis": c.int("dim")}, parts...)
}

// margins turns pairs of widths from the last dimension on into ONNX's starts and then ends.
func (c *call) margins() string {
	rank, widths := c.rank(0), c.Ints["widths"]
	margins := slices.Repeat([]trace.Size{{0}}, 2*rank)
	for i, width := range widths {
		margins[i%2*rank+rank-1-i/2] = width
	}
	return c.sizes(margins...)
}

func pad(c *call) string { return c.op("Pad", c.in(0), c.margins(), c.value(c.out.DType)) }

func padWith(c *call) string {
	switch tensor.PadMode(c.int("mode")) {
	case tensor.PadReflect:
		return c.opWith("Pad", with{"mode": "reflect"}, c.in(0), c.margins())
	case tensor.PadReplicate:
		return c.opWith("Pad", with{"mode": "edge"}, c.in(0), c.margins())
	}
	x := c.in(0)
	for i := 0; i < len(c.Ints["widths"]); i += 2 {
		x = c.wrapped(x, c.rank(0)-1-i/2, c.Ints["widths"][i])
	}
	return x
}

func roll(c *call) string { return c.wrapped(c.in(0), c.int("dim"), c.Ints["shift"][0]) }

// wrapped repeats x along an axis, moved on by shift, to the size of the result.
func (c *call) wrapped(x string, axis int, shift trace.Size) string {
	sources := c.op("Sub", c.count(c.out.Shape[axis]), c.size(shift))
	return c.gather(x, axis, c.op("Mod", sources, c.size(c.shape(0)[axis])))
}

func flip(c *call) string {
	axes := c.ints("dims")
	each := func(n int) string { return c.list(slices.Repeat([]int{n}, len(axes))...) }
	return c.op("Slice", c.in(0), each(-1), each(-tensor.End), c.list(axes...), each(-1))
}

func unfold(c *call) string {
	axis, size := c.int("dim"), c.Ints["size"][0]
	end := c.op("Sub", c.size(c.shape(0)[axis]), c.op("Sub", c.size(size), c.integer(1)))
	starts := c.op("Range", c.integer(0), end, c.size(c.Ints["step"][0]))
	windows := c.gather(c.in(0), axis, c.op("Add", c.unsqueeze(starts, 1), c.count(size)))
	order := slices.Concat(span(0, axis+1), span(axis+2, c.rank(0)+1), []int{axis + 1})
	return c.transpose(windows, order...)
}

func diagonal(c *call) string {
	axes, rank := c.ints("dims"), c.rank(0)
	others := slices.DeleteFunc(span(0, rank), func(axis int) bool {
		return slices.Contains(axes, axis)
	})
	matrices := c.transpose(c.in(0), slices.Concat(others, axes)...)
	flat := c.op("Reshape", matrices, c.list(append(make([]int, rank-2), -1)...))
	rows, width := c.shape(0)[axes[0]], c.size(c.shape(0)[axes[1]])
	offset := c.size(c.Ints["offset"][0])
	count := c.op("Min", c.size(rows), c.op("Sub", width, offset))
	steps := c.op("Range", c.integer(0), count, c.integer(1))
	stride := c.op("Add", width, c.integer(1))
	return c.gather(flat, -1, c.op("Add", c.op("Mul", steps, stride), offset))
}

// diagonals returns how far each column is ahead of each row.
func (c *call) diagonals(rows, columns trace.Size) string {
	return c.op("Sub", c.count(columns), c.unsqueeze(c.count(rows), 1))
}

// triangle keeps the diagonals that compare so. Runtimes have Trilu for few dtypes.
func triangle(comparison string) rule {
	return func(c *call) string {
		matrix := c.shape(0)[c.rank(0)-2:]
		kept := c.op(comparison, c.diagonals(matrix[0], matrix[1]), c.size(c.Ints["diagonal"][0]))
		return c.where(kept, c.in(0), c.float(0))
	}
}
