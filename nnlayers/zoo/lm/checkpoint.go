package lm

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// checkpoint saves the given states, and restores this rank's own.
func (r *Run) checkpoint(states []nnlayers.State) state.Checkpoint {
	return state.Checkpoint{
		Model:  r.model,
		Parts:  map[string]state.Part{"optimizer": r.optimizer, "states": carriedStates{r, states}},
		Values: map[string]any{"config": &r.config, "vocabulary": r.vocabulary, "progress": &r.progress},
	}
}

func (r *Run) save() error {
	states, err := r.joinedStates()
	if err != nil {
		return err
	}
	path := filepath.Join(r.folder, checkpointFile)
	if err := r.world.OnFirst(func() (err error) {
		if err := r.checkpoint(states).Save(path); err != nil {
			return err
		}
		r.seen, err = os.Stat(path)
		return err
	}); err != nil {
		return err
	}
	r.file = path
	return nil
}

// carriedStates saves the recurrent states that one batch hands to the next.
type carriedStates struct {
	run    *Run
	joined []nnlayers.State
}

// fieldsOf returns the tensors of states by key.
func fieldsOf(states []nnlayers.State) map[string]**tensor.Tensor {
	fields := map[string]**tensor.Tensor{}
	for i := range states {
		s := &states[i]
		fields[fmt.Sprint(i, ".h")], fields[fmt.Sprint(i, ".c")], fields[fmt.Sprint(i, ".input")] = &s.H, &s.C, &s.Input
	}
	return fields
}

func (c carriedStates) StateDict() (map[string]*tensor.Tensor, error) {
	dict := map[string]*tensor.Tensor{}
	for key, field := range fieldsOf(c.joined) {
		if *field != nil {
			dict[key] = *field
		}
	}
	return dict, nil
}

func (c carriedStates) LoadStateDict(dict map[string]*tensor.Tensor) error {
	states := make([]nnlayers.State, c.run.config.Layers)
	fields := fieldsOf(states)
	for key, t := range dict {
		if fields[key] == nil {
			return fmt.Errorf("the model carries no state %q", key)
		}
		if t.Rank() != 3 || t.Size(columnDim) != c.run.recipe.columns {
			return fmt.Errorf("the state %q has shape %v, which is not that of %d columns", key, t.Shape(), c.run.recipe.columns)
		}
		*fields[key] = c.run.ownColumns(t).ToDevice(c.run.device)
	}
	c.run.states = states
	return nil
}
