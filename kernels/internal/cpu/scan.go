package cpu

import (
	"github.com/strut/strut/internal/prim"
)

// alongDim readies the operands of a kernel that runs along a dimension: it gives scalars one,
// and widens 16 bits.
func (c backend) alongDim(dst, src prim.View, kernel func(f folder, dst, src prim.View)) {
	if dst.Numel == 0 {
		return
	}
	if src.DType.IsHalf() {
		src = c.float32Copy(src)
		defer c.Free(src.Memory)
	}
	kernel(folderOf(src.DType), atLeastVector(dst), atLeastVector(src))
}

func atLeastVector(v prim.View) prim.View {
	if len(v.Shape) > 0 {
		return v
	}
	return v.With(prim.NewLayout([]int{1}, []int{1}, v.Offset))
}

func (c backend) ArgReduce(op prim.ReduceOp, dst, src prim.View, dim int) {
	if op != prim.Max && op != prim.Min {
		panic(noKernel(op))
	}
	c.alongDim(dst, src, func(f folder, dst, src prim.View) { f.argReduce(op, dst, src, dim) })
}

func isNaN[T number](v T) bool { return v != v }

// beats reports whether v takes the place of the Max or Min so far. NaN wins.
func beats[T number](op prim.ReduceOp, v, extreme T) bool {
	return op == prim.Max && v > extreme || op == prim.Min && v < extreme || isNaN(v)
}

func (f *folds[T, Wide]) argReduce(op prim.ReduceOp, dst, src prim.View, dim int) {
	out, in := elements[int64](dst), elements[T](src)
	length, stride := src.Shape[dim], src.Strides[dim]
	g := lanes(dim, src.Layout, dst.Layout)
	const longest = 1 << 24 // which a float32 can count to
	if f.floats != nil && g.step(0) == 1 && g.width() >= 32 && length <= longest {
		g.eachRow(length/8, searchedBlock, func(at offsets, n int) {
			for done := 0; done < n; done += searchedBlock {
				columns := sheet{address(src, at[0]+done), stride, 1}
				f.findInColumns(op, loopsOf(src.DType), out[at[1]+done*g.step(1):], g.step(1),
					columns, length, min(searchedBlock, n-done))
			}
		})
		return
	}
	g.eachRow(length, 1, func(at offsets, n int) {
		scratch, stage := borrow[T](searchedBlock)
		defer scratch.Return()
		step, outStep := g.step(0), g.step(1)
		for i := range n {
			lane, best, found := in[at[0]+i*step:], 0, false
			if length < 64 {
				best, found = findAmongFew(op, lane, length, stride)
			}
			if !found {
				best = f.findExtreme(op, lane, length, stride, stage)
			}
			out[at[1]+i*outStep] = int64(best)
		}
	})
}

// findInColumns finds the extremes of n lanes that are neighbours in memory, a row at a time. It
// then marks the rows that equal them, from the last to the first.
func (f *folds[T, Wide]) findInColumns(
	op prim.ReduceOp, l loops, out []int64, outStep int, columns sheet, length, n int,
) {
	scratch, room := borrow[T](3 * searchedBlock)
	defer scratch.Return()
	extremes, winners, marks := room[:n], room[n:2*n], room[2*n:3*n]
	copy(extremes, slice[T](columns.first, n))
	for r := 1; r < length; r++ {
		l.binary(op.Combiner(), n, pointer(extremes), pointer(extremes), rowOf[T](columns, r))
	}
	for r := length - 1; r >= 0; r-- {
		fill(marks, T(r))
		f.floats.ifEqual(winners, slice[T](rowOf[T](columns, r), n), extremes, marks, winners)
	}
	for i, extreme := range extremes {
		best := int(winners[i])
		if isNaN(extreme) { // which equals nothing
			for best = 0; !isNaN(*element[T](rowOf[T](columns, best), i)); {
				best++
			}
		}
		out[i*outStep] = int64(best)
	}
}

// findAmongFew has no branch on the values, which a short lane would mostly mispredict. It gives
// up if there is a NaN.
func findAmongFew[T number](op prim.ReduceOp, lane []T, length, stride int) (best int, ok bool) {
	extreme := lane[0]
	if op == prim.Max {
		for i := 1; i < length; i++ {
			v := lane[i*stride]
			if v > extreme {
				best = i
			}
			extreme = max(extreme, v)
		}
		return best, !isNaN(extreme)
	}
	for i := 1; i < length; i++ {
		v := lane[i*stride]
		if v < extreme {
			best = i
		}
		extreme = min(extreme, v)
	}
	return best, !isNaN(extreme)
}

const searchedBlock = 256

// findExtreme folds blocks, which is SIMD, and searches only the first block that holds the
// extreme. A strided block passes through the stage.
func (f *folds[T, Wide]) findExtreme(op prim.ReduceOp, lane []T, length, stride int, stage []T) int {
	best, extreme := 0, lane[0]
	for i := 0; i < length && !isNaN(extreme); i += searchedBlock {
		block := stage[:min(searchedBlock, length-i)]
		if first := pointer(lane[i*stride:]); stride == 1 {
			block = slice[T](first, len(block))
		} else {
			moveWords[T](len(block), pointer(block), 1, first, stride)
		}
		if v := f.fold(op, block); beats(op, v, extreme) {
			best, extreme = i, v
		}
	}
	for lane[best*stride] != extreme && !isNaN(lane[best*stride]) {
		best++
	}
	return best
}
