package module

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// A copier copies a model's tensors so that those that share a storage, as a
// buffer and a view of it do, share one afterwards.
type copier struct {
	convert func(*tensor.Tensor) *tensor.Tensor // its result is new
	copies  map[*tensor.Tensor]*tensor.Tensor
	users   map[*core.Storage]int
	wholes  map[*core.Storage]*core.Tensor
}

func newCopier(convert func(*tensor.Tensor) *tensor.Tensor) *copier {
	return &copier{
		convert: func(t *tensor.Tensor) *tensor.Tensor {
			if (*core.Tensor)(t).Uninitialized() { // an empty tensor shows where it would go
				return convert(t.Factory().Zeros(0)).Factory().Uninitialized(t.Shape()...)
			}
			return convert(t)
		},
		copies: map[*tensor.Tensor]*tensor.Tensor{},
		users:  map[*core.Storage]int{},
		wholes: map[*core.Storage]*core.Tensor{},
	}
}

// expect must be called for every tensor before the first is copied.
func (c *copier) expect(t *tensor.Tensor) {
	if _, known := c.copies[t]; !known {
		c.copies[t] = nil
		c.users[(*core.Tensor)(t).Storage()]++
	}
}

// of returns the one copy of t, which has no history and no marks.
func (c *copier) of(t *tensor.Tensor) *tensor.Tensor {
	if c.copies[t] == nil {
		c.copies[t] = c.copy((*core.Tensor)(t).Detached(nil))
		(*core.Tensor)(c.copies[t]).CopyBaseline((*core.Tensor)(t))
	}
	return c.copies[t]
}

func (c *copier) copy(t *core.Tensor) *tensor.Tensor {
	storage := t.Storage()
	if c.users[storage] == 1 {
		return c.convert((*tensor.Tensor)(t))
	}
	if c.wholes[storage] == nil {
		flat := prim.RowMajor(storage.Bytes() / t.DType().Size())
		c.wholes[storage] = (*core.Tensor)(c.convert((*tensor.Tensor)(t.Window(flat, nil))))
	}
	return (*tensor.Tensor)(c.wholes[storage].Window(t.Layout(), nil).Detached(nil))
}
