package pretrained

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/pretrained/internal/tokenizer"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A Tokenizer turns text into a model's ids and back. It is safe for concurrent use.
type Tokenizer struct {
	inner   *tokenizer.Tokenizer
	special specialIDs
	files   map[string][]byte // for Save
}

type specialIDs struct {
	Start *int64 `json:"bos_token_id"`
	Ends  idList `json:"eos_token_id"`
	Pad   *int64 `json:"pad_token_id"`
}

// An idList of one is a bare number in JSON.
type idList []int64

func (l *idList) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]int64)(l))
	}
	*l = idList{0}
	return json.Unmarshal(data, &(*l)[0])
}

func (l idList) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]int64(l))
}

// LoadTokenizer returns the tokenizer in the tokenizer.json of the model that [Load] finds under name.
func LoadTokenizer(ctx context.Context, name string, options ...Option) (*Tokenizer, error) {
	t, err := loadTokenizer(ctx, name, options)
	if err != nil {
		return nil, fmt.Errorf("cannot load the tokenizer of %q: %w", name, err)
	}
	return t, nil
}

func loadTokenizer(ctx context.Context, name string, options []Option) (*Tokenizer, error) {
	s, err := open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	const tokenizerFile, classFile, generationFile = "tokenizer.json", "tokenizer_config.json", "generation_config.json"
	var config tokenizer.Config
	t := &Tokenizer{files: map[string][]byte{}}
	for _, file := range []string{classFile, tokenizerFile, configFile, generationFile, "special_tokens_map.json", "chat_template.jinja"} {
		data, err := s.read(ctx, file)
		switch {
		case isAbsent(err) && file != tokenizerFile:
			continue
		case err != nil:
			return nil, err
		case file == classFile:
			err = state.DecodeJSON(data, &config)
		case file == tokenizerFile:
			t.inner, err = tokenizer.Parse(data, config)
		case file == configFile || file == generationFile:
			err = state.DecodeJSON(data, &t.special)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		t.files[file] = data
	}
	return t, nil
}

// Encode returns the ids of text, with the special tokens that the model expects around it, such
// as BERT's [CLS] and [SEP]. A special token that is spelt out in the text gets its own id.
// Bytes that are not UTF-8 count as U+FFFD.
func (t *Tokenizer) Encode(text string) []int64 {
	ids, _ := t.inner.Single.Apply(t.encode(text), nil)
	return ids
}

// EncodePair is Encode for two texts, such as a question and a passage. It also returns the type of each token.
func (t *Tokenizer) EncodePair(first, second string) (ids, types []int64) {
	return t.inner.Pair.Apply(t.encode(first), t.encode(second))
}

// EncodeBatch returns ids [texts, length] on the CPU, padded on the right, and a mask that is
// false at the padding. A text of more than limit tokens loses its end and keeps its special tokens.
// It panics with a *tensor.Error if the limit leaves room for no text.
func (t *Tokenizer) EncodeBatch(texts []string, limit int) (ids, mask *tensor.Tensor) {
	room := limit - len(t.Encode(""))
	if room < 1 {
		panic(&tensor.Error{Op: "Tokenizer.EncodeBatch", Err: fmt.Errorf("a limit of %d tokens leaves no room for text", limit)})
	}
	rows, length := make([][]int64, len(texts)), 0
	for i, text := range texts {
		row := t.encode(text)
		rows[i], _ = t.inner.Single.Apply(row[:min(len(row), room)], nil)
		length = max(length, len(rows[i]))
	}
	padded, isText := make([]int64, len(rows)*length), make([]bool, len(rows)*length)
	for i := range padded {
		if row := rows[i/length]; i%length < len(row) {
			padded[i], isText[i] = row[i%length], true
		} else if t.special.Pad != nil {
			padded[i] = *t.special.Pad
		}
	}
	return tensor.FromSlice(padded, len(rows), length), tensor.FromSlice(isText, len(rows), length)
}

// Decode returns the text of ids, special tokens included. It skips an id that has no token, and
// gives U+FFFD for the bytes of an incomplete character.
func (t *Tokenizer) Decode(ids []int64) string { return tokenizer.Valid(t.inner.Decode(ids)) }

func (t *Tokenizer) encode(text string) []int64 { return t.inner.Encode(tokenizer.Valid(text)) }
