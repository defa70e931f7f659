package translate

import (
	"math"

	"github.com/strut/strut/tensor"
)

// A binary is a function of two operands of the result's dtype or, for a comparison, of one dtype.
type binary func(c *call, a, b string) string

// named is ONNX's op of that name, or for bool the other one.
func named(op, forBool string) binary {
	return func(c *call, a, b string) string {
		if c.out.DType == tensor.Bool && forBool != "" {
			return c.op(forBool, a, b)
		}
		return c.op(op, a, b)
	}
}

func arithmetic() map[string]rule {
	table := map[string]rule{
		"To":    func(c *call) string { return c.arg(0) },
		"Where": func(c *call) string { return c.where(c.in(0), c.arg(1), c.arg(2)) },
		"Clamp": clamp,
		"LerpScalar": func(c *call) string {
			way := c.op("Sub", c.arg(1), c.arg(0))
			return c.op("Add", c.arg(0), c.op("Mul", way, c.number(c.out.DType, c.Floats["weight"][0])))
		},
		"IsInf": func(c *call) string {
			return c.op("Equal", c.op("Abs", c.as(tensor.Float64, 0)), c.scalar(tensor.Float64, math.Inf(1)))
		},
		"IsFinite": func(c *call) string {
			return c.op("Less", c.op("Abs", c.as(tensor.Float64, 0)), c.scalar(tensor.Float64, math.Inf(1)))
		},
	}
	for name, f := range binaries {
		table[name] = func(c *call) string { return f(c, c.arg(0), c.arg(1)) }
		table[name+"Scalar"] = func(c *call) string { return f(c, c.arg(0), c.value(c.out.DType)) }
	}
	for name, f := range comparisons {
		table[name] = func(c *call) string {
			dtype := comparedIn(c)
			return f(c, c.as(dtype, 0), c.as(dtype, 1))
		}
		table[name+"Scalar"] = func(c *call) string {
			dtype := c.Inputs[0].DType
			if _, whole := wholeNumbers(c.Floats["value"][0]); !dtype.IsFloat() && whole {
				dtype = tensor.Int64
			} else if !dtype.IsFloat() {
				dtype = tensor.Float64
			}
			return f(c, c.as(dtype, 0), c.value(dtype))
		}
	}
	return table
}

var binaries = map[string]binary{
	"Add": named("Add", "Or"), "Sub": named("Sub", ""), "Mul": named("Mul", "And"),
	"Div": named("Div", ""), "Pow": named("Pow", ""),
	"Maximum": named("Max", "Or"), "Minimum": named("Min", "And"),
	"LogicalAnd": named("And", ""), "LogicalOr": named("Or", ""), "LogicalXor": named("Xor", ""),
	"BitwiseAnd": named("BitwiseAnd", "And"), "BitwiseOr": named("BitwiseOr", "Or"),
	"BitwiseXor": named("BitwiseXor", "Xor"),
	"Remainder":  remainder, "FloorDivide": floorDivide, "Atan2": angle,
	"Fmod": func(c *call, a, b string) string { return c.opWith("Mod", with{"fmod": 1}, a, b) },
	"CopySign": func(c *call, a, b string) string { // the reciprocal tells -0 from 0
		negative := c.op("Less", c.op("Min", b, c.op("Reciprocal", b)), c.float(0))
		return c.op("Where", negative, c.op("Neg", c.op("Abs", a)), c.op("Abs", a))
	},
	"XLogY": func(c *call, a, b string) string {
		return c.op("Where", c.op("Equal", a, c.float(0)), a, c.op("Mul", a, c.op("Log", b)))
	},
	"Hypot": func(c *call, a, b string) string {
		return c.op("Sqrt", c.op("Add", c.op("Mul", a, a), c.op("Mul", b, b)))
	},
	"LogAddExp": func(c *call, a, b string) string {
		gap := c.op("Where", c.op("Equal", a, b), c.float(0), c.op("Abs", c.op("Sub", a, b)))
		return c.op("Add", c.op("Max", a, b), c.op("Softplus", c.op("Neg", gap)))
	},
}

var comparisons = map[string]binary{
	"Eq": named("Equal", ""), "Lt": named("Less", ""), "Le": named("LessOrEqual", ""),
	"Ne": func(c *call, a, b string) string { return c.op("Not", c.op("Equal", a, b)) },
}

// comparedIn returns the dtype that two operands are promoted to, or int64 if neither is a float.
func comparedIn(c *call) tensor.DType {
	like := func(i int) *tensor.Tensor {
		return tensor.Factory{DType: c.Inputs[i].DType}.Zeros(make([]int, min(c.rank(i), 1))...)
	}
	if dtype := like(0).Add(like(1)).DType(); dtype.IsFloat() {
		return dtype
	}
	return tensor.Int64
}

// remainder has the sign of b. ONNX has that only for integers.
func remainder(c *call, a, b string) string {
	if !c.out.DType.IsFloat() {
		return c.op("Mod", a, b)
	}
	rest := c.opWith("Mod", with{"fmod": 1}, a, b)
	opposed := c.op("Less", c.op("Mul", c.op("Sign", rest), c.op("Sign", b)), c.float(0))
	return c.op("Where", opposed, c.op("Add", rest, b), rest)
}

func floorDivide(c *call, a, b string) string {
	quotient := c.op("Div", c.op("Sub", a, remainder(c, a, b)), b)
	if c.out.DType.IsFloat() {
		return c.op("Round", quotient)
	}
	return quotient
}

func angle(c *call, y, x string) string {
	zero := c.float(0)
	halfTurn := c.op("Where", c.op("Less", y, zero), c.float(-math.Pi), c.float(math.Pi))
	slope := c.op("Where", c.op("Equal", y, zero), zero, c.op("Div", y, x))
	return c.op("Add", c.op("Atan", slope), c.op("Where", c.op("Less", x, zero), halfTurn, zero))
}

func clamp(c *call) string {
	bounds := make([]string, 2)
	for i, bound := range c.Floats["bounds"] {
		if !math.IsInf(bound[0], 2*i-1) && (c.out.DType.IsFloat() || math.Abs(bound[0]) < 1<<63) {
			bounds[i] = c.number(c.out.DType, bound)
		}
	}
	switch { // Clip takes an absent bound for the largest finite value
	case bounds[0] == "":
		return c.op("Min", c.arg(0), bounds[1])
	case bounds[1] == "":
		return c.op("Max", c.arg(0), bounds[0])
	}
	return c.op("Clip", c.arg(0), bounds[0], bounds[1])
}
