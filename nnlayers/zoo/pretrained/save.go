package pretrained

import (
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/peft"
)

// Save writes a model that [Load] knows, and its tokenizer unless that is nil, to a folder that
// Load and transformers or timm read. Each file is replaced in one step, the weights first.
//
// If folder ends in ".gguf", it is a single file for llama.cpp instead. Quantized weights stay so;
// in a folder only Strut reads them.
//
// Nothing is written if the model has adapters, or layers that its Config does not describe.
func Save(folder string, model module.Module, tokenizer *Tokenizer, options ...Option) error {
	save := newSettings(options).saveFolder
	if hasGGUFExtension(folder) {
		save = newSettings(options).saveGGUF
	}
	if err := save(folder, model, tokenizer); err != nil {
		return fmt.Errorf("cannot save to %q: %w", folder, err)
	}
	return nil
}

func (s settings) saveFolder(folder string, model module.Module, t *Tokenizer) error {
	err := refuseFile(folder, peft.ConfigFile, "whose adapter a load would apply to this model")
	if err != nil {
		return err
	}
	if t == nil {
		return s.architectures.Save(folder, model, nil, nil)
	}
	files, err := t.filesFor(folder)
	if err != nil {
		return err
	}
	return s.architectures.Save(folder, model, t.special.settings(), files)
}

// filesFor returns t's files, and nil for those that an earlier tokenizer may have left in folder.
func (t *Tokenizer) filesFor(folder string) (files map[string][]byte, err error) {
	own := t.files
	if t.gguf != nil {
		own, err = t.filesOfGGUF()
	}
	files = map[string][]byte{}
	templates, _ := fs.Glob(os.DirFS(folder), "additional_chat_templates/*.jinja") // a valid pattern
	for _, name := range templates {
		files[name] = nil
	}
	maps.Copy(files, own)
	return files, err
}
