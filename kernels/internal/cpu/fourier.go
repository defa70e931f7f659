package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/fourier"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (backend) Fourier(dst, src prim.View, transform prim.Transform) {
	switch {
	case dst.Numel == 0:
	case dst.DType.Real() == prim.Float32:
		transformLines[float32](dst, src, transform)
	default:
		transformLines[float64](dst, src, transform)
	}
}

// signals are an operand's lines along the transformed dimension. Real samples count in pairs.
type signals struct {
	prim.View
	length, step int // in pairs of numbers
}

func signalsOf(v prim.View, dim int) signals {
	if !v.DType.IsComplex() {
		return signals{v, v.Shape[dim] / 2, 1}
	}
	return signals{v, v.Shape[dim], v.Strides[dim]}
}

func transformLines[T simd.Float](dst, src prim.View, transform prim.Transform) {
	const rowBytes, tileBytes = 64, 1 << 20
	to, from := signalsOf(dst, transform.Dim), signalsOf(src, transform.Dim)
	plan, pairBytes := fourier.PlanFor[T](min(to.length, from.length)), 2*int(unsafe.Sizeof(T(0)))
	heads := lanes(transform.Dim, dst.Layout, src.Layout)
	width := min(rowBytes/pairBytes, heads.size)
	for width > 1 && width*pairBytes*plan.Rows() > tileBytes {
		width /= 2
	}
	room := 2 * width * plan.Rows()
	parallel.For(heads.size, width*max(costlyGrain*4/room, 1), func(lo, hi int) {
		scratch, numbers := borrow[T](2 * room)
		defer scratch.Return()
		tile := &fourier.Tile[T]{Data: numbers[:room], Spare: numbers[room:]}
		var sources, targets []unsafe.Pointer
		heads.rows(lo, hi, func(at offsets, n int) {
			for i := range n {
				targets = append(targets, address(dst, at[0]+i*heads.step(0)))
				sources = append(sources, address(src, at[1]+i*heads.step(1)))
			}
		})
		for first := 0; first < len(sources); first += width {
			last := min(first+width, len(sources))
			tile.Run = 2 * (last - first)
			gatherRows(tile.Data, sources[first:last], from)
			switch scale := T(transform.Scale); {
			case !src.DType.IsComplex():
				plan.FromReal(tile, scale)
			case !dst.DType.IsComplex():
				plan.ToReal(tile, scale)
			default:
				plan.Transform(tile, T(transform.Sign), scale)
			}
			scatterRows(tile.Data, targets[first:last], to)
		}
	})
}

// gatherRows puts the signals that start at lines side by side.
func gatherRows[T simd.Float](tile []T, lines []unsafe.Pointer, s signals) {
	size := 2 * int(unsafe.Sizeof(T(0)))
	if sideBySide(lines, size) {
		for k, run := 0, 2*len(lines); k < s.length; k++ {
			copy(tile[k*run:], slice[T](unsafe.Add(lines[0], k*s.step*size), run))
		}
		return
	}
	for i, line := range lines {
		move(size, s.length, pointer(tile[2*i:]), len(lines), line, s.step)
	}
}

// scatterRows is the reverse of gatherRows.
func scatterRows[T simd.Float](tile []T, lines []unsafe.Pointer, s signals) {
	size := 2 * int(unsafe.Sizeof(T(0)))
	if sideBySide(lines, size) {
		for k, run := 0, 2*len(lines); k < s.length; k++ {
			copy(slice[T](unsafe.Add(lines[0], k*s.step*size), run), tile[k*run:])
		}
		return
	}
	for i, line := range lines {
		move(size, s.length, line, s.step, pointer(tile[2*i:]), len(lines))
	}
}

// sideBySide reports whether lines are neighbouring columns, as in a tile.
func sideBySide(lines []unsafe.Pointer, size int) bool {
	for i, line := range lines {
		if uintptr(line) != uintptr(lines[0])+uintptr(i*size) {
			return false
		}
	}
	return len(lines) > 1
}
