package jinja

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Value is one of the Python objects that a template can hold.
type Value interface{ typeName() string }

type (
	undefined string // the name that was not found
	none      struct{}
	// Bool is True or False.
	Bool    bool
	integer int64
	float   float64

	// A list is any of Python's sequences, and kind is the name of its type.
	list struct {
		items []Value
		kind  string
	}
	// A dict keeps its keys in the order in which they were first set.
	dict struct {
		keys, values []Value
		index        map[string]int
	}
	// A namespace is the only value that a template can change.
	namespace struct{ dict }
	// A loop is the state of a for statement at one item.
	loop struct {
		items []Value
		index int
	}
	function func(c call) Value
)

func (undefined) typeName() string  { return "undefined" }
func (none) typeName() string       { return "none" }
func (Bool) typeName() string       { return "bool" }
func (integer) typeName() string    { return "int" }
func (float) typeName() string      { return "float" }
func (Text) typeName() string       { return "str" }
func (l list) typeName() string     { return l.kind }
func (*dict) typeName() string      { return "dict" }
func (*namespace) typeName() string { return "namespace" }
func (*loop) typeName() string      { return "loop" }
func (function) typeName() string   { return "function" }

// List returns a list of the items.
func List(items ...Value) Value      { return list{items, "list"} }
func tuple(items ...Value) Value     { return list{items, "tuple"} }
func generator(items ...Value) Value { return list{items, "generator"} }

func is[T Value](v Value) bool {
	_, ok := v.(T)
	return ok
}

// as returns v, which must be a T.
func as[T Value](v Value) T {
	t, ok := v.(T)
	if !ok {
		needDefined(v)
		fail("expected a %s, not a %s", t.typeName(), v.typeName())
	}
	return t
}

func needDefined(v Value) {
	if name, ok := v.(undefined); ok {
		fail("%.80q is undefined", string(name))
	}
}

func isNothing(v Value) bool { return is[none](v) || is[undefined](v) }

// numeric returns a bool as the integer that Python takes it for, and anything else as it is.
func numeric(v Value) Value {
	switch v {
	case Bool(true):
		return integer(1)
	case Bool(false):
		return integer(0)
	}
	return v
}

func toFloat(v Value) (float64, bool) {
	if n, ok := numeric(v).(integer); ok {
		return float64(n), true
	}
	x, ok := v.(float)
	return float64(x), ok
}

// toInt limits the result to a size at which sums cannot overflow.
func toInt(v Value) int { return int(min(max(as[integer](numeric(v)), -1<<29), 1<<29)) }

func truth(v Value) bool {
	switch v := v.(type) {
	case undefined, none:
		return false
	case Text:
		return v.value != ""
	case list:
		return len(v.items) > 0 || v.kind == "generator"
	case *dict:
		return len(v.keys) > 0
	}
	x, isNumber := toFloat(v)
	return x != 0 || !isNumber
}

// items returns what a loop over v gives. The caller must not change it.
func (r *run) items(v Value) (items []Value) {
	switch v := v.(type) {
	case undefined:
	case list:
		items = v.items
	case *dict:
		items = v.keys
	case Text:
		r.spend(2 * stepWork * len(v.value))
		for start, size := 0, 0; start < len(v.value); start += size {
			_, size = utf8.DecodeRuneInString(v.value[start:])
			items = append(items, v.Slice(start, start+size))
		}
	default:
		fail("a %s is not iterable", v.typeName())
	}
	r.spend(stepWork / 2 * len(items))
	return items
}

// hash returns a string that equal keys share.
func (r *run) hash(key Value) string {
	if t, ok := key.(Text); ok {
		r.spend(len(t.value))
		return "'" + t.value
	}
	return r.repr(numeric(key)).value
}

func (r *run) get(d *dict, key Value) (Value, bool) {
	if i, ok := d.index[r.hash(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func (r *run) put(d *dict, key, value Value) {
	r.spend(4 * stepWork)
	hash := r.hash(key)
	if i, ok := d.index[hash]; ok {
		d.values[i] = value
		return
	}
	if d.index == nil {
		d.index = map[string]int{}
	}
	d.index[hash] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, value)
}

func (r *run) pairs(d *dict) []Value {
	r.spend(3 * stepWork * len(d.keys))
	pairs := make([]Value, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = tuple(key, d.values[i])
	}
	return pairs
}

// FromJSON returns what Python's json.loads does. Every string gets the mark, except the values of
// the outermost object's keys that are named as unmarked.
func FromJSON(data []byte, mark Mark, unmarked ...string) (v Value, err error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil { // it also limits the depth
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	r := &run{workLeft: mostWork, line: 1}
	defer catch(&err, &r.line)
	return r.decode(decoder, mark, unmarked), nil
}

// decode reads the next value of valid JSON.
func (r *run) decode(decoder *json.Decoder, mark Mark, unmarked []string) Value {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case bool:
		return Bool(token)
	case string:
		return Plain(token).with(mark)
	case json.Number:
		return parseNumber(string(token))
	case json.Delim:
		defer func() { _, _ = decoder.Token() }() // the closing bracket
		if token == '[' {
			var items []Value
			for decoder.More() {
				items = append(items, r.decode(decoder, mark, nil))
			}
			return List(items...)
		}
		d := &dict{}
		for decoder.More() {
			key, valueMark := r.decode(decoder, mark, nil).(Text), mark
			if slices.Contains(unmarked, key.value) {
				valueMark = 0
			}
			r.put(d, key, r.decode(decoder, valueMark, nil))
		}
		return d
	}
	return none{}
}

// parseNumber takes valid digits. An integer of more than 64 bits becomes a float.
func parseNumber(digits string) Value {
	digits = strings.ReplaceAll(digits, "_", "")
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return integer(n)
	}
	x, _ := strconv.ParseFloat(digits, 64) // too large a number is infinite, as in Python
	return float(x)
}

// weight returns the work of reading an input once.
func weight(v Value) int {
	total, parts := stepWork, []Value(nil)
	switch v := v.(type) {
	case Text:
		total += len(v.value)
	case list:
		parts = v.items
	case *dict:
		parts = v.values
	}
	for _, part := range parts {
		total += weight(part)
	}
	return total
}
