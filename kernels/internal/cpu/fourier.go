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
		transformLines[float32, uint64](dst, src, transform)
	default:
		transformLines[float64, [2]uint64](dst, src, transform)
	}
}

// halfPage lies between a tile and its spare. The rows that a stage reads at once are often whole
// pages apart, and so share a set of the cache; those that it writes must not need the same set.
const halfPage = 2048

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

func transformLines[T simd.Float, Pair any](dst, src prim.View, transform prim.Transform) {
	to, from := signalsOf(dst, transform.Dim), signalsOf(src, transform.Dim)
	plan := fourier.PlanFor[T](min(to.length, from.length))
	heads := lanes(transform.Dim, dst.Layout, src.Layout)
	width := tileWidth(heads, plan.Rows(), int(unsafe.Sizeof(*new(Pair))))
	targetStep, sourceStep := heads.step(0)*dst.DType.Size(), heads.step(1)*src.DType.Size()
	room := 2*width*plan.Rows() + halfPage/int(unsafe.Sizeof(T(0)))
	parallel.For(heads.size, width*max(costlyGrain*2/(width*plan.Rows()), 1), func(lo, hi int) {
		scratch, numbers := borrow[T](2 * room)
		defer scratch.Return()
		tile := &fourier.Tile[T]{Data: numbers[:room], Spare: numbers[room:]}
		sources, targets := make([]unsafe.Pointer, 0, hi-lo), make([]unsafe.Pointer, 0, hi-lo)
		heads.rows(lo, hi, func(at offsets, n int) {
			target, source := address(dst, at[0]), address(src, at[1])
			for i := range n {
				targets = append(targets, unsafe.Add(target, i*targetStep))
				sources = append(sources, unsafe.Add(source, i*sourceStep))
			}
		})
		for first := 0; first < len(sources); first += width {
			last := min(first+width, len(sources))
			tile.Run = 2 * (last - first)
			gatherRows[Pair](pointer(tile.Data), sources[first:last], from)
			switch scale := T(transform.Scale); {
			case !src.DType.IsComplex():
				plan.FromReal(tile, scale)
			case !dst.DType.IsComplex():
				plan.ToReal(tile, scale)
			default:
				plan.Transform(tile, T(transform.Sign), scale)
			}
			scatterRows[Pair](pointer(tile.Data), targets[first:last], to)
		}
	})
}

// tileWidth returns how many signals to transform together. A row of the tile is at least a cache
// line, unless the signals are very long.
func tileWidth(heads grid, rows, pairBytes int) int {
	const columnBytes, smallTile, largeTile = 128, 8 << 10, 1 << 20
	width := max(4*simd.Lanes()/pairBytes, 8)
	if heads.step(0) == 1 {
		width = columnBytes / pairBytes
	}
	for width*pairBytes*rows < smallTile {
		width *= 2
	}
	for width > 1 && width*pairBytes*rows > largeTile {
		width /= 2
	}
	return min(width, heads.size)
}

// gatherRows puts the signals that start at lines side by side. A Pair is as large as a sample.
func gatherRows[Pair any](tile unsafe.Pointer, lines []unsafe.Pointer, s signals) {
	if pitch := s.pitchOf(lines); pitch > 0 {
		wordsOf(8).transpose(s.length, len(lines), tile, len(lines), lines[0], pitch)
		return
	}
	for i, width := 0, len(lines); i < width; {
		switch run := neighbours[Pair](lines[i:]); {
		case run > 1:
			for k := range s.length {
				copy(runAt[Pair](tile, k*width+i, run), runAt[Pair](lines[i], k*s.step, run))
			}
			i += run
		case i+4 <= width: // one at a time would visit each cache line of the tile too often
			a, b, c, d := lines[i], lines[i+1], lines[i+2], lines[i+3]
			for k, to, from := s.length, i, 0; k > 0; k, to, from = k-1, to+width, from+s.step {
				row := (*[4]Pair)(unsafe.Pointer(element[Pair](tile, to)))
				row[0], row[1] = *element[Pair](a, from), *element[Pair](b, from)
				row[2], row[3] = *element[Pair](c, from), *element[Pair](d, from)
			}
			i += 4
		default:
			moveWords[Pair](s.length, pointer(runAt[Pair](tile, i, 1)), width, lines[i], s.step)
			i++
		}
	}
}

// scatterRows is the reverse of gatherRows.
func scatterRows[Pair any](tile unsafe.Pointer, lines []unsafe.Pointer, s signals) {
	if pitch := s.pitchOf(lines); pitch > 0 {
		wordsOf(8).transpose(len(lines), s.length, lines[0], pitch, tile, len(lines))
		return
	}
	for i, width := 0, len(lines); i < width; {
		switch run := neighbours[Pair](lines[i:]); {
		case run > 1:
			for k := range s.length {
				copy(runAt[Pair](lines[i], k*s.step, run), runAt[Pair](tile, k*width+i, run))
			}
			i += run
		case i+4 <= width:
			a, b, c, d := lines[i], lines[i+1], lines[i+2], lines[i+3]
			for k, from, to := s.length, i, 0; k > 0; k, from, to = k-1, from+width, to+s.step {
				row := (*[4]Pair)(unsafe.Pointer(element[Pair](tile, from)))
				*element[Pair](a, to), *element[Pair](b, to) = row[0], row[1]
				*element[Pair](c, to), *element[Pair](d, to) = row[2], row[3]
			}
			i += 4
		default:
			moveWords[Pair](s.length, lines[i], s.step, pointer(runAt[Pair](tile, i, 1)), width)
			i++
		}
	}
}

// pitchOf returns the pairs from each line to the next, if the lines are the dense rows of a matrix
// in single precision, which vectors can transpose. Otherwise it returns 0.
func (s signals) pitchOf(lines []unsafe.Pointer) int {
	const pairBytes = 8
	if s.DType.Real() != prim.Float32 || s.step != 1 || len(lines) < simd.Lanes() {
		return 0
	}
	bytes := int(uintptr(lines[1]) - uintptr(lines[0]))
	for i, line := range lines {
		if uintptr(line) != uintptr(lines[0])+uintptr(i*bytes) || bytes%pairBytes != 0 {
			return 0
		}
	}
	return max(bytes/pairBytes, 0)
}

func runAt[T any](p unsafe.Pointer, first, n int) []T {
	return unsafe.Slice(element[T](p, first), n)
}

// neighbours counts the first lines that are columns next to each other, as in a tile.
func neighbours[Pair any](lines []unsafe.Pointer) int {
	for i, line := range lines {
		if uintptr(line) != uintptr(lines[0])+uintptr(i)*unsafe.Sizeof(*new(Pair)) {
			return i
		}
	}
	return len(lines)
}
