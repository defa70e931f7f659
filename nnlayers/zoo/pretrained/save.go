package pretrained

import (
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/peft"
)

// Save writes a model that [Load] knows, and its tokenizer unless that is nil, to a folder that
// Load and transformers or timm read. Each file is replaced in one step, the weights first.
//
// Nothing is written if the model has adapters, or layers that its Config does not describe.
func Save(folder string, model module.Module, tokenizer *Tokenizer, options ...Option) error {
	var ids arch.Settings
	var files map[string][]byte
	if tokenizer != nil {
		files, ids = tokenizer.filesFor(folder), arch.Settings{
			"bos_token_id": tokenizer.special.Start,
			"eos_token_id": tokenizer.special.Ends,
			"pad_token_id": tokenizer.special.Pad,
		}
	}
	err := refuseFile(folder, peft.ConfigFile, "whose adapter a load would apply to this model")
	if err == nil {
		err = newSettings(options).architectures.Save(folder, model, ids, files)
	}
	if err != nil {
		return fmt.Errorf("cannot save to %q: %w", folder, err)
	}
	return nil
}

// filesFor returns t's files, and nil for those that an earlier tokenizer may have left in folder.
func (t *Tokenizer) filesFor(folder string) map[string][]byte {
	files := map[string][]byte{}
	templates, _ := fs.Glob(os.DirFS(folder), "additional_chat_templates/*.jinja") // a valid pattern
	for _, name := range templates {
		files[name] = nil
	}
	maps.Copy(files, t.files)
	return files
}
