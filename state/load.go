package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// Load copies the tensors of a file, in any format that [Open] reads, into a model's parameters and saved buffers,
// which keep their identity, ties, dtype and device. From a training checkpoint it takes the model's part, unless
// [Subtree] chooses another. An optional buffer that is nil gets the file's tensor, if it has one.
// A parameter that is quantized in the file becomes so in the model.
//
// Keys, shapes and dtypes must all match, or the error is a [*MismatchError] that lists every fault. A tied tensor
// needs only one of its keys, and a batch norm's num_batches_tracked may be absent. On any error the model is as it
// was: all is read first, into one copy of the weights. Nothing else may use the model meanwhile.
func Load(path string, model module.Module, options ...LoadOption) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Load(model, options...)
}

// LoadFS is [Load] from a file system, such as an embed.FS that holds a program's weights.
func LoadFS(fsys fs.FS, name string, model module.Module, options ...LoadOption) error {
	f, err := OpenFS(fsys, name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Load(model, options...)
}

// Load is [Load] from an open file.
func (f *File) Load(model module.Module, options ...LoadOption) error {
	s := settingsOf(options)
	if f.isCheckpoint() {
		if err := cmp.Or(f.checkVersion(), f.refusePortion()); err != nil {
			return wrap("load", f.name, err)
		}
		if !slices.ContainsFunc(s.renames, func(r renaming) bool { return r.subtree != "" }) {
			s = settingsOf(append([]LoadOption{Subtree(modelPrefix)}, options...))
		}
	}
	return wrap("load", f.name, load(model, f.items(), f.contents.Inert, s))
}

// LoadDict is [Load] from tensors in memory.
func LoadDict(dict Dict, model module.Module, options ...LoadOption) error {
	items, err := itemsOfDict(dict)
	if err == nil {
		err = load(model, items, nil, settingsOf(options))
	}
	return wrap("load", "state dict", err)
}

// Report says what a [Lenient] load did. Keys are in the model's order, or for Unexpected in the file's.
type Report struct {
	// Loaded and Missing list each of the model's tensors under its first key. A missing one keeps its values.
	Loaded, Missing []string
	// Unexpected lists the file's keys, as renamed, that the model lacks.
	Unexpected []string
}

func load(model module.Module, items []item, inert []stored.Inert, s *settings) error {
	if s.lenient && s.report == nil {
		return errors.New("state.Lenient needs a report to fill in")
	}
	plan, err := stage(model, items, inert, s)
	if err != nil {
		return err
	}
	if err := plan.commit(); err != nil {
		return err
	}
	if s.lenient {
		*s.report = plan.report()
	}
	return nil
}

// loadPlan pairs a model's tensors with what goes into them.
type loadPlan struct {
	items      []item
	targets    []*slot // of each item
	loaded     []*slot
	missing    []*slot
	unexpected []item
	writes     []*write
	spare      map[*core.Storage]bool
}

// stage does all that can fail, and changes nothing.
func stage(model module.Module, items []item, inert []stored.Inert, s *settings) (*loadPlan, error) {
	slots, err := slotsOf(model)
	if err != nil {
		return nil, err
	}
	if !s.restoring {
		if err := refuseDivided(itemsOfSlots(slots), "load it before Shard or Pipeline"); err != nil {
			return nil, err
		}
	}
	nilSlots, err := nilSlotsOf(model)
	if err != nil {
		return nil, err
	}
	if items, err = s.rename(items); err != nil {
		return nil, err
	}
	if err := s.markQuantizable(model, slots); err != nil {
		return nil, err
	}
	plan := match(slices.Concat(slots, nilSlots), s.filter(items), s)
	if len(plan.items)+len(plan.missing)+len(plan.unexpected) == 0 && len(slots) > 0 {
		return nil, fmt.Errorf("the options leave none of the model's %d tensors", len(slots))
	}
	// Without transforms the header tells all, and a mismatch costs no reading.
	if len(s.transforms) > 0 {
		if err := plan.readTransformed(s); err != nil {
			return nil, err
		}
	}
	if err := plan.shapeNilSlots(slots, s.convert); err != nil {
		return nil, err
	}
	if err := plan.mismatch(inert, s); err != nil {
		return nil, err
	}
	if err := plan.read(0, len(plan.items), s); err != nil {
		return nil, err
	}
	return plan, plan.settle(slots, s)
}

// read brings those of items[start:end] that are still in their file into spare storages.
func (p *loadPlan) read(start, end int, s *settings) error {
	for i := start; i < end; i++ {
		if it := &p.items[i]; it.tensor == nil {
			it.form = s.formIn(p.targets[i], *it)
		}
	}
	if err := readAll(p.items[start:end]); err != nil {
		return err
	}
	for i := start; i < end; i++ {
		if it := &p.items[i]; it.stored != nil {
			p.spare[inner.Of(it.tensor).Storage()], it.stored = true, nil
		}
	}
	return nil
}

// readTransformed reads and transforms the items. Where memory is to be saved it takes them one
// by one, and lets go of what each was before.
func (p *loadPlan) readTransformed(s *settings) error {
	if s.quantize == nil && !s.mapped {
		if err := p.read(0, len(p.items), s); err != nil {
			return err
		}
		return s.transform(p.items)
	}
	for i, slot := range p.targets {
		if err := p.read(i, i+1, s); err != nil {
			return err
		}
		it, read := &p.items[i], inner.Of(p.items[i].tensor).Storage()
		if err := s.transform(p.items[i : i+1]); err != nil {
			return err
		}
		err := guard(it.key, func() error {
			encoding, given := s.encodingIn(slot, *it), inner.Of(it.tensor).Storage()
			if slot.quantizable && encoding != it.encoding() && it.fits(encoding) {
				it.tensor = inner.Unmarked(it.tensor).Quantize(encoding)
			}
			if now := inner.Of(it.tensor).Storage(); now != given {
				p.spare[now] = true
			}
			it.evictUnless(it.tensor)
			return nil
		})
		if err != nil {
			return err
		}
		if inner.Of(it.tensor).Storage() != read {
			delete(p.spare, read)
		}
	}
	return nil
}

func match(slots []*slot, items []item, s *settings) *loadPlan {
	byKey := make(map[string]*slot, len(slots))
	for _, slot := range slots {
		for _, key := range slot.keys {
			byKey[key] = slot
		}
	}
	s.spare = map[*core.Storage]bool{}
	plan := &loadPlan{spare: s.spare}
	found := make(map[*slot]bool, len(slots))
	for _, it := range items {
		if slot := byKey[it.key]; slot != nil {
			plan.items, plan.targets, found[slot] = append(plan.items, it), append(plan.targets, slot), true
		} else {
			plan.unexpected = append(plan.unexpected, it)
		}
	}
	for _, slot := range slots {
		// Batch norms had no counter before PyTorch 0.4.1.
		norm, isCounter := strings.CutSuffix(slot.keys[0], "num_batches_tracked")
		switch {
		case found[slot]:
			plan.loaded = append(plan.loaded, slot)
		case slot.fill != nil, s.onlyTuned && !slot.adapter:
		case isCounter && byKey[norm+"running_mean"] != nil && found[byKey[norm+"running_mean"]]:
		case slices.ContainsFunc(slot.keys, s.keeps):
			plan.missing = append(plan.missing, slot)
		}
	}
	return plan
}

// settle turns the items into one write for each loaded slot, on which all its keys agree.
func (p *loadPlan) settle(slots []*slot, s *settings) error {
	inModel := make(map[*core.Storage]bool, len(slots))
	for _, slot := range slots {
		inModel[inner.Of(slot.tensor).Storage()] = true
	}
	faults := &MismatchError{}
	bySlot := make(map[*slot]*write, len(p.loaded))
	for i, slot := range p.targets {
		it := p.items[i]
		given := inner.Of(it.tensor).Storage()
		err := guard(it.key, func() (err error) {
			if it.tensor, err = recode(it.tensor, s.encodingIn(slot, it), slot.tensor.DType()); err != nil {
				return err
			}
			if converted := inner.Of(it.tensor).Storage(); converted != given {
				p.spare[converted] = true
				defer delete(p.spare, converted)
			}
			if first := bySlot[slot]; first == nil {
				bySlot[slot] = &write{slot: slot, value: it}
				bySlot[slot].prepare(inModel, p.spare)
				p.writes = append(p.writes, bySlot[slot])
			} else if !sameBits(first.value.tensor, it.tensor) {
				faults.Disagreeing = append(faults.Disagreeing, it.key)
				faults.addf("%q and %q are tied in the model, and disagree in the file: untie them, or leave one out with state.Only.", first.value.key, it.key)
			}
			it.evictUnless(bySlot[slot].value.tensor)
			bySlot[slot].value.mapping = nil
			return nil
		})
		if err != nil {
			return err
		}
		// Once a tensor has been converted or copied, the collector may have the original.
		p.items[i] = item{}
		delete(p.spare, given)
	}
	if err := tensor.Try(func() { p.checkViews(faults); p.settleBaselines() }); err != nil {
		return err
	}
	if len(faults.lines) > 0 {
		return faults
	}
	return nil
}

// checkViews does for tensors that overlap in the model's memory what settle does for tied ones.
func (p *loadPlan) checkViews(faults *MismatchError) {
	sharing := make(map[*core.Storage][]*write, len(p.writes))
	for _, w := range p.writes {
		if storage := inner.Of(w.slot.tensor).Storage(); !w.replace {
			sharing[storage] = append(sharing[storage], w)
		}
	}
	for _, w := range p.writes {
		if writes := sharing[inner.Of(w.slot.tensor).Storage()]; len(writes) > 1 && writes[0] == w {
			if spoiled := overwritten(writes); spoiled != nil {
				faults.Disagreeing = append(faults.Disagreeing, spoiled.value.key)
				faults.addf("%q shares memory with another tensor of the model, and they disagree in the file: build the model with a Clone.", spoiled.value.key)
			}
		}
	}
}

// commit fills the nil buffers first, since that can be undone. The rest fails only if a device does.
func (p *loadPlan) commit() (err error) {
	for _, slot := range p.loaded {
		if slot.fill == nil {
			continue
		}
		if err := slot.fill(slot.tensor); err != nil {
			return fmt.Errorf("cannot fill %q: %w", slot.keys[0], err)
		}
		defer func() {
			if err != nil {
				_ = slot.fill(nil) // It has just taken a tensor.
			}
		}()
	}
	return tensor.Try(func() {
		for _, w := range p.writes {
			w.commit()
		}
	})
}

func (p *loadPlan) report() Report {
	var report Report
	for _, slot := range p.loaded {
		report.Loaded = append(report.Loaded, slot.keys[0])
	}
	for _, slot := range p.missing {
		report.Missing = append(report.Missing, slot.keys[0])
	}
	for _, it := range p.unexpected {
		report.Unexpected = append(report.Unexpected, it.key)
	}
	return report
}
