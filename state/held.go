package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// An optimizer is a part that trains a model.
type optimizer interface{ Trains() module.Module }

// A heldModel is one of a checkpoint's models, with all that is saved of it.
type heldModel struct {
	model module.Module
	part  string // the optimizer that brought it in, or empty for Checkpoint.Model
	slots []*slot
}

// key returns where one of the model's things stands among the tensors.
func (m heldModel) key(name string) string {
	if m.part == "" {
		return name
	}
	return trainedPrefix + m.part + "." + name
}

func (m heldModel) metadataKey(name string) string { return reservedMetadata + m.key(name) }

func (m heldModel) blame(err error) error {
	if err == nil || m.part == "" {
		return err
	}
	return fmt.Errorf("the model of part %q: %w", m.part, err)
}

// models returns c.Model, and then the model of each of the named parts that is inside none before it.
func (c Checkpoint) models(parts []string) ([]heldModel, error) {
	candidates := []heldModel{{model: c.Model}}
	for _, name := range parts {
		if o, ok := c.Parts[name].(optimizer); ok {
			candidates = append(candidates, heldModel{model: o.Trains(), part: name})
		}
	}
	var models []heldModel
	held := map[module.Module]bool{}
	for _, m := range candidates {
		var err error
		if m.slots, err = slotsOf(m.model); err != nil {
			return nil, m.blame(err)
		}
		if held[m.model] {
			continue
		}
		for _, inner := range module.Modules(m.model) {
			held[inner] = true
		}
		models = append(models, m)
	}
	return models, nil
}

// save returns the model's tensors and streams, and adds its frozen parameters and pins to metadata.
func (m heldModel) save(metadata map[string]string) ([]item, error) {
	items := prefixed(m.key(modelPrefix), itemsOfSlots(m.slots))
	for key, generator := range module.Streams(m.model) {
		it, err := streamItem(m.key(streamPrefix)+key, generator)
		if err != nil {
			return nil, err
		}
		items = append(items, it)
	}
	var frozen, pinned []string
	for _, slot := range m.slots {
		if slot.parameter != nil && !slot.parameter.Trainable() {
			frozen = append(frozen, slot.keys...)
		}
	}
	for key, inner := range module.Modules(m.model) {
		if module.Pinned(inner) {
			pinned = append(pinned, key)
		}
	}
	metadata[m.metadataKey(frozenList)], metadata[m.metadataKey(pinnedList)] = jsonList(frozen), jsonList(pinned)
	return items, nil
}

// checkFinite refuses a model that has diverged. Only what trains cannot be infinite: a mask or a bound may.
func (m heldModel) checkFinite() error {
	for _, slot := range m.slots {
		err := guard(slot.keys[0], func() error {
			t := inner.Unmarked(slot.tensor)
			canDiverge := t.DType().IsFloat() && t.Encoding() == tensor.Dense
			if !canDiverge || math.Abs(t.Sum().Item()) <= math.MaxFloat64 {
				return nil
			}
			trains := slot.parameter != nil && slot.parameter.Trainable()
			if t.IsNaN().Any().Item() != 0 || trains && t.IsInf().Any().Item() != 0 {
				return errNotFinite
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var errNotFinite = errors.New("it holds NaN or infinity, so nothing was saved and any earlier checkpoint stands; " +
	"if that is meant, set Checkpoint.AllowNonFinite")

// A stagedModel is what a file has for a model, read and checked.
type stagedModel struct {
	heldModel
	plan           *loadPlan
	streams        []func()
	frozen, pinned map[string]bool // pinned is nil for a version 1 file
}

func (m heldModel) stage(f *File) (s stagedModel, err error) {
	s.heldModel = m
	if s.frozen, err = f.set(m.metadataKey(frozenList)); err != nil {
		return s, err
	}
	if !f.isVersion1() {
		if s.pinned, err = f.set(m.metadataKey(pinnedList)); err != nil {
			return s, err
		}
	}
	if s.plan, err = stage(m.model, f.itemsUnder(m.key(modelPrefix)), nil, &settings{restoring: true}); err != nil {
		return s, err
	}
	streams := maps.Collect(module.Streams(m.model))
	var saved []string
	for _, it := range f.itemsUnder(m.key(streamPrefix)) {
		saved = append(saved, it.key)
	}
	slices.Sort(saved)
	if have := slices.Sorted(maps.Keys(streams)); !slices.Equal(have, saved) {
		return s, fmt.Errorf("it has the random streams %q, and the model has %q", saved, have)
	}
	for _, key := range saved {
		assign, err := f.stageStream(m.key(streamPrefix)+key, streams[key])
		if err != nil {
			return s, err
		}
		s.streams = append(s.streams, assign)
	}
	return s, nil
}

// restoreFrozen does not use SetTrainable, which drops a gradient for good.
func (s stagedModel) restoreFrozen(undo *[]func() error) {
	for _, slot := range s.slots {
		if trainable := !s.frozen[slot.keys[0]]; slot.parameter != nil && slot.parameter.Trainable() != trainable {
			inner.Of(slot.tensor).SetRequiresGrad(trainable)
			*undo = append(*undo, func() error { inner.Of(slot.tensor).SetRequiresGrad(!trainable); return nil })
		}
	}
}

// restorePins first unpins, since that reaches into children, which may have pins of their own.
func (s stagedModel) restorePins() {
	if s.pinned == nil {
		return
	}
	root, _ := s.model.(interface{ Training() bool })
	training := module.Pinned(s.model) || root == nil || root.Training()
	for key, m := range module.Modules(s.model) {
		if module.Pinned(m) && !s.pinned[key] {
			if module.Unpin(m); training {
				module.Train(m)
			}
		}
	}
	for key, m := range module.Modules(s.model) {
		if s.pinned[key] && !module.Pinned(m) {
			module.PinEval(m)
		}
	}
}

func streamItem(key string, generator *tensor.Generator) (item, error) {
	data, err := generator.MarshalBinary()
	if err != nil {
		return item{}, fmt.Errorf("%q: %w", key, err)
	}
	return item{key: key, tensor: tensor.FromSlice(data)}, nil
}

// stageStream returns the function that sets generator.
func (f *File) stageStream(key string, generator *tensor.Generator) (func(), error) {
	data, err := f.bytes(key)
	if err == nil {
		err = generator.Clone().UnmarshalBinary(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%q: %w", key, err)
	}
	return func() { _ = generator.UnmarshalBinary(data) }, nil // The clone took it.
}

func (f *File) list(metadataKey string) (names []string, err error) {
	if err := json.Unmarshal([]byte(f.contents.Metadata[metadataKey]), &names); err != nil {
		return nil, fmt.Errorf("corrupt metadata %q: %w", metadataKey, err)
	}
	return names, nil
}

func (f *File) set(metadataKey string) (map[string]bool, error) {
	names, err := f.list(metadataKey)
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set, err
}

func (f *File) itemsUnder(prefix string) []item {
	var items []item
	for _, t := range f.contents.Tensors {
		if key, under := strings.CutPrefix(t.Key, prefix); under {
			items = append(items, item{key: key, stored: t})
		}
	}
	return items
}
