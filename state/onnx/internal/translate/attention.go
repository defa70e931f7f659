package translate

import (
	"math"

	"github.com/strut/strut/tensor"
)

const query, key, value, mask = 0, 1, 2, 3

// attention spells out the products and the softmax. A query that sees no key gives zeros.
func attention(c *call) string {
	if c.setting("keep", 0) != 1 {
		return c.failf("it has dropout, which is random")
	}
	dtype, rank := c.out.DType, c.rank(key)
	keys := c.transpose(c.perQueryHead(key), append(span(0, rank-2), rank-1, rank-2)...)
	scores := c.op("MatMul", c.as(dtype, query), keys)
	scores = c.op("Mul", scores, c.number(dtype, c.Floats["scale"][0]))
	zero, bias, seesNothing := c.scalar(dtype, 0), c.attentionBias(), ""
	if c.Inputs[mask] != nil || bias != "" && c.mayLackKeys() {
		seesNothing = c.op("Equal", c.op("ReduceMax", bias, c.list(-1)), c.scalar(dtype, math.Inf(-1)))
		bias = c.op("Where", seesNothing, zero, bias)
	}
	if bias != "" {
		scores = c.op("Add", scores, bias)
	}
	y := c.op("MatMul", c.opWith("Softmax", with{"axis": -1}, scores), c.perQueryHead(value))
	if seesNothing != "" {
		y = c.op("Where", seesNothing, zero, y)
	}
	return y
}

// mayLackKeys reports whether there may be more queries than keys.
func (c *call) mayLackKeys() bool {
	queries, keys := c.shape(query)[c.rank(query)-2], c.shape(key)[c.rank(key)-2]
	return !queries.With(keys, minus).Is(0)
}

// perQueryHead repeats the heads of the keys or the values for their groups of queries.
func (c *call) perQueryHead(input int) string {
	x := c.arg(input)
	if min(c.rank(query), c.rank(input)) < 3 {
		return x
	}
	all, own := c.shape(query)[c.rank(query)-3], c.shape(input)[c.rank(input)-3]
	if own.Is(1) || all.Is(1) || all.With(own, minus).Is(0) {
		return x
	}
	heads := span(0, c.fixed("number of heads", all))
	for i := range heads {
		heads[i] /= all[0] / c.fixed("number of heads", own)
	}
	return c.gather(x, -3, c.list(heads...))
}

// attentionBias returns what the mask and the causality add to the scores, or "".
func (c *call) attentionBias() (bias string) {
	dtype := c.out.DType
	zero, hidden := c.scalar(dtype, 0), c.scalar(dtype, math.Inf(-1))
	if m := c.Inputs[mask]; m != nil {
		if bias = c.as(dtype, mask); m.DType == tensor.Bool {
			bias = c.op("Where", c.in(mask), zero, hidden)
		}
		bias = c.unsqueeze(bias, span(0, 2-c.rank(mask))...)
	}
	causality := tensor.Causality(c.int("causal"))
	if causality == tensor.NotCausal {
		return bias
	}
	queries, keys := c.shape(query)[c.rank(query)-2], c.shape(key)[c.rank(key)-2]
	last := c.integer(0)
	if causality == tensor.CausalBottomRight {
		last = c.op("Sub", c.size(keys), c.size(queries))
	}
	if bias == "" {
		bias = zero
	}
	return c.op("Where", c.op("LessOrEqual", c.diagonals(queries, keys), last), bias, hidden)
}
