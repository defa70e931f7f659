package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Dict is a state dict: tensors by key. Tied keys hold the same pointer.
type Dict = map[string]*tensor.Tensor

// Snapshot returns copies of a model's parameters and saved buffers, on their devices, under every key that reaches
// them. Later training does not change it, so it can keep the best weights so far.
func Snapshot(model module.Module, options ...Option) (Dict, error) {
	dict, err := snapshot(model, settingsOf(options))
	return dict, wrap("snapshot", "model", err)
}

func snapshot(model module.Module, s *settings) (Dict, error) {
	slots, err := slotsOf(model)
	if err != nil {
		return nil, err
	}
	items, err := outgoing(itemsOfSlots(slots), s)
	if err != nil {
		return nil, err
	}
	if err := s.readQuantized(items); err != nil {
		return nil, err
	}
	if err := replaceEach(items, clone); err != nil {
		return nil, err
	}
	return dictOf(items), nil
}

func clone(t *tensor.Tensor) (*tensor.Tensor, error) { return inner.Unmarked(t).Clone(), nil }

// Read returns all the tensors of a file in any format. It is [Open], then [File.Dict].
func Read(path string, options ...Option) (Dict, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Dict(options...)
}

// Write saves tensors, sorted by key, as [Save] does a model's. But every key is written: in a format that cannot
// share storage, tied keys each get a copy.
func Write(path string, dict Dict, options ...SaveOption) error {
	items, err := itemsOfDict(dict)
	if err == nil {
		err = save(path, items, saveSettingsOf(options))
	}
	return wrap("save", path, err)
}

func readDict(items []item, s *settings) (Dict, error) {
	items, err := s.rename(items)
	if err != nil {
		return nil, err
	}
	if items, err = s.keepTuned(s.filter(items)); err != nil {
		return nil, err
	}
	if err := s.readTransformed(items); err != nil {
		return nil, err
	}
	if err := s.readQuantized(items); err != nil {
		return nil, err
	}
	return dictOf(items), nil
}

// readTransformed applies the transforms, if there are any, for which it reads the items.
func (s *settings) readTransformed(items []item) error {
	if len(s.transforms) == 0 {
		return nil
	}
	if err := readAll(items); err != nil {
		return err
	}
	return s.transform(items)
}

// replaceEach maps tensors that are in memory, tied ones once.
func replaceEach(items []item, replace func(*tensor.Tensor) (*tensor.Tensor, error)) error {
	for i, first := range firstOfTies(items) {
		it := &items[i]
		if first != i {
			it.tensor = items[first].tensor
		} else if err := guard(it.key, func() (err error) { it.tensor, err = replace(it.tensor); return err }); err != nil {
			return err
		}
	}
	return nil
}

func dictOf(items []item) Dict {
	dict := make(Dict, len(items))
	for _, it := range items {
		dict[it.key] = it.tensor
	}
	return dict
}

func itemsOfDict(dict Dict) ([]item, error) {
	items := make([]item, 0, len(dict))
	for _, key := range slices.Sorted(maps.Keys(dict)) {
		if dict[key] == nil {
			return nil, fmt.Errorf("tensor %q is nil", key)
		}
		items = append(items, item{key: key, tensor: dict[key]})
	}
	return items, nil
}
