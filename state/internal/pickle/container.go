package pickle

import (
	"errors"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// Past its first members a list or dict keeps only those that lead to a storage, so that a long training log takes
// no memory.
const alwaysKept = 256

func (d *Decoder) tuple(items []slot) Tuple {
	d.charge((len(items) + 2) * valueCost)
	tuple := make(Tuple, len(items))
	for i, item := range items {
		tuple[i] = d.take(item)
	}
	return tuple
}

func (d *Decoder) object(call *Call) *Object {
	if d.charge(objectCost); call != nil {
		d.charge(objectCost)
	}
	return &Object{Call: call}
}

// change lets an instruction add to the object on top of the stack.
func (d *Decoder) change(add func(o *Object)) {
	s := d.top()
	o, ok := s.value.(*Object)
	if !ok {
		d.corrupt(errors.New("items are added to something that is no container"))
		return
	}
	add(o)
	o.stores = o.stores || d.made.stores
	if s.stores = o.stores; !o.shared {
		s.bytes += d.made.bytes
	}
}

func (d *Decoder) appendItems(o *Object, items []slot) {
	for _, item := range items {
		if item.stores || len(o.Items) < keptLength(item.value) {
			d.charge(2 * valueCost)
			o.Items = append(o.Items, d.take(item))
			continue
		}
		d.memory -= int64(item.bytes)
		run, ok := o.Items[len(o.Items)-1].(*Dropped)
		if !ok {
			d.charge(3 * valueCost)
			run = &Dropped{}
			o.Items = append(o.Items, run)
		}
		run.Count++
	}
}

// keptLength returns the length up to which a list keeps an item like v.
func keptLength(v Value) int {
	switch v.(type) {
	case nil, bool, int64, float64:
		return 2 // Python 2 writes a dict's entry as a list, and its key may be a number.
	case string:
		return stored.MaxTensors // The older format lists its storages by name.
	}
	return alwaysKept
}

func (d *Decoder) setItems(o *Object, items []slot) {
	if len(items)%2 != 0 {
		d.corrupt(errors.New("a dict key has no value"))
		return
	}
	for pair := range slices.Chunk(items, 2) {
		if key, value := pair[0], pair[1]; value.stores || len(o.Entries) < alwaysKept {
			d.charge(4 * valueCost)
			o.Entries = append(o.Entries, Entry{d.take(key), d.take(value)})
		} else {
			d.memory -= int64(key.bytes + value.bytes)
		}
	}
}
