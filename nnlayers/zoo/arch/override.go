package arch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/strut/strut/nnlayers/zoo/internal/configjson"
)

// WithSettings returns the folder as if its config.json had these settings. Building a model from
// it fails if one of them is neither in the file nor read by the architecture.
func (f *Folder) WithSettings(settings Settings) (*Folder, error) {
	if len(settings) == 0 {
		return f, nil
	}
	changed, err := f.with(settings)
	if err != nil {
		return nil, err
	}
	for key := range settings {
		if _, inFile := f.settings[key]; !inFile {
			changed.unread[key] = true
		}
	}
	return changed, nil
}

func (f *Folder) with(settings Settings) (*Folder, error) {
	config, err := configjson.Merged(f.settings, settings)
	if err != nil {
		return nil, err
	}
	changed, err := parseFolder(config, f.read)
	if err != nil {
		return nil, err
	}
	changed.newHead, changed.labels, changed.unread = f.newHead, f.labels, map[string]bool{}
	maps.Copy(changed.unread, f.unread)
	return changed, nil
}

// markRead notes the overriding settings that config has a field for, or that supported lists.
func (f *Folder) markRead(config any, supported Supported) {
	maps.DeleteFunc(f.unread, func(key string, _ bool) bool {
		alone, _ := json.Marshal(Settings{key: nil})
		strict := json.NewDecoder(bytes.NewReader(alone))
		strict.DisallowUnknownFields()
		_, listed := supported[key]
		return listed || strict.Decode(reflect.New(reflect.TypeOf(config)).Interface()) == nil
	})
}

func (f *Folder) checkOverrides(extras *Extras) error {
	for _, key := range slices.Sorted(maps.Keys(f.unread)) {
		if _, kept := extras.KeptSettings[key]; !kept {
			return fmt.Errorf("the setting %q cannot be overridden: %s models have none of that name",
				key, f.Name)
		}
	}
	return nil
}
