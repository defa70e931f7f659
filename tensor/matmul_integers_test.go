package tensor

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// The CPU's kernel chooses among float32, float64 and int64 by the size of the values. Other
// devices compose the product.
func TestIntegerProductsAreExact(t *testing.T) {
	const batch, m, k, n = 2, 5, 19, 7
	random := rand.New(rand.NewPCG(1, 1))
	for _, dtype := range prim.DTypes(prim.Integers) {
		for _, bits := range []int{3, 10, 11, 25, 26, 64} {
			draw := func(shape ...int) *Tensor {
				values := make([]int64, product(shape))
				for i := range values {
					values[i] = int64(random.Uint64()) >> (64 - bits)
				}
				return FromSlice(values, shape...).To(DType(dtype))
			}
			a, b := draw(batch, m, k), draw(n, k).T()
			x, y := ToSlice[int64](a.To(Int64)), ToSlice[int64](b.To(Int64))
			sums := make([]int64, batch*m*n)
			for i := range sums {
				for term := range k {
					sums[i] += x[i/n*k+term] * y[term*n+i%n]
				}
			}
			want := ToSlice[int64](FromSlice(sums, len(sums)).To(DType(dtype)).To(Int64))
			for name, got := range map[string]*Tensor{
				"MatMul": a.MatMul(b), "Linear": a.Linear(b.T(), nil),
				"the composition in pieces": a.summedProducts(b, 1<<22),
			} {
				if got.DType() != a.DType() || !slices.Equal(ToSlice[int64](got.To(Int64)), want) {
					t.Errorf("%s is wrong for %v of %d bits", name, dtype, bits)
				}
			}
		}
	}
}
