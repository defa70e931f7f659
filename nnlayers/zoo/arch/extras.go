package arch

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/strut/strut/module"
)

// Extras is what a model's folder held for other programs, and a save writes again. A model embeds
// it, and loading fills it in.
type Extras struct {
	// KeptSettings are from config.json. Those that the model's description gives replace them.
	KeptSettings map[string]json.RawMessage
	// KeptFiles are by their names in the folder.
	KeptFiles map[string][]byte
}

// alwaysKept are settings that any model may have, and that no change to its layers makes untrue.
var alwaysKept = []string{
	"bos_token_id", "eos_token_id", "pad_token_id", "sep_token_id", "decoder_start_token_id",
	"initializer_range", "task_specific_params",
}

func (e *Extras) extras() *Extras { return e }

// ExtrasOf returns the model's Extras or, if it has none, an empty one.
func ExtrasOf(model module.Module) *Extras {
	if holder, ok := model.(interface{ extras() *Extras }); ok {
		return holder.extras()
	}
	return &Extras{}
}

func (e *Extras) read(folder *Folder, settings, files []string) error {
	e.KeptSettings, e.KeptFiles = map[string]json.RawMessage{}, map[string][]byte{}
	for _, key := range slices.Concat(alwaysKept, settings) {
		if value, ok := folder.settings[key]; ok {
			e.KeptSettings[key] = value
		}
	}
	for _, file := range files {
		switch data, err := folder.read(file); {
		case err == nil:
			e.KeptFiles[file] = data
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	return nil
}
