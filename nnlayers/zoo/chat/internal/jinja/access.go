package jinja

import (
	"slices"
	"unicode/utf8"
)

// isIndexed tells lists, tuples and ranges from the sequences that can only be looped over.
func isIndexed(v Value) bool {
	return slices.Contains([]string{"list", "tuple", "range"}, v.typeName())
}

// attribute is v.name. As in Jinja, a method comes before an item of the same name.
func (r *run) attribute(v Value, name string) Value {
	if m := r.method(v, name); m != nil {
		return m
	}
	return r.item(v, Plain(name))
}

// item is v[key], or else the attribute of that name.
func (r *run) item(v, key Value) Value {
	needDefined(v)
	switch v := v.(type) {
	case *namespace:
		return r.item(&v.dict, key)
	case *dict:
		if found, ok := r.get(v, key); ok {
			return found
		}
	}
	if name, ok := key.(Text); ok {
		if m := r.method(v, name.value); m != nil {
			return m
		}
		return undefined(name.value)
	}
	if is[integer](numeric(key)) && (isIndexed(v) || is[Text](v)) {
		i, length := toInt(key), r.length(v)
		if i < 0 {
			i += length
		}
		if l, ok := v.(list); ok && 0 <= i && i < length {
			return l.items[i]
		} else if 0 <= i && i < length {
			return r.slice(v, integer(i), integer(i+1), none{})
		}
	}
	return undefined("item " + r.repr(key).value)
}

func (r *run) length(v Value) int {
	switch v := v.(type) {
	case Text:
		r.spend(len(v.value))
		return utf8.RuneCountInString(v.value)
	case list:
		return len(v.items)
	}
	return len(r.items(v))
}

// slice is v[from:to:by].
func (r *run) slice(v, from, to, by Value) Value {
	needDefined(v)
	if !isIndexed(v) && !is[Text](v) {
		fail("cannot slice a %s", v.typeName())
	}
	length, step := r.length(v), 1
	if !is[none](by) {
		if step = toInt(by); step == 0 {
			fail("the step of a slice is zero")
		}
	}
	start, end := 0, length
	if step < 0 {
		start, end = length-1, -1
	}
	low, high := min(start, end), max(start, end)
	bound := func(given Value, otherwise int) int {
		if is[none](given) {
			return otherwise
		}
		i := toInt(given)
		if i < 0 {
			i += length
		}
		return min(max(i, low), high)
	}
	start, end = bound(from, start), bound(to, end)
	if t, ok := v.(Text); ok && step == 1 {
		return t.Slice(byteOffset(t.value, start), byteOffset(t.value, max(start, end)))
	}
	var chosen []Value
	for i, items := start, r.items(v); step > 0 && i < end || step < 0 && i > end; i += step {
		chosen = append(chosen, items[i])
	}
	if is[Text](v) {
		return r.join(chosen, Text{})
	}
	return list{chosen, v.typeName()}
}

func byteOffset(s string, characters int) int {
	for offset := range s {
		if characters--; characters < 0 {
			return offset
		}
	}
	return len(s)
}

// method returns a method of v or a field of a loop, and nil if there is none of that name.
func (r *run) method(v Value, name string) Value {
	switch v := v.(type) {
	case Text:
		if slices.Contains(textMethods, name) {
			return function(func(c call) Value { return c.textMethod(name, v) })
		}
	case *dict:
		return dictMethod(v, name)
	case *loop:
		return v.field(name)
	case list:
		if name == "index" {
			return function(func(c call) Value {
				wanted := c.required(0)
				i := slices.IndexFunc(v.items, func(item Value) bool { return r.equal(item, wanted) })
				if i < 0 {
					fail("the value is not in the list")
				}
				return integer(i)
			})
		}
	}
	return nil
}

func dictMethod(d *dict, name string) Value {
	switch name {
	case "items":
		return function(func(c call) Value { return list{c.pairs(d), "dict_items"} })
	case "keys":
		return function(func(call) Value { return list{d.keys, "dict_keys"} })
	case "values":
		return function(func(call) Value { return list{d.values, "dict_values"} })
	case "copy":
		return function(func(call) Value { return d })
	case "get":
		return function(func(c call) Value {
			if v, ok := c.get(d, c.required(0)); ok {
				return v
			}
			return or(c.bind("key", "default")[1], none{})
		})
	case "update", "pop", "popitem", "clear", "setdefault": // the sandbox hides what changes a value
		return undefined(name)
	}
	return nil
}

func (l *loop) field(name string) Value {
	i, length := l.index, len(l.items)
	switch {
	case name == "previtem" && i > 0:
		return l.items[i-1]
	case name == "nextitem" && i < length-1:
		return l.items[i+1]
	}
	switch name {
	case "index":
		return integer(i + 1)
	case "index0":
		return integer(i)
	case "revindex":
		return integer(length - i)
	case "revindex0":
		return integer(length - i - 1)
	case "length":
		return integer(length)
	case "first":
		return Bool(i == 0)
	case "last":
		return Bool(i == length-1)
	case "depth":
		return integer(1)
	case "depth0":
		return integer(0)
	case "cycle":
		return function(func(c call) Value { return c.required(i % max(len(c.positional), 1)) })
	}
	return nil
}
