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
		case normalizer.IsBertPunctuation(r) || n.chinese && isIdeograph(r):
			normal.WriteString(" " + string(r) + " ")
		default:
			normal.WriteRune(r)
		}
	}
	return strings.FieldsSeq(normal.String())
}

// isIdeograph follows Hugging Face's tokenizers, whose list lacks one block of BERT's.
func isIdeograph(r rune) bool { return normalizer.IsChinese(r) && (r < 0x2B820 || r >= 0x2B920) }
