package pickle

import "errors"

// A slot is a value on the stack, with what the decoder needs to know before it may drop the value.
type slot struct {
	value  Value
	bytes  int32 // the memory that only this slot keeps alive
	stores bool  // whether a *Persistent is inside
}

var errUnderflow = errors.New("an opcode needs more values than there are")

// push gives a new value the weight of what the instruction took from the stack and what it allocated.
func (d *Decoder) push(v Value) {
	if o, ok := v.(*Object); ok {
		o.stores = d.made.stores
	}
	d.made.value = v
	d.stack = append(d.stack, d.made)
}

func (d *Decoder) charge(bytes int) {
	d.memory += int64(bytes)
	d.made.bytes += int32(bytes)
}

// take makes s a part of the value that the instruction makes or changes.
func (d *Decoder) take(s slot) Value {
	d.made.bytes += s.bytes
	d.made.stores = d.made.stores || s.stores
	return s.value
}

func (d *Decoder) pop() Value { return d.take(d.popN(1)[0]) }

// popN returns slots that are only good until the next push.
func (d *Decoder) popN(n int) []slot {
	rest := len(d.stack) - n
	if rest < d.floor() {
		d.corrupt(errUnderflow)
		return make([]slot, n)
	}
	slots := d.stack[rest:]
	d.stack = d.stack[:rest]
	return slots
}

func (d *Decoder) top() *slot {
	if len(d.stack) == d.floor() {
		d.corrupt(errUnderflow)
		return &slot{}
	}
	return &d.stack[len(d.stack)-1]
}

// floor is the height of the stack at the last mark, below which nothing can be popped.
func (d *Decoder) floor() int {
	if len(d.marks) == 0 {
		return 0
	}
	return d.marks[len(d.marks)-1]
}

func (d *Decoder) popToMark() []slot {
	if len(d.marks) == 0 {
		d.corrupt(errors.New("an opcode needs a mark, and there is none"))
		return nil
	}
	slots := d.popN(len(d.stack) - d.floor())
	d.marks = d.marks[:len(d.marks)-1]
	return slots
}
