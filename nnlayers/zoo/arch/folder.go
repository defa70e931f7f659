package arch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/state"
)

// ConfigFile is the file that names a folder's architecture.
const ConfigFile = "config.json"

// A Folder is a model's config.json and the small files beside it.
type Folder struct {
	// Name is the model_type, or timm's architecture.
	Name string

	classes  []string
	config   []byte
	settings map[string]json.RawMessage
	read     func(file string) ([]byte, error)

	newHead bool
	labels  []string        // of the new head
	unread  map[string]bool // overriding settings that neither config.json nor a Decode knows
}

// Open reads config.json. For a file that the folder lacks, read's error is [fs.ErrNotExist].
func Open(read func(file string) ([]byte, error)) (*Folder, error) {
	config, err := read(ConfigFile)
	if err != nil {
		return nil, err
	}
	return parseFolder(config, read)
}

func parseFolder(config []byte, read func(file string) ([]byte, error)) (*Folder, error) {
	var kind struct {
		Transformers string   `json:"model_type"`
		Timm         string   `json:"architecture"`
		Classes      []string `json:"architectures"`
	}
	f := &Folder{config: config, read: read}
	err := cmp.Or(state.DecodeJSON(config, &kind), state.DecodeJSON(config, &f.settings))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ConfigFile, err)
	}
	f.Name, f.classes = cmp.Or(kind.Transformers, kind.Timm), kind.Classes
	if kind.Transformers == "timm_wrapper" { // a timm model that transformers saved
		f.Name = kind.Timm
	}
	return f, nil
}

// HasClass reports whether config.json's architectures has a class with that ending.
func (f *Folder) HasClass(suffix string) bool {
	return slices.ContainsFunc(f.classes, func(c string) bool { return strings.HasSuffix(c, suffix) })
}

// Supported lists the values, as JSON, that settings may have, the usual one first. A setting may
// always be null or absent, and one with no values must be.
type Supported map[string][]string

// Decode fills in config, which holds the defaults, from config.json. It fails if a setting has a
// value that is not supported, or if the model is quantized.
func (f *Folder) Decode(config any, supported Supported) error {
	if err := f.check("quantization_config", supported["quantization_config"]); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(supported)) {
		if err := f.check(key, supported[key]); err != nil {
			return err
		}
	}
	if err := state.DecodeJSON(f.config, config); err != nil {
		return fmt.Errorf("%s: %w", ConfigFile, err)
	}
	f.markRead(config, supported)
	return nil
}

func (f *Folder) check(key string, values []string) error {
	var given any
	if raw, ok := f.settings[key]; ok {
		if err := json.Unmarshal(raw, &given); err != nil {
			return fmt.Errorf("%s: %s: %w", ConfigFile, key, err)
		}
	}
	value, _ := json.Marshal(given) // in one spelling: 0.0 becomes 0
	switch {
	case given == nil || slices.Contains(values, string(value)):
		return nil
	case len(values) == 0:
		return fmt.Errorf("%s: %s is not supported", ConfigFile, key)
	}
	return fmt.Errorf("%s: %s is %.80s, and only %s is supported", ConfigFile, key, value, values[0])
}

// ReadJSON decodes another file, such as "1_Pooling/config.json", if the folder has it.
func (f *Folder) ReadJSON(file string, into any) (found bool, err error) {
	data, err := f.read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := state.DecodeJSON(data, into); err != nil {
		return true, fmt.Errorf("%s: %w", file, err)
	}
	return true, nil
}

// The limits are far above any real model's, and stop a damaged config.json from using up memory.
// Weights need none: they take no memory until a file with their shapes is read.
const mostLayers, widestHead = 4096, 65536

// CheckLayers refuses a stack of more than 4,096 layers.
func CheckLayers(counts ...int) error {
	for _, count := range counts {
		if count > mostLayers {
			return fmt.Errorf("%d layers are more than the limit of %d", count, mostLayers)
		}
	}
	return nil
}

// CheckHeadWidth refuses attention heads of more than 65,536 features. Call it before making a
// table of that size, such as rotary frequencies.
func CheckHeadWidth(width int) error {
	if width > widestHead {
		return fmt.Errorf("heads of %d features are wider than the limit of %d", width, widestHead)
	}
	return nil
}
