package jinja

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A call holds the arguments of a function or a filter.
type call struct {
	*run
	positional []Value
	names      []string
	named      []Value
}

// bind returns the argument of each parameter, and nil for those that were not given.
func (c call) bind(parameters ...string) []Value {
	if len(c.positional) > len(parameters) {
		fail("got %d arguments, and takes %d at most", len(c.positional), len(parameters))
	}
	bound := make([]Value, len(parameters))
	copy(bound, c.positional)
	for i, name := range c.names {
		c.spend(len(parameters) * len(name))
		at := slices.Index(parameters, name)
		if at < 0 || bound[at] != nil {
			fail("the argument %.40q is unknown or given twice", name)
		}
		bound[at] = c.named[i]
	}
	return bound
}

func (c call) required(position int) Value {
	if position >= len(c.positional) {
		fail("argument %d is missing", position+1)
	}
	return c.positional[position]
}

// or returns an argument, or its default if it was not given.
func or(argument, otherwise Value) Value {
	if argument == nil {
		return otherwise
	}
	return argument
}

// isSet reports whether an argument was given and is true.
func isSet(argument Value) bool { return argument != nil && truth(argument) }

// isGiven reports whether an argument was given and is not None.
func isGiven(argument Value) bool { return argument != nil && !isNothing(argument) }

var globals = map[string]Value{
	"dict":      function(func(c call) Value { return c.dict() }),
	"namespace": function(func(c call) Value { return &namespace{*c.dict()} }),
	"range":     function(integerRange),
	"raise_exception": function(func(c call) Value {
		panic(failure(c.str(c.required(0)).value))
	}),
	"strftime_now": function(func(c call) Value { return c.strftime(as[Text](c.required(0))) }),
}

func (c call) dict() *dict {
	d := &dict{}
	for _, source := range c.positional {
		if other, ok := source.(*dict); ok {
			source = List(c.pairs(other)...)
		}
		for _, pair := range c.items(source) {
			c.put(d, c.item(pair, integer(0)), c.item(pair, integer(1)))
		}
	}
	for i, name := range c.names {
		c.put(d, Plain(name), c.named[i])
	}
	return d
}

// longestRange is the limit of Jinja's sandbox.
const longestRange = 100_000

func integerRange(c call) Value {
	bounds := c.bind("start", "stop", "step")
	start, stop, step := 0, toInt(c.required(0)), toInt(or(bounds[2], integer(1)))
	if bounds[1] != nil {
		start, stop = stop, toInt(bounds[1])
	}
	if step == 0 {
		fail("the step of a range is zero")
	}
	var items []Value
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		if items = append(items, integer(i)); len(items) > longestRange {
			fail("a range is longer than the limit of %d", longestRange)
		}
		c.spend(stepWork)
	}
	return list{items, "range"}
}

// timeLayouts gives Go's layout for each directive of strftime.
var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'B': "January", 'b': "Jan", 'h': "Jan", 'd': "02", 'e': "_2",
	'j': "002", 'A': "Monday", 'a': "Mon", 'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM",
	'F': time.DateOnly, 'T': time.TimeOnly, 'X': time.TimeOnly, 'R': "15:04", 'D': "01/02/06",
	'x': "01/02/06", 'c': time.ANSIC, '%': "%", 'Z': "", 'z': "", // Python's now() has no zone
}

func (r *run) strftime(format Text) Text {
	return r.expand(format, "%", func(rest string) (Text, int) {
		directive := strings.TrimPrefix(rest, "-")
		if directive == "" {
			return Plain("%"), 0
		}
		layout, ok := timeLayouts[directive[0]]
		if !ok {
			fail("strftime's %%%.1s is not supported", directive)
		}
		text := r.now.Format(layout)
		if directive == rest {
			return Plain(text), 1
		}
		if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil { // %-d has no padding
			text = fmt.Sprint(n)
		}
		return Plain(text), 2
	})
}

// expand replaces each directive in format. A directive is the sign, and as many bytes of the rest
// as replace says.
func (r *run) expand(format Text, sign string, replace func(rest string) (Text, int)) Text {
	b := r.builder()
	for {
		before, rest, found := strings.Cut(format.value, sign)
		if b.write(format.Slice(0, len(before))); !found {
			return b.text()
		}
		r.spend(stepWork)
		text, used := replace(rest)
		b.write(text)
		format = format.Slice(len(before)+len(sign)+used, len(format.value))
	}
}

// percentFormat is Python's format % arguments, with no widths.
func (r *run) percentFormat(format Text, arguments Value) Text {
	c := call{run: r, positional: []Value{arguments}}
	if arguments.typeName() == "tuple" {
		c.positional = r.items(arguments)
	}
	used := 0
	return r.expand(format, "%", func(rest string) (Text, int) {
		verb := rest[:min(1, len(rest))]
		if verb == "%" {
			return Plain("%"), 1
		}
		v := c.required(used)
		used++
		if verb != "s" && (verb != "d" || !is[integer](v)) {
			fail("the format %%%.5s is not supported for a %s", rest, v.typeName())
		}
		return r.str(v), 1
	})
}

// braceFormat is Python's str.format, with no conversions or widths.
func (c call) braceFormat(format Text) Text {
	b, used := c.builder(), 0
	for format.value != "" {
		c.spend(stepWork * (1 + len(c.names)))
		rest, taken := format.value, 0
		switch brace := strings.IndexAny(rest, "{}"); {
		case brace != 0:
			if taken = brace; brace < 0 {
				taken = len(rest)
			}
			b.write(format.Slice(0, taken))
		case strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}"):
			b.write(format.Slice(0, 1))
			taken = 2
		default:
			field, _, closed := strings.Cut(rest[1:], "}")
			position, err := strconv.ParseUint(field, 10, 16)
			var v Value
			switch named := slices.Index(c.names, field); {
			case !closed || rest[0] == '}' || field != "" && named < 0 && err != nil:
				fail("the format %.20q is not supported", rest)
			case named >= 0:
				v = c.named[named]
			case field == "":
				v = c.required(used)
				used++
			default:
				v = c.required(int(position))
			}
			b.write(c.str(v))
			taken = len(field) + 2
		}
		format = format.Slice(taken, len(rest))
	}
	return b.text()
}
