package gemm

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// stored returns a copy of m, with the NaN round its elements, in another dtype.
func stored(m Matrix, dtype prim.DType) Operand {
	o := m.Operand()
	switch o.DType = dtype; {
	case m.Data == nil:
	case dtype == prim.Float64:
		o.Data = mapped(m.Data, func(v float32) float64 { return float64(v) })
	case dtype == prim.Float16:
		o.Data = mapped(m.Data, half.NewFloat16)
	case dtype == prim.BFloat16:
		o.Data = mapped(m.Data, half.NewBFloat16)
	default:
		o.Data = slices.Clone(o.Data)
	}
	return o
}

func mapped[T any](values []float32, f func(float32) T) []byte {
	converted := make([]T, len(values))
	for i, v := range values {
		converted[i] = f(v)
	}
	return bytesOf(converted)
}

// checkMixed compares with float32, which checkExact vouches for. The sums of whole numbers are
// exact in both, and too large for 16 bits: C is right only if it is rounded once.
func checkMixed(t *testing.T, random *rand.Rand, m, k, n int, dtypes ...prim.DType) {
	t.Helper()
	value := func() float32 { return float32(random.IntN(15) - 6) }
	p := randomProduct(random, m, k, n, value)
	p.Packed = nil
	as := func(m Matrix) Operand { return stored(m, dtypes[random.IntN(len(dtypes))]) }
	mixed := Mixed{
		C: as(p.C), A: as(p.A), B: as(p.B), Bias: as(RowMajor(p.Bias, 1, len(p.Bias))),
		Accumulate: p.Accumulate,
	}
	mixed.run(1 + random.IntN(3))
	p.Run()
	if want := stored(p.C, mixed.C.DType); !bytes.Equal(mixed.C.Data, want.Data) {
		t.Fatalf("%v times %v into %v is wrong for %s",
			mixed.A.DType, mixed.B.DType, mixed.C.DType, describe(p))
	}
}

// slabShape is deep enough for sums to wait between two slabs of B.
var slabShape = [3]int{162, 4200, 8}

func checkShapes(t *testing.T, dtypes ...prim.DType) {
	random := rand.New(rand.NewPCG(7, uint64(len(dtypes))))
	for range 400 {
		m, k, n := random.IntN(15), random.IntN(70), random.IntN(140)
		checkMixed(t, random, m, k, n, dtypes...)
		checkMixed(t, random, n, k, m, dtypes...)
	}
	for _, s := range append(largeShapes, slabShape) {
		checkMixed(t, random, s[0], s[1], s[2], dtypes...)
	}
}

func TestFloat64(t *testing.T) { checkShapes(t, prim.Float64) }

func TestSixteenBits(t *testing.T) { checkShapes(t, prim.Float32, prim.Float16, prim.BFloat16) }

// Without AVX-512 BF16, this still runs all but the tile kernel as it would run there.
func TestPairs(t *testing.T) {
	defer func(before bool) { prefersPairs = before }(prefersPairs)
	prefersPairs = true
	checkShapes(t, prim.BFloat16)
}

func TestEpilogue(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	value := random.Float32 // so that the order of additions shows
	for _, s := range append(largeShapes, slabShape, [3]int{5, 0, 9}, [3]int{3, 5, 2}) {
		p := randomProduct(random, s[0], s[1], s[2], value)
		fused := p
		fused.C.Data = slices.Clone(p.C.Data)
		fused.Residual = newMatrix(s[0], s[2], layout(random.IntN(3)), value)
		fused.Activation = func(dst, x []float32) { simd.MulScalar(dst, x, 2) }
		fused.Run()
		p.Run()
		for i := range p.C.Rows {
			for j := range p.C.Cols {
				*p.C.at(i, j) = 2 * (*p.C.at(i, j) + *fused.Residual.at(i, j))
			}
		}
		if !slices.EqualFunc(fused.C.Data, p.C.Data, sameBits) {
			t.Fatalf("wrong result for %s", describe(p))
		}
	}
}

func TestSmallBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	value := func() float32 { return float32(random.IntN(15) - 7) }
	for trial := range 300 {
		const count = 3
		m, k, n := 1+random.IntN(10), 1+random.IntN(6), 1+random.IntN(52)
		a := newMatrix(count*m, k, layout(random.IntN(3)), value)
		b, c := newMatrix(count*k, n, rowMajor, value), newMatrix(count*m, n, rowMajor, value)
		dtype := [...]prim.DType{prim.Float32, prim.Float64}[trial%2]
		batch := Small{
			C: stored(c, dtype).Block(0, 0, m, n), CStep: m * c.RowStride,
			A: stored(a, dtype).Block(0, 0, m, k), AStep: m * a.RowStride,
			B: stored(b, dtype).Block(0, 0, k, n), BStep: k * b.RowStride,
			Accumulate: random.IntN(2) == 0,
		}
		batch.Run(1, count)
		for i := 1; i < count; i++ {
			Product{
				C: c.Block(i*m, 0, m, n), A: a.Block(i*m, 0, m, k), B: b.Block(i*k, 0, k, n),
				Accumulate: batch.Accumulate,
			}.Run()
		}
		if !bytes.Equal(batch.C.Data, stored(c, dtype).Data) {
			t.Fatalf("wrong result for %d×%d×%d in %v", m, k, n, dtype)
		}
	}
}
