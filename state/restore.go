package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/module"
)

// Restore puts the run back as it was when path was saved, with no gradients. The model's keys and streams and the
// names of the parts must be just those in the file; the file may have more values than are asked for.
// On any error all is as it was.
func (c Checkpoint) Restore(path string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return wrap("restore checkpoint", f.name, c.restore(f))
}

func (c Checkpoint) restore(f *File) (err error) {
	slots, names, err := c.validate()
	if err != nil {
		return err
	}
	if err := f.checkVersion(); err != nil {
		return err
	}
	var savedNames, frozen []string
	for key, list := range map[string]*[]string{partsKey: &savedNames, frozenKey: &frozen} {
		if err := json.Unmarshal([]byte(f.contents.Metadata[key]), list); err != nil {
			return fmt.Errorf("corrupt metadata %q: %w", key, err)
		}
	}
	if !slices.Equal(names, savedNames) {
		return fmt.Errorf("it has the parts %q, and the run has %q: to take only the model, use state.Load", savedNames, names)
	}
	plan, err := stage(c.Model, f.itemsUnder(modelPrefix), nil, &settings{})
	if err != nil {
		return err
	}
	assignments, err := c.stageStreams(f)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		assign, err := f.stageValue(name, c.Values[name], (*json.Decoder).DisallowUnknownFields)
		if err != nil {
			return err
		}
		assignments = append(assignments, assign)
	}

	// Only a part can tell whether its state fits it, so these steps are undone if a later one fails.
	// The frozen flags come first, since an optimizer may look at them.
	var undo []func() error
	defer func() {
		if err != nil {
			for _, step := range slices.Backward(undo) {
				err = errors.Join(err, step())
			}
		}
	}()
	restoreFrozen(slots, frozen, &undo)
	for _, name := range names {
		if err := restorePart(c.Parts[name], f.itemsUnder(partPrefix+name+"."), &undo); err != nil {
			return fmt.Errorf("part %q: %w", name, err)
		}
	}
	if err := plan.commit(); err != nil {
		return err
	}
	for _, assign := range assignments {
		assign()
	}
	module.ZeroGrad(c.Model) // They belong to weights that are gone.
	return nil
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

// stageStreams returns the functions that set the default generator and the model's streams.
func (c Checkpoint) stageStreams(f *File) ([]func(), error) {
	streams := streamsOf(c.Model)
	var have, saved []string
	for _, s := range streams[1:] {
		have = append(have, strings.TrimPrefix(s.key, streamPrefix))
	}
	for _, it := range f.itemsUnder(streamPrefix) {
		saved = append(saved, it.key)
	}
	slices.Sort(have)
	if slices.Sort(saved); !slices.Equal(have, saved) {
		return nil, fmt.Errorf("it has the random streams %q, and the model has %q", saved, have)
	}
	var assignments []func()
	for _, s := range streams {
		data, err := f.bytes(s.key)
		if err == nil {
			err = s.generator.Clone().UnmarshalBinary(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", s.key, err)
		}
		assignments = append(assignments, func() { _ = s.generator.UnmarshalBinary(data) }) // The clone took it.
	}
	return assignments, nil
}

// restoreFrozen does not use SetTrainable, which drops a gradient for good.
func restoreFrozen(slots []*slot, frozen []string, undo *[]func() error) {
	isFrozen := make(map[string]bool, len(frozen))
	for _, key := range frozen {
		isFrozen[key] = true
	}
	for _, slot := range slots {
		if trainable := !isFrozen[slot.keys[0]]; slot.parameter != nil && slot.parameter.Trainable() != trainable {
			raw(slot.tensor).SetRequiresGrad(trainable)
			*undo = append(*undo, func() error { raw(slot.tensor).SetRequiresGrad(!trainable); return nil })
		}
	}
}

func restorePart(part Part, items []item, undo *[]func() error) error {
	if err := readAll(items); err != nil {
		return err
	}
	current, err := part.StateDict()
	if err != nil {
		return err
	}
	backup, err := itemsOfDict(current)
	if err != nil {
		return err
	}
	if err := replaceEach(backup, clone); err != nil {
		return err
	}
	if err := part.LoadStateDict(dictOf(items)); err != nil {
		return err
	}
	*undo = append(*undo, func() error { return part.LoadStateDict(dictOf(backup)) })
	return nil
}
