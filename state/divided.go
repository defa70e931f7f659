package state

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
)

// This file is for models that grad/dist has sharded or pipelined, of which a rank has a portion.

const (
	portionKey = reservedMetadata + "portion" // such as "rank 1 of 4"
	saveKey    = reservedMetadata + "save"    // a random number that the files of one save share
)

// refuseDivided keeps a portion of a model from being taken for the whole.
func refuseDivided(items []item, advice string) error {
	for _, it := range items {
		if it.tensor != nil && inner.Of(it.tensor).Portion() != nil {
			return fmt.Errorf("%q is of a model that is divided among ranks; %s", it.key, advice)
		}
	}
	return nil
}

// portion returns that of any divided parameter in the run, or nil.
func (c Checkpoint) portion() (found core.Portion) {
	names, _ := c.partNames() // saving and restoring report these errors
	models, _ := c.models(names)
	for _, m := range models {
		for _, slot := range m.slots {
			found = cmp.Or(found, inner.Of(slot.tensor).Portion())
		}
	}
	return found
}

func nameOf(p core.Portion) string { return fmt.Sprintf("rank %d of %d", p.Rank(), p.Size()) }

// pathOf leaves rank 0's file at path, so that a program finds the checkpoint and its values there.
func pathOf(p core.Portion, path string) string {
	if p.Rank() == 0 {
		return path
	}
	return fmt.Sprintf("%s.rank%d", path, p.Rank())
}

// savePortion writes this rank's file, and fails on all ranks if it does on one.
func (c Checkpoint) savePortion(p core.Portion, path string) error {
	// First, so that a rank that saves alone replaces no file, nor does any if one has diverged.
	numbers, err := p.Exchange("Checkpoint.Save", float64(rand.Uint32()), c.checkFinite())
	if err != nil {
		return err
	}
	marks := map[string]string{portionKey: nameOf(p), saveKey: fmt.Sprint(uint32(numbers[0]))}
	_, err = p.Exchange("the end of Save", 0, c.save(pathOf(p, path), marks))
	return err
}

func (c Checkpoint) checkFinite() error {
	names, _ := c.partNames() // portion has found the models
	models, _ := c.models(names)
	for _, m := range models {
		if err := m.checkFinite(); err != nil && !c.AllowNonFinite {
			return m.blame(err)
		}
	}
	return nil
}

// restorePortion reads this rank's file, provided that all ranks have theirs from one save.
func (c Checkpoint) restorePortion(p core.Portion, path string) error {
	var number float64
	f, err := Open(pathOf(p, path))
	if err == nil {
		defer f.Close()
		if saved := f.contents.Metadata[portionKey]; saved != nameOf(p) {
			err = fmt.Errorf("%s was saved by %s, and this is %s",
				f.name, cmp.Or(saved, "a run whose model was not divided"), nameOf(p))
		} else {
			number, err = strconv.ParseFloat(f.contents.Metadata[saveKey], 64)
		}
	}
	numbers, err := p.Exchange("Checkpoint.Restore", number, err)
	if err != nil {
		return err
	}
	if slices.Min(numbers) != slices.Max(numbers) {
		return errors.New("the ranks' files are from different saves, as when a job ends during one")
	}
	_, err = p.Exchange("the end of Restore", 0, c.restore(f))
	return err
}

// refusePortion is for readers that want a whole model.
func (f *File) refusePortion() error {
	if saved := f.contents.Metadata[portionKey]; saved != "" {
		return fmt.Errorf("it has only the portion of a divided model that %s had; "+
			"divide the model as that run did, and then call Checkpoint.Restore", saved)
	}
	return nil
}
