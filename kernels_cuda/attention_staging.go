//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

// runBytes is how much the fast kernels read at once.
const runBytes = 16

// A staging copies the operands that attention's kernels cannot take as they are: 16-bit heads
// that are too wide for tensor cores, or whose rows are not whole runs. Most calls copy nothing.
type staging struct {
	*device
	dtype prim.DType // that the kernel takes
}

func (d *device) stagingFor(op prim.Attention) staging {
	if widest(op) > maxDepth {
		return staging{d, op.Query.DType.Compute()}
	}
	return staging{d, op.Query.DType}
}

// inRuns reports whether every row of v is whole runs, at addresses that are multiples of one.
func inRuns(v prim.View) bool {
	run := runBytes / v.DType.Size()
	for dim, stride := range v.Strides[:3] {
		if v.Shape[dim] > 1 && stride%run != 0 {
			return false
		}
	}
	return v.Offset%run == 0 && v.Shape[3]%run == 0
}

// room returns v if the kernel takes it, and otherwise a temporary that may have more columns.
func (s staging) room(v prim.View) prim.View {
	if v.DType == s.dtype && (!s.dtype.IsHalf() || inRuns(v)) {
		return v
	}
	run := runBytes / s.dtype.Size()
	return s.temporary(s.dtype, withColumns(v, ceilDiv(v.Shape[3], run)*run)...)
}

// input returns room with the values of v, and zeros after them.
func (s staging) input(v prim.View) prim.View {
	room := s.room(v)
	if room.Memory == v.Memory {
		return v
	}
	if room.Numel > v.Numel {
		s.fill(room, prim.Scalar{})
	}
	s.copy(room.With(prim.NewLayout(v.Shape, room.Strides, 0)), v)
	return room
}

// deliver brings a result from its room to v.
func (s staging) deliver(v, room prim.View) {
	if room.Memory != v.Memory {
		s.copy(v, room.With(prim.NewLayout(v.Shape, room.Strides, 0)))
	}
}
