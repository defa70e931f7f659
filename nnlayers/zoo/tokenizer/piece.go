package tokenizer

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A Span is the part text[Start:End] of a text, in bytes.
type Span struct{ Start, End int }

// A spanSet is in order, and its spans are apart and not empty.
type spanSet []Span

func newSpanSet(spans []Span) spanSet {
	var set spanSet
	byStart := func(a, b Span) int { return a.Start - b.Start }
	for _, s := range slices.SortedFunc(slices.Values(spans), byStart) {
		if last := len(set) - 1; last >= 0 && s.Start <= set[last].End {
			set[last].End = max(set[last].End, s.End)
		} else if s.Start < s.End {
			set = append(set, s)
		}
	}
	return set
}

func (set spanSet) overlaps(s Span) bool {
	i := sort.Search(len(set), func(i int) bool { return set[i].End > s.Start })
	return i < len(set) && set[i].Start < s.End
}

// A piece is valid UTF-8 that knows where in the user's text each of its characters came from.
type piece struct {
	text    string
	sources []Span // for each byte; nil while the text lies byte for byte over the user's
	offset  int    // where it lies, if so
}

// newPiece reads each byte that is no part of a character as U+FFFD.
func newPiece(text string) piece {
	if utf8.ValidString(text) {
		return piece{text: text}
	}
	b := newBuilder(len(text))
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		b.add(r, Span{i, i + size})
		i += size
	}
	return b.piece()
}

func (p piece) slice(start, end int) piece {
	if p.sources == nil {
		return piece{text: p.text[start:end], offset: p.offset + start}
	}
	return piece{text: p.text[start:end], sources: p.sources[start:end]}
}

// source returns the whole characters of the user's text that p.text[start:end] came from.
// The range must not be empty.
func (p piece) source(start, end int) Span {
	if p.sources != nil {
		return Span{p.sources[start].Start, p.sources[end-1].End}
	}
	for !utf8.RuneStart(p.text[start]) {
		start--
	}
	for end < len(p.text) && !utf8.RuneStart(p.text[end]) {
		end++
	}
	return Span{p.offset + start, p.offset + end}
}

// sourceAt returns the source of the character that holds byte i. Before the first, it is empty.
func (p piece) sourceAt(i int) Span {
	if i < 0 {
		start := p.source(0, 1).Start
		return Span{start, start}
	}
	return p.source(i, i+1)
}

// prepend counts prefix as a part of the first character. An empty piece stays empty.
func (p piece) prepend(prefix string) piece {
	if p.text == "" {
		return p
	}
	b := newBuilder(len(prefix) + len(p.text))
	b.addString(prefix, p.sourceAt(0))
	b.addPiece(p)
	return b.piece()
}

// replace counts each replacement as the last character of what it replaces.
func (p piece) replace(find finder, replacement string) piece {
	if p.text == "" {
		return p
	}
	var b *builder
	done := 0
	find(p.text, func(start, end int) {
		if b == nil {
			b = newBuilder(len(p.text))
		}
		b.addPiece(p.slice(done, start))
		b.addString(replacement, p.sourceAt(end-1))
		done = end
	})
	if b == nil {
		return p
	}
	b.addPiece(p.slice(done, len(p.text)))
	return b.piece()
}

// expand replaces each character for which changes is true by those that with appends.
func (p piece) expand(changes func(rune) bool, with func([]rune, rune) []rune) piece {
	if !strings.ContainsFunc(p.text, changes) {
		return p
	}
	b := newBuilder(len(p.text))
	var runes []rune
	for i, r := range p.text {
		source := p.sourceAt(i)
		if !changes(r) {
			b.add(r, source)
			continue
		}
		runes = with(runes[:0], r)
		for _, r := range runes {
			b.add(r, source)
		}
	}
	return b.piece()
}

func (p piece) remove(unwanted func(rune) bool) piece {
	return p.expand(unwanted, func(none []rune, _ rune) []rune { return none })
}

// An edit is a new character, and the number of old ones that it takes the place of.
// Its source is the first of them, or the character before if it replaces none.
type edit struct {
	char     rune
	replaces int32
}

func (p piece) apply(edits []edit) piece {
	b := newBuilder(len(p.text))
	at := 0
	for _, e := range edits {
		if e.replaces == 0 || at == len(p.text) {
			b.add(e.char, p.sourceAt(at-1))
			continue
		}
		b.add(e.char, p.sourceAt(at))
		for range e.replaces {
			_, size := utf8.DecodeRuneInString(p.text[at:])
			at += size
		}
	}
	return b.piece()
}

type builder struct {
	text    []byte
	sources []Span
}

func newBuilder(size int) *builder { return &builder{make([]byte, 0, size), make([]Span, 0, size)} }

func (b *builder) add(r rune, source Span) {
	b.text = utf8.AppendRune(b.text, r)
	for len(b.sources) < len(b.text) {
		b.sources = append(b.sources, source)
	}
}

func (b *builder) addString(text string, source Span) {
	for _, r := range text {
		b.add(r, source)
	}
}

func (b *builder) addPiece(p piece) {
	for i, r := range p.text {
		b.add(r, p.sourceAt(i))
	}
}

func (b *builder) piece() piece { return piece{text: string(b.text), sources: b.sources} }
