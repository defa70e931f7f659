// Package tokenizer runs a Hugging Face tokenizer.json, and refuses one that it would not run exactly.
package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/strut/strut/state"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	model
	// Single frames one text, and Pair two.
	Single, Pair Template
}

type model interface {
	// Encode adds no special tokens, but finds those in the text, which is valid UTF-8.
	Encode(text string) []int64
	// Decode skips unknown ids, and may return parts of characters.
	Decode(ids []int64) string
}

// description is the part of a tokenizer.json that matters here.
type description struct {
	AddedTokens []struct {
		ID             int64
		Content        string
		Normalized     bool
		SingleWord     bool `json:"single_word"`
		Lstrip, Rstrip bool
	} `json:"added_tokens"`
	Normalizer struct {
		Type         string
		CleanText    bool  `json:"clean_text"`
		Chinese      bool  `json:"handle_chinese_chars"`
		StripAccents *bool `json:"strip_accents"`
		Lowercase    bool
	}
	PreTokenizer  json.RawMessage `json:"pre_tokenizer"`
	PostProcessor processor       `json:"post_processor"`
	Decoder       struct {
		Type    string
		Cleanup *bool
	}
	Model struct {
		Type          string
		Vocab, Merges json.RawMessage
		Dropout       float64
		IgnoreMerges  bool   `json:"ignore_merges"`
		Unknown       string `json:"unk_token"`
		Prefix        string `json:"continuing_subword_prefix"`
		Suffix        string `json:"end_of_word_suffix"`
		LongestWord   int    `json:"max_input_chars_per_word"`
	}
}

// Config is the part of a tokenizer_config.json that overrides tokenizer.json.
type Config struct {
	Class        string `json:"tokenizer_class"`
	PrefixSpace  bool   `json:"add_prefix_space"`
	Lowercase    *bool  `json:"do_lower_case"`
	StripAccents *bool  `json:"strip_accents"`
	Chinese      *bool  `json:"tokenize_chinese_chars"`
}

// Parse reads a tokenizer.json.
func Parse(data []byte, config Config) (*Tokenizer, error) {
	var d description
	if err := state.DecodeJSON(data, &d); err != nil {
		return nil, err
	}
	switch n := &d.Normalizer; strings.TrimSuffix(config.Class, "Fast") {
	case "BertTokenizer", "":
		n.Lowercase, n.Chinese = *cmp.Or(config.Lowercase, &n.Lowercase), *cmp.Or(config.Chinese, &n.Chinese)
		n.StripAccents = cmp.Or(config.StripAccents, n.StripAccents)
	case "GPT2Tokenizer":
		// Since version 5, transformers splits text as GPT-2 does for this class, whatever the file says.
		d.PreTokenizer = fmt.Appendf(nil, `{"type": "ByteLevel", "add_prefix_space": %t}`, config.PrefixSpace)
	}
	build := map[string]func(*description, map[string]int64, []string) (model, error){"ByteLevel": newBPE, "WordPiece": newWordPiece}[d.Decoder.Type]
	if build == nil {
		return nil, fmt.Errorf("a %q model with a %q decoder is not supported; byte-level BPE and WordPiece are", d.Model.Type, d.Decoder.Type)
	}
	ids, tokens, err := d.vocabulary(data)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{Single: Template{{text: 1}}, Pair: Template{{text: 1}, {text: 2, kind: 1}}}
	if t.model, err = build(&d, ids, tokens); err != nil {
		return nil, err
	}
	return t, d.PostProcessor.applyTo(t)
}

// vocabulary returns the id of each ordinary token, and every token by id.
func (d *description) vocabulary(file []byte) (ids map[string]int64, tokens []string, err error) {
	if err := json.Unmarshal(d.Model.Vocab, &ids); err != nil {
		// Decoding it again within its file finds the line.
		var whole struct {
			Model struct{ Vocab map[string]int64 }
		}
		return nil, nil, fmt.Errorf("the vocabulary: %w", cmp.Or(state.DecodeJSON(file, &whole), err))
	}
	tokens = make([]string, 2*(len(ids)+len(d.AddedTokens))) // ids may have gaps
	place := func(token string, id int64) {
		if id < 0 || id >= int64(len(tokens)) {
			err = fmt.Errorf("the token %q has the id %d, far outside the vocabulary", token, id)
		} else {
			tokens[id] = token
		}
	}
	for token, id := range ids {
		place(token, id)
	}
	for _, added := range d.AddedTokens {
		switch {
		case added.Content == "":
			return nil, nil, errors.New("an added token is empty")
		case added.SingleWord || added.Lstrip || added.Rstrip:
			return nil, nil, fmt.Errorf("the added token %q has single_word, lstrip or rstrip, which are not supported", added.Content)
		}
		place(added.Content, added.ID)
	}
	return ids, tokens, err
}

// Valid replaces each byte that is no part of a character, as ranging over a string does.
func Valid(text string) string { return strings.Map(func(r rune) rune { return r }, text) }
