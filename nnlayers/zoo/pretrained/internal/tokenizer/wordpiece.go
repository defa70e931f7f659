package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sugarme/tokenizer/decoder"
	sugarme "github.com/sugarme/tokenizer/model"
	"github.com/sugarme/tokenizer/model/wordpiece"
)

// wordPiece is BERT's tokenizer. sugarme/tokenizer spells words in pieces and joins them again.
type wordPiece struct {
	normalizer bertNormalizer
	speller    wordpiece.WordPiece
	decoder    *decoder.WordPieceDecoder
	tokens     []string
	added      map[string]int64
	findAdded  *regexp.Regexp
}

func newWordPiece(d *description, ids map[string]int64, tokens []string) (model, error) {
	var splitter struct{ Type string }
	n := d.Normalizer
	if json.Unmarshal(d.PreTokenizer, &splitter) != nil || splitter.Type != "BertPreTokenizer" || n.Type != "BertNormalizer" {
		return nil, errors.New("WordPiece is supported only with BertNormalizer and BertPreTokenizer")
	}
	if _, ok := ids[d.Model.Unknown]; !ok {
		return nil, fmt.Errorf("the vocabulary lacks its unknown token %q", d.Model.Unknown)
	}
	vocabulary := make(sugarme.Vocab, len(ids))
	for token, id := range ids {
		vocabulary[token] = int(id)
	}
	w := &wordPiece{
		normalizer: bertNormalizer{clean: n.CleanText, chinese: n.Chinese, unaccent: *cmp.Or(n.StripAccents, &n.Lowercase), lowercase: n.Lowercase},
		speller: wordpiece.NewWordPieceBuilder().Vocab(&vocabulary).UnkToken(d.Model.Unknown).
			ContinuingSubwordPrefix(d.Model.Prefix).MaxInputCharsPerWord(cmp.Or(d.Model.LongestWord, 100)).Build(),
		decoder: decoder.NewWordPieceDecoder(d.Model.Prefix, *cmp.Or(d.Decoder.Cleanup, new(true))),
		tokens:  tokens, added: map[string]int64{},
	}
	patterns := []string{`[^\s\S]`} // matches nothing
	for _, added := range d.AddedTokens {
		if added.Normalized {
			return nil, fmt.Errorf("the added token %q is normalized, which is not supported with WordPiece", added.Content)
		}
		w.added[added.Content], patterns = added.ID, append(patterns, regexp.QuoteMeta(added.Content))
	}
	var err error
	if w.findAdded, err = regexp.Compile(strings.Join(patterns, "|")); err != nil {
		return nil, err
	}
	w.findAdded.Longest()
	return w, nil
}

func (w *wordPiece) Encode(text string) (ids []int64) {
	start := 0
	for _, found := range w.findAdded.FindAllStringIndex(text, -1) {
		ids = append(w.appendText(ids, text[start:found[0]]), w.added[text[found[0]:found[1]]])
		start = found[1]
	}
	return w.appendText(ids, text[start:])
}

func (w *wordPiece) appendText(ids []int64, text string) []int64 {
	for word := range w.normalizer.words(text) {
		pieces, _ := w.speller.Tokenize(word) // It fails only without an unknown token.
		for _, piece := range pieces {
			ids = append(ids, int64(piece.Id))
		}
	}
	return ids
}

func (w *wordPiece) Decode(ids []int64) string {
	var tokens []string
	for _, id := range ids {
		if 0 <= id && id < int64(len(w.tokens)) && w.tokens[id] != "" {
			tokens = append(tokens, w.tokens[id])
		}
	}
	return w.decoder.Decode(tokens)
}
