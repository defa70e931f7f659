package cpu

import (
	"testing"

	"github.com/strut/strut/internal/prim"
)

func TestGatherAndScatter(t *testing.T) {
	forTrials(t, 400, func(r trial) {
		shape, dtype := r.shape(1), pick(r, allTypes...)
		dim, size := r.IntN(len(shape)), 1+r.IntN(6)
		index, table, rows := r.source(shape, prim.Int64), r.strided(with(shape, dim, size), dtype), r.strided(shape, dtype)
		eachIndex(shape, func(i []int) { store(index, place(index, i), float64(r.IntN(size))) })
		target := func(i []int) int { return place(table, with(i, dim, int(get(index, i...)))) }
		var err error
		r.expect(rows, 0, func(i []int) float64 { return load(table, target(i)) }, func() {
			err = Backend.Gather(rows, table, index, dim)
		})
		if err != nil {
			t.Fatal(err)
		}

		src, mode := r.source(shape, dtype), pick(r, prim.Overwrite, prim.Accumulate)
		if dtype == prim.Bool {
			mode = prim.Overwrite
		}
		want := map[int]float64{}
		eachIndex(table.Shape, func(i []int) { want[place(table, i)] = get(table, i...) })
		eachIndex(shape, func(i []int) {
			want[target(i)] = want[target(i)]*truth(mode == prim.Accumulate) + get(src, i...)
		})
		r.expect(table, 0, func(i []int) float64 { return want[place(table, i)] }, func() {
			err = Backend.Scatter(table, src, index, dim, mode)
		})
		if err != nil {
			t.Fatal(err)
		}

		if index.Numel > 0 {
			store(index, index.Offset+index.Span()-1, float64(pick(r, -1, size)))
			var scatterErr error
			r.expect(rows, 0, func(i []int) float64 { return get(rows, i...) }, func() {
				err = Backend.Gather(rows, table, index, dim)
			})
			r.expect(table, 0, func(i []int) float64 { return get(table, i...) }, func() {
				scatterErr = Backend.Scatter(table, src, index, dim, mode)
			})
			if err == nil || scatterErr == nil {
				t.Fatalf("seed %d: an index out of range gave %v and %v", r.seed, err, scatterErr)
			}
		}
	})
}

func TestSixteenBitRowsAreSummedInFloat32(t *testing.T) {
	forTrials(t, 4, func(r trial) {
		count, width, rows := 700, 70, 5
		if r.seed%2 == 0 { // a few short rows of a large table
			count, width, rows = 40, 3, 40*sparseScatter
		}
		table, src := r.contiguous([]int{rows, width}, prim.BFloat16), r.contiguous([]int{count, width}, prim.BFloat16)
		ids := r.contiguous([]int{count, 1}, prim.Int64)
		eachIndex(ids.Shape, func(i []int) { store(ids, place(ids, i), float64(r.IntN(4))) })
		want := map[int]float64{}
		eachIndex(table.Shape, func(i []int) { want[place(table, i)] = get(table, i...) })
		eachIndex(src.Shape, func(i []int) {
			want[place(table, with(i, 0, int(get(ids, i[0], 0))))] += get(src, i...)
		})
		r.expect(table, 0, func(i []int) float64 { return want[place(table, i)] }, func() {
			if err := Backend.Scatter(table, src, ids.With(ids.Broadcast(src.Shape)), 0, prim.Accumulate); err != nil {
				t.Error(err)
			}
		})
	})
}

func TestGatherFromALargeTransposedTable(t *testing.T) {
	forTrials(t, 3, func(r trial) {
		dtype := []prim.DType{prim.Float16, prim.Float32, prim.Int64}[r.seed%3]
		table := r.filled(prim.NewLayout([]int{70, 131}, []int{1, 70}, 0), dtype)
		dst, ids := r.contiguous([]int{300, 131}, dtype), r.contiguous([]int{300, 1}, prim.Int64)
		eachIndex(ids.Shape, func(i []int) { store(ids, place(ids, i), float64(r.IntN(70))) })
		r.expect(dst, 0, func(i []int) float64 { return get(table, int(get(ids, i[0], 0)), i[1]) }, func() {
			if err := Backend.Gather(dst, table, ids.With(ids.Broadcast(dst.Shape)), 0); err != nil {
				t.Error(err)
			}
		})
	})
}
