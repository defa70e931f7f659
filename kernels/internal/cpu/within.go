package cpu

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (backend) Within(x prim.View, low, high int64) bool {
	within := withinOf[x.DType]
	if within == nil {
		panic(noKernel(x.DType))
	}
	if x.Numel == 0 || x.Numel <= cheapGrain && x.Contiguous {
		return within(start(x), x.Numel, 1, low, high)
	}
	var outside atomic.Bool
	g := newGrid(x.Layout)
	parallel.For(g.size, cheapGrain, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			if !within(address(x, at[0]), n, g.step(0), low, high) {
				outside.Store(true)
			}
		})
	})
	return !outside.Load()
}

var withinOf = [prim.DTypeCount]func(first unsafe.Pointer, n, step int, low, high int64) bool{
	prim.Int64: allWithin[int64], prim.Int32: allWithin[int32], prim.Int16: allWithin[int16],
	prim.Int8: allWithin[int8], prim.Uint8: allWithin[uint8],
}

func allWithin[T constraints.Integer](first unsafe.Pointer, n, step int, low, high int64) bool {
	if step == 1 && unsafe.Sizeof(T(0)) == 8 {
		return simd.Within(slice[int64](first, n), low, high)
	}
	for i := range n {
		if v := int64(*element[T](first, i*step)); v < low || v > high {
			return false
		}
	}
	return true
}
