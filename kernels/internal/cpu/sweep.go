package cpu

import (
	"slices"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// runs holds, for each operand, the address of elements that lie one after another.
type runs [maxOperands]unsafe.Pointer

const (
	// stageLength is how many of the widest elements are staged at a time.
	stageLength = 1024
	// Rows shorter than shortRow are staged several at a time, to make fewer calls of the loop.
	shortRow = 128
)

// sweep runs an elementwise loop over any layouts, on all cores. The first view is the destination.
// The loop sees only contiguous runs: elements that do not lie so pass through a buffer, which
// keeps every loop simple and SIMD.
func sweep(grain int, loop func(n int, p runs), views ...prim.View) {
	if views[0].Numel == 0 {
		return
	}
	s := &sweeper{loop: loop}
	var layouts [maxOperands]*prim.Layout
	for i, v := range views {
		s.views[i], layouts[i] = v, v.Layout
	}
	s.grid = newGrid(layouts[:len(views)]...)
	for i, v := range views {
		// Reading across rows would waste most of each cache line; a copy by tiles does not.
		if s.size > cheapGrain && s.transposedAcross(i) >= 0 && s.isDense(0) && v.IsPacked() {
			s.views[i], s.strides[i] = Backend.temporary(views[0].Packed(), v.DType), s.strides[0]
			copyStrided(s.views[i], v)
			defer Backend.Free(s.views[i].Memory)
		}
	}
	if s.width() < shortRow && len(s.shape) > 1 {
		parallel.For(s.size, max(grain/s.width(), 1)*s.width(), s.acrossRows)
	} else {
		parallel.For(s.size, grain, s.withinRows)
	}
}

type sweeper struct {
	grid
	views [maxOperands]prim.View
	loop  func(n int, p runs)
}

// stageFloats is the size of one operand's stage, which holds elements of any dtype.
var stageFloats = stageLength * prim.LargestSize() / 4

func borrowStages() (*parallel.Scratch, runs) {
	scratch := parallel.Borrow(maxOperands * stageFloats)
	var stages runs
	for i := range stages {
		stages[i] = pointer(scratch.Data[i*stageFloats:])
	}
	return scratch, stages
}

// mostStaged returns how many elements to take at a time. Narrow ones need more to repay the calls.
func (s *sweeper) mostStaged() int {
	widest := 1
	for _, v := range s.views[:len(s.strides)] {
		widest = max(widest, v.DType.Size())
	}
	return stageLength * max(8/widest, 1)
}

func (s *sweeper) withinRows(lo, hi int) {
	scratch, stages := borrowStages()
	defer scratch.Return()
	longest := hi - lo
	for i := range s.strides {
		if s.step(i) != 1 {
			longest = s.mostStaged()
		}
	}
	repeatsSource := len(s.strides) == 3 && start(s.views[1]) == start(s.views[2]) &&
		s.views[1].DType == s.views[2].DType && slices.Equal(s.strides[1], s.strides[2])
	s.rows(lo, hi, func(at offsets, length int) {
		for done := 0; done < length; done += longest {
			n, p := min(longest, length-done), stages
			for i := range s.strides {
				v, step := s.views[i], s.step(i)
				if from := address(v, at[i]+done*step); step == 1 {
					p[i] = from
				} else if i == 2 && repeatsSource { // as in a square
					p[i] = p[1]
				} else if i > 0 && (step != 0 || done == 0) {
					move(v.DType.Size(), n, p[i], 1, from, step)
				}
			}
			s.loop(n, p)
			if dst, step := s.views[0], s.step(0); step != 1 {
				move(dst.DType.Size(), n, address(dst, at[0]+done*step), step, p[0], 1)
			}
		}
	})
}

// acrossRows takes whole rows.
func (s *sweeper) acrossRows(lo, hi int) {
	scratch, stages := borrowStages()
	defer scratch.Return()
	piece := s.mostStaged() / s.width() * s.width()
	var dense [maxOperands]bool
	for i := range s.strides {
		dense[i] = s.isDense(i)
	}
	for first := lo; lo < hi; lo += piece {
		n, p := min(piece, hi-lo), stages
		for i := range s.strides {
			switch {
			case dense[i]:
				p[i] = address(s.views[i], lo)
			case i == 0:
			case s.repeatsRow(i): // a bias, which is staged once
				if lo == first {
					s.transfer(i, 0, n, p[i])
				}
			default:
				s.transfer(i, lo, n, p[i])
			}
		}
		s.loop(n, p)
		if !dense[0] {
			s.transfer(0, lo, n, p[0])
		}
	}
}

// transfer moves n positions from a source to its stage, or from its stage to the destination.
func (s *sweeper) transfer(operand, lo, n int, stage unsafe.Pointer) {
	v, own := s.views[operand], grid{s.shape, s.strides[operand:][:1], s.size}
	size, done := v.DType.Size(), 0
	own.sheets(lo, lo+n, func(at offsets, rows, n int) {
		stored := own.sheet(0, address(v, at[0]))
		if staged := unsafe.Add(stage, done*size); operand == 0 {
			wordsOf(size).copy(stored, sheet{staged, n, 1}, rows, n)
		} else {
			stageRows(size, staged, stored, rows, n)
		}
		done += rows * n
	})
}

// stageRows lays rows of n elements of the given size one after another.
func stageRows(size int, stage unsafe.Pointer, src sheet, rows, n int) {
	switch isColumn := src.step == 0 && src.rowStep == 1 && rows > 1; {
	case isColumn && size == 4:
		simd.RepeatEach(slice[float32](stage, rows*n), slice[float32](src.first, rows), n)
	case isColumn && size == 8:
		simd.RepeatEach(slice[float64](stage, rows*n), slice[float64](src.first, rows), n)
	case src.rowStep == 0 && rows > 1: // one row, which is doubled
		move(size, n, stage, 1, src.first, src.step)
		repeatStart(slice[byte](stage, rows*n*size), n*size)
	default:
		wordsOf(size).copy(sheet{stage, n, 1}, src, rows, n)
	}
}
