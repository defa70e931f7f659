package tokenizer

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sugarme/tokenizer/normalizer"
	"golang.org/x/text/unicode/norm"
)

// bertNormalizer stands in for sugarme/tokenizer's, which keeps composed accents and splits at ASCII spaces only.
type bertNormalizer struct {
	clean, chinese, unaccent, lowercase bool
}

// words splits text at white space, and around each character that is a word by itself.
func (n bertNormalizer) words(text string) iter.Seq[string] {
	if n.unaccent {
		text = norm.NFD.String(text)
	}
	if n.lowercase {
		text = strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the one letter whose lower case is two
	}
	var normal strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			normal.WriteByte(' ')
		case n.clean && (r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)):
		case n.unaccent && unicode.Is(unicode.Mn, r):
		case normalizer.IsBertPunctuation(r) || n.chinese && unicode.Is(ideographs, r):
			normal.WriteString(" " + string(r) + " ")
		default:
			normal.WriteRune(r)
		}
	}
	return strings.FieldsSeq(normal.String())
}

// ideographs follows Hugging Face's tokenizers, whose list lacks U+2B820 to U+2B91F of BERT's. The library's
// IsChinese misses the first range, since its table is out of order.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
