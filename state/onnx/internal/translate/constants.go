package translate

import (
	"errors"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// constant translates a weight, or a tensor from Go. That may differ with the sizes, if it has one
// value throughout, lists sizes, counts, or is the start of a table.
func constant(c *call) string {
	first := c.Contents[0]
	switch {
	case first.Encoding() != tensor.Dense:
		return c.failf("the tensor is quantized; use its Dequantize")
	case c.Key != "":
		c.graph.Initializers = append(c.graph.Initializers, onnxpb.NewTensor(c.Key, first))
		return c.Key
	case c.all(func(t *tensor.Tensor) bool { return same(t, first) }):
		return c.literal(first)
	case c.all(isUniform):
		return c.op("Expand", c.element(0), c.sizes(c.out.Shape...))
	case len(dimensionsOf(c.out)) == 0:
		return c.listOfSizes()
	case c.all(counts):
		count := c.cast(c.count(numel(c.out.Shape)), tensor.Int64, c.out.DType)
		return c.op("Reshape", count, c.sizes(c.out.Shape...))
	}
	return c.table()
}

func (c *call) all(holds func(*tensor.Tensor) bool) bool {
	return !slices.ContainsFunc(c.Contents, func(t *tensor.Tensor) bool { return !holds(t) })
}

func same(a, b *tensor.Tensor) bool {
	return slices.Equal(a.Shape(), b.Shape()) &&
		a.Eq(b).LogicalOr(a.IsNaN().LogicalAnd(b.IsNaN())).All().Item() != 0
}

func isUniform(t *tensor.Tensor) bool {
	return t.Numel() > 0 && t.Eq(t.Reshape(-1).At(0)).All().Item() != 0
}

func counts(t *tensor.Tensor) bool {
	return t.DType() != tensor.Bool &&
		same(t.Reshape(t.Numel()), t.Factory().Arange(0, float64(t.Numel()), 1))
}

// element returns the scalar at a row-major position.
func (c *call) element(position int) string {
	var number trace.Number
	for _, t := range c.Contents {
		number = append(number, t.Reshape(-1).At(position).To(tensor.Float64).Item())
	}
	return c.number(c.out.DType, number)
}

const advice = "; compute it with ops, starting from Arange"

func (c *call) listOfSizes() string {
	const longest = 16
	count := c.Contents[0].Numel()
	if count > longest {
		return c.failf("this tensor from Go differs from one trace to the next" + advice)
	}
	var elements []string
	for i := range count {
		elements = append(elements, c.unsqueeze(c.element(i), 0))
	}
	return c.op("Reshape", c.opWith("Concat", with{"axis": 0}, elements...), c.sizes(c.out.Shape...))
}

// table stores the largest of the tensors, if all others are its corner. It takes from that by
// Gather, which fails past the end, where Slice would give too little.
func (c *call) table() string {
	if !c.complete {
		c.fault = TableError{errors.New("this tensor from Go changes with the sizes of the inputs" +
			advice + ", or give those sizes a Max, so that the whole table can be stored")}
		return ""
	}
	largest := slices.MaxFunc(c.Contents, func(a, b *tensor.Tensor) int {
		return a.Numel() - b.Numel()
	})
	isCorner := func(t *tensor.Tensor) bool {
		corner := largest
		for axis, size := range t.Shape() {
			corner = corner.Slice(axis, 0, size)
		}
		return same(t, corner)
	}
	if !c.all(isCorner) {
		return c.failf("this tensor from Go changes with the sizes of the inputs, " +
			"and is not the start of one table" + advice)
	}
	x := c.literal(largest)
	for _, d := range dimensionsOf(c.out) {
		x = c.gather(x, d.axis, c.count(d.size()))
	}
	return x
}

func numel(shape []trace.Size) trace.Size {
	if len(shape) == 0 {
		return trace.Size{1}
	}
	total := shape[0]
	for _, size := range shape[1:] {
		total = total.With(size, times)
	}
	return total
}
