package translate

import (
	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

var indexing = map[string]rule{
	"Embedding": func(c *call) string { return c.gather(c.in(0), 0, c.in(1)) },
	"IndexSelect": func(c *call) string {
		return c.gather(c.in(0), c.int("dim"), c.flat(c.in(1)))
	},
	"Gather": func(c *call) string {
		return c.opWith("GatherElements", with{"axis": c.int("dim")}, c.in(0), c.in(1))
	},
	"Ravel": func(c *call) string { // a negative index counts from the end
		size, index := c.size(c.Ints["size"][0]), c.as(tensor.Int64, 1)
		index = c.op("Where", c.op("Less", index, c.integer(0)), c.op("Add", index, size), index)
		return c.op("Add", c.op("Mul", c.in(0), size), index)
	},
	"Scatter": scatter("none"), "IndexCopy": scatter("none"), "IndexPut": scatter("none"),
	"ScatterAdd": scatter("add"), "IndexAdd": scatter("add"), "IndexPutAdd": scatter("add"),
	"ScatterProd": scatter("mul"), "ScatterMax": scatter("max"), "ScatterMin": scatter("min"),
	"ArgSort": argSort,
	trace.Places: func(c *call) string {
		count := c.op("Range", c.integer(0), c.op("Size", c.in(0)), c.integer(1))
		return c.op("Reshape", count, c.op("Shape", c.in(0)))
	},
	trace.WriteAt: func(c *call) string {
		written := c.op("ScatterElements", c.flat(c.in(0)), c.flat(c.in(1)), c.flat(c.in(2)))
		return c.op("Reshape", written, c.op("Shape", c.in(0)))
	},
}

func (c *call) flat(x string) string { return c.op("Reshape", x, c.list(-1)) }

func scatter(reduction string) rule {
	return func(c *call) string {
		attributes := with{"axis": c.int("dim"), "reduction": reduction}
		return c.opWith("ScatterElements", attributes, c.in(0), c.in(1), c.in(2))
	}
}

func argSort(c *call) string {
	x, _ := c.ordered()
	axis, skip := c.int("dim"), c.Ints["skip"][0]
	end := c.sizes(skip.With(c.Ints["count"][0], plus))
	indices := c.node("TopK", 2, with{"axis": axis, "largest": c.flag("descending")}, x, end)[1]
	if skip.Is(0) {
		return indices
	}
	return c.op("Slice", indices, c.sizes(skip), end, c.list(axis))
}
