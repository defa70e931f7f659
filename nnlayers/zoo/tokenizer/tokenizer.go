package tokenizer

import (
	"maps"
	"unicode/utf8"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	added     addedTokens
	normalize normalizer
	split     preTokenizer
	byteLevel bool // the model sees each byte of a word as one character
	model     model
	vocab     *vocabulary
	cache     *wordCache
	framing   framing
	decoders  []decoder

	roles            map[Role]int64
	maxLength        int
	padSide, cutSide Side
	padType          int64
	givesTypes       bool // to the model, in a Batch
	specialAsText    bool
	whisper          bool
	chatTemplates    map[string]string
}

// A Role is the job of a special token. Other keys of tokenizer_config.json that end in _token,
// such as "image_token", are roles too.
type Role string

// The roles that most models share.
const (
	BOS  Role = "bos_token"
	EOS  Role = "eos_token"
	UNK  Role = "unk_token"
	SEP  Role = "sep_token"
	PAD  Role = "pad_token"
	CLS  Role = "cls_token"
	MASK Role = "mask_token"
)

// Special returns the id of the token with a role, if there is one.
func (t *Tokenizer) Special(role Role) (id int64, ok bool) {
	id, ok = t.roles[role]
	return id, ok
}

// SpecialTokens returns the text of each token with a role, as chat templates need it.
func (t *Tokenizer) SpecialTokens() map[Role]string {
	texts := map[Role]string{}
	for role, id := range t.roles {
		texts[role], _ = t.Token(id)
	}
	return texts
}

// IsSpecial reports whether id is a special token, which [Tokenizer.DecodeText] leaves out.
func (t *Tokenizer) IsSpecial(id int64) bool {
	added := t.added.withID(id)
	return added != nil && added.Special
}

// ID returns the id of a token, as the vocabulary spells it.
func (t *Tokenizer) ID(token string) (id int64, ok bool) {
	if added := t.added.withContent(token); added != nil {
		return int64(added.ID), true
	}
	found, ok := t.vocab.id(token)
	return int64(found), ok
}

// Token returns the token with an id, as the vocabulary spells it.
func (t *Tokenizer) Token(id int64) (token string, ok bool) {
	if added := t.added.withID(id); added != nil {
		return added.Content, true
	}
	return t.vocab.token(id)
}

// Size returns one more than the largest id. A model's embedding may have more rows.
func (t *Tokenizer) Size() int { return max(len(t.vocab.byID), int(t.added.next)) }

// MaxLength returns model_max_length, the most tokens that the model takes, or 0 if it is not stated.
func (t *Tokenizer) MaxLength() int { return t.maxLength }

// ChatTemplates returns the Jinja source of each chat template by name. The usual one is "default".
func (t *Tokenizer) ChatTemplates() map[string]string { return maps.Clone(t.chatTemplates) }

// A token has a place in a word when the model makes it, and then in the user's text.
type token struct {
	id, word int32
	Span
}

// A model splits a word into tokens.
type model interface {
	appendTokens(tokens []token, word string) []token
}

// tokens runs every stage up to the model. Special tokens in the untrusted spans stay text.
func (t *Tokenizer) tokens(text string, untrusted spanSet) []token {
	if t.specialAsText {
		untrusted = spanSet{{0, len(text)}}
	}
	tokens := make([]token, 0, len(text)/4+4)
	var words int32
	addToken := func(p piece, id int32) {
		tokens = append(tokens, token{id, words, p.source(0, len(p.text))})
		words++
	}
	addWord := func(p piece) {
		first := len(tokens)
		tokens = t.appendWord(tokens, p.text)
		if len(untrusted) > 0 {
			tokens = append(tokens[:first], t.spellOutSpecial(tokens[first:], p, untrusted)...)
		}
		for i := first; i < len(tokens); i++ {
			tokens[i].word, tokens[i].Span = words, p.source(tokens[i].Start, tokens[i].End)
		}
		words++
	}
	splitWords := t.split(addWord)
	t.added.split(&t.added.raw, newPiece(text), untrusted, addToken, func(p piece) {
		t.added.split(&t.added.normalized, t.normalize(p), untrusted, addToken, splitWords)
	})
	return tokens
}

// spellOutSpecial splits into characters the special tokens that the model itself found in
// untrusted text. It can find them where they are also in its vocabulary, as T5's </s> is.
func (t *Tokenizer) spellOutSpecial(tokens []token, word piece, untrusted spanSet) []token {
	var safe []token
	for _, tok := range tokens {
		added := t.added.withID(int64(tok.id))
		spelt := added != nil && added.Special && word.text[tok.Start:tok.End] == added.Content
		if !spelt || !untrusted.overlaps(word.source(tok.Start, tok.End)) {
			safe = append(safe, tok)
			continue
		}
		for i, r := range added.Content {
			span := Span{tok.Start + i, tok.Start + i + utf8.RuneLen(r)}
			for _, part := range t.appendWord(nil, string(r)) {
				safe = append(safe, token{id: part.id, Span: span})
			}
		}
	}
	return safe
}

func (t *Tokenizer) appendWord(tokens []token, word string) []token {
	tokens, found := t.cache.appendTokens(tokens, word)
	if found {
		return tokens
	}
	first := len(tokens)
	if t.byteLevel {
		tokens = appendByteTokens(tokens, t.model, word)
	} else {
		tokens = t.model.appendTokens(tokens, word)
	}
	t.cache.store(word, tokens[first:])
	return tokens
}
