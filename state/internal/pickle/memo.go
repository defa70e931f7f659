package pickle

import (
	"cmp"
	"fmt"
	"slices"
)

// memo holds the values that a pickle names again. It is a sorted list, since a map would be three times as large.
type memo struct {
	recalled bitSet
	entries  []memoEntry
	puts     uint64
}

type memoEntry struct {
	value  Value
	index  uint32
	stores bool
}

func (m *memo) find(index uint64) (int, bool) {
	return slices.BinarySearchFunc(m.entries, index, func(e memoEntry, index uint64) int { return cmp.Compare(uint64(e.index), index) })
}

func (d *Decoder) remember(index uint64) {
	if d.memo.puts++; !d.memo.recalled.has(index) {
		return
	}
	if i, _ := d.memo.find(index); i < len(d.memo.entries) {
		d.corrupt(fmt.Errorf("memo index %d is set twice or out of order", index))
		return
	}
	s := d.share()
	d.charge(2 * valueCost)
	d.memo.entries = append(d.memo.entries, memoEntry{s.value, uint32(index), s.stores})
}

func (d *Decoder) recall(index uint64) {
	i, set := d.memo.find(index)
	if !set {
		d.corrupt(fmt.Errorf("memo index %d was never set", index))
		return
	}
	d.pushShared(slot{value: d.memo.entries[i].value, stores: d.memo.entries[i].stores})
}

// share returns the top slot for a second owner. Dropping either then frees nothing.
func (d *Decoder) share() slot {
	s := d.top()
	if o, ok := s.value.(*Object); ok {
		o.shared = true
	}
	s.bytes = 0
	return *s
}

func (d *Decoder) pushShared(s slot) {
	if o, ok := s.value.(*Object); ok {
		s.stores = o.stores // It may have been filled since it was shared.
	}
	d.stack = append(d.stack, s)
}
