package pretrained

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/state"
)

// A ggufFolder is a GGUF file as a model's folder. Its one file is config.json.
type ggufFolder struct {
	file          *state.File
	architectures arch.List
}

func (g ggufFolder) Open(name string) (fs.File, error) {
	files := fstest.MapFS{}
	if name == arch.ConfigFile {
		model, err := g.model()
		if err != nil {
			return nil, err
		}
		files[name] = &fstest.MapFile{Data: model.Config}
	}
	return files.Open(name)
}

func (g ggufFolder) model() (*arch.GGUFModel, error) {
	ids, err := specialIDsOf(g.file.Fields())
	if err != nil {
		return nil, err
	}
	return g.architectures.ReadGGUF(g.file, ids.settings())
}

func hasGGUFExtension(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gguf") }

// openGGUF returns nil if name is no file. On the hub one is named as in "owner/model/q4_0.gguf".
func (s settings) openGGUF(ctx context.Context, name string) (file *state.File, err error) {
	if s.files != nil {
		if info, err := fs.Stat(s.files, name); err != nil || info.IsDir() {
			return nil, nil //nolint:nilerr // the search for a folder reports it
		}
		return openOnlyGGUF(s.files, name)
	}
	info, err := os.Stat(name)
	steps := strings.SplitN(name, "/", 3)
	switch {
	case err == nil && info.IsDir(), err != nil && !hasGGUFExtension(name):
		return nil, nil
	case err == nil:
		return openOnlyGGUF(os.DirFS(filepath.Dir(name)), filepath.Base(name))
	case len(steps) < 3 || !filepath.IsLocal(name) || exists(steps[0]):
		return nil, err
	}
	likely := []string{steps[2], arch.ConfigFile, ".gitattributes"}
	return withFolder(ctx, steps[0]+"/"+steps[1], s, likely, func(files fs.FS) (*state.File, error) {
		return openOnlyGGUF(files, steps[2])
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// openOnlyGGUF gives the fault of a damaged file only if its name says that it is GGUF.
func openOnlyGGUF(files fs.FS, name string) (*state.File, error) {
	file, err := state.OpenFS(files, name)
	switch {
	case err == nil && file.Format() == "gguf":
		return file, nil
	case err == nil:
		_ = file.Close()
	case hasGGUFExtension(name):
		return nil, err
	}
	return nil, errors.New("it is a file, and not GGUF; name the folder that holds config.json")
}

// endsOfTurns end a text in llama.cpp even if no field names them, and many files count on that.
var endsOfTurns = []string{
	"<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>",
	"<end_of_turn>", "<eos>", "<EOT>", "<｜end▁of▁sentence｜>",
}

var endKeys = []string{
	"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id",
}

func specialIDsOf(fields state.Fields) (ids specialIDs, err error) {
	var tokens []string
	err = state.ReadField(fields, "tokenizer.ggml.tokens", &tokens)
	read := func(key string) *int64 {
		id := -1
		if err = cmp.Or(err, state.ReadField(fields, key, &id)); id < 0 || id >= len(tokens) {
			return nil
		}
		return new(int64(id))
	}
	ids.Start, ids.Pad = read("tokenizer.ggml.bos_token_id"), read("tokenizer.ggml.padding_token_id")
	addEnd := func(id *int64) {
		if id != nil && !slices.Contains(ids.Ends, *id) {
			ids.Ends = append(ids.Ends, *id)
		}
	}
	for _, key := range endKeys {
		addEnd(read(key))
	}
	for _, end := range endsOfTurns {
		if id := slices.Index(tokens, end); id >= 0 {
			addEnd(new(int64(id)))
		}
	}
	return ids, err
}

func readGGUFTokenizer(fields state.Fields) (t *Tokenizer, err error) {
	t = &Tokenizer{gguf: fields}
	if t.Tokenizer, err = tokenizer.LoadGGUF(fields); err != nil {
		return nil, err
	}
	t.special, err = specialIDsOf(fields)
	return t, err
}

// filesOfGGUF returns the files of a tokenizer that came from GGUF, and nil for those that would
// be read along with them.
func (t *Tokenizer) filesOfGGUF() (map[string][]byte, error) {
	files, err := tokenizer.FilesOfGGUF(t.gguf)
	if err != nil {
		return nil, err
	}
	stale := []string{"special_tokens_map.json", "added_tokens.json", "chat_template.jinja"}
	for _, name := range stale {
		files[name] = nil
	}
	files["generation_config.json"], err = json.Marshal(t.special.settings())
	return files, err
}

func (s settings) saveGGUF(path string, model module.Module, t *Tokenizer) error {
	return s.architectures.SaveGGUF(path, model, func(tokens int) (state.Fields, error) {
		if t == nil {
			return state.Fields{"tokenizer.ggml.model": state.NewField("no_vocab")}, nil
		}
		return t.fields(tokens)
	})
}

func (t *Tokenizer) fields(tokens int) (state.Fields, error) {
	if t.gguf != nil && t.Size() == tokens {
		fields := maps.Clone(t.gguf)
		maps.DeleteFunc(fields, func(key string, _ state.Field) bool {
			return !strings.HasPrefix(key, "tokenizer.") && key != "general.name"
		})
		return fields, nil
	}
	fields, err := t.GGUF(tokens)
	if err != nil {
		return nil, err
	}
	ends := slices.Clone(t.special.Ends)
	if own, ok := t.Special(tokenizer.EOS); ok {
		ends = slices.Insert(slices.DeleteFunc(ends, func(id int64) bool { return id == own }), 0, own)
	}
	for i, id := range ends[:min(len(ends), len(endKeys))] {
		fields[endKeys[i]] = state.NewField(uint32(id))
	}
	return fields, nil
}
