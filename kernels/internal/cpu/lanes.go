package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// laneLoops are the kernels of one dtype that sort, search or run along a dimension.
type laneLoops interface {
	scan(op prim.ScanOp, dst, src prim.View, dim int)
	argScan(op prim.ReduceOp, values, positions, src prim.View, dim int)
	argSort(dst, src prim.View, dim int, order prim.Order, skip int)
	searchSorted(dst, sorted, values prim.View, side prim.Side)
	scatterReduce(op prim.ReduceOp, rows loops, l lookup)
}

// laneLoopsFor are the laneLoops of T, which keep running results in Wide.
type laneLoopsFor[T, Wide number] struct{}

// laneLoopsByDType has no entry for the 16-bit floats, which are widened first.
var laneLoopsByDType = [prim.DTypeCount]laneLoops{
	prim.Float32: laneLoopsFor[float32, float64]{},
	prim.Float64: laneLoopsFor[float64, float64]{},
	prim.Int64:   laneLoopsFor[int64, int64]{},
	prim.Int32:   laneLoopsFor[int32, int64]{},
	prim.Int16:   laneLoopsFor[int16, int64]{},
	prim.Int8:    laneLoopsFor[int8, int64]{},
	prim.Uint8:   laneLoopsFor[uint8, int64]{},
	prim.Bool:    laneLoopsFor[uint8, int64]{},
}

func laneLoopsOf(dtype prim.DType) laneLoops {
	if laneLoopsByDType[dtype] == nil {
		panic(noKernel(dtype))
	}
	return laneLoopsByDType[dtype]
}

// alongLanes runs a kernel on src, in float32 if it has 16 bits, unless dst is empty.
func (c backend) alongLanes(dst, src prim.View, kernel func(l laneLoops, src prim.View)) {
	if dst.Numel == 0 {
		return
	}
	if src.DType.IsHalf() {
		src = c.float32Copy(src)
		defer c.Free(src.Memory)
	}
	kernel(laneLoopsOf(src.DType), src)
}

// eachRow visits every row of lanes, on all cores. cost is the elements of scalar work in a lane.
func (g grid) eachRow(cost, fewest int, visit func(at offsets, n int)) {
	parallel.For(g.size, max(2*costlyGrain/max(cost, 1), fewest), func(lo, hi int) {
		g.rows(lo, hi, visit)
	})
}
