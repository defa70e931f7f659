package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/durable"
	"github.com/strut/strut/tensor"
)

// The layout of a training checkpoint, which docs/internals/files.md describes.
// Files of every version must keep opening.
const (
	checkpointVersion = 2

	formatKey  = "format"
	versionKey = reservedMetadata + "checkpoint"
	partsKey   = reservedMetadata + "parts"
	trainedKey = reservedMetadata + "trained"
	frozenList = "frozen"
	pinnedList = "pinned"

	modelPrefix   = "model."
	trainedPrefix = "trained."
	partPrefix    = "part."
	valuePrefix   = "value."
	streamPrefix  = "stream."
	generatorKey  = "generator"
)

// Part is something beside the model that a run needs to go on: an optimizer, a schedule, an average, a loader.
// If it has a method Trains() module.Module, as an optimizer does, that model is saved too.
type Part interface {
	StateDict() (map[string]*tensor.Tensor, error)
	// LoadStateDict takes what StateDict returned, on any device, and changes nothing if it fails.
	LoadStateDict(map[string]*tensor.Tensor) error
}

// Checkpoint names all that a training run needs to go on. The same value saves the run and restores it.
// Along with the model's state go its frozen flags, its pins, its random streams and the default generator.
type Checkpoint struct {
	Model module.Module
	// Parts are saved under their names, which have no dots.
	Parts map[string]Part
	// Values are pointers to plain data, such as a vocabulary, a position or a configuration. They are saved as JSON,
	// and Save fails for one that would not come back the same. [ReadValue] gets one before there is a model.
	Values map[string]any
	// AllowNonFinite lets Save write a model with a NaN, or with an infinity in a trainable parameter.
	AllowNonFinite bool
}

// Save writes one file, atomically and durably. It is a safetensors file whatever its extension.
// It refuses a model that has diverged, and leaves the old file. Nothing may change the run meanwhile.
//
// For a sharded or pipelined model Save and Restore are collective, and each rank has a file: rank 0
// has path, and the others add ".rank1" and so on.
func (c Checkpoint) Save(path string) error {
	if portion := c.portion(); portion != nil {
		return wrap("save checkpoint", path, c.savePortion(portion, path))
	}
	write, err := c.filler(nil)
	if err == nil {
		err = durable.Write(path, write)
	}
	return wrap("save checkpoint", path, err)
}

// filler returns what writes the run, with marks among the metadata.
func (c Checkpoint) filler(marks map[string]string) (filler, error) {
	names, err := c.partNames()
	if err != nil {
		return nil, err
	}
	models, err := c.models(names)
	if err != nil {
		return nil, err
	}
	metadata := map[string]string{
		formatKey: "pt", versionKey: strconv.Itoa(checkpointVersion),
		partsKey: jsonList(names), trainedKey: jsonList(trainedBy(models)),
	}
	maps.Copy(metadata, marks)
	var items []item
	for _, m := range models {
		own, err := m.save(metadata)
		if err == nil && !c.AllowNonFinite {
			err = m.checkFinite()
		}
		if err != nil {
			return nil, m.blame(err)
		}
		items = append(items, own...)
	}
	for _, name := range names {
		dict, err := c.Parts[name].StateDict()
		if err != nil {
			return nil, fmt.Errorf("part %q: %w", name, err)
		}
		part, err := itemsOfDict(dict)
		if err != nil {
			return nil, fmt.Errorf("part %q: %w", name, err)
		}
		// A part's tensors are its own once restored, so none is tied to the model's or another's.
		for i := range part {
			if err := guard(part[i].key, func() error { part[i].tensor = inner.Unmarked(part[i].tensor); return nil }); err != nil {
				return nil, fmt.Errorf("part %q: %w", name, err)
			}
		}
		items = append(items, prefixed(partPrefix+name+".", part)...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		text, err := encodeValue(c.Values[name])
		if err != nil {
			return nil, fmt.Errorf("value %q: %w", name, err)
		}
		items = append(items, item{key: valuePrefix + name, tensor: tensor.FromSlice(text)})
	}
	generator, err := streamItem(generatorKey, tensor.DefaultGenerator())
	if err != nil {
		return nil, err
	}
	outputs, err := new(settings).outputsOf(append(items, generator), formatSafetensors)
	if err != nil {
		return nil, err
	}
	return fillerOf(formatSafetensors, withChecksums(outputs, metadata), metadata)
}

// partNames returns them sorted.
func (c Checkpoint) partNames() ([]string, error) {
	names := slices.Sorted(maps.Keys(c.Parts))
	for _, name := range names {
		if name == "" || strings.Contains(name, ".") {
			return nil, fmt.Errorf("part %q: a name must be a word without dots", name)
		}
		if isNil(c.Parts[name]) {
			return nil, fmt.Errorf("part %q is nil", name)
		}
	}
	return names, nil
}

// trainedBy returns the names of the parts that brought in a model.
func trainedBy(models []heldModel) (names []string) {
	for _, m := range models[1:] {
		names = append(names, m.part)
	}
	return names
}

func prefixed(prefix string, items []item) []item {
	for i := range items {
		items[i].key = prefix + items[i].key
	}
	return items
}

func jsonList(names []string) string {
	text, _ := json.Marshal(append([]string{}, names...)) // Strings cannot fail.
	return string(text)
}

func (f *File) isCheckpoint() bool { return f.contents.Metadata[versionKey] != "" }

func (f *File) isVersion1() bool { return f.contents.Metadata[versionKey] == "1" }

func (f *File) checkVersion() error {
	text := f.contents.Metadata[versionKey]
	switch version, err := strconv.Atoi(text); {
	case !f.isCheckpoint():
		return errors.New("it is not a training checkpoint: for weights alone, use state.Load")
	case err != nil || version < 1:
		return fmt.Errorf("corrupt checkpoint version %q", text)
	case version > checkpointVersion:
		return fmt.Errorf("its checkpoint format is version %d, newer than the %d that this program reads: upgrade Strut", version, checkpointVersion)
	}
	return nil
}
