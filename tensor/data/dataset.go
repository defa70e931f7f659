package data

import (
	"errors"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// A Dataset is a user's examples. B is whatever a batch of them is.
type Dataset[B any] interface {
	Len() int
	// Batch gathers the examples at indices. A loader makes one call at a time, unless it
	// has several [Workers], and not in the loop's goroutine. For random augmentation it should
	// draw from random, which is the same for this batch after a resume.
	Batch(indices []int, random *tensor.Generator) (B, error)
}

// Tensors is the data set whose example i is row i of each tensor. A batch has
// those rows of each, in order.
func Tensors(tensors ...*tensor.Tensor) Dataset[[]*tensor.Tensor] {
	if len(tensors) == 0 {
		core.Fail(errors.New("needs at least one tensor"))
	}
	for _, t := range tensors {
		if t.Size(0) != tensors[0].Size(0) {
			panic(core.NewError("data.Tensors", errors.New("the numbers of rows differ"), (*core.Tensor)(tensors[0]), (*core.Tensor)(t)))
		}
	}
	return rows(tensors)
}

type rows []*tensor.Tensor

func (r rows) Len() int { return r[0].Size(0) }

func (r rows) Batch(indices []int, _ *tensor.Generator) ([]*tensor.Tensor, error) {
	batch, index := make([]*tensor.Tensor, len(r)), tensor.FromSlice(indices)
	for i, t := range r {
		batch[i] = t.IndexSelect(0, index.ToDevice(t.Device()))
	}
	return batch, nil
}
