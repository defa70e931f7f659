package arch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/internal/configjson"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// Settings are entries of config.json. Their values are whatever encoding/json takes.
type Settings = map[string]any

// A Description is how a model is saved.
type Description struct {
	// Config is a struct whose JSON names are those of config.json, or nil. A float is written
	// with a point, as transformers demands, unless its field has the tag arch:"int".
	Config any
	// Settings are added to Config's, and replace them. They include the architecture's name.
	Settings Settings
	// Files are the folder's other small files, by name.
	Files map[string][]byte
	// Weights map the model's keys and layouts to the file's.
	Weights []state.SaveOption

	extras Extras
	parts  []Part
}

const weightsFile = "model.safetensors"

// Save writes model to folder, along with a tokenizer's settings and files, which may be nil. It
// writes nothing unless the folder would load as a model of the same type and shapes. A file
// whose content is nil is removed, unless the model has one of that name.
func (l List) Save(
	folder string, model module.Module, settings Settings, files map[string][]byte,
) error {
	d, all, err := l.files(model, settings, files)
	if err != nil {
		return err
	}
	return d.write(folder, model, all)
}

// files returns the model's description and all the small files of its folder, once it is sure
// that they would load as the model.
func (l List) files(
	model module.Module, settings Settings, files map[string][]byte,
) (d Description, all map[string][]byte, err error) {
	if d, err = l.describe(model); err != nil {
		return d, nil, err
	}
	for key, p := range module.Parameters(model) {
		if len(p.Parametrizations()) > 0 {
			return d, nil, fmt.Errorf("%q has an adapter, which other programs would skip; "+
				"call module.Merge first, or pretrained.SaveAdapter", key)
		}
		d.Settings["torch_dtype"] = p.Stored().DType().String()
	}
	all = map[string][]byte{}
	for _, more := range []map[string][]byte{d.extras.KeptFiles, files, d.Files} {
		for name, content := range more {
			if content != nil || all[name] == nil {
				all[name] = content
			}
		}
	}
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(key string, value any) bool { // null must not erase the model's own
		text, _ := json.Marshal(value) // merged reports a failure
		return string(text) == "null" && d.extras.KeptSettings[key] != nil
	})
	all[ConfigFile], err = configjson.Merged(d.extras.KeptSettings, settings, d.Config, d.Settings)
	if err != nil {
		return d, nil, err
	}
	return d, all, l.checkDescribes(all, model)
}

// Weights returns the options that map the model's keys and layouts to those of its file.
func (l List) Weights(model module.Module) ([]state.SaveOption, error) {
	d, err := l.describe(model)
	return d.Weights, err
}

func (l List) describe(model module.Module) (Description, error) {
	if err := module.Validate(model); err != nil {
		return Description{}, err
	}
	for _, a := range l {
		var d Description
		var owned bool
		var err error
		failure := tensor.Try(func() { d, owned, err = a.describe(model) })
		if owned || failure != nil {
			return d, cmp.Or(failure, err)
		}
	}
	return Description{}, fmt.Errorf("a %T belongs to no known architecture; "+
		"give its own with pretrained.WithArchitectures, or use state.Save", model)
}

// checkDescribes fails unless each parameter of model has its place in what the files build, and no
// place stays empty. To files it adds, as nil, those that a load looks for and must not find.
func (l List) checkDescribes(files map[string][]byte, model module.Module) error {
	for name := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file name %q leaves the model's folder", name)
		}
	}
	folder, err := Open(func(file string) ([]byte, error) {
		if data := files[file]; data != nil {
			return data, nil
		}
		if !filepath.IsLocal(file) {
			return nil, fmt.Errorf("the file name %q leaves the model's folder", file)
		}
		files[file] = nil // one that an earlier model left would be read as this one's
		return nil, fs.ErrNotExist
	})
	if err != nil {
		return err
	}
	rebuilt, err := l.Build(folder, reflect.TypeOf(model), tensor.Factory{})
	if err != nil {
		return fmt.Errorf("the folder would not load: %w", err)
	}
	have := shapes(model)
	keys := slices.Sorted(maps.Keys(have))
	if err := rebuilt.dropAbsent(keys); err != nil {
		return err
	}
	want := shapes(rebuilt.Model)
	for _, key := range slices.Concat(keys, slices.Sorted(maps.Keys(want))) {
		if have[key] != want[key] {
			return fmt.Errorf("%s cannot describe this model: %q is %s and would be %s; use state.Save",
				ConfigFile, key, cmp.Or(have[key], "absent"), cmp.Or(want[key], "absent"))
		}
	}
	return nil
}

func shapes(model module.Module) map[string]string {
	byKey := map[string]string{}
	for key, p := range module.Parameters(model) {
		byKey[key] = fmt.Sprint(p.Stored().Shape())
	}
	return byKey
}

// write puts the weights first, since their options may still refuse the model.
func (d Description) write(folder string, model module.Module, files map[string][]byte) error {
	saveWeights := func(m module.Module, inner string, options ...state.SaveOption) error {
		if err := os.MkdirAll(filepath.Join(folder, inner), 0o777); err != nil {
			return err
		}
		return state.Save(filepath.Join(folder, inner, weightsFile), m, options...)
	}
	if err := saveWeights(model, "", append(d.Weights, outside(d.parts))...); err != nil {
		return err
	}
	savePart := func(child module.Module, inner string) error { return saveWeights(child, inner) }
	if err := forParts(model, d.parts, savePart); err != nil {
		return err
	}
	return WriteFiles(folder, files)
}

// WriteFiles replaces each of a folder's small files in one step, and removes those that are nil.
func WriteFiles(folder string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(folder, name)
		if content == nil {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		err := state.WriteFile(path, func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
