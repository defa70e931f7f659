package jinja

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// filter is Jinja's "v | name(arguments)".
func (c call) filter(name string, v Value) Value {
	c.enter()
	defer c.leave()
	switch name {
	case "default", "d":
		arguments := c.bind("default_value", "boolean")
		if is[undefined](v) || isSet(arguments[1]) && !truth(v) {
			return or(arguments[0], Text{})
		}
		return v
	case "length", "count":
		return integer(c.length(v))
	case "tojson":
		return c.toJSON(v)
	case "int", "float", "abs", "round":
		return c.numberFilter(name, v)
	case "string", "safe", "escape", "e", "trim", "upper", "lower", "capitalize", "title",
		"replace", "format", "indent":
		return c.textFilter(name, c.str(v))
	case "items":
		if is[undefined](v) {
			return generator()
		}
		return generator(c.pairs(as[*dict](v))...)
	case "dictsort":
		arguments := c.bind("case_sensitive", "by", "reverse")
		side := integer(0)
		if c.equal(or(arguments[1], none{}), Plain("value")) {
			side = 1
		}
		return List(c.sorted(c.pairs(as[*dict](v)), c.key(side, arguments[0]), arguments[2])...)
	case "reverse":
		if is[Text](v) {
			return c.slice(v, none{}, none{}, integer(-1))
		}
		return generator(c.items(c.slice(List(c.items(v)...), none{}, none{}, integer(-1)))...)
	case "list", "first", "last", "join", "sum", "sort", "min", "max", "unique":
		return c.listFilter(name, c.items(v))
	case "map", "select", "reject", "selectattr", "rejectattr":
		if !truth(v) {
			return generator()
		} else if name == "map" {
			return generator(c.mapped(c.items(v))...)
		}
		return generator(c.selected(name, c.items(v))...)
	}
	fail("the filter %.40q is not supported", name)
	return nil
}

func (c call) numberFilter(name string, v Value) Value {
	needDefined(v)
	converts := name == "int" || name == "float"
	if t, ok := v.(Text); ok && converts {
		c.spend(4 * len(t.value))
		digits := strings.TrimFunc(t.value, isSpace)
		if _, err := strconv.ParseFloat(digits, 64); err == nil {
			v = parseNumber(digits)
		}
	}
	x, isNumber := toFloat(v)
	switch {
	case !isNumber && name == "int":
		return or(c.bind("default")[0], integer(0))
	case !isNumber && name == "float":
		return or(c.bind("default")[0], float(0))
	case name == "float":
		return float(x)
	case name == "abs" && x < 0:
		return c.binary("-", integer(0), v)
	case name == "abs" || !is[float](v):
		return c.binary("+", integer(0), v)
	case name == "int":
		return parseNumber(strconv.FormatFloat(math.Trunc(x), 'f', 0, 64))
	}
	digits := min(max(toInt(or(c.bind("precision")[0], integer(0))), 0), 20)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', digits, 64), 64)
	return float(rounded)
}

func (c call) textFilter(name string, t Text) Value {
	switch name {
	case "safe":
		t.safe = true
	case "escape", "e":
		return c.escapeHTML(t)
	case "trim":
		return c.strip("strip", t, c.bind("chars")[0])
	case "upper", "lower", "capitalize":
		return c.changeCase(name, t)
	case "title":
		return c.changeCase("words", t)
	case "replace":
		most := toInt(or(c.bind("old", "new", "count")[2], integer(-1)))
		return c.replace(t, c.str(c.required(0)), c.str(c.required(1)), most)
	case "format":
		return c.percentFormat(t, tuple(c.positional...))
	case "indent":
		arguments := c.bind("width", "first", "blank")
		indent := c.indentation(or(arguments[0], integer(4)))
		lines := c.lines(c.concat(t, Plain("\n")))
		for i, line := range lines {
			if i == 0 && isSet(arguments[1]) || i > 0 && (truth(line) || isSet(arguments[2])) {
				lines[i] = c.concat(indent, line.(Text))
			}
		}
		return c.join(lines, Plain("\n"))
	}
	return t
}

// indentation returns width if it is a text, or else so many spaces.
func (r *run) indentation(width Value) Text {
	if t, ok := width.(Text); ok {
		return t
	}
	return r.repeat(Plain(" "), toInt(width)).(Text)
}

func (c call) listFilter(name string, items []Value) Value {
	switch name {
	case "first":
		return c.item(List(items...), integer(0))
	case "last":
		return c.item(List(items...), integer(-1))
	case "join":
		arguments := c.bind("d", "attribute")
		return c.join(c.attributes(items, arguments[1]), c.str(or(arguments[0], Text{})))
	case "sum":
		arguments := c.bind("attribute", "start")
		total := or(arguments[1], integer(0))
		for _, item := range c.attributes(items, arguments[0]) {
			total = c.binary("+", total, item)
		}
		return total
	case "sort":
		arguments := c.bind("reverse", "case_sensitive", "attribute")
		return List(c.sorted(items, c.key(arguments[2], arguments[1]), arguments[0])...)
	case "min", "max":
		arguments := c.bind("case_sensitive", "attribute")
		items = c.sorted(items, c.key(arguments[1], arguments[0]), Bool(name == "max"))
		return c.item(List(items...), integer(0))
	case "unique":
		arguments, seen := c.bind("case_sensitive", "attribute"), &dict{}
		key := c.key(arguments[1], arguments[0])
		for _, item := range items {
			if _, ok := c.get(seen, key(item)); !ok {
				c.put(seen, key(item), item)
			}
		}
		return generator(seen.values...)
	}
	return List(items...)
}

// follow returns the part of v at a path such as "function.name", or v if there is no path.
func (r *run) follow(v, path Value) Value {
	r.spend(stepWork)
	if !isGiven(path) {
		return v
	}
	if !is[Text](path) {
		return r.item(v, path)
	}
	for step := range strings.SplitSeq(path.(Text).value, ".") {
		r.spend(stepWork + len(step))
		if index, err := strconv.Atoi(step); err == nil {
			v = r.item(v, integer(index))
		} else {
			v = r.item(v, Plain(step))
		}
	}
	return v
}

func (r *run) attributes(items []Value, path Value) []Value {
	parts := make([]Value, len(items))
	for i, item := range items {
		parts[i] = r.follow(item, path)
	}
	return parts
}

// key returns what a filter compares items by.
func (r *run) key(path, caseSensitive Value) func(Value) Value {
	return func(item Value) Value {
		item = r.follow(item, path)
		if t, ok := item.(Text); ok && !isSet(caseSensitive) {
			r.spend(4 * len(t.value))
			return Plain(strings.ToLower(t.value))
		}
		return item
	}
}

func (r *run) sorted(items []Value, key func(Value) Value, reverse Value) []Value {
	return slices.SortedStableFunc(slices.Values(items), func(a, b Value) int {
		if isSet(reverse) {
			a, b = b, a
		}
		return r.order(key(a), key(b))
	})
}

func (c call) mapped(items []Value) []Value {
	if len(c.positional) == 0 {
		arguments := c.bind("attribute", "default")
		parts := c.attributes(items, arguments[0])
		for i, part := range parts {
			if is[undefined](part) && isGiven(arguments[1]) {
				parts[i] = arguments[1]
			}
		}
		return parts
	}
	name, results := as[Text](c.positional[0]).value, make([]Value, len(items))
	c.positional = c.positional[1:]
	for i, item := range items {
		results[i] = c.filter(name, item)
	}
	return results
}

func (c call) selected(name string, items []Value) []Value {
	var path Value
	test := c.positional
	if strings.HasSuffix(name, "attr") {
		path = c.required(0)
		test = test[1:]
	}
	return slices.DeleteFunc(slices.Clone(items), func(item Value) bool {
		item = c.follow(item, path)
		passes := truth(item)
		if len(test) > 0 {
			passes = c.test(as[Text](test[0]).value, item, test[1:]...)
		}
		return passes != strings.HasPrefix(name, "select")
	})
}
