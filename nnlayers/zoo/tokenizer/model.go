package tokenizer

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

type modelDescription struct {
	Type          string
	Vocab, Merges json.RawMessage
	Dropout       float64
	Unknown       *string `json:"unk_token"`
	UnknownID     *int32  `json:"unk_id"`
	Prefix        *string `json:"continuing_subword_prefix"`
	Suffix        string  `json:"end_of_word_suffix"`
	FuseUnknown   bool    `json:"fuse_unk"`
	ByteFallback  bool    `json:"byte_fallback"`
	IgnoreMerges  bool    `json:"ignore_merges"`
	LongestWord   *int    `json:"max_input_chars_per_word"`

	// A GGUF file has one of these in place of Merges.
	mergeList []string
	scores    []float64
}

// kind returns the type, which older files leave to be told from the fields.
func (d modelDescription) kind() string {
	switch {
	case d.Type != "":
		return d.Type
	case d.Merges != nil:
		return "BPE"
	case len(d.Vocab) > 0 && d.Vocab[0] == '[':
		return "Unigram"
	case d.Prefix != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

func newModel(d modelDescription, vocab *vocabulary, scores []string) (model, error) {
	switch d.kind() {
	case "BPE":
		return newBPE(d, vocab)
	case "Unigram":
		return newUnigram(d, vocab, scores)
	case "WordPiece":
		unknown, err := d.unknownID(vocab)
		return wordPiece{vocab, unknown, valueOr(d.Prefix, "##"), valueOr(d.LongestWord, 100)}, err
	case "WordLevel":
		unknown, err := d.unknownID(vocab)
		return wordLevel{vocab, unknown}, err
	}
	return nil, unsupported("model", d.Type)
}

func (d modelDescription) unknownID(vocab *vocabulary) (int32, error) {
	name := valueOr(d.Unknown, "[UNK]")
	id, ok := vocab.id(name)
	if !ok {
		return 0, fmt.Errorf("the vocabulary lacks %q, the token for unknown text", name)
	}
	return id, nil
}

// wordLevel has a token for each whole word.
type wordLevel struct {
	vocab   *vocabulary
	unknown int32
}

func (m wordLevel) appendTokens(tokens []token, word string) []token {
	id, ok := m.vocab.id(word)
	if !ok {
		id = m.unknown
	}
	return append(tokens, token{id: id, Span: Span{0, len(word)}})
}

// wordPiece takes the longest token that fits, again and again. If none does, the whole word is unknown.
type wordPiece struct {
	vocab       *vocabulary
	unknown     int32
	prefix      string // of every token but a word's first
	longestWord int
}

func (m wordPiece) appendTokens(tokens []token, word string) []token {
	first, unknown := len(tokens), token{id: m.unknown, Span: Span{0, len(word)}}
	if utf8.RuneCountInString(word) > m.longestWord {
		return append(tokens, unknown)
	}
	for start, prefix := 0, ""; start < len(word); prefix = m.prefix {
		id, length := m.longest(prefix+word[start:min(len(word), start+m.vocab.longest)], len(prefix))
		if length == 0 {
			return append(tokens[:first], unknown)
		}
		tokens = append(tokens, token{id: id, Span: Span{start, start + length}})
		start += length
	}
	return tokens
}

// longest returns the longest token that starts text, and its length without the prefix.
func (m wordPiece) longest(text string, prefix int) (id int32, length int) {
	for end := len(text); end > prefix; end-- {
		if end < len(text) && !utf8.RuneStart(text[end]) {
			continue
		}
		if id, ok := m.vocab.id(text[:end]); ok {
			return id, end - prefix
		}
	}
	return 0, 0
}
