package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var textMethods = []string{
	"strip", "lstrip", "rstrip", "split", "rsplit", "splitlines", "startswith", "endswith",
	"removeprefix", "removesuffix", "upper", "lower", "title", "capitalize", "replace", "find",
	"rfind", "count", "join", "format", "isdigit", "isspace",
}

// textMethod calls one of textMethods.
func (c call) textMethod(name string, t Text) Value {
	c.spend(len(t.value))
	switch name {
	case "strip", "lstrip", "rstrip":
		return c.strip(name, t, c.bind("chars")[0])
	case "split", "rsplit":
		arguments := c.bind("sep", "maxsplit")
		return List(c.split(name, t, arguments[0], toInt(or(arguments[1], integer(-1))))...)
	case "splitlines":
		c.bind()
		return List(c.lines(t)...)
	case "upper", "lower", "title", "capitalize":
		return c.changeCase(name, t)
	case "replace":
		most := toInt(or(c.bind("old", "new", "count")[2], integer(-1)))
		return c.replace(t, as[Text](c.required(0)), as[Text](c.required(1)), most)
	case "join":
		return c.join(c.items(c.required(0)), t)
	case "format":
		return c.braceFormat(t)
	case "isdigit":
		return Bool(t.value != "" && strings.TrimFunc(t.value, unicode.IsDigit) == "")
	case "isspace":
		return Bool(t.value != "" && strings.TrimFunc(t.value, isSpace) == "")
	}
	c.bind("part")
	return c.search(name, t, c.required(0))
}

// search calls one of the methods that look for a part of t.
func (r *run) search(method string, t Text, wanted Value) Value {
	if wanted.typeName() == "tuple" && strings.HasSuffix(method, "with") {
		matches := func(part Value) bool { return truth(r.search(method, t, as[Text](part))) }
		return Bool(slices.ContainsFunc(r.items(wanted), matches))
	}
	s, part, at := t.value, as[Text](wanted).value, 0
	r.spend(len(part))
	switch method {
	case "startswith":
		return Bool(strings.HasPrefix(s, part))
	case "endswith":
		return Bool(strings.HasSuffix(s, part))
	case "removeprefix":
		return t.Slice(len(s)-len(strings.TrimPrefix(s, part)), len(s))
	case "removesuffix":
		return t.Slice(0, len(strings.TrimSuffix(s, part)))
	case "count":
		return integer(strings.Count(s, part))
	case "find":
		at = strings.Index(s, part)
	case "rfind":
		at = strings.LastIndex(s, part)
	}
	if at < 0 {
		return integer(-1)
	}
	return integer(utf8.RuneCountInString(s[:at]))
}

func (r *run) strip(method string, t Text, characters Value) Text {
	r.spend(len(t.value))
	drops := isSpace
	if isGiven(characters) {
		set := map[rune]bool{}
		r.spend(stepWork * len(as[Text](characters).value))
		for _, c := range as[Text](characters).value {
			set[c] = true
		}
		drops = func(c rune) bool { return set[c] }
	}
	if method != "lstrip" {
		t = t.Slice(0, len(strings.TrimRightFunc(t.value, drops)))
	}
	if method != "rstrip" {
		t = t.Slice(len(t.value)-len(strings.TrimLeftFunc(t.value, drops)), len(t.value))
	}
	return t
}

// split cuts t at the separator, or at spaces if there is none. It makes most cuts, or all if that
// is negative.
func (r *run) split(method string, t Text, separator Value, most int) (parts []Value) {
	fromEnd := method == "rsplit"
	for ; ; most-- {
		r.spend(2 * stepWork)
		start, end := nextGap(t.value, separator, fromEnd)
		part, rest := t, Text{}
		if start >= 0 {
			part, rest = t.Slice(0, start), t.Slice(end, len(t.value))
			if fromEnd {
				part, rest = rest, part
			}
		}
		if part.value == "" && !isGiven(separator) { // spaces at either end make no part
			if t, most = rest, most+1; start >= 0 {
				continue
			}
			break
		}
		if most == 0 || start < 0 {
			parts = append(parts, t)
			break
		}
		parts, t = append(parts, part), rest
	}
	if fromEnd {
		slices.Reverse(parts)
	}
	return parts
}

// nextGap finds the first or last separator in s. Its start is negative if there is none.
func nextGap(s string, separator Value, fromEnd bool) (start, end int) {
	if !isGiven(separator) {
		find := strings.IndexFunc
		if fromEnd {
			find = strings.LastIndexFunc
		}
		start = find(s, isSpace)
		_, size := utf8.DecodeRuneInString(s[max(start, 0):])
		return start, start + size
	}
	gap := as[Text](separator).value
	if gap == "" {
		fail("the separator is empty")
	}
	if fromEnd {
		start = strings.LastIndex(s, gap)
	} else {
		start = strings.Index(s, gap)
	}
	return start, start + len(gap)
}

func (r *run) lines(t Text) (lines []Value) {
	for t.value != "" {
		r.spend(2 * stepWork)
		end := strings.IndexAny(t.value, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, t)
		}
		_, size := utf8.DecodeRuneInString(t.value[end:])
		if strings.HasPrefix(t.value[end:], "\r\n") {
			size = 2
		}
		lines, t = append(lines, t.Slice(0, end)), t.Slice(end+size, len(t.value))
	}
	return lines
}

func (r *run) join(items []Value, separator Text) Text {
	b := r.builder()
	for i, item := range items {
		if i > 0 {
			b.write(separator)
		}
		b.write(r.str(item))
	}
	return b.text()
}

func (r *run) replace(t, old, replacement Text, most int) Text {
	r.spend(len(t.value))
	if old.value != "" {
		return r.join(r.split("split", t, old, most), replacement)
	}
	parts := slices.Concat([]Value{Text{}}, r.items(t), []Value{Text{}})
	if 0 <= most && most < len(parts) {
		parts = append(parts[:most:most], r.join(parts[most:], Text{}))
	}
	return r.join(parts, replacement)
}

// changeCase is str.upper, lower, title or capitalize, or with "words" Jinja's title filter.
func (r *run) changeCase(method string, t Text) Text {
	r.spend(stepWork * len(t.value) / 2)
	upper, lower := cases.Upper(language.Und), cases.Lower(language.Und)
	raise := method != "lower"
	return r.mapRunes(t, func(c rune) string {
		caser := lower
		if raise {
			caser = upper
		}
		switch method {
		case "title":
			raise = !unicode.In(c, unicode.Upper, unicode.Lower, unicode.Title)
		case "words":
			raise = isSpace(c) || strings.ContainsRune("-({[<", c)
		case "capitalize":
			raise = false
		}
		return caser.String(string(c))
	})
}

var htmlEscapes = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&#34;", '\'': "&#39;"}

func (r *run) escapeHTML(t Text) Text {
	if !t.safe {
		t = r.mapRunes(t, func(c rune) string {
			if escaped, ok := htmlEscapes[c]; ok {
				return escaped
			}
			return string(c)
		})
	}
	t.safe = true
	return t
}
