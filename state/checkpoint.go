package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// The layout of a training checkpoint, which docs/files.md describes. Files of every version must keep opening.
const (
	checkpointVersion = 1

	versionKey = reservedMetadata + "checkpoint"
	frozenKey  = reservedMetadata + "frozen"
	partsKey   = reservedMetadata + "parts"

	modelPrefix  = "model."
	partPrefix   = "part."
	valuePrefix  = "value."
	streamPrefix = "stream."
	generatorKey = "generator"
)

// Part is something beside the model that a run needs to go on: an optimizer, a schedule, an average, a loader.
type Part interface {
	StateDict() (map[string]*tensor.Tensor, error)
	// LoadStateDict takes what StateDict returned, on any device, and changes nothing if it fails.
	LoadStateDict(map[string]*tensor.Tensor) error
}

// Checkpoint names all that a training run needs to go on. The same value saves the run and restores it.
// Along with the model's state go its frozen flags, its random streams and the default generator.
type Checkpoint struct {
	Model module.Module
	// Parts are saved under their names, which have no dots.
	Parts map[string]Part
	// Values are pointers to plain data, such as a vocabulary, a position or a configuration. They are saved as JSON,
	// and Save fails for one that would not come back the same. [ReadValue] gets one before there is a model.
	Values map[string]any
}

// Save writes one file, atomically and durably. It is a safetensors file whatever its extension.
// Nothing may change the run meanwhile.
func (c Checkpoint) Save(path string) error {
	return wrap("save checkpoint", path, c.save(path))
}

func (c Checkpoint) save(path string) error {
	slots, names, err := c.validate()
	if err != nil {
		return err
	}
	items := prefixed(modelPrefix, itemsOfSlots(slots))
	for _, name := range names {
		dict, err := c.Parts[name].StateDict()
		if err != nil {
			return fmt.Errorf("part %q: %w", name, err)
		}
		part, err := itemsOfDict(dict)
		if err != nil {
			return fmt.Errorf("part %q: %w", name, err)
		}
		// A part's tensors are its own once restored, so none is tied to the model's or another's.
		for i := range part {
			if err := guard(part[i].key, func() error { part[i].tensor = plain(part[i].tensor); return nil }); err != nil {
				return fmt.Errorf("part %q: %w", name, err)
			}
		}
		items = append(items, prefixed(partPrefix+name+".", part)...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		text, err := encodeValue(c.Values[name])
		if err != nil {
			return fmt.Errorf("value %q: %w", name, err)
		}
		items = append(items, item{key: valuePrefix + name, tensor: tensor.FromSlice(text)})
	}
	for _, s := range streamsOf(c.Model) {
		data, err := s.generator.MarshalBinary()
		if err != nil {
			return fmt.Errorf("%q: %w", s.key, err)
		}
		items = append(items, item{key: s.key, tensor: tensor.FromSlice(data)})
	}
	frozen := []string{}
	for _, slot := range slots {
		if slot.parameter != nil && !slot.parameter.Trainable() {
			frozen = append(frozen, slot.keys...)
		}
	}
	outputs, err := outputsOf(items, nil)
	if err != nil {
		return err
	}
	metadata := map[string]string{versionKey: strconv.Itoa(checkpointVersion), frozenKey: jsonList(frozen), partsKey: jsonList(names)}
	return saveOneFile(path, formatSafetensors, outputs, metadata)
}

// validate returns the model's slots and the sorted names of the parts.
func (c Checkpoint) validate() ([]*slot, []string, error) {
	names := slices.Sorted(maps.Keys(c.Parts))
	for _, name := range names {
		if name == "" || strings.Contains(name, ".") {
			return nil, nil, fmt.Errorf("part %q: a name must be a word without dots", name)
		}
		if isNil(c.Parts[name]) {
			return nil, nil, fmt.Errorf("part %q is nil", name)
		}
	}
	slots, err := slotsOf(c.Model)
	return slots, names, err
}

type stream struct {
	key       string
	generator *tensor.Generator
}

func streamsOf(model module.Module) []stream {
	streams := []stream{{generatorKey, tensor.DefaultGenerator()}}
	for key, generator := range module.Streams(model) {
		streams = append(streams, stream{streamPrefix + key, generator})
	}
	return streams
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
