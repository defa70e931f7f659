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
	lanes(dim, src.Layout, dst.Layout).each(length, func(at offsets) {
		lane := in[at[0]:]
		if length < 64 {
			if best, ok := findAmongFew(op, lane, length, stride); ok {
				out[at[1]] = int64(best)
				return
			}
		} else if stride == 1 {
			out[at[1]] = int64(f.findExtreme(op, lane[:length]))
			return
		}
		best, extreme := 0, lane[0]
		for i := 1; i < length && !isNaN(extreme); i++ {
			if v := lane[i*stride]; beats(op, v, extreme) {
				best, extreme = i, v
			}
		}
		out[at[1]] = int64(best)
	})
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

// findExtreme folds blocks, which is SIMD, and searches only the first block
// that holds the extreme.
func (f *folds[T, Wide]) findExtreme(op prim.ReduceOp, run []T) int {
	const block = 256
	best, extreme := 0, run[0]
	for i := 0; i < len(run) && !isNaN(extreme); i += block {
		if v := f.fold(op, run[i:min(i+block, len(run))]); beats(op, v, extreme) {
			best, extreme = i, v
		}
	}
	for run[best] != extreme && !isNaN(run[best]) {
		best++
	}
	return best
}
