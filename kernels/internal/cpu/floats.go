package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// floatLoops has package simd's routine for each op.
type floatLoops[T simd.Float] struct {
	unaries     [prim.UnaryOpCount]func(dst, x []T)
	binaries    [prim.BinaryOpCount]func(dst, a, b []T)
	scalars     [prim.BinaryOpCount]func(dst, a []T, b T) // for the other ops, b is repeated
	comparisons [prim.BinaryOpCount]func(dst []uint8, a, b []T)
	choices     [prim.BinaryOpCount]func(dst, a, b, yes, no []T)
	shortcuts   shortcuts[T]
}

var float32Loops, float64Loops = newFloatLoops[float32](), newFloatLoops[float64]()

func newFloatLoops[T simd.Float]() *floatLoops[T] {
	return &floatLoops[T]{
		unaries: [prim.UnaryOpCount]func(dst, x []T){
			prim.Neg:        func(dst, x []T) { simd.MulScalar(dst, x, -1) },
			prim.Reciprocal: func(dst, x []T) { simd.ScalarDiv(dst, x, 1) },
			prim.Abs:        simd.Abs[T], prim.Sign: simd.Sign[T], prim.Floor: simd.Floor[T],
			prim.Ceil: simd.Ceil[T], prim.Round: simd.Round[T], prim.Trunc: simd.Trunc[T],
			prim.Exp: simd.Exp[T], prim.Exp2: simd.Exp2[T], prim.Expm1: simd.Expm1[T],
			prim.Log: simd.Log[T], prim.Log1p: simd.Log1p[T], prim.Log2: simd.Log2[T],
			prim.Log10: simd.Log10[T], prim.Sqrt: simd.Sqrt[T], prim.Rsqrt: simd.Rsqrt[T],
			prim.Sin: simd.Sin[T], prim.Cos: simd.Cos[T], prim.Tan: simd.Tan[T],
			prim.Asin: simd.Asin[T], prim.Acos: simd.Acos[T], prim.Atan: simd.Atan[T],
			prim.Sinh: simd.Sinh[T], prim.Cosh: simd.Cosh[T], prim.Tanh: simd.Tanh[T],
			prim.Asinh: simd.Asinh[T], prim.Acosh: simd.Acosh[T], prim.Atanh: simd.Atanh[T],
			prim.Sigmoid: simd.Sigmoid[T], prim.Erf: simd.Erf[T], prim.Erfc: simd.Erfc[T],
			prim.Erfinv: simd.Erfinv[T], prim.Lgamma: simd.Lgamma[T], prim.ReLU: simd.Relu[T],
			prim.GELU: simd.Gelu[T], prim.GELUTanh: simd.GeluTanh[T], prim.SiLU: simd.Silu[T],
		},
		binaries: [prim.BinaryOpCount]func(dst, a, b []T){
			prim.Add: simd.Add[T], prim.Sub: simd.Sub[T], prim.Mul: simd.Mul[T],
			prim.Div: simd.Div[T], prim.Maximum: simd.Maximum[T], prim.Minimum: simd.Minimum[T],
			prim.Remainder: simd.Remainder[T], prim.Fmod: simd.Fmod[T],
			prim.FloorDivide: simd.FloorDivide[T], prim.Pow: simd.Pow[T],
			prim.Atan2: simd.Atan2[T], prim.CopySign: simd.CopySign[T], prim.Hypot: simd.Hypot[T],
			prim.Polygamma: simd.Polygamma[T], prim.TanhGrad: simd.TanhBackward[T],
			prim.SigmoidGrad: simd.SigmoidBackward[T], prim.ReLUGrad: simd.ReluBackward[T],
			prim.GELUGrad: simd.GeluBackward[T], prim.GELUTanhGrad: simd.GeluTanhBackward[T],
			prim.SiLUGrad: simd.SiluBackward[T],
		},
		scalars: [prim.BinaryOpCount]func(dst, a []T, b T){
			prim.Sub: func(dst, a []T, b T) { simd.AddScalar(dst, a, -b) },
			prim.Add: simd.AddScalar[T], prim.Mul: simd.MulScalar[T], prim.Div: simd.DivScalar[T],
			prim.Maximum: simd.MaximumScalar[T], prim.Minimum: simd.MinimumScalar[T],
		},
		comparisons: [prim.BinaryOpCount]func(dst []uint8, a, b []T){
			prim.Eq: simd.Equal[T], prim.Ne: simd.NotEqual[T], prim.Lt: simd.Less[T],
			prim.Le: simd.LessOrEqual[T],
		},
		choices: [prim.BinaryOpCount]func(dst, a, b, yes, no []T){
			prim.Eq: simd.IfEqual[T], prim.Lt: simd.IfLess[T], prim.Le: simd.IfLessOrEqual[T],
		},
		shortcuts: newShortcuts[T](),
	}
}

func (l *floatLoops[T]) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	if l.unaries[op] == nil {
		panic(noKernel(op))
	}
	l.unaries[op](slice[T](dst, n), slice[T](x, n))
}

func (l *floatLoops[T]) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	switch {
	case l.binaries[op] != nil:
		l.binaries[op](slice[T](dst, n), slice[T](a, n), slice[T](b, n))
	case l.comparisons[op] != nil:
		l.comparisons[op](slice[uint8](dst, n), slice[T](a, n), slice[T](b, n))
	default:
		panic(noKernel(op))
	}
}

func (l *floatLoops[T]) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	if x := slice[T](a, n); l.scalars[op] != nil {
		l.scalars[op](slice[T](dst, n), x, T(b.Float))
	} else if op != prim.Pow || !simplePower(slice[T](dst, n), x, b.Float) {
		binaryRepeated(l, op, n, dst, a, T(b.Float))
	}
}

// simplePower does the common exponents that have a far cheaper op, and reports whether it did.
func simplePower[T simd.Float](dst, x []T, exponent float64) bool {
	switch exponent {
	case 0:
		simd.Fill(dst, 1)
	case 1:
		copy(dst, x)
	case 2:
		simd.Mul(dst, x, x)
	case 3:
		simd.Cube(dst, x)
	case 0.5:
		simd.Sqrt(dst, x)
	case -0.5:
		simd.Rsqrt(dst, x)
	case -1:
		simd.ScalarDiv(dst, x, 1)
	case -2:
		simd.ScalarDiv(dst, x, 1)
		simd.Mul(dst, dst, dst)
	default:
		return false
	}
	return true
}
