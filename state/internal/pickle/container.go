package pickle

import (
	"errors"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// Past its first members a list or dict keeps only those that lead to a storage, so that a long training log takes
// no memory. A log of many short lists would still fill it, so a crowded pickle keeps fewer: enough for the
// bookkeeping of an nn.Module.
const firstMembers, fewMembers = 256, 32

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
		if item.stores || len(o.Items) < d.keptItems(item.value) {
			d.charge(2 * valueCost)
			o.Items = append(o.Items, d.take(item))
			continue
		}
		if run := d.drop(item.bytes, o.Items[len(o.Items)-1]); run != nil {
			o.Items = append(o.Items, run)
		}
	}
}

// drop frees a member's bytes and counts it in the run that its container ends with, or else returns a new run.
func (d *Decoder) drop(bytes int32, last Value) *Dropped {
	d.memory -= int64(bytes)
	if run, ok := last.(*Dropped); ok {
		run.Count++
		return nil
	}
	d.charge(3 * valueCost)
	return &Dropped{Count: 1}
}

// keptMembers returns the length up to which a container keeps any member.
func (d *Decoder) keptMembers() int {
	if d.crowded() {
		return fewMembers
	}
	return firstMembers
}

// keptItems returns the length up to which a list keeps an item like v.
func (d *Decoder) keptItems(v Value) int {
	switch v.(type) {
	case nil, bool, int64, float64:
		return 2 // Python 2 writes a dict's entry as a list, and its key may be a number.
	case string:
		if d.crowded() {
			return firstMembers
		}
		return stored.MaxTensors // The older format lists its storages by name, and a module its unsaved buffers.
	}
	return d.keptMembers()
}

func (d *Decoder) setItems(o *Object, items []slot) {
	if len(items)%2 != 0 {
		d.corrupt(errors.New("a dict key has no value"))
		return
	}
	o.Entries = slices.Grow(o.Entries, min(len(items)/2, fewMembers))
	for pair := range slices.Chunk(items, 2) {
		if key, value := pair[0], pair[1]; value.stores || len(o.Entries) < d.keptMembers() {
			d.charge(4 * valueCost)
			o.Entries = append(o.Entries, Entry{d.take(key), d.take(value), value.stores})
		} else if run := d.drop(key.bytes+value.bytes, o.Entries[len(o.Entries)-1].Value); run != nil {
			o.Entries = append(o.Entries, Entry{Value: run})
		}
	}
}
