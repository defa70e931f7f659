package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// float32Loops sends the ops that package simd has to it.
type float32Loops struct{ floatLoops[float32] }

var (
	unarySIMD = [prim.UnaryOpCount]func(dst, x []float32){
		prim.Neg:        func(dst, x []float32) { simd.MulScalar(dst, x, -1) },
		prim.Reciprocal: func(dst, x []float32) { simd.ScalarDiv(dst, x, 1) },
		prim.Rsqrt: func(dst, x []float32) {
			simd.Sqrt(dst, x)
			simd.ScalarDiv(dst, dst, 1)
		},
		prim.ReLU: simd.Relu, prim.Exp: simd.Exp, prim.Log: simd.Log,
		prim.Sqrt: simd.Sqrt[float32], prim.Tanh: simd.Tanh,
		prim.Sigmoid: simd.Sigmoid, prim.Erf: simd.Erf, prim.GELU: simd.Gelu,
		prim.GELUTanh: simd.GeluTanh, prim.SiLU: simd.Silu,
	}
	binarySIMD = [prim.BinaryOpCount]func(dst, a, b []float32){
		prim.Add: simd.Add[float32], prim.Sub: simd.Sub[float32], prim.Mul: simd.Mul[float32], prim.Div: simd.Div[float32],
		prim.Maximum: simd.Maximum[float32], prim.Minimum: simd.Minimum[float32],
		prim.TanhGrad: simd.TanhBackward, prim.SigmoidGrad: simd.SigmoidBackward,
		prim.ReLUGrad: simd.ReluBackward,
		prim.GELUGrad: simd.GeluBackward, prim.GELUTanhGrad: simd.GeluTanhBackward,
		prim.SiLUGrad: simd.SiluBackward,
	}
	scalarSIMD = [prim.BinaryOpCount]func(dst, a []float32, b float32){
		prim.Add: simd.AddScalar[float32], prim.Mul: simd.MulScalar[float32], prim.Div: simd.DivScalar[float32],
		prim.Maximum: simd.MaximumScalar[float32], prim.Minimum: simd.MinimumScalar[float32],
		prim.Sub: func(dst, a []float32, b float32) { simd.AddScalar(dst, a, -b) },
	}
)

func (l float32Loops) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	if loop := unarySIMD[op]; loop != nil {
		loop(slice[float32](dst, n), slice[float32](x, n))
		return
	}
	l.floatLoops.unary(op, n, dst, x)
}

func (l float32Loops) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	if loop := binarySIMD[op]; loop != nil {
		loop(slice[float32](dst, n), slice[float32](a, n), slice[float32](b, n))
		return
	}
	l.floatLoops.binary(op, n, dst, a, b)
}

func (l float32Loops) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	if loop := scalarSIMD[op]; loop != nil {
		loop(slice[float32](dst, n), slice[float32](a, n), float32(b.Float))
	} else if op != prim.Pow || !simplePower(l, n, dst, a, b.Float) {
		binaryRepeated(l, op, n, dst, a, float32(b.Float))
	}
}

func foldFloat32(op prim.ReduceOp, run []float32) float32 {
	switch op {
	case prim.Sum:
		return simd.Sum(run)
	case prim.SumSquares:
		return simd.SumSquares(run)
	case prim.Max:
		return simd.Max(run)
	}
	return fold[float32, float64](op, run)
}
