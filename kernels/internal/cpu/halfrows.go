package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// namesLongRows reports whether a scatter has one index for each long row of a matrix, as the
// gradient of an embedding has.
func namesLongRows(dst, src, index prim.View, dim int) bool {
	const longRow = 64
	return len(src.Shape) == 2 && dim == 0 && src.Numel > 0 && src.Shape[1] >= longRow &&
		index.Strides[1] == 0 && src.Strides[1] == 1 && dst.Strides[1] == 1
}

// joinHalfRows sorts the rows of src by their index, so that each row of dst that they reach is
// widened and rounded once, and no other is touched.
func (c backend) joinHalfRows(op prim.ReduceOp, dst, src, index prim.View) error {
	if err := checkIndex(index, 0, dst.Shape[0]); err != nil {
		return err
	}
	count, width := src.Shape[0], src.Shape[1]
	s := borrowSorter(count)
	defer s.giveBack()
	rows := s.entries
	for i := range rows {
		rows[i] = entry{*(*uint64)(address(index, i*index.Strides[0])), i}
	}
	s.sort(rows, 0, count)
	loops, combiner := loopsOf(prim.Float32), op.Combiner()
	parallel.For(count, max(cheapGrain/width, 1), func(lo, hi int) {
		scratch := parallel.Borrow(2 * width)
		defer scratch.Return()
		total, term := scratch.Data[:width], scratch.Data[width:]
		for first := lo; first < hi; first++ {
			target := rows[first].key
			if first > 0 && rows[first-1].key == target {
				continue // the first row of this index took them all
			}
			to := address(dst, int(target)*dst.Strides[0])
			widen(total, dst.DType, to)
			for i := first; i < count && rows[i].key == target; i++ {
				widen(term, src.DType, address(src, rows[i].position*src.Strides[0]))
				loops.binary(combiner, width, pointer(total), pointer(total), pointer(term))
			}
			narrow(dst.DType, to, total)
		}
	})
	return nil
}
