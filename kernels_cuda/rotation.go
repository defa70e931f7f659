//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

var _ prim.RotationKernels = (*device)(nil)

func (d *device) Rotate(y, x, cos, sin prim.View, interleaved bool) {
	defer d.enter("Rotate").leave()
	last := len(x.Shape) - 1
	member := func(v prim.View, which int) prim.View {
		strides, distance := slices.Clone(v.Strides), cos.Shape[last]
		if strides[last] = 1; interleaved {
			strides[last], distance = 2, 1
		}
		return v.With(prim.NewLayout(cos.Shape, strides, v.Offset+which*distance))
	}
	var args struct {
		space
		turnedA, turnedB, a, b, cos, sin operand
	}
	args.space = d.along(last,
		binding{&args.turnedA, member(y, 0)}, binding{&args.turnedB, member(y, 1)},
		binding{&args.a, member(x, 0)}, binding{&args.b, member(x, 1)},
		binding{&args.cos, cos}, binding{&args.sin, sin})
	launch(d, typed("rotation", "rotate", x.DType), args.shares(), &args)
}
