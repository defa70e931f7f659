package translate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// A call is a step that is being translated. After a fault its methods still return, with
// results that mean nothing.
type call struct {
	*builder
	*trace.Step
	out   *trace.Value
	fault error
}

func (c *call) failf(format string, args ...any) string {
	c.fault = cmp.Or(c.fault, fmt.Errorf(format, args...))
	return ""
}

// in returns an input, or "" if it is absent.
func (c *call) in(i int) string { return c.names[c.Inputs[i]] }

// as is in, converted to dtype.
func (c *call) as(dtype tensor.DType, i int) string {
	if c.Inputs[i] == nil {
		return ""
	}
	return c.cast(c.in(i), c.Inputs[i].DType, dtype)
}

// arg is in, converted to the dtype of the result.
func (c *call) arg(i int) string { return c.as(c.out.DType, i) }

// argOr is arg, or for an absent input a tensor of that shape that is filled with value.
func (c *call) argOr(i int, value float64, shape ...trace.Size) string {
	if c.Inputs[i] != nil {
		return c.arg(i)
	}
	return c.op("Expand", c.float(value), c.sizes(shape...))
}

// float returns a scalar in the dtype of the result.
func (c *call) float(value float64) string { return c.scalar(c.out.DType, value) }

func (c *call) shape(input int) []trace.Size { return c.Inputs[input].Shape }

func (c *call) rank(input int) int { return len(c.shape(input)) }

// fixed returns a size that ONNX needs to know beforehand.
func (c *call) fixed(what string, size trace.Size) int {
	if !size.Fixed() {
		c.failf("its %s changes with the sizes of the inputs, and ONNX needs a fixed one", what)
	}
	return size[0]
}

func (c *call) ints(name string) []int {
	values := []int{}
	for _, size := range c.Ints[name] {
		values = append(values, c.fixed(name, size))
	}
	return values
}

func (c *call) int(name string) int { return c.ints(name)[0] }

func (c *call) flag(name string) bool { return c.int(name) != 0 }

// setting returns a float argument that ONNX needs to know beforehand.
func (c *call) setting(name string, i int) float64 {
	number := c.Floats[name][i]
	if !isFixed(number) {
		c.failf("its %s changes with the sizes of the inputs, and ONNX needs a fixed one", name)
	}
	return number[0]
}

func isFixed(n trace.Number) bool {
	return !slices.ContainsFunc(n, func(v float64) bool {
		return math.Float64bits(v) != math.Float64bits(n[0])
	})
}

// value returns the argument of an op with a scalar.
func (c *call) value(dtype tensor.DType) string { return c.number(dtype, c.Floats["value"][0]) }

// where is Where in the dtype of the result, also for bool, which runtimes lack.
func (c *call) where(condition, yes, no string) string {
	if c.out.DType == tensor.Bool {
		return c.op("Or", c.op("And", condition, yes), c.op("And", c.op("Not", condition), no))
	}
	return c.op("Where", condition, yes, no)
}

func (c *call) unsqueeze(x string, axes ...int) string {
	if len(axes) == 0 {
		return x
	}
	return c.op("Unsqueeze", x, c.list(axes...))
}

func (c *call) squeeze(x string, axis int) string { return c.op("Squeeze", x, c.list(axis)) }

func (c *call) gather(x string, axis int, index string) string {
	return c.opWith("Gather", with{"axis": axis}, x, index)
}

func (c *call) transpose(x string, order ...int) string {
	return c.opWith("Transpose", with{"perm": order}, x)
}

// count returns 0, 1, 2 and so on below n.
func (c *call) count(n trace.Size) string {
	return c.op("Range", c.integer(0), c.size(n), c.integer(1))
}

// span returns the integers from first and below end.
func span(first, end int) []int {
	values := []int{}
	for i := first; i < end; i++ {
		values = append(values, i)
	}
	return values
}

// widened has a rule of several nodes compute in float32, so that a float16 result is rounded once.
func widened(r rule) rule {
	return func(c *call) string {
		out := c.out
		if out.DType != tensor.Float16 {
			return r(c)
		}
		c.out = &trace.Value{DType: tensor.Float32, Shape: out.Shape}
		defer func() { c.out = out }()
		return c.cast(r(c), tensor.Float32, out.DType)
	}
}
