package state

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// ReorderRows is a [Transform] that also works on quantized matrices: row i becomes what row
// order[i] was. The order is nil for a tensor that stays as it is. A vector's rows are
// its elements.
func ReorderRows(order func(key string, rows int) []int) Option {
	return option(func(s *settings) {
		s.transforms = append(s.transforms, func(key string, t *tensor.Tensor) *tensor.Tensor {
			if t.Rank() == 0 {
				return t
			}
			rows := order(key, t.Size(0))
			if len(rows) == 0 {
				return t
			}
			if t = reorder(t, rows); s.spare != nil {
				s.spare[inner.Of(t).Storage()] = true
			}
			return t
		})
	})
}

func reorder(t *tensor.Tensor, rows []int) *tensor.Tensor {
	isOutside := func(row int) bool { return row < 0 || row >= len(rows) }
	if len(rows) != t.Size(0) || slices.ContainsFunc(rows, isOutside) {
		core.Fail(fmt.Errorf("the order needs %d rows, each below that number", t.Size(0)), inner.Of(t))
	}
	if t.Rank() == 1 || !t.IsContiguous() || !inner.Of(t).FillsStorage() {
		return t.Dequantize().IndexSelect(0, tensor.FromSlice(rows).ToDevice(t.Device()))
	}
	return reorderBytes(t.ToDevice(tensor.CPU), rows).ToDevice(t.Device())
}

func reorderBytes(t *tensor.Tensor, rows []int) *tensor.Tensor {
	isMapped := inner.Of(t).Bytes().Memory.Owner != nil
	result, to := newOnHost(form{t.Encoding(), t.DType(), isMapped}, t.Shape()...)
	from, size := hostBytes(t), len(to)/len(rows)
	for i, row := range rows {
		copy(to[i*size:], from[row*size:][:size])
	}
	runtime.KeepAlive(t)
	return result
}
