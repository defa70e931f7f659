package tasks

import (
	"strings"
	"unicode"

	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// overlap returns how many tokens a window shares with the next, if each holds so many of the text.
func overlap(room int) int { return min(128, max(room, 0)/2) }

// windows covers the last text of in, from its start, with encodings of at most limit tokens.
func (r *Reading) windows(in tokenizer.Input, cut tokenizer.Truncation, limit, shared int) (
	[]tokenizer.Encoding, error,
) {
	return r.tokenizer.Windows(in, tokenizer.Options{
		Untrusted: !r.TrustSpecialTokens,
		Limit:     limit, Stride: shared, Truncation: cut, Side: tokenizer.Right,
	})
}

// tokensOf returns the positions of the tokens that come from the first or the second text.
func tokensOf(e tokenizer.Encoding, sequence int) (positions []int) {
	for i, s := range e.Sequences {
		if s == sequence {
			positions = append(positions, i)
		}
	}
	return positions
}

// trimmed leaves out the spaces that some tokenizers count to the word after them.
func trimmed(text string, s tokenizer.Span) tokenizer.Span {
	part := strings.TrimLeftFunc(text[s.Start:s.End], unicode.IsSpace)
	start := s.End - len(part)
	return tokenizer.Span{Start: start, End: start + len(strings.TrimRightFunc(part, unicode.IsSpace))}
}
