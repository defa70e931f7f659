package cpu

import (
	"math"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

func truth(holds bool) float64 { return float64(oneIf(holds)) }

func naiveSigmoid(x float64) float64 { return (1 + math.Tanh(x/2)) / 2 }

var naiveUnary = [prim.UnaryOpCount]func(float64) float64{
	prim.Neg: func(x float64) float64 { return -x }, prim.Abs: math.Abs,
	prim.Sign:  func(x float64) float64 { return truth(x > 0) - truth(x < 0) },
	prim.ReLU:  func(x float64) float64 { return math.Max(x, 0) },
	prim.Floor: math.Floor, prim.Ceil: math.Ceil,
	prim.Round: math.RoundToEven, prim.Exp: math.Exp, prim.Expm1: math.Expm1,
	prim.Log: math.Log, prim.Log1p: math.Log1p, prim.Log2: math.Log2, prim.Sqrt: math.Sqrt,
	prim.Rsqrt:      func(x float64) float64 { return math.Pow(x, -0.5) },
	prim.Reciprocal: func(x float64) float64 { return 1 / x },
	prim.Sin:        math.Sin, prim.Cos: math.Cos, prim.Tanh: math.Tanh,
	prim.Sigmoid: naiveSigmoid, prim.Erf: math.Erf,
	prim.GELU: func(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 },
	prim.GELUTanh: func(x float64) float64 {
		return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
	},
	prim.Trunc: math.Trunc, prim.Exp2: math.Exp2, prim.Log10: math.Log10, prim.Tan: math.Tan,
	prim.Asin: math.Asin, prim.Acos: math.Acos, prim.Atan: math.Atan,
	prim.Sinh: math.Sinh, prim.Cosh: math.Cosh, prim.Erfc: math.Erfc, prim.Erfinv: math.Erfinv,
	prim.Asinh: math.Asinh, prim.Acosh: math.Acosh, prim.Atanh: math.Atanh,
	prim.Lgamma: func(x float64) float64 {
		y, _ := math.Lgamma(x)
		return y
	},
	prim.BitwiseNot: func(x float64) float64 { return -1 - x },
	prim.SiLU:       func(x float64) float64 { return x * naiveSigmoid(x) },
}

func slope(op prim.UnaryOp, x float64) float64 {
	const h = 1e-3
	f := naiveUnary[op]
	return (8*(f(x+h)-f(x-h)) - f(x+2*h) + f(x-2*h)) / (12 * h)
}

func naiveBinary(op prim.BinaryOp, dtype prim.DType, a, b float64) float64 {
	switch op {
	case prim.Add:
		return a + b
	case prim.Sub:
		return a - b
	case prim.Mul:
		return a * b
	case prim.Div:
		return a / b
	case prim.Maximum:
		return math.Max(a, b)
	case prim.Minimum:
		return math.Min(a, b)
	case prim.Remainder, prim.Fmod, prim.FloorDivide:
		if b == 0 && !dtype.IsFloat() {
			return 0
		}
		return map[prim.BinaryOp]float64{
			prim.Remainder: a - b*math.Floor(a/b), prim.Fmod: a - b*math.Trunc(a/b),
			prim.FloorDivide: math.Floor(a / b),
		}[op]
	case prim.CopySign:
		return math.Copysign(a, b)
	case prim.Hypot:
		return math.Sqrt(a*a + b*b)
	case prim.Polygamma: // package simd checks its values
		y := []float64{a}
		simd.Polygamma(y, y, []float64{b})
		return y[0]
	case prim.BitwiseAnd:
		return float64(int64(a) & int64(b))
	case prim.BitwiseOr:
		return float64(int64(a) | int64(b))
	case prim.BitwiseXor:
		return float64(int64(a) ^ int64(b))
	case prim.ShiftLeft:
		return float64(int64(a) << uint64(int64(b)))
	case prim.ShiftRight:
		return float64(int64(a) >> uint64(int64(b)))
	case prim.Pow:
		if a == 0 && b < 0 && !dtype.IsFloat() {
			return 0
		}
		return math.Pow(a, b)
	case prim.Eq:
		return truth(a == b)
	case prim.Ne:
		return truth(a != b)
	case prim.Lt:
		return truth(a < b)
	case prim.Le:
		return truth(a <= b)
	case prim.Atan2:
		return math.Atan2(a, b)
	case prim.TanhGrad:
		return a * (1 - b*b)
	case prim.SigmoidGrad:
		return a * b * (1 - b)
	case prim.ReLUGrad:
		if b <= 0 {
			return 0
		}
		return a
	case prim.GELUGrad:
		return a * slope(prim.GELU, b)
	case prim.GELUTanhGrad:
		return a * slope(prim.GELUTanh, b)
	case prim.SiLUGrad:
		return a * slope(prim.SiLU, b)
	}
	panic("naiveBinary lacks " + op.String())
}

func TestUnary(t *testing.T) {
	forTrials(t, 500, func(r trial) {
		op := prim.UnaryOp(r.seed % int(prim.UnaryOpCount))
		if naiveUnary[op] == nil {
			r.Fatalf("naiveUnary lacks %v", op)
		}
		dtype := r.dtypeFor(op.Takes)
		shape := r.shape(0)
		dst := r.strided(shape, dtype)
		x := r.spoil(pick(r, dst, r.source(shape, dtype)), math.NaN())
		r.expect(dst, 1, func(i []int) float64 { return naiveUnary[op](get(x, i...)) }, func() {
			Backend.Unary(op, dst, x)
		})
	})
}

func TestBinary(t *testing.T) {
	forTrials(t, 900, func(r trial) {
		op := prim.BinaryOp(r.seed % int(prim.BinaryOpCount))
		dtype := r.dtypeFor(func(d prim.DType) bool {
			return op.Takes(d) && (d != prim.Uint8 || op != prim.Pow) // a float64 would round such powers
		})
		shape := r.shape(0)
		dst, a, b := r.strided(shape, dtype), r.spoil(r.source(shape, dtype), math.NaN()), r.spoil(r.source(shape, dtype), math.NaN())
		if op.Compares() {
			dst = r.strided(shape, prim.Bool)
		} else {
			a, b = pick(r, a, a, dst), pick(r, b, b, dst)
		}
		slack := 2.0
		if (op == prim.GELUGrad || op == prim.GELUTanhGrad || op == prim.SiLUGrad) &&
			dtype == prim.Float64 {
			slack = 1e3 // the error of slope
		}
		if r.IntN(2) == 0 {
			r.expect(dst, slack, func(i []int) float64 {
				return naiveBinary(op, dtype, get(a, i...), get(b, i...))
			},
				func() { Backend.Binary(op, dst, a, b) })
			return
		}
		scalar := pick(r, 0.0, 1)
		if dtype.IsFloat() {
			scalar = pick(r, scalar, 2, 3, 0.5, -0.5, -1, 1.25)
		}
		r.expect(dst, slack, func(i []int) float64 {
			return naiveBinary(op, dtype, get(a, i...), scalar)
		},
			func() { Backend.BinaryScalar(op, dst, a, prim.Number(scalar)) })
	})
}

func TestCopy(t *testing.T) {
	forTrials(t, 600, func(r trial) {
		shape := r.shape(0)
		src := r.source(shape, pick(r, allTypes...))
		dst := r.strided(shape, pick(r, src.DType, pick(r, allTypes...)))
		r.expect(dst, 0, func(i []int) float64 { return get(src, i...) }, func() {
			Backend.Copy(dst, src)
		})
	})
}

func TestFillAndWhere(t *testing.T) {
	forTrials(t, 200, func(r trial) {
		shape, dtype, value := r.shape(0), pick(r, allTypes...), pick(r, 0, 0.5, -3)
		dst, condition, a, b := r.strided(shape, dtype), r.source(shape, prim.Bool), r.source(shape, dtype), r.source(shape, dtype)
		r.expect(dst, 0, func([]int) float64 { return value }, func() {
			Backend.Fill(dst, prim.Number(value))
		})
		r.expect(dst, 0, func(i []int) float64 {
			if get(condition, i...) != 0 {
				return get(a, i...)
			}
			return get(b, i...)
		}, func() { Backend.Where(dst, condition, a, b) })
	})
}

func TestIota(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		dst := r.contiguous([]int{cheapGrain + 5}, prim.Int64)
		r.expect(dst, 0, func(i []int) float64 { return float64(i[0]) }, func() { Backend.Iota(dst) })
	})
}

func TestTinyOperandsAllocateNothing(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		x, total := r.contiguous([]int{4, 4}, prim.Float32), r.contiguous([]int{1, 1}, prim.Float32)
		if count := testing.AllocsPerRun(100, func() {
			Backend.Fill(x, prim.Number(1))
			Backend.Unary(prim.Tanh, x, x)
			Backend.Binary(prim.Mul, x, x, x)
			Backend.BinaryScalar(prim.Add, x, x, prim.Number(1))
			Backend.Copy(x, x)
			Backend.Reduce(prim.Sum, total, x)
		}); count > 0 {
			t.Errorf("%v allocations", count)
		}
	})
}

func TestArithmeticWithAColumn(t *testing.T) {
	forTrials(t, 24, func(r trial) {
		op, dtype := pick(r, prim.Add, prim.Sub, prim.Mul, prim.Maximum), pick(r, floatTypes...)
		shape := []int{3, 9, pick(r, 49, 131)}
		a, b, dst := r.contiguous(shape, dtype), r.contiguous([]int{9, 1}, dtype), r.contiguous(shape, dtype)
		if b = r.spoil(b, math.NaN()).With(b.Broadcast(shape)); r.IntN(2) == 0 {
			a, b = b, a
		}
		r.expect(dst, 0, func(i []int) float64 { return naiveBinary(op, dtype, get(a, i...), get(b, i...)) },
			func() { Backend.Binary(op, dst, a, b) })
	})
}
