package state

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// slot is a parameter or a saved buffer of a model.
type slot struct {
	keys        []string // several if it is tied
	tensor      *tensor.Tensor
	parameter   *grad.Parameter // nil for a buffer
	adapter     bool            // it belongs to a parametrization
	shared      bool            // its storage is also another slot's
	quantizable bool            // by the options of the load
	// fill is set for an optional buffer that is nil in the model, and puts a tensor there.
	fill func(*tensor.Tensor) error
}

func slotsOf(model module.Module) ([]*slot, error) {
	if isNil(model) {
		return nil, errors.New("the model is nil")
	}
	entries, err := module.Entries(model)
	slots := make([]*slot, 0, len(entries))
	for _, e := range entries {
		if !e.Transient {
			slots = append(slots, &slot{keys: e.Keys, tensor: e.Tensor, parameter: e.Parameter})
		}
	}
	users := make(map[*core.Storage]int, len(entries))
	for _, e := range entries {
		users[inner.Of(e.Tensor).Storage()]++
	}
	for _, slot := range slots {
		slot.shared = users[inner.Of(slot.tensor).Storage()] > 1
	}
	markAdapters(slots)
	return slots, err
}

func itemsOfSlots(slots []*slot) []item {
	items := make([]item, 0, len(slots))
	for _, slot := range slots {
		for _, key := range slot.keys {
			items = append(items, item{key: key, tensor: slot.tensor})
		}
	}
	return items
}

// takes reports whether a load may put the item into the slot without being told to convert.
// A quantized tensor has no dtype to lose. A float32 adapter takes 16 bits exactly, as a file
// from a 16-bit model may have them.
func (s *slot) takes(it item, load *settings) bool {
	dtype := it.dtype()
	half, isHalf := halfEncodings[dtype]
	if it.encoding() != tensor.Dense {
		return s.tensor.DType().IsFloat()
	} else if encoding := load.encodingIn(s, it); encoding != tensor.Dense {
		return encoding == half || s.quantizable && load.quantize != nil
	}
	return string(dtype) == s.tensor.DType().String() || s.adapter && isHalf && s.tensor.DType() == tensor.Float32
}

// write is a value of the right shape and dtype that is ready to go into a slot.
type write struct {
	slot  *slot
	value item
	// replace gives the slot the value's storage, and keeps its identity all the same.
	replace bool
	// loadedBase and leftBase are the slot's baseline afterwards.
	loadedBase, leftBase bool
}

// prepare takes a copy of the value where committing would otherwise change it, or share it with its owner.
// spare holds the storages that the load made and no slot has taken yet: an uninitialized model takes them as they
// are, and so needs no memory beside its own.
func (w *write) prepare(inModel, spare map[*core.Storage]bool) {
	value := inner.Unmarked(w.value.tensor)
	inner.Of(value).Bytes() // refuses a released tensor
	storage := inner.Of(value).Storage()
	w.replace = !inner.Of(w.slot.tensor).Writable() || value.Encoding() != tensor.Dense
	switch device := w.slot.tensor.Device(); {
	case w.replace && value.Device() != device:
		value = value.ToDevice(device)
	case w.replace && spare[storage] && value.IsContiguous() && inner.Of(value).FillsStorage():
		delete(spare, storage)
	case w.replace || inModel[storage]:
		value = value.Clone()
	}
	w.value.tensor = value
}

func (w *write) commit() {
	if w.replace {
		inner.Of(w.slot.tensor).Replace(inner.Of(w.value.tensor))
	} else {
		inner.Unmarked(w.slot.tensor).CopyFrom(w.value.tensor)
	}
	if w.slot.tensor.Encoding() != tensor.Dense {
		w.slot.tensor.ZeroGrad()
	}
	inner.Of(w.slot.tensor).SetBaseline(w.loadedBase, w.leftBase)
	if leaf := inner.Of(w.slot.tensor).Leaf(); leaf != nil {
		leaf.Loads++
	}
}

// overwritten rehearses the writes to slots that share one storage, and returns one that a later one would spoil.
func overwritten(writes []*write) *write {
	whole := inner.Public(inner.Of(writes[0].slot.tensor).Whole()).Clone()
	window := func(w *write) *tensor.Tensor {
		return inner.Public(inner.Of(whole).NewView(inner.Of(w.slot.tensor).Layout(), nil))
	}
	for _, w := range writes {
		window(w).CopyFrom(w.value.tensor)
	}
	for _, w := range writes {
		if !sameBits(window(w), w.value.tensor) {
			return w
		}
	}
	return nil
}

// sameBits compares 64-bit hashes under a random seed, which needs no copy of either tensor.
func sameBits(a, b *tensor.Tensor) bool {
	if inner.Of(a).Storage() == inner.Of(b).Storage() && inner.Of(a).Layout() == inner.Of(b).Layout() {
		return true
	}
	seed := maphash.MakeSeed()
	sum := func(t *tensor.Tensor) uint64 {
		var hash maphash.Hash
		hash.SetSeed(seed)
		if err := writeBytes(&hash, t); err != nil {
			core.Fail(err)
		}
		return hash.Sum64()
	}
	return a.Encoding() == b.Encoding() && sum(a) == sum(b)
}

// recode returns t in an encoding and a dtype.
func recode(
	t *tensor.Tensor, encoding tensor.Encoding, dtype tensor.DType,
) (*tensor.Tensor, error) {
	if encoding == tensor.Dense {
		return convert(t, dtype)
	}
	return inner.Unmarked(t).Quantize(encoding).To(dtype), nil
}

// convert returns the values of t as dtype, unless that would do more than round.
func convert(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	t = inner.Unmarked(t).Dequantize()
	if t.DType().IsComplex() && !dtype.IsComplex() {
		return nil, fmt.Errorf("it has %s values that %s cannot hold", t.DType(), dtype)
	}
	from, converted := t.DType(), t.To(dtype)
	var spoiled *tensor.Tensor
	switch {
	case from == dtype:
		return t, nil
	case dtype.IsComplex():
		spoiled = converted.IsInf().LogicalAnd(t.IsFinite())
	case !dtype.IsFloat():
		spoiled = converted.To(from).Ne(t)
	case dtype == tensor.Float16 || from.Size() > dtype.Size():
		if spoiled = converted.IsInf(); from.IsFloat() {
			spoiled = spoiled.LogicalAnd(t.IsFinite())
		}
	default:
		return converted, nil
	}
	if spoiled.Any().Item() != 0 {
		return nil, fmt.Errorf("it has %s values that %s cannot hold", from, dtype)
	}
	return converted, nil
}
