package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// str is Python's str.
func (r *run) str(v Value) Text {
	switch v := v.(type) {
	case Text:
		return v
	case undefined:
		return Text{}
	}
	return r.repr(v)
}

// repr is Python's repr.
func (r *run) repr(v Value) Text {
	p := printer{builder: r.builder(), comma: Plain(", "), colon: Plain(": ")}
	p.print(v, 0)
	return p.text()
}

// toJSON is Python's json.dumps, with the defaults of transformers' filter.
func (c call) toJSON(v Value) Text {
	arguments := c.bind("ensure_ascii", "indent", "separators", "sort_keys")
	p := printer{
		builder: c.builder(), comma: Plain(", "), colon: Plain(": "),
		json: true, ascii: isSet(arguments[0]), sorted: isSet(arguments[3]),
	}
	if isGiven(arguments[1]) {
		p.indent, p.comma = new(c.indentation(arguments[1])), Plain(",")
	}
	if both := arguments[2]; isGiven(both) {
		p.comma, p.colon = as[Text](c.item(both, integer(0))), as[Text](c.item(both, integer(1)))
	}
	p.print(v, 0)
	return p.text()
}

// A printer writes values as Python or as JSON.
type printer struct {
	*builder
	json, ascii, sorted bool
	comma, colon        Text
	indent              *Text // nil for one line
}

var jsonWords = map[string]string{
	"None": "null", "True": "true", "False": "false",
	"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

func (p printer) print(v Value, level int) {
	p.run.enter()
	defer p.run.leave()
	switch v := v.(type) {
	case Text:
		p.quote(v)
	case list:
		p.list(v, level)
	case *dict:
		p.dict(v, level)
	default:
		word, isScalar := scalar(v)
		if !isScalar && p.json {
			needDefined(v)
			fail("a %s cannot be written as JSON", v.typeName())
		}
		if other, ok := jsonWords[word]; ok && p.json {
			word = other
		}
		p.writeString(word)
	}
}

func scalar(v Value) (word string, ok bool) {
	switch v := v.(type) {
	case none:
		return "None", true
	case Bool:
		if v {
			return "True", true
		}
		return "False", true
	case integer:
		return strconv.FormatInt(int64(v), 10), true
	case float:
		return formatFloat(float64(v)), true
	case undefined:
		return "Undefined", false
	}
	return "<" + v.typeName() + ">", false
}

func formatFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (p printer) list(l list, level int) {
	opening, closing := "[", "]"
	switch {
	case l.kind == "list" || l.kind == "tuple" && p.json:
	case p.json:
		fail("a %s cannot be written as JSON", l.kind)
	case l.kind == "tuple" && len(l.items) == 1:
		opening, closing = "(", ",)"
	case l.kind == "tuple":
		opening, closing = "(", ")"
	default:
		opening, closing = l.kind+"([", "])"
	}
	p.enclose(opening, closing, l.items, level, func(item Value) { p.print(item, level+1) })
}

func (p printer) dict(d *dict, level int) {
	pairs := p.run.pairs(d)
	if p.sorted {
		pairs = p.run.sorted(pairs, p.run.key(integer(0), Bool(true)), nil)
	}
	p.enclose("{", "}", pairs, level, func(pair Value) {
		key, value := pair.(list).items[0], pair.(list).items[1]
		if p.json && !is[Text](key) {
			key = call{run: p.run}.toJSON(key)
		}
		p.print(key, level+1)
		p.write(p.colon)
		p.print(value, level+1)
	})
}

func (p printer) enclose(opening, closing string, items []Value, level int, each func(Value)) {
	p.writeString(opening)
	for i, item := range items {
		if i > 0 {
			p.write(p.comma)
		}
		p.newLine(level + 1)
		each(item)
	}
	if len(items) > 0 {
		p.newLine(level)
	}
	p.writeString(closing)
}

func (p printer) newLine(level int) {
	if p.indent != nil {
		p.writeString("\n")
		p.write(p.run.repeat(*p.indent, level).(Text))
	}
}

var shortEscapes = map[rune]string{'\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func (p printer) quote(t Text) {
	quote := '\''
	if p.json || strings.Contains(t.value, "'") && !strings.Contains(t.value, `"`) {
		quote = '"'
	}
	p.writeString(string(quote))
	p.write(p.run.mapRunes(t, func(c rune) string {
		if c == quote {
			return `\` + string(c)
		} else if escaped, ok := shortEscapes[c]; ok {
			return escaped
		} else if p.json {
			return p.escapeJSON(c)
		}
		return escapePython(c)
	}))
	p.writeString(string(quote))
}

func (p printer) escapeJSON(c rune) string {
	switch {
	case c == '\b':
		return `\b`
	case c == '\f':
		return `\f`
	case p.ascii && c > 0xffff:
		high, low := utf16.EncodeRune(c)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	case c < ' ' || p.ascii && c > '~':
		return fmt.Sprintf(`\u%04x`, c)
	}
	return string(c)
}

func escapePython(c rune) string {
	switch {
	case unicode.IsPrint(c):
		return string(c)
	case c <= 0xff:
		return fmt.Sprintf(`\x%02x`, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04x`, c)
	}
	return fmt.Sprintf(`\U%08x`, c)
}
