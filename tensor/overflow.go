package tensor

import (
	"math"
	"math/big"

	"github.com/strut/strut/internal/prim"
)

// This file keeps arithmetic on an integer tensor and a Go number from wrapping around. Each op
// works out which elements have a result that fits, and a kernel checks that there are no others.

// An interval is the integers from low to high, both included.
type interval struct{ low, high int64 }

// limits returns the values of an integer dtype.
func (d DType) limits() interval {
	low, high := prim.DType(d).Limits()
	return interval{low, high}
}

// arithmeticType is scalarType for an op whose result can outgrow its operands. Hardly any such
// op on pixels stays within uint8, so that is widened whatever the values are.
func arithmeticType(d DType, v float64) DType {
	if d = scalarType(d, v); d == Uint8 {
		return Int64
	}
	return d
}

func canOverflow(op prim.BinaryOp) bool {
	return op == prim.Add || op == prim.Sub || op == prim.Mul || op == prim.Pow
}

// needExact refuses a whole number that may have been rounded on its way to a float64.
func (t *Tensor) needExact(v float64) {
	if math.Abs(v) >= 1<<53 {
		t.failf("from 2^53 on, a float64 such as %v may be a rounded integer; "+
			"pass tensor.Scalar(n) to the op for two tensors", v)
	}
}

// needNoOverflow refuses op on t and the whole number v unless the integer dtype holds each result.
func (t *Tensor) needNoOverflow(op prim.BinaryOp, v float64, dtype DType) {
	t.needExact(v)
	results, n := dtype.limits(), int64(v)
	switch op {
	case prim.Add:
		t.needWithin(results.beforeAdding(n), dtype)
	case prim.Sub:
		t.needWithin(results.beforeAdding(-n), dtype)
	case prim.Mul:
		t.needWithin(results.beforeMultiplying(n), dtype)
	case prim.Pow:
		t.needWithin(results.beforeRaising(n), dtype)
	}
}

// needWithin refuses an element of t outside safe, whose result would not fit in dtype.
func (t *Tensor) needWithin(safe interval, dtype DType) {
	if all := t.DType().limits(); t.DType() != Bool && (safe.low > all.low || safe.high < all.high) {
		if !t.backend().Within(t.operand(), safe.low, safe.high) {
			t.failf("a result does not fit in %v; convert to a wider dtype with To first", dtype)
		}
	}
}

// beforeAdding returns the x for which r holds x + n.
func (r interval) beforeAdding(n int64) interval {
	return interval{max(r.low, math.MinInt64+max(n, 0)) - n, min(r.high, math.MaxInt64+min(n, 0)) - n}
}

// beforeMultiplying returns the x for which r, which includes zero, holds x·n.
func (r interval) beforeMultiplying(n int64) interval {
	switch {
	case n == 0:
		return Int64.limits()
	case n > 0:
		return interval{r.low / n, r.high / n}
	case n == -1 && r.low == math.MinInt64: // that quotient would itself overflow
		return interval{-r.high, math.MaxInt64}
	}
	return interval{r.high / n, r.low / n}
}

// beforeRaising returns the x for which r, which includes zero, holds x to the power of n ≥ 0.
func (r interval) beforeRaising(n int64) interval {
	switch {
	case n == 0:
		return Int64.limits()
	case n == 1:
		return r
	case n%2 == 0:
		return interval{-root(r.high, n), root(r.high, n)}
	}
	return interval{-root(r.low, n), root(r.high, n)}
}

// root returns the largest x whose nth power is at most |limit|.
func root(limit, n int64) int64 {
	n = min(n, 64) // from there on only 0 and 1 are left
	x := int64(math.Pow(math.Abs(float64(limit)), 1/float64(n))) + 1
	for new(big.Int).Exp(big.NewInt(x), big.NewInt(n), nil).CmpAbs(big.NewInt(limit)) > 0 {
		x--
	}
	return x
}
