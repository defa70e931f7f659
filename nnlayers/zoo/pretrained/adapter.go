package pretrained

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/peft"
	"github.com/strut/strut/nnlayers/zoo/pretrained/internal/hub"
)

// SaveAdapter writes the LoRAs of a model that [Load] knows, and any layers that trained with them,
// in PEFT's format. base is the folder or name of the model that they were added to, which Load and
// transformers then load along with them. The tokenizer may be nil, and the base's is then used.
// [Revision] states that of the base.
func SaveAdapter(
	folder string, model module.Module, base string, tokenizer *Tokenizer, options ...Option,
) error {
	if err := newSettings(options).saveAdapter(folder, model, base, tokenizer); err != nil {
		return fmt.Errorf("cannot save an adapter to %q: %w", folder, err)
	}
	return nil
}

func (s settings) saveAdapter(folder string, model module.Module, base string, t *Tokenizer) error {
	layout, err := s.architectures.Weights(model)
	err = cmp.Or(err, refuseFile(folder, arch.ConfigFile, "which a load would take for the base"))
	if err != nil {
		return err
	}
	origin := peft.Config{Base: base, Task: taskType(model)}
	if s.revision != "main" {
		origin.Revision = s.revision
	}
	if exists(base) { // so that it holds from anywhere
		if origin.Base, err = filepath.Abs(base); err != nil {
			return err
		}
	}
	if err := peft.Save(folder, model, origin, layout...); err != nil || t == nil {
		return err
	}
	files, err := t.filesFor(folder)
	if err != nil {
		return err
	}
	for _, name := range baseFiles {
		delete(files, name)
	}
	return arch.WriteFiles(folder, files)
}

func refuseFile(folder, file, harm string) error {
	if _, err := os.Stat(filepath.Join(folder, file)); err == nil {
		return fmt.Errorf("it holds %s, %s; choose another folder", file, harm)
	}
	return nil
}

// headTasks are PEFT's task types whose adapters bring a head.
var headTasks = map[string]heads.Task{
	"SEQ_CLS":      heads.SequenceClassification,
	"TOKEN_CLS":    heads.TokenClassification,
	"QUESTION_ANS": heads.QuestionAnswering,
}

func taskType(model module.Module) string {
	switch model.(type) {
	case LanguageModel:
		return "CAUSAL_LM"
	case heads.Classifier:
		return "SEQ_CLS"
	case *heads.TokenClassifier:
		return "TOKEN_CLS"
	case *heads.QuestionAnswerer:
		return "QUESTION_ANS"
	}
	return ""
}

// baseFiles are read from the base, though a tokenizer keeps them too.
var baseFiles = []string{arch.ConfigFile, "generation_config.json"}

func has(files fs.FS, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(files, name)
		return err == nil
	})
}

// isAdapter takes a cached model for a plain one while the hub cannot be asked.
func isAdapter(files fs.FS) (bool, error) {
	_, err := fs.Stat(files, peft.ConfigFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, hub.ErrNotCached) {
		return false, nil
	}
	return err == nil, err
}

// withBase returns what load makes of the files of an adapter's base. As in transformers, they are
// the adapter's own if those include a whole model.
func withBase[T any](
	ctx context.Context, adapter fs.FS, s settings, load func(base fs.FS) (T, error),
) (loaded T, err error) {
	config, err := peft.ReadConfig(adapter)
	if err != nil {
		return loaded, err
	}
	if has(adapter, arch.ConfigFile) && has(adapter, "model.safetensors", "pytorch_model.bin",
		"model.safetensors.index.json", "pytorch_model.bin.index.json") {
		return load(adapter)
	}
	if config.Base == "" {
		return loaded, fmt.Errorf("%s has no base_model_name_or_path", peft.ConfigFile)
	}
	s.revision = cmp.Or(config.Revision, "main")
	if loaded, err = withFolder(ctx, config.Base, s, []string{arch.ConfigFile}, load); err != nil {
		err = fmt.Errorf("the adapter's base %q: %w", config.Base, err)
	}
	return loaded, err
}

func (s settings) loadWithAdapter(
	ctx context.Context, files fs.FS, want reflect.Type,
) (module.Module, error) {
	if found, err := isAdapter(files); err != nil {
		return nil, err
	} else if !found {
		return s.load(files, want)
	}
	adapter, err := peft.Read(files)
	if err != nil {
		return nil, err
	}
	if s.newHead && adapter.Labels() > 0 {
		return nil, errors.New("the adapter brings its own head; to replace that, merge and save it first")
	}
	model, err := withBase(ctx, files, s, func(base fs.FS) (module.Module, error) {
		return s.withHeadOf(adapter, base).load(base, want)
	})
	if err != nil {
		return nil, err
	}
	layout, err := s.architectures.Weights(model)
	if err == nil {
		err = adapter.Apply(model, layout...)
	}
	if err != nil {
		return nil, err
	}
	module.Eval(model)
	return model, nil
}

// withHeadOf asks for a head that the adapter's weights fit, unless the base has one.
func (s settings) withHeadOf(adapter *peft.Adapter, base fs.FS) settings {
	task, count := headTasks[adapter.Task()], adapter.Labels()
	if task == "" || count == 0 {
		return s
	}
	// A faulty config.json is left to the load to report.
	folder, err := arch.Open(func(file string) ([]byte, error) { return fs.ReadFile(base, file) })
	if err == nil && folder.HasClass(string(task)) {
		if classes, err := heads.ReadClasses(folder); err == nil && len(classes.Labels) == count {
			return s
		}
	}
	var labels []string // PEFT does not save their names
	for len(labels) < count {
		labels = append(labels, fmt.Sprint("LABEL_", len(labels)))
	}
	s.newHead, s.labels, s.overrides = true, labels, maps.Clone(s.overrides)
	s.overrides["architectures"] = []string{string(task)}
	return s
}

// readTokenizerOrBases falls back on the base's tokenizer for an adapter that has none.
func (s settings) readTokenizerOrBases(ctx context.Context, files fs.FS) (*Tokenizer, error) {
	if found, err := isAdapter(files); err != nil {
		return nil, err
	} else if !found {
		return readTokenizer(files)
	}
	return withBase(ctx, files, s, func(base fs.FS) (*Tokenizer, error) {
		if !has(files, "tokenizer.json", "vocab.txt", "vocab.json") {
			return readTokenizer(base)
		}
		return readTokenizer(onBase{files, base})
	})
}

// onBase is an adapter's files with the baseFiles of its base.
type onBase struct{ adapter, base fs.FS }

func (f onBase) Open(name string) (fs.File, error) {
	if slices.Contains(baseFiles, name) {
		return f.base.Open(name)
	}
	return f.adapter.Open(name)
}
