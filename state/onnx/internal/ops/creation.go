package ops

import (
	"bytes"
	"errors"
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func constant(n node) run {
	var value *tensor.Tensor
	switch {
	case n.Has("value"):
		value = n.Tensor("value")
	case n.Has("value_int"):
		value = tensor.Scalar(n.Int("value_int", 0))
	case n.Has("value_ints"):
		value = tensor.FromSlice(n.Ints("value_ints"))
	case n.Has("value_float"):
		value = tensor.Scalar(float32(n.Float("value_float", 0)))
	case n.Has("value_floats"):
		value = tensor.FromSlice(n.Floats("value_floats")).To(tensor.Float32)
	}
	if value == nil {
		n.Refuse("it has no dense tensor or numbers as its value")
	}
	return func(c call) { c.Set(0, c.Known(value)) }
}

func constantOfShape(n node) run {
	value := tensor.Zeros()
	if n.Has("value") {
		value = n.Tensor("value").Reshape()
	}
	return func(c call) {
		shape := engine.List[int](c.RequiredSetting(0))
		if product(shape) <= engine.LargestOnHost { // it may be a list of sizes
			c.Set(0, c.Known(expanded(value.Clone(), shape)))
		} else {
			c.Return(expanded(c.Place(value).Clone(), shape))
		}
	}
}

// dtypeOr returns how to get the attribute "dtype", which by default is that of the first input.
func dtypeOr(n node) func(call) tensor.DType {
	if dtype, given := n.DType("dtype"); given {
		return func(call) tensor.DType { return dtype }
	}
	return func(c call) tensor.DType { return c.In(0).DType() }
}

func eyeLike(n node) run {
	dtypeOf, diagonal := dtypeOr(n), n.Int("k", 0)
	return func(c call) {
		c.Return(c.Factory(dtypeOf(c)).Ones(c.In(0).Shape()...).Triu(diagonal).Tril(diagonal))
	}
}

func arange(n node) run {
	n.Ignore("stash_type")
	n.Fixed(0, 1, 2)
	return func(c call) {
		setting := func(i int) *tensor.Tensor { return c.RequiredSetting(i).ToDevice(tensor.CPU).Reshape() }
		start, limit, delta := setting(0), setting(1), setting(2)
		count := math.Ceil(widened(limit).Sub(widened(start)).Item() / delta.Item())
		if math.IsNaN(count) || math.Abs(count) > 1<<53 {
			engine.Failf("no range goes from %v to %v by %v", start.Item(), limit.Item(),
				delta.Item())
		}
		steps := positions(c, max(0, int(count))).To(widened(start).DType())
		c.Return(steps.Mul(c.In(2).Reshape()).Add(c.In(0).Reshape()).To(start.DType()))
	}
}

// target returns the attribute "to".
func target(n node) tensor.DType {
	dtype, given := n.DType("to")
	if !given {
		n.Refuse(`the attribute "to" is missing`)
	}
	return dtype
}

func cast(n node) run {
	n.Ignore("saturate", "round_mode") // they are for floats of 8 bits
	dtype := target(n)
	return func(c call) { c.Return(c.In(0).To(dtype)) }
}

func castLike(n node) run {
	n.Ignore("saturate", "round_mode")
	return func(c call) { c.Return(c.In(0).To(c.In(1).DType())) }
}

func bitCast(n node) run {
	dtype := target(n)
	return func(c call) {
		x := c.In(0)
		if x.DType().Size() != dtype.Size() {
			engine.Failf("%v and %v differ in size", x.DType(), dtype)
		}
		var bits bytes.Buffer
		_, written := x.WriteTo(&bits)
		y, read := c.Factory(dtype).Read(&bits, x.Shape()...)
		if err := errors.Join(written, read); err != nil {
			engine.Failf("%w", err)
		}
		c.Return(y)
	}
}

func init() {
	define("Constant", 1, 0, 1, constant)
	define("ConstantOfShape", 9, 1, 1, constantOfShape)
	define("EyeLike", 9, 1, 1, eyeLike)
	define("Range", 11, 3, 1, arange)
	define("Cast", 6, 1, 1, cast)
	define("CastLike", 15, 2, 1, castLike)
	define("BitCast", 26, 1, 1, bitCast)
}
