package nnlayers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// AddLoRA readies m for fine-tuning. It attaches a new [LoRA] to each parameter that has a key
// ending in one of targets, such as "q_proj.weight", and freezes every other parameter but those
// of earlier LoRAs. A target that matches nothing is an error, and then m is as it was.
// Options: [Alpha], [LoRADropout].
func AddLoRA(m module.Module, rank int, targets []string, options ...Option) error {
	chosen, err := matching(m, targets)
	if err != nil {
		return fmt.Errorf("nnlayers: cannot add LoRA: %w", err)
	}
	adapters := make([]*LoRA, len(chosen))
	for i, entry := range chosen {
		err := tensor.Try(func() { adapters[i] = NewLoRA(entry.Parameter, rank, options...) })
		if err != nil {
			return fmt.Errorf("nnlayers: cannot add LoRA to %q: %w", entry.Keys[0], err)
		}
	}
	for i, entry := range chosen {
		if err := module.Parametrize(m, entry.Keys[0], adapters[i]); err != nil {
			return err
		}
	}
	factors := map[*grad.Parameter]bool{}
	for _, inner := range module.Modules(m) {
		if adapter, ok := inner.(*LoRA); ok {
			factors[adapter.A], factors[adapter.B] = true, true
		}
	}
	for _, p := range module.Parameters(m) {
		if !factors[p] {
			p.SetTrainable(false)
		}
	}
	return nil
}

// matching returns the parameters with a key whose last steps are one of targets.
func matching(m module.Module, targets []string) ([]module.Entry, error) {
	entries, err := module.Entries(m)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, errors.New("no target is given")
	}
	matches := func(entry module.Entry, target string) bool {
		return entry.Parameter != nil && slices.ContainsFunc(entry.Keys, func(key string) bool {
			return strings.HasSuffix("."+key, "."+target)
		})
	}
	for _, target := range targets {
		matchesTarget := func(entry module.Entry) bool { return matches(entry, target) }
		if !slices.ContainsFunc(entries, matchesTarget) {
			return nil, fmt.Errorf("no parameter's key ends in %q; a target names a parameter, "+
				`as in "q_proj.weight", and module.Summary lists them`, target)
		}
	}
	return slices.DeleteFunc(entries, func(entry module.Entry) bool {
		matchesEntry := func(target string) bool { return matches(entry, target) }
		return !slices.ContainsFunc(targets, matchesEntry)
	}), nil
}

// OnlyAdapters limits a save to the adapters of m and whatever else was trained with them, such as
// a new head or batch statistics; see [state.OnlyTuned]. The same option loads the file into a
// model with the same base and adapters. It panics if m has no adapters.
//
//	err := state.Save("adapters.safetensors", m, nnlayers.OnlyAdapters(m))
func OnlyAdapters(m module.Module) state.Option {
	entries, err := module.Entries(m)
	kit.Need(err == nil, "OnlyAdapters", "%w", err)
	parametrized := func(entry module.Entry) bool {
		return entry.Parameter != nil && len(entry.Parameter.Parametrizations()) > 0
	}
	kit.Need(slices.ContainsFunc(entries, parametrized),
		"OnlyAdapters", "the model has no adapters; attach them before saving or loading them")
	return state.OnlyTuned(m)
}

// evalValue returns the value that p has in eval mode, without a history and without changing any
// mode.
func evalValue(p *grad.Parameter) *tensor.Tensor {
	return grad.Infer(func(value *tensor.Tensor) *tensor.Tensor {
		for _, parametrization := range p.Parametrizations() {
			if m, ok := parametrization.(module.Module); ok {
				m = module.Clone(m)
				module.Eval(m)
				parametrization = m.(grad.Parametrization)
			}
			value = parametrization.Apply(value)
		}
		return value
	}, p.Stored().Detach().Dequantize())
}
