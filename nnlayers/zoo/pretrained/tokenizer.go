package pretrained

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/peft"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A Tokenizer is a [tokenizer.Tokenizer] that keeps its files for [Save], and the ids with which
// its model starts and ends a text. It is safe for concurrent use.
type Tokenizer struct {
	*tokenizer.Tokenizer
	special specialIDs
	files   map[string][]byte // nil for one that was looked for and is absent
	gguf    state.Fields      // in place of files
}

type specialIDs struct {
	Start *int64                  `json:"bos_token_id"`
	Ends  blocks.OneOrMore[int64] `json:"eos_token_id"`
	Pad   *int64                  `json:"pad_token_id"`
}

func (ids specialIDs) settings() arch.Settings {
	return arch.Settings{"bos_token_id": ids.Start, "eos_token_id": ids.Ends, "pad_token_id": ids.Pad}
}

// LoadTokenizer returns the tokenizer of the model that [Load] finds under name.
func LoadTokenizer(ctx context.Context, name string, options ...Option) (*Tokenizer, error) {
	likely := []string{"config.json", "tokenizer_config.json", "tokenizer.json", peft.ConfigFile}
	s := newSettings(options)
	read := func(files fs.FS) (*Tokenizer, error) { return s.readTokenizerOrBases(ctx, files) }
	t, err := withFolder(ctx, name, s, likely, read)
	if err != nil {
		return nil, fmt.Errorf("cannot load the tokenizer of %q: %w", name, err)
	}
	return t, nil
}

func readTokenizer(source fs.FS) (t *Tokenizer, err error) {
	if folder, isGGUF := source.(ggufFolder); isGGUF {
		return readGGUFTokenizer(folder.file.Fields())
	}
	folder := &keepingFS{FS: source, kept: map[string][]byte{}}
	t = &Tokenizer{files: folder.kept}
	if t.Tokenizer, err = tokenizer.Load(folder); err != nil {
		return nil, err
	}
	for _, file := range []string{"config.json", "generation_config.json"} {
		data, err := folder.ReadFile(file)
		if err == nil {
			err = state.DecodeJSON(data, &t.special)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return t, nil
}

// keepingFS keeps each file that is read whole, and nil for one that could not be.
type keepingFS struct {
	fs.FS
	kept map[string][]byte
}

func (k *keepingFS) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(k.FS, name)
	k.kept[name] = data
	return data, err
}

// EncodePair is Encode for two texts, such as a question and a passage. It also returns the type of each token.
func (t *Tokenizer) EncodePair(first, second string) (ids, types []int64) {
	e, _ := t.Tokenize(tokenizer.Pair(first, second), tokenizer.Options{}) // only a limit can fail
	return e.IDs, e.TypeIDs
}

// EncodeBatch returns ids [texts, length] on the CPU, padded on the right, and a mask that is
// false at the padding. A text of more than limit tokens keeps its special tokens and loses its
// end, or its start if the tokenizer's truncation_side is left.
// It panics with a *tensor.Error if the limit leaves room for no text.
func (t *Tokenizer) EncodeBatch(texts []string, limit int) (ids, mask *tensor.Tensor) {
	if limit <= len(t.Encode("")) {
		err := fmt.Errorf("a limit of %d tokens leaves no room for text", limit)
		panic(&tensor.Error{Op: "Tokenizer.EncodeBatch", Err: err})
	}
	encodings := make([]tokenizer.Encoding, len(texts))
	for i, text := range texts {
		encodings[i], _ = t.Tokenize(tokenizer.Text(text), tokenizer.Options{Limit: limit}) // there is room
	}
	padding := tokenizer.Padding{Side: tokenizer.Right}
	if _, stated := t.Special(tokenizer.PAD); !stated {
		padding.ID = t.special.Pad
	}
	batch := t.Pad(encodings, padding)
	return batch.IDs, batch.Mask
}
