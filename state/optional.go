package state

import (
	"sync"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// nilSlotsOf returns a slot without a tensor for each optional buffer of the model that is nil.
func nilSlotsOf(model module.Module) ([]*slot, error) {
	buffers, err := module.NilBuffers(model)
	slots := make([]*slot, len(buffers))
	for i, buffer := range buffers {
		slots[i] = &slot{keys: buffer.Keys, fill: buffer.Set}
	}
	return slots, err
}

// shapeNilSlots gives each nil buffer that the file has an uninitialized tensor, with the file's
// shape and dtype and on the device of the model's nearest tensor. With convert, a floating-point
// one takes the dtype of the nearest such tensor.
func (p *loadPlan) shapeNilSlots(slots []*slot, convert bool) error {
	model := sync.OnceValue(func() neighbours { return neighboursIn(slots) })
	for i, target := range p.targets {
		if target.tensor != nil {
			continue
		}
		it := p.items[i]
		err := guard(it.key, func() error {
			dtype, err := dtypeInMemory(it.dtype())
			if err != nil {
				return err
			}
			factory := tensor.Factory{DType: dtype}
			if near := model().nearest(it.key); near != nil {
				factory.Device = near.Device()
				if convert && dtype.IsFloat() && near.DType().IsFloat() {
					factory.DType = near.DType()
				}
			}
			target.tensor = factory.Uninitialized(it.shape()...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// neighbours holds a tensor from under each path of a model, by preference a floating-point one.
type neighbours map[string]*tensor.Tensor

func neighboursIn(slots []*slot) neighbours {
	under := neighbours{}
	for _, slot := range slots {
		for path := slot.keys[0]; path != ""; {
			path = parentKey(path)
			if first := under[path]; first == nil || !first.DType().IsFloat() {
				under[path] = slot.tensor
			}
		}
	}
	return under
}

// nearest returns a tensor whose key shares the most steps with key, or nil if the model has none.
func (n neighbours) nearest(key string) *tensor.Tensor {
	for key = parentKey(key); key != "" && n[key] == nil; {
		key = parentKey(key)
	}
	return n[key]
}
