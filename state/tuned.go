package state

import (
	"slices"
	"strings"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// OnlyTuned limits a save to what sets a fine-tuned model apart from its base: its adapters, its
// trainable parameters, and each other tensor that has changed since it was first loaded or frozen.
// A buffer that was never loaded is saved too, and so is such a parameter if others were loaded.
//
// With this option a load takes all that the file holds, and needs only the adapters to be there.
func OnlyTuned(model module.Module) Option {
	return option(func(s *settings) { s.tuned, s.onlyTuned = model, true })
}

// keepTuned applies [OnlyTuned] to items that are not on their way into a model.
func (s *settings) keepTuned(items []item) ([]item, error) {
	if !s.onlyTuned {
		return items, nil
	}
	slots, err := slotsOf(s.tuned)
	if err != nil {
		return nil, err
	}
	anyLoaded := slices.ContainsFunc(slots, func(slot *slot) bool { return inner.Of(slot.tensor).HasLoadedBase() })
	inBase := map[string]bool{}
	for _, slot := range slots {
		t := inner.Of(slot.tensor)
		// A model that loads nothing is taken to build the same parameters each time.
		comesBack := t.HasLoadedBase() || slot.parameter != nil && !anyLoaded
		trainable := slot.parameter != nil && slot.parameter.Trainable()
		for _, key := range slot.keys {
			inBase[key] = comesBack && !slot.adapter && !trainable && !t.LeftBase()
		}
	}
	return slices.DeleteFunc(items, func(it item) bool { return inBase[it.key] }), nil
}

// markAdapters finds the slots whose keys stand under a parameter's.
func markAdapters(slots []*slot) {
	parametrized := map[string]bool{}
	for _, slot := range slots {
		if slot.parameter != nil && len(slot.parameter.Parametrizations()) > 0 {
			for _, key := range slot.keys {
				parametrized[key] = true
			}
		}
	}
	for _, slot := range slots {
		for key := slot.keys[0]; key != "" && !slot.adapter; {
			key = parentKey(key)
			slot.adapter = parametrized[key]
		}
	}
}

// parentKey removes the last step of a key.
func parentKey(key string) string { return key[:max(0, strings.LastIndex(key, "."))] }

// settleBaselines decides which writes take their slot away from its base values. The first load of
// a tensor gives it those, unless the file has adapters and so comes from a model that was tuned.
func (p *loadPlan) settleBaselines() {
	isBase := !slices.ContainsFunc(p.loaded, func(slot *slot) bool { return slot.adapter })
	for _, w := range p.writes {
		t := inner.Of(w.slot.tensor)
		w.loadedBase, w.leftBase = t.HasLoadedBase() || isBase, t.LeftBase()
		if givesBase := isBase && !t.HasLoadedBase(); !givesBase && !w.leftBase {
			bothEncoded := w.slot.tensor.Encoding() != tensor.Dense &&
				w.value.tensor.Encoding() != tensor.Dense
			w.leftBase = w.replace && !bothEncoded || !sameBits(w.slot.tensor, w.value.tensor)
		}
	}
}
