package optim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/tensor"
)

// A description is the kind and options of an optimizer, as its state holds them in JSON.
type description struct {
	Kind   string           `json:"kind"`
	Groups []describedGroup `json:"groups"`
}

type describedGroup struct {
	Options    map[string]string `json:"options"`
	Parameters []string          `json:"parameters"`
}

func (o *Optimizer) describe() *description {
	d, places := &description{Kind: o.algorithm.name}, map[*settings]int{}
	for _, m := range o.members {
		if _, known := places[m.settings]; !known {
			places[m.settings] = len(d.Groups)
			d.Groups = append(d.Groups, describedGroup{Options: m.settings.describe()})
		}
		group := &d.Groups[places[m.settings]]
		group.Parameters = append(group.Parameters, m.key)
	}
	return d
}

// describe returns the value of each option that the algorithm takes.
func (s *settings) describe() map[string]string {
	options := map[string]string{groupRate.key.name: textOf(s.rateRatio) + " times the optimizer's"}
	for _, d := range s.options() {
		options[d.key.name] = textOf(d.load())
	}
	return options
}

// compare returns an error that names the first difference from saved.
func (d *description) compare(saved *description) error {
	const advice = "if the change is meant, make the optimizer with the option optim.Retuned()"
	if d.Kind != saved.Kind {
		return fmt.Errorf("optim: the state was saved by %s, and this is %s; %s",
			saved.Kind, d.Kind, advice)
	}
	savedOptions := map[string]map[string]string{}
	for _, group := range saved.Groups {
		for _, key := range group.Parameters {
			savedOptions[key] = group.Options
		}
	}
	for _, group := range d.Groups {
		names := slices.Sorted(maps.Keys(group.Options))
		for _, key := range group.Parameters {
			for _, name := range names {
				if was, known := savedOptions[key][name]; known && was != group.Options[name] {
					return fmt.Errorf("optim: the state of %q was saved with %s(%s), and this %s has %s(%s); %s",
						key, name, was, d.Kind, name, group.Options[name], advice)
				}
			}
		}
	}
	return nil
}

// description returns nil for state that has none, as that in a version 1 checkpoint.
func (r *reader) description() *description {
	if r.left["options"] == nil {
		return nil
	}
	text := r.copyOf("options", []int{r.left["options"].Numel()})
	if text == nil {
		return nil
	}
	d := &description{}
	if err := json.Unmarshal(tensor.ToSlice[uint8](text), d); err != nil {
		r.faults = append(r.faults, fmt.Errorf(`"options" is corrupt: %w`, err))
		return nil
	}
	return d
}
