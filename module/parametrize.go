package module

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Parametrize attaches x to the parameter at path, after any that it has. It
// applies to every user of a tied parameter, and starts in the mode of the
// module that holds the parameter.
//
// The stored tensor keeps its key, and what x holds stands under it, as in
// "hidden.weight.lora_a". If an earlier parametrization has one of those keys,
// x's stand under its position in the stack: "hidden.weight.1.lora_a".
func Parametrize(m Module, path string, x grad.Parametrization) error {
	tree, n, err := found(walker.Find(m, path))
	if err != nil {
		return err
	}
	if n.Kind() != reflectreg.Parameter {
		return fmt.Errorf("module: cannot parametrize %q: it is %s, not a parameter",
			path, describe(n))
	}
	if x == nil {
		return fmt.Errorf("module: cannot parametrize %q with nil", path)
	}
	if err := lazinessOf(tree); err != nil {
		return err
	}
	p := n.Parameter()
	if err := inner.Of(p.Stored()).RefuseDivided(path, "do so before Shard or Pipeline"); err != nil {
		return fmt.Errorf("module: cannot parametrize: %w", err)
	}
	before := p.Parametrizations()
	p.Parametrize(x)
	if !walker.SoundAt(m, path) {
		if err := walker.Walk(m).Err(); err != nil {
			p.SetParametrizations(before)
			return fmt.Errorf("module: cannot parametrize %q with a %T: afterwards %w", path, x, err)
		}
	}
	for n.Kind() != reflectreg.Module {
		n = tree.Parent(n)
	}
	for part := range walker.Walk(x).Distinct(reflectreg.Module) {
		if b := baseOf(part); b.getMode() != pinned {
			b.setMode(baseOf(n).getMode())
		}
	}
	return nil
}

// Unparametrize removes the given parametrizations, or all if none is given,
// from the parameter at path, or from every parameter under it. The stored
// tensors stay as they are, so what the parametrizations learned is dropped:
// see [Merge]. It is an error if there is nothing to remove.
func Unparametrize(m Module, path string, only ...grad.Parametrization) error {
	removals, err := planRemovals(m, path, only)
	if err != nil {
		return err
	}
	for _, r := range removals {
		r.parameter.SetParametrizations(r.kept)
	}
	return nil
}

// Merge is [Unparametrize] that first writes what the parametrizations compute
// into the stored tensors, so that the model gives the same results in eval mode.
// They are applied in eval mode, which keeps a dropout mask out of the weights.
// One cannot be merged while an earlier one of its stack stays. The empty path
// merges all of m.
//
// Each parameter keeps its identity and whether it is frozen, and loses its
// gradient. A quantized one becomes dense, since rounding again would lose much of
// a small update. On an error m is as it was.
func Merge(m Module, path string, only ...grad.Parametrization) error {
	removals, err := planRemovals(m, path, only)
	if err != nil {
		return err
	}
	values := make([]*tensor.Tensor, len(removals))
	for i, r := range removals {
		if err := inner.Of(r.parameter.Stored()).RefuseDivided(r.key, changeAClone); err != nil {
			return fmt.Errorf("module: cannot merge: %w", err)
		}
		if values[i], err = r.mergedValue(); err != nil {
			return fmt.Errorf("module: cannot merge %q: %w", r.key, err)
		}
	}
	for i, r := range removals {
		if stored := r.parameter.Stored(); stored.Encoding() == tensor.Dense {
			stored.Detach().CopyFrom(values[i])
		} else {
			inner.Of(values[i]).SetBaseline(inner.Of(stored).HasLoadedBase(), true)
			inner.Of(stored).Replace(inner.Of(values[i]))
		}
		r.parameter.ZeroGrad()
		r.parameter.SetParametrizations(r.kept)
	}
	return nil
}

const changeAClone = "do so to a Clone, made in the OnFirst of its Shards or Pipeline"

type removal struct {
	key           string
	parameter     *grad.Parameter
	removed, kept []grad.Parametrization
	skips         bool // one that stays comes before one that goes
}

func planRemovals(m Module, path string, only []grad.Parametrization) ([]removal, error) {
	tree, top, err := found(walker.FindWithContents(m, path))
	if err != nil {
		return nil, err
	}
	var removals []removal
	attached := make(map[grad.Parametrization]bool, len(only))
	for _, x := range only {
		if isComparable(x) {
			attached[x] = false
		}
	}
	for _, n := range parametersAt(tree, top) {
		r := removal{parameter: n.Parameter()}
		for _, x := range r.parameter.Parametrizations() {
			chosen := len(only) == 0
			if isComparable(x) {
				if _, given := attached[x]; given {
					chosen, attached[x] = true, true
				}
			}
			if chosen {
				r.removed, r.skips = append(r.removed, x), r.skips || len(r.kept) > 0
			} else {
				r.kept = append(r.kept, x)
			}
		}
		if len(r.removed) > 0 {
			r.key = tree.Key(n)
			removals = append(removals, r)
		}
	}
	for _, x := range only {
		if !isComparable(x) || !attached[x] {
			return nil, fmt.Errorf("module: the given %T is not attached at or under %q", x, path)
		}
	}
	if len(removals) == 0 {
		return nil, fmt.Errorf("module: nothing at or under %q is parametrized", path)
	}
	return removals, nil
}

func isComparable(x grad.Parametrization) bool { return reflect.ValueOf(x).Comparable() }

// parametersAt returns top if it is a parameter, and else those under it, once
// each. Those of a parametrization go with it and are left out.
func parametersAt(tree *reflectreg.Tree, top *reflectreg.Node) (parameters []*reflectreg.Node) {
	if top.Kind() == reflectreg.Parameter {
		return []*reflectreg.Node{top}
	}
	listed := map[*reflectreg.Node]bool{}
	tree.Descend(top, func(_ []byte, n *reflectreg.Node) bool {
		if n = tree.First(n); n.Kind() == reflectreg.Parameter && !listed[n] {
			listed[n] = true
			parameters = append(parameters, n)
		}
		return n.Kind() != reflectreg.Parameter
	})
	return parameters
}

func (r removal) mergedValue() (value *tensor.Tensor, err error) {
	if r.skips {
		return nil, errors.New("an earlier parametrization stays, and would then see the merged value; merge or remove that one too")
	}
	for n := range walker.Walk(r.removed).Distinct(reflectreg.Module) {
		if b := baseOf(n); b.getMode() == training {
			b.setMode(evaluating)
			defer b.setMode(training)
		}
	}
	all := r.parameter.Parametrizations()
	r.parameter.SetParametrizations(r.removed)
	defer r.parameter.SetParametrizations(all)
	stored := r.parameter.Stored()
	err = tensor.Try(func() {
		value = r.parameter.Value().Detach().To(stored.DType()).ToDevice(stored.Device())
		if stored.Encoding() != tensor.Dense { // the parameter takes this storage
			value = inner.Unmarked(inner.Unmarked(value).Clone())
		}
	})
	return value, err
}
