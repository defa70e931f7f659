package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/state/internal/durable"
)

// This file is for models that grad/dist has sharded or pipelined, of which a rank has a portion.

const (
	portionKey = reservedMetadata + "portion" // such as "rank 1 of 4"
	saveKey    = reservedMetadata + "save"    // a random number that the files of one save share
	shapesKey  = reservedMetadata + "shapes"  // of the whole parameters
)

// refuseDivided keeps a portion of a model from being taken for the whole.
func refuseDivided(items []item, advice string) error {
	for _, it := range items {
		if it.tensor != nil && inner.Of(it.tensor).Portion() != nil {
			return inner.Of(it.tensor).RefuseDivided(it.key, advice)
		}
	}
	return nil
}

// portions yields each divided parameter in the run, with its key in the file.
func (c Checkpoint) portions(yield func(string, core.Portion) bool) {
	names, _ := c.partNames() // saving and restoring report these errors
	models, _ := c.models(names)
	for _, m := range models {
		for _, slot := range m.slots {
			p := inner.Of(slot.tensor).Portion()
			if p != nil && !yield(m.key(modelPrefix)+slot.keys[0], p) {
				return
			}
		}
	}
}

// portion returns any of the portions, or nil.
func (c Checkpoint) portion() core.Portion {
	for _, p := range c.portions {
		return p
	}
	return nil
}

func nameOf(p core.Portion) string { return fmt.Sprintf("rank %d of %d", p.Rank(), p.Size()) }

// pathOf leaves rank 0's file at path, so that a program finds the checkpoint and its values there.
func pathOf(p core.Portion, path string) string {
	if p.Rank() == 0 {
		return path
	}
	return fmt.Sprintf("%s.rank%d", path, p.Rank())
}

// savePortion replaces this rank's file, but only once all ranks have theirs on the disk.
func (c Checkpoint) savePortion(p core.Portion, path string) error {
	numbers, err := p.Exchange("Checkpoint.Save", float64(rand.Uint32()), nil)
	if err != nil {
		return err
	}
	shapes := map[string][]int{}
	for key, portion := range c.portions {
		shapes[key] = portion.WholeShape()
	}
	shapesText, _ := json.Marshal(shapes) // cannot fail
	write, err := c.filler(map[string]string{
		portionKey: nameOf(p), saveKey: fmt.Sprint(uint32(numbers[0])), shapesKey: string(shapesText),
	})
	var draft *durable.Draft
	if path = pathOf(p, path); err == nil {
		durable.RemoveStale(filepath.Dir(path))
		if draft, err = durable.NewDraft(path, write); err == nil {
			defer draft.Discard()
		}
	}
	if _, err := p.Exchange("writing a checkpoint", 0, err); err != nil {
		return err
	}
	_, err = p.Exchange("the end of Save", 0, draft.Commit(path))
	return err
}

// checkPortion refuses the file of another rank, or of a model whose shards only look the same.
func (c Checkpoint) checkPortion(p core.Portion, f *File) error {
	if saved := f.contents.Metadata[portionKey]; saved != nameOf(p) {
		return fmt.Errorf("%s was saved by %s, and this is %s",
			f.name, cmp.Or(saved, "a run whose model was not divided"), nameOf(p))
	}
	var shapes map[string][]int
	if err := json.Unmarshal([]byte(f.contents.Metadata[shapesKey]), &shapes); err != nil {
		return fmt.Errorf("%s has no shapes of the whole model: %w", f.name, err)
	}
	for key, portion := range c.portions {
		if saved, ok := shapes[key]; ok && !slices.Equal(saved, portion.WholeShape()) {
			return fmt.Errorf("%q was saved with the shape %v, and the model has %v",
				key, saved, portion.WholeShape())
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
		if err = c.checkPortion(p, f); err == nil {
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
