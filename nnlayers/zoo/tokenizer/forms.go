package tokenizer

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// The normal forms of Unicode are built here from x/text's facts about single characters. Its own
// forms keep no offsets, break up long runs of marks, and change characters that are newer than
// those that the tokenizers library knows.

// A classed edit has the combining class of its character, which is 0 unless that is a mark.
type classed struct {
	edit
	class uint8
	inert bool // it combines with nothing before it
}

func decomposing(form norm.Form) normalizer {
	return normalForm(form, func(parts []classed) []classed { return parts })
}

func composing(form norm.Form) normalizer { return normalForm(form, compose) }

func normalForm(form norm.Form, finish func([]classed) []classed) normalizer {
	known := chars.Named("normalized")
	return func(p piece) piece {
		if isASCII(p.text) {
			return p
		}
		parts := finish(decompose(p.text, form, known))
		edits := make([]edit, len(parts))
		for i, part := range parts {
			edits[i] = part.edit
		}
		return p.apply(edits)
	}
}

func decompose(text string, form norm.Form, known *chars.Set) []classed {
	parts := make([]classed, 0, len(text))
	for at, r := range text {
		if r < utf8.RuneSelf || !known.Has(r) {
			parts = append(parts, classed{edit: edit{r, 1}, inert: true})
			continue
		}
		decomposed := form.String(text[at : at+utf8.RuneLen(r)])
		first := len(parts)
		for i, r := range decomposed {
			facts := norm.NFC.PropertiesString(decomposed[i:])
			parts = append(parts, classed{edit{r, 0}, facts.CCC(), facts.BoundaryBefore()})
		}
		parts[first].replaces = 1
	}
	for start := 0; start < len(parts); start++ {
		end := start
		for end < len(parts) && parts[end].class != 0 {
			end++
		}
		slices.SortStableFunc(parts[start:end], func(a, b classed) int { return int(a.class) - int(b.class) })
		start = end
	}
	return parts
}

func compose(parts []classed) []classed {
	out, base := parts[:0], -1
	for _, part := range parts {
		last := len(out) - 1
		if base >= 0 && !part.inert && (last == base || out[last].class < part.class) {
			pair := norm.NFC.String(string([]rune{out[base].char, part.char}))
			if r, size := utf8.DecodeRuneInString(pair); size == len(pair) {
				out[base].char = r
				out[base].replaces += part.replaces
				continue
			}
		}
		if part.class == 0 {
			base = len(out)
		}
		out = append(out, part)
	}
	return out
}
