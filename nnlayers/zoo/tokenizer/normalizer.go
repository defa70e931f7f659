package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// A normalizer rewrites text before it is split into words.
type normalizer func(piece) piece

func newNormalizer(description *stage) (normalizer, error) {
	var steps []normalizer
	for _, s := range description.flatten() {
		step, err := s.normalizer()
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return inOrder(steps), nil
}

func inOrder(steps []normalizer) normalizer {
	return func(p piece) piece {
		for _, step := range steps {
			p = step(p)
		}
		return p
	}
}

func (s stage) normalizer() (normalizer, error) {
	switch s.Type {
	case "BertNormalizer":
		return s.bertNormalizer(), nil
	case "NFC":
		return composing(norm.NFD), nil
	case "NFKC":
		return composing(norm.NFKD), nil
	case "NFD":
		return decomposing(norm.NFD), nil
	case "NFKD":
		return decomposing(norm.NFKD), nil
	case "Lowercase":
		return lowercase, nil
	case "StripAccents":
		return removing("combining"), nil
	case "Strip":
		return s.stripSpace, nil
	case "Prepend":
		return func(p piece) piece { return p.prepend(s.Prepend) }, nil
	case "Replace":
		find, err := s.Pattern.compile()
		return func(p piece) piece { return p.replace(find, s.Content) }, err
	case "Precompiled":
		m, err := readCharsmap(s.Charsmap)
		return m.normalize, err
	}
	return nil, unsupported("normalizer", s.Type)
}

func (s stage) bertNormalizer() normalizer {
	var steps []normalizer
	if valueOr(s.CleanText, true) {
		steps = append(steps, removing("control"), plainSpaces)
	}
	if valueOr(s.Chinese, true) {
		steps = append(steps, spaceAroundChinese)
	}
	lower := valueOr(s.Lowercase, true)
	if valueOr(s.StripAccents, lower) {
		steps = append(steps, decomposing(norm.NFD), removing("accent"))
	}
	if lower {
		steps = append(steps, lowercase)
	}
	return inOrder(steps)
}

func removing(table string) normalizer {
	unwanted := chars.Named(table).Has
	return func(p piece) piece { return p.remove(unwanted) }
}

func plainSpaces(p piece) piece {
	if isASCII(p.text) {
		p.text = asciiSpaces.Replace(p.text)
		return p
	}
	isOtherSpace := func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }
	return p.expand(isOtherSpace, func(out []rune, _ rune) []rune { return append(out, ' ') })
}

var asciiSpaces = strings.NewReplacer("\t", " ", "\n", " ", "\r", " ")

var chinese = chars.NewSet([]rune{
	0x3400, 0x4DBF, 0x4E00, 0x9FFF, 0xF900, 0xFAFF, 0x20000, 0x2A6DF,
	0x2A700, 0x2B81F, 0x2B920, 0x2CEAF, 0x2F800, 0x2FA1F,
})

func spaceAroundChinese(p piece) piece {
	return p.expand(chinese.Has, func(out []rune, r rune) []rune { return append(out, ' ', r, ' ') })
}

func lowercase(p piece) piece {
	if isASCII(p.text) {
		p.text = strings.ToLower(p.text)
		return p
	}
	return p.expand(func(r rune) bool { return chars.Lower(r) != r }, func(out []rune, r rune) []rune {
		if r == 'İ' {
			return append(out, 'i', '\u0307')
		}
		return append(out, chars.Lower(r))
	})
}

func (s stage) stripSpace(p piece) piece {
	if s.StripLeft {
		p = p.slice(len(p.text)-len(strings.TrimLeftFunc(p.text, unicode.IsSpace)), len(p.text))
	}
	if s.StripRight {
		p = p.slice(0, len(strings.TrimRightFunc(p.text, unicode.IsSpace)))
	}
	return p
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
