package sentence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
)

// Head loads and saves a [Model], for the architecture of an [Encoder]. It goes before other heads,
// since an embedding model's config.json may still name the class that it was trained from.
var Head = arch.HeadOf[Encoder, *Model]{
	Chosen:   hasPooling,
	Build:    build,
	Body:     func(m *Model) Encoder { return m.Body },
	Describe: describe,
	Parts:    parts,
}

const (
	modulesFile = "modules.json"
	textFile    = "sentence_bert_config.json"
	modelFile   = "config_sentence_transformers.json"
)

// An entry is a module in modules.json.
type entry struct {
	Index int    `json:"idx"`
	Name  string `json:"name"`
	Path  string `json:"path"`
	Type  string `json:"type"`
}

// is reports whether the module is that class of sentence-transformers, whose packages have moved.
func (e entry) is(class string) bool {
	return strings.HasPrefix(e.Type, "sentence_transformers.") && strings.HasSuffix(e.Type, "."+class)
}

// modelConfig is config_sentence_transformers.json.
type modelConfig struct {
	Prompts       map[string]string `json:"prompts,omitempty"`
	DefaultPrompt string            `json:"default_prompt_name,omitempty"`
	Similarity    string            `json:"similarity_fn_name,omitempty"`
	Features      int               `json:"truncate_dim,omitempty"`
}

// textConfig is sentence_bert_config.json.
type textConfig struct {
	MaxTokens int  `json:"max_seq_length"`
	LowerCase bool `json:"do_lower_case"`
}

func hasPooling(folder *arch.Folder) (bool, error) {
	var entries []entry
	_, err := folder.ReadJSON(modulesFile, &entries)
	return slices.ContainsFunc(entries, func(e entry) bool { return e.is("Pooling") }), err
}

func build(body Encoder, folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	m := New(body, Mean) // what sentence-transformers makes of a plain checkpoint
	var entries []entry
	found, err := folder.ReadJSON(modulesFile, &entries)
	if err == nil && found {
		err = m.readModules(folder, entries, options)
	}
	if err != nil {
		return nil, err
	}
	return m, m.readSettings(folder)
}

func (m *Model) readModules(folder *arch.Folder, entries []entry, options []nnlayers.Option) error {
	if len(entries) < 2 || !entries[0].is("Transformer") || path.Clean(entries[0].Path) != "." ||
		!entries[1].is("Pooling") {
		return fmt.Errorf("%s must begin with the folder's own Transformer and a Pooling", modulesFile)
	}
	if err := arch.CheckLayers(len(entries)); err != nil {
		return err
	}
	pooling := poolingConfig{IncludePrompt: true}
	if err := entries[1].read(folder, &pooling); err != nil {
		return err
	}
	m.Pooling, m.Text.SkipPrompt = pooling.modes(), !pooling.IncludePrompt
	width := len(m.Pooling) * m.Body.Width()
	for _, e := range entries[2:] {
		c := struct {
			DenseConfig
			Input  string `json:"module_input_name"`
			Output string `json:"module_output_name"`
		}{DenseConfig: DenseConfig{Bias: true}}
		if !e.is("Dense") && !e.is("Normalize") {
			return fmt.Errorf("%s: the module %s is not supported; Dense and Normalize are",
				modulesFile, e.Type)
		}
		const pooled = "sentence_embedding"
		switch err := e.read(folder, &c); {
		case err != nil:
			return err
		case cmp.Or(c.Input, pooled) != pooled || cmp.Or(c.Output, pooled) != pooled:
			return fmt.Errorf("%s: module_input_name and module_output_name must be %q", e.Path, pooled)
		case e.is("Normalize"):
			m.Layers = append(m.Layers, NewNormalize())
		case c.In != width:
			return fmt.Errorf("%s: in_features is %d, but the vectors have %d", e.Path, c.In, width)
		default:
			dense := NewDense(c.DenseConfig, options...)
			dense.folder, width = e.Path, c.Out
			m.Layers = append(m.Layers, dense)
		}
	}
	return nil
}

// read decodes the module's config.json, which only a Normalize may lack.
func (e entry) read(folder *arch.Folder, config any) error {
	file := path.Join(e.Path, arch.ConfigFile)
	if !fs.ValidPath(file) {
		return fmt.Errorf("%s: %q is not a folder inside the model's", modulesFile, e.Path)
	}
	found, err := folder.ReadJSON(file, config)
	if err == nil && !found && !e.is("Normalize") {
		return fmt.Errorf("%s lists %s, and there is no %s", modulesFile, e.Type, file)
	}
	return err
}

// unfollowed are the settings of sentence_bert_config.json that would change the vectors.
var unfollowed = []string{
	"config_args", "config_kwargs", "tokenizer_args", "processor_kwargs", "processing_kwargs",
	"query_length", "document_length", "query_expansion",
}

func (m *Model) readSettings(folder *arch.Folder) error {
	var (
		model     modelConfig
		text      textConfig
		all       map[string]json.RawMessage
		tokenizer struct {
			MaxTokens float64 `json:"model_max_length"` // 1e30 where there is no limit
		}
	)
	read := func(file string, into any) error {
		_, err := folder.ReadJSON(file, into)
		return err
	}
	if err := cmp.Or(read(modelFile, &model), read(textFile, &text), read(textFile, &all)); err != nil {
		return err
	}
	for _, key := range unfollowed {
		if value := string(all[key]); value != "" && value != "null" && value != "{}" {
			return fmt.Errorf("%s: %s is not supported", textFile, key)
		}
	}
	if _, ok := model.Prompts[model.DefaultPrompt]; !ok && model.DefaultPrompt != "" {
		return fmt.Errorf("%s: the default_prompt_name %q has no prompt", modelFile, model.DefaultPrompt)
	}
	if text.MaxTokens == 0 {
		if err := read("tokenizer_config.json", &tokenizer); err != nil {
			return err
		}
		text.MaxTokens = int(min(tokenizer.MaxTokens, float64(m.Body.MaxLength())))
	}
	m.Text.MaxTokens, m.Text.LowerCase = text.MaxTokens, text.LowerCase
	m.Text.Prompts, m.Text.DefaultPrompt = model.Prompts, model.DefaultPrompt
	m.Similarity, m.Features = model.Similarity, model.Features
	return nil
}
