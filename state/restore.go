package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Restore puts the run back as it was when path was saved, with no gradients. The model's keys and streams and the
// names of the parts must be just those in the file; the file may have more values than are asked for.
// On any error all is as it was, except on the other ranks of a divided model.
func (c Checkpoint) Restore(path string) error {
	if portion := c.portion(); portion != nil {
		return wrap("restore checkpoint", path, c.restorePortion(portion, path))
	}
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = f.refusePortion(); err == nil {
		err = c.restore(f)
	}
	return wrap("restore checkpoint", f.name, err)
}

func (c Checkpoint) restore(f *File) (err error) {
	names, err := c.partNames()
	if err != nil {
		return err
	}
	models, err := c.stageModels(f, names)
	if err != nil {
		return err
	}
	setGenerator, err := f.stageStream(generatorKey, tensor.DefaultGenerator())
	if err != nil {
		return err
	}
	assignments := []func(){setGenerator}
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
	for _, m := range models {
		m.restoreFrozen(&undo)
	}
	// Optimizers go first, so that a scheduler has the last word on the rate.
	slices.SortStableFunc(names, func(a, b string) int { return c.turn(a) - c.turn(b) })
	for _, name := range names {
		if err := restorePart(c.Parts[name], f.itemsUnder(partPrefix+name+"."), &undo); err != nil {
			return fmt.Errorf("part %q: %w", name, err)
		}
	}
	for _, m := range models {
		if err := m.plan.commit(); err != nil {
			return m.blame(err)
		}
	}
	for _, m := range models {
		assignments = append(assignments, m.streams...)
		m.restorePins()
		module.ZeroGrad(m.model) // They belong to weights that are gone.
	}
	for _, assign := range assignments {
		assign()
	}
	return nil
}

func (c Checkpoint) turn(part string) int {
	if _, ok := c.Parts[part].(optimizer); ok {
		return 0
	}
	return 1
}

// stageModels checks that the file is of a run with these parts, and reads its models.
func (c Checkpoint) stageModels(f *File, names []string) ([]stagedModel, error) {
	if err := f.checkVersion(); err != nil {
		return nil, err
	}
	if saved, err := f.list(partsKey); err != nil {
		return nil, err
	} else if !slices.Equal(names, saved) {
		return nil, fmt.Errorf("it has the parts %q, and the run has %q: to take only the model, use state.Load", saved, names)
	}
	models, err := c.models(names)
	if err != nil {
		return nil, err
	}
	if f.isVersion1() {
		models = models[:1]
	} else if saved, err := f.list(trainedKey); err != nil {
		return nil, err
	} else if have := trainedBy(models); !slices.Equal(have, saved) {
		return nil, fmt.Errorf("in it the parts %q train something outside Model, and in the run %q do", saved, have)
	}
	staged := make([]stagedModel, len(models))
	for i, m := range models {
		if staged[i], err = m.stage(f); err != nil {
			return nil, m.blame(err)
		}
	}
	return staged, nil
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
