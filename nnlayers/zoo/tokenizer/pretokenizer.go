package tokenizer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// A preTokenizer returns a function that splits a piece and hands each part to next.
// No piece or part is empty.
type preTokenizer func(next func(piece)) func(piece)

const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func newPreTokenizer(description *stage) (split preTokenizer, byteLevel bool, err error) {
	var steps []preTokenizer
	for _, s := range description.flatten() {
		if byteLevel {
			return nil, false, unsupported("pre-tokenizer after ByteLevel", s.Type)
		}
		step, err := s.preTokenizer()
		if err != nil {
			return nil, false, err
		}
		steps, byteLevel = append(steps, step), s.Type == "ByteLevel"
	}
	return chain(steps...), byteLevel, nil
}

func chain(steps ...preTokenizer) preTokenizer {
	return func(next func(piece)) func(piece) {
		for _, step := range slices.Backward(steps) {
			next = step(next)
		}
		return next
	}
}

func (s stage) preTokenizer() (preTokenizer, error) {
	atSpaces := splitter{find: findChars(unicode.IsSpace), behavior: removed}.bind
	switch s.Type {
	case "WhitespaceSplit":
		return atSpaces, nil
	case "BertPreTokenizer":
		return chain(atSpaces, splitter{find: findChars(chars.Named("punctuation").Has)}.bind), nil
	case "Whitespace":
		words := splitter{find: findChars(chars.Named("word").Has), behavior: contiguous}
		return chain(atSpaces, words.bind), nil
	case "Punctuation":
		return s.splitAt(findChars(chars.Named("punctuation").Has))
	case "Digits":
		digits := splitter{find: findChars(chars.Named("numeric").Has), behavior: contiguous}
		if s.Individual {
			digits.behavior = isolated
		}
		return digits.bind, nil
	case "CharDelimiterSplit":
		s.Pattern.String, s.Behavior = s.Delimiter, "Removed"
		fallthrough
	case "Split":
		find, err := s.Pattern.compile()
		if err != nil {
			return nil, err
		}
		return s.splitAt(find)
	case "Metaspace":
		return s.metaspace()
	case "ByteLevel":
		return s.byteLevel()
	}
	return nil, unsupported("pre-tokenizer", s.Type)
}

// byteLevel leaves the spelling of bytes as characters for later, when a word is not in the cache.
func (s stage) byteLevel() (preTokenizer, error) {
	var steps []preTokenizer
	if valueOr(s.PrefixSpace, true) {
		steps = append(steps, rewriting(func(p piece) piece {
			if p.text[0] == ' ' {
				return p
			}
			return p.prepend(" ")
		}))
	}
	if !valueOr(s.UseRegex, true) {
		return chain(steps...), nil
	}
	find, err := textPattern{Regex: gpt2Words}.compile()
	return chain(append(steps, splitter{find: find}.bind)...), err
}

func (s stage) metaspace() (preTokenizer, error) {
	mark, scheme, spaces := s.Replacement, s.prependScheme(), findString(" ")
	if utf8.RuneCountInString(mark) != 1 {
		return nil, errors.New("the replacement of Metaspace must be one character")
	}
	if !slices.Contains([]string{"always", "first", "never"}, scheme) {
		return nil, unsupported("prepend_scheme", scheme)
	}
	marking := rewriting(func(p piece) piece {
		if strings.Contains(p.text, " ") {
			p = p.replace(spaces, mark)
		}
		wanted := scheme == "always" || scheme == "first" && p.sourceAt(0).Start == 0
		if wanted && !strings.HasPrefix(p.text, mark) {
			return p.prepend(mark)
		}
		return p
	})
	if !valueOr(s.Split, true) {
		return marking, nil
	}
	return chain(marking, splitter{find: findString(mark), behavior: mergedWithNext}.bind), nil
}

func rewriting(rewrite normalizer) preTokenizer {
	return func(next func(piece)) func(piece) {
		return func(p piece) { next(rewrite(p)) }
	}
}

// A behavior says what becomes of the matches at which a text is split.
type behavior int

const (
	isolated behavior = iota
	removed
	mergedWithPrevious
	mergedWithNext
	contiguous
)

var behaviors = map[string]behavior{
	"Isolated": isolated, "Removed": removed, "Contiguous": contiguous,
	"MergedWithPrevious": mergedWithPrevious, "MergedWithNext": mergedWithNext,
}

func (s stage) splitAt(find finder) (preTokenizer, error) {
	b, ok := behaviors[cmp.Or(s.Behavior, "Isolated")]
	if !ok {
		return nil, unsupported("behavior", s.Behavior)
	}
	return splitter{find, b, s.Invert}.bind, nil
}

type splitter struct {
	find     finder
	behavior behavior
	invert   bool // what lies between the matches counts as the matches
}

// joins reports whether two neighbours, each a match or not, stay together.
func (s splitter) joins(left, right bool) bool {
	switch s.behavior {
	case mergedWithPrevious:
		return !left && right
	case mergedWithNext:
		return left && !right
	case contiguous:
		return left == right
	}
	return false
}

func (s splitter) bind(next func(piece)) func(piece) {
	var (
		whole      piece
		start, end int // the part that may still grow
		wasMatch   bool
	)
	finish := func() {
		if start < end && (s.behavior != removed || !wasMatch) {
			next(whole.slice(start, end))
		}
		start = end
	}
	extend := func(to int, isMatch bool) {
		if !s.joins(wasMatch, isMatch) {
			finish()
		}
		end, wasMatch = to, isMatch
	}
	found := func(from, to int) {
		if end < from {
			extend(from, s.invert)
		}
		extend(to, !s.invert)
	}
	return func(p piece) {
		whole, start, end = p, 0, 0
		s.find(p.text, found)
		if end < len(p.text) {
			extend(len(p.text), s.invert)
		}
		finish()
	}
}
