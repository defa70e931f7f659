package replay

import (
	"math"

	"github.com/strut/strut/tensor"
)

// T shortens the method expressions in the tables of bindings.
type T = *tensor.Tensor

func unary(op func(T) T) binding { return func(a *arguments) any { return op(a.input()) } }

// binary binds an op with a number on either side. scalarOp may be nil.
func binary(op func(T, T) T, scalarOp func(T, float64) T) binding {
	return func(a *arguments) any {
		if !a.isTensor("input") {
			return op(a.operand("input", a.tensor("other")), a.tensor("other"))
		}
		if scalarOp != nil && a.isScalarFor("other", a.input()) {
			return scalarOp(a.input(), a.float("other"))
		}
		return op(a.input(), a.operand("other", a.input()))
	}
}

var elementwiseOps = map[string]binding{
	"abs": unary(T.Abs), "neg": unary(T.Neg), "sign": unary(T.Sign),
	"exp": unary(T.Exp), "expm1": unary(T.Expm1), "log": unary(T.Log), "log1p": unary(T.Log1p), "log2": unary(T.Log2),
	"sqrt": unary(T.Sqrt), "rsqrt": unary(T.Rsqrt), "reciprocal": unary(T.Reciprocal), "square": unary(T.Square),
	"sin": unary(T.Sin), "cos": unary(T.Cos), "tanh": unary(T.Tanh), "sigmoid": unary(T.Sigmoid), "erf": unary(T.Erf),
	"floor": unary(T.Floor), "ceil": unary(T.Ceil), "round": unary(T.Round),
	"isnan": unary(T.IsNaN), "isfinite": unary(T.IsFinite), "logical_not": unary(T.LogicalNot),
	"relu": unary(T.ReLU), "silu": unary(T.SiLU), "logsigmoid": unary(T.LogSigmoid),

	"add": binary(T.Add, T.AddScalar), "sub": binary(T.Sub, T.SubScalar),
	"mul": binary(T.Mul, T.MulScalar), "div": binary(T.Div, T.DivScalar),
	"pow": binary(T.Pow, T.PowScalar), "remainder": binary(T.Remainder, T.RemainderScalar),
	"maximum": binary(T.Maximum, nil), "minimum": binary(T.Minimum, nil), "atan2": binary(T.Atan2, nil),
	"eq": binary(T.Eq, T.EqScalar), "ne": binary(T.Ne, T.NeScalar),
	"lt": binary(T.Lt, T.LtScalar), "le": binary(T.Le, T.LeScalar),
	"gt": binary(T.Gt, T.GtScalar), "ge": binary(T.Ge, T.GeScalar),
	"logical_and": binary(T.LogicalAnd, nil), "logical_or": binary(T.LogicalOr, nil),

	"acos": unary(T.Acos), "acosh": unary(T.Acosh), "asin": unary(T.Asin),
	"asinh": unary(T.Asinh), "atan": unary(T.Atan), "atanh": unary(T.Atanh),
	"cosh": unary(T.Cosh), "sinh": unary(T.Sinh), "tan": unary(T.Tan), "erfc": unary(T.Erfc),
	"erfinv": unary(T.Erfinv), "exp2": unary(T.Exp2), "log10": unary(T.Log10),
	"lgamma": unary(T.Lgamma), "digamma": unary(T.Digamma), "trunc": unary(T.Trunc),
	"isinf": unary(T.IsInf), "bitwise_not": unary(T.BitwiseNot), "hardswish": unary(T.Hardswish),
	"hardsigmoid": unary(T.Hardsigmoid), "selu": unary(T.SELU), "softsign": unary(T.Softsign),
	"mish":      unary(T.Mish),
	"logaddexp": binary(T.LogAddExp, nil), "xlogy": binary(T.XLogY, nil),
	"copysign": binary(T.CopySign, nil), "hypot": binary(T.Hypot, nil),
	"logical_xor": binary(T.LogicalXor, nil), "bitwise_and": binary(T.BitwiseAnd, nil),
	"bitwise_or": binary(T.BitwiseOr, nil), "bitwise_xor": binary(T.BitwiseXor, nil),
	"bitwise_left_shift":  binary(T.BitwiseLeftShift, nil),
	"bitwise_right_shift": binary(T.BitwiseRightShift, nil),
	"fmod":                binary(T.Fmod, T.FmodScalar), "floor_divide": binary(T.FloorDivide, T.FloorDivideScalar),

	"hardtanh": func(a *arguments) any { return a.input().Hardtanh(a.float("min_val"), a.float("max_val")) },
	"celu":     func(a *arguments) any { return a.input().CELU(a.float("alpha")) },
	"glu":      func(a *arguments) any { return a.input().GLU(a.int("dim")) },
	"logit": func(a *arguments) any {
		if a.isNone("eps") {
			return a.input().Logit()
		}
		return a.input().LogitClamped(a.float("eps"))
	},
	"nan_to_num": func(a *arguments) any {
		x := a.input()
		if a.isNone("posinf") && a.isNone("neginf") || !x.DType().IsFloat() {
			return x.NaNToNum(a.floatOr("nan", 0))
		}
		largest := x.Factory().Full(math.Inf(1)).NaNToNum(0).Item()
		return x.NaNToNumWith(a.floatOr("nan", 0), a.floatOr("posinf", largest), a.floatOr("neginf", -largest))
	},
	"isclose": func(a *arguments) any {
		x, y := a.input(), a.tensor("other")
		near := x.IsClose(y, a.float("rtol"), a.float("atol"))
		if a.flag("equal_nan") {
			return near.LogicalOr(x.IsNaN().LogicalAnd(y.IsNaN()))
		}
		return near
	},
	"gelu": func(a *arguments) any {
		return choice(a, "approximate", map[string]func(T) T{"none": T.GELU, "tanh": T.GELUTanh})(a.input())
	},
	"leaky_relu": func(a *arguments) any { return a.input().LeakyReLU(a.float("negative_slope")) },
	"elu":        func(a *arguments) any { return a.input().ELU(a.float("alpha")) },
	"softplus":   func(a *arguments) any { return a.input().Softplus(a.float("beta"), a.float("threshold")) },
	"clamp":      func(a *arguments) any { return clamp(a, a.input()) },
	"to":         func(a *arguments) any { return a.input().To(dtypeNamed(a.text("dtype"))) },
	"lerp": func(a *arguments) any {
		if a.isTensor("weight") {
			return a.input().Lerp(a.tensor("end"), a.tensor("weight"))
		}
		return a.input().LerpScalar(a.tensor("end"), a.float("weight"))
	},
	"where": func(a *arguments) any {
		if !a.isTensor("input") {
			return tensor.Where(a.tensor("condition"), a.operand("input", a.tensor("other")), a.tensor("other"))
		}
		return tensor.Where(a.tensor("condition"), a.input(), a.operand("other", a.input()))
	},
	"masked_fill": func(a *arguments) any {
		if a.isScalarFor("value", a.input()) {
			return a.input().MaskedFill(a.tensor("mask"), a.float("value"))
		}
		return maskedFillByTensor(a)
	},
}

func maskedFillByTensor(a *arguments) T {
	return tensor.Where(a.tensor("mask"), a.operand("value", a.input()).To(a.input().DType()), a.input())
}

func hasScalarBounds(a *arguments) bool {
	return (a.isNone("min") || a.isScalarFor("min", a.input())) && (a.isNone("max") || a.isScalarFor("max", a.input()))
}

func clamp(a *arguments, x T) T {
	if hasScalarBounds(a) {
		return x.Clamp(a.floatOr("min", math.Inf(-1)), a.floatOr("max", math.Inf(1)))
	}
	switch {
	case a.isNone("max"):
		return x.Maximum(a.operand("min", x))
	case a.isNone("min"):
		return x.Minimum(a.operand("max", x))
	}
	// Between equal bounds PyTorch does not share the gradient of a tie.
	low, high := a.operand("min", x), a.operand("max", x)
	pinned := tensor.Where(x.Lt(low), low, tensor.Where(x.Gt(high), high, x))
	return tensor.Where(low.Eq(high), pinned, x.Maximum(low).Minimum(high))
}

var inPlaceOps = withoutResults(map[string]binding{
	"add_": binary(T.AddInPlace, T.AddScalarInPlace), "sub_": binary(T.SubInPlace, T.SubScalarInPlace),
	"mul_": binary(T.MulInPlace, T.MulScalarInPlace), "div_": binary(T.DivInPlace, T.DivScalarInPlace),
	"copy_": binary(T.CopyFrom, T.Fill),
	"zero_": unary(T.Zero), "relu_": unary(T.ReLUInPlace), "tanh_": unary(T.TanhInPlace),
	"sigmoid_": unary(T.SigmoidInPlace), "exp_": unary(T.ExpInPlace),
	"fill_": func(a *arguments) any {
		if a.isScalarFor("value", a.input()) {
			return a.input().Fill(a.float("value"))
		}
		return a.input().CopyFrom(a.operand("value", a.input()))
	},
	"clamp_": func(a *arguments) any {
		if hasScalarBounds(a) {
			return a.input().ClampInPlace(a.floatOr("min", math.Inf(-1)), a.floatOr("max", math.Inf(1)))
		}
		return a.input().CopyFrom(clamp(a, a.input()))
	},
	"masked_fill_": func(a *arguments) any {
		if a.isScalarFor("value", a.input()) {
			return a.input().MaskedFillInPlace(a.tensor("mask"), a.float("value"))
		}
		return a.input().CopyFrom(maskedFillByTensor(a))
	},
	"index_add_": func(a *arguments) any {
		return a.input().IndexAddInPlace(a.int("dim"), a.tensor("index"), a.tensor("source"))
	},
})

func withoutResults(ops map[string]binding) map[string]binding {
	for name, op := range ops {
		ops[name] = func(a *arguments) any {
			op(a)
			return nil
		}
	}
	return ops
}
