package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.RotationKernels = Backend

func (backend) Rotate(y, x, cos, sin prim.View, interleaved bool) {
	last := len(x.Shape) - 1
	width, turn := x.Shape[last], simd.RotateHalves
	if interleaved {
		turn = rotateNeighbours
	}
	parallel.For(x.Numel/width, cheapGrain/4/width, func(lo, hi int) {
		room := parallel.Borrow(width)
		defer room.Return()
		for row := lo; row < hi; row++ {
			to, from := address(y, rowOffset(y, row)), address(x, rowOffset(x, row))
			c := slice[float32](address(cos, rowOffset(cos, row)), width/2)
			s := slice[float32](address(sin, rowOffset(sin, row)), width/2)
			if x.DType == prim.Float32 {
				turn(slice[float32](to, width), slice[float32](from, width), c, s)
				continue
			}
			widen(room.Data, x.DType, from)
			turn(room.Data, room.Data, c, s)
			narrow(y.DType, to, room.Data)
		}
	})
}

// rowOffset returns how far from v's first element a run of its last dimension starts.
func rowOffset(v prim.View, row int) (offset int) {
	for d := len(v.Shape) - 2; row > 0; d-- {
		offset, row = offset+row%v.Shape[d]*v.Strides[d], row/v.Shape[d]
	}
	return offset
}

func rotateNeighbours(dst, x, cos, sin []float32) {
	for i, c := range cos {
		a, b, s := x[2*i], x[2*i+1], sin[i]
		dst[2*i], dst[2*i+1] = a*c-b*s, b*c+a*s
	}
}
