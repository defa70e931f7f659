package cpu

import (
	"math"
	"slices"
	"sort"
	"testing"

	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
)

func TestReduce(t *testing.T) {
	forTrials(t, 700, func(r trial) {
		op, shape := prim.ReduceOp(r.IntN(int(prim.ReduceOpCount))), r.shape(0)
		dtype := r.dtypeFor(func(d prim.DType) bool {
			return op.Takes(d) && (d != prim.Uint8 || op != prim.Prod) // a float64 would round such products
		})
		if (op == prim.Max || op == prim.Min) && slices.Contains(shape, 0) {
			return
		}
		src, dst := r.spoil(r.source(shape, dtype), math.NaN()), r.contiguous(r.collapse(shape), dtype)
		if op == prim.Prod {
			eachIndex(shape, func(i []int) {
				store(src, place(src, i), pick(r, 1, -1, 1+truth(src.Numel < 12)))
			})
		}
		totals, spread := map[int]float64{}, dst.With(dst.Broadcast(shape))
		eachIndex(shape, func(i []int) {
			v := get(src, i...)
			if op == prim.SumSquares {
				v *= v
			}
			if total, ok := totals[place(spread, i)]; ok {
				v = naiveBinary(op.Combiner(), dtype, total, v)
			}
			totals[place(spread, i)] = v
		})
		r.expect(dst, 1, func(i []int) float64 {
			if src.Numel == 0 {
				return truth(op == prim.Prod)
			}
			return totals[place(dst, i)]
		}, func() { Backend.Reduce(op, dst, src) })
	})
}

func TestLongSumsStayAccurate(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		const rows = 1 << 18
		src := Backend.temporary(prim.RowMajor(rows, 8), prim.Float32)
		Backend.Fill(src, prim.Number(0.1))
		for _, width := range []int{1, 8} {
			dst := r.contiguous([]int{1, width}, prim.Float32)
			r.expect(dst, 1, func([]int) float64 { return 0.1 * rows * 8 / float64(width) },
				func() { Backend.Reduce(prim.Sum, dst, src) })
		}
	})
}

func TestSumsOfNarrowColumns(t *testing.T) {
	forTrials(t, 12, func(r trial) {
		rows, width := pick(r, 17, 130, 700)+r.IntN(70), pick(r, 2, 3, 4+r.IntN(70))
		dtype := pick(r, prim.Float32, prim.Float64)
		src, dst := r.contiguous([]int{rows, width}, dtype), r.contiguous([]int{1, width}, dtype)
		eachIndex(src.Shape, func(i []int) { store(src, place(src, i), float64(i[0]*(i[1]%9+1))) })
		r.expect(dst, 0, func(i []int) float64 { return float64(rows * (rows - 1) / 2 * (i[1]%9 + 1)) },
			func() { Backend.Reduce(prim.Sum, dst, src) })
	})
}

func TestFoldOfFormulas(t *testing.T) {
	difference := formula.New(2, formula.Term.Sub)
	numbers := formula.New(1, func(x formula.Term) formula.Term {
		return x.Eq(x).Choose(x, formula.Constant(0))
	})
	numbers.Shortcut = prim.ZeroForNaN
	forTrials(t, 150, func(r trial) {
		shape, dtype := r.shape(1), pick(r, floatTypes...)
		a, b, dst := r.source(shape, dtype), r.source(shape, dtype), r.contiguous(r.collapse(shape), dtype.Compute())
		call := prim.FormulaCall{Formula: difference, In: dst.DType, Tensors: [3]prim.View{a, b}}
		term := func(i []int) float64 { return get(a, i...) - get(b, i...) }
		if r.IntN(2) == 0 {
			call.Formula, call.Tensors = numbers, [3]prim.View{r.spoil(a, math.NaN())}
			term = func(i []int) float64 {
				if v := get(a, i...); !math.IsNaN(v) {
					return v
				}
				return 0
			}
		}
		totals, spread := map[int]float64{}, dst.With(dst.Broadcast(shape))
		eachIndex(shape, func(i []int) { totals[place(spread, i)] += term(i) })
		r.expect(dst, 0, func(i []int) float64 { return totals[place(dst, i)] },
			func() { Backend.Fold(prim.Sum, dst, call) })
	})
}

func TestAlongDimension(t *testing.T) {
	forTrials(t, 300, func(r trial) {
		shape, dtype := r.shape(1), pick(r, allTypes...)
		src, dim, order := r.spoil(r.source(shape, dtype), math.NaN()), r.IntN(len(shape)), pick(r, prim.Ascending, prim.Descending)
		op, beats := prim.Min, func(a, b float64) bool { return a < b }
		if order == prim.Descending {
			op, beats = prim.Max, func(a, b float64) bool { return a > b }
		}
		best, sorted, sums := map[int]int{}, map[int][]int{}, map[int][]float64{}
		numbered := prim.View{Layout: prim.RowMajor(shape...)}
		lane := func(i []int) int { return place(numbered, i) - i[dim]*numbered.Strides[dim] }
		eachIndex(with(shape, dim, min(shape[dim], 1)), func(i []int) {
			key, total := lane(i), 0.0
			var values []float64
			for j := range shape[dim] {
				v := get(src, with(i, dim, j)...)
				total += v
				values, sorted[key], sums[key] = append(values, v), append(sorted[key], j), append(sums[key], total)
				if old := values[best[key]]; !math.IsNaN(old) && (math.IsNaN(v) || beats(v, old)) {
					best[key] = j
				}
			}
			rank := func(j int) float64 {
				if v := values[sorted[key][j]]; !math.IsNaN(v) {
					return v
				}
				return math.Inf(1)
			}
			sort.SliceStable(sorted[key], func(a, b int) bool { return beats(rank(a), rank(b)) })
		})

		positions := r.contiguous(shape, prim.Int64)
		r.expect(positions, 0, func(i []int) float64 { return float64(sorted[lane(i)][i[dim]]) },
			func() { Backend.ArgSort(positions, src, dim, order, 0) })
		if shape[dim] > 0 {
			first := r.contiguous(with(shape, dim, 1), prim.Int64)
			r.expect(first, 0, func(i []int) float64 { return float64(best[lane(i)]) }, func() {
				Backend.ArgReduce(op, first, src, dim)
			})
		}
		if dtype.IsFloat() || dtype == prim.Int64 {
			running := r.contiguous(shape, dtype)
			r.expect(running, 0, func(i []int) float64 { return sums[lane(i)][i[dim]] }, func() {
				Backend.Scan(prim.CumSum, running, src, dim)
			})
		}
	})
}

func TestSquaresOfBFloat16NeitherOverflowNorVanish(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		sizes := []float64{0x1p-100, 3, 0x1p100}
		src, dst := r.contiguous([]int{3, 200}, prim.BFloat16), r.contiguous([]int{3, 1}, prim.Float64)
		eachIndex(src.Shape, func(i []int) { store(src, place(src, i), sizes[i[0]]) })
		Backend.Fold(prim.SumSquares, dst, prim.FormulaCall{In: prim.Float64, Tensors: [3]prim.View{src}})
		for row, size := range sizes {
			if got := get(dst, row, 0); got != 200*size*size {
				t.Errorf("200 squares of %g add up to %g", size, got)
			}
		}
	})
}
