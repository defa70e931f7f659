package cpu

import (
	"math"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
)

type floatLoops[T constraints.Float] struct{}

func (floatLoops[T]) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	out, f := slice[T](dst, n), unaryFunctions[op]
	if f == nil {
		unaryNumbers(op, out, slice[T](x, n))
		return
	}
	for i, v := range slice[T](x, n) {
		out[i] = T(f(float64(v)))
	}
}

func (floatLoops[T]) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	if f := binaryFunctions[op]; f != nil {
		zip(slice[T](dst, n), slice[T](a, n), slice[T](b, n), f)
		return
	}
	binaryNumbers(op, dst, slice[T](a, n), slice[T](b, n))
}

func (l floatLoops[T]) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	if op != prim.Pow || !simplePower(l, n, dst, a, b.Float) {
		binaryRepeated(l, op, n, dst, a, T(b.Float))
	}
}

// simplePower does the common exponents that have a far cheaper op, and reports whether it did.
func simplePower(l loops, n int, dst, a unsafe.Pointer, exponent float64) bool {
	switch {
	case exponent == 2:
		l.binary(prim.Mul, n, dst, a, a)
	case exponent == 3 && dst != a:
		l.binary(prim.Mul, n, dst, a, a)
		l.binary(prim.Mul, n, dst, dst, a)
	case exponent == 1:
		l.binaryScalar(prim.Mul, n, dst, a, prim.Number(1))
	case exponent == 0.5:
		l.unary(prim.Sqrt, n, dst, a)
	case exponent == -0.5:
		l.unary(prim.Rsqrt, n, dst, a)
	case exponent == -1:
		l.unary(prim.Reciprocal, n, dst, a)
	default:
		return false
	}
	return true
}

var unaryFunctions = [prim.UnaryOpCount]func(x float64) float64{
	prim.Floor:      math.Floor,
	prim.Ceil:       math.Ceil,
	prim.Round:      math.RoundToEven,
	prim.Exp:        math.Exp,
	prim.Expm1:      math.Expm1,
	prim.Log:        math.Log,
	prim.Log1p:      math.Log1p,
	prim.Log2:       log2,
	prim.Sqrt:       math.Sqrt,
	prim.Rsqrt:      func(x float64) float64 { return 1 / math.Sqrt(x) },
	prim.Reciprocal: func(x float64) float64 { return 1 / x },
	prim.Sin:        math.Sin,
	prim.Cos:        math.Cos,
	prim.Tanh:       math.Tanh,
	prim.Sigmoid:    logistic,
	prim.Erf:        math.Erf,
	prim.GELU:       func(x float64) float64 { return x * normalBelow(x) },
	prim.GELUTanh:   func(x float64) float64 { return x * logistic(geluScale*x*(1+geluCubic*x*x)) },
	prim.SiLU:       func(x float64) float64 { return x * logistic(x) },
}

var binaryFunctions = [prim.BinaryOpCount]func(a, b float64) float64{
	prim.Remainder: func(a, b float64) float64 {
		r := math.Mod(a, b)
		if r != 0 && (r < 0) != (b < 0) {
			r += b
		}
		return r
	},
	prim.Pow:         math.Pow,
	prim.Atan2:       math.Atan2,
	prim.TanhGrad:    func(g, y float64) float64 { return g * (1 - y*y) },
	prim.SigmoidGrad: func(g, y float64) float64 { return g * y * (1 - y) },
	prim.ReLUGrad: func(g, y float64) float64 {
		if y <= 0 {
			return 0
		}
		return g
	},
	prim.GELUGrad: func(g, x float64) float64 {
		return g * (normalBelow(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi))
	},
	prim.GELUTanhGrad: func(g, x float64) float64 {
		s := logistic(geluScale * x * (1 + geluCubic*x*x))
		return g * s * (1 + x*(1-s)*geluScale*(1+3*geluCubic*x*x))
	},
	prim.SiLUGrad: func(g, x float64) float64 {
		s := logistic(x)
		return g * s * (1 + x*(1-s))
	},
}

// The tanh form of GELU, with (1 + tanh u)/2 written as the logistic function of 2u.
const (
	geluScale = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic = 0.044715
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// log2 avoids the cancellation that math.Log2 has just above one.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return math.Log(x) * math.Log2E
	}
	return math.Log2(x)
}
