package module

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Clone returns a deep copy of m that trains and serves on its own. Ties,
// frozen parameters, modes, pins and parametrizations carry over; gradients,
// histories, hooks and observers do not. Each random stream is forked, so a
// stack of cloned layers draws different dropout masks, and m's do not change.
//
// Slices, maps and untagged tensors are copied too; a lock starts unlocked and
// a sync.Map empty. The clone shares with m its funcs, its pointers to what holds
// no state, and its ignored fields, except that a pointer into m, such as a
// child's to its parent, points into the clone.
func Clone[M Module](m M) M {
	tree := sized(walker.Survey(m))
	tensors := newCopier((*tensor.Tensor).Clone)
	for n := range tree.Distinct(reflectreg.Parameter, reflectreg.Buffer, reflectreg.Untracked) {
		tensors.Expect(inner.Of(tensorOf(n)))
	}
	twinOf := func(t *tensor.Tensor) *tensor.Tensor { return inner.Public(tensors.Of(inner.Of(t))) }
	leaves := map[any]any{}
	for n := range tree.Distinct(reflectreg.Parameter) {
		p := n.Parameter()
		const advice = "clone that in the OnFirst of its Shards or Pipeline"
		if stored := inner.Of(p.Stored()); stored.Portion() != nil { // a key takes time
			core.Fail(stored.RefuseDivided(tree.Key(n), advice))
		}
		twin := grad.NewParameter(twinOf(p.Stored()))
		twin.SetTrainable(p.Trainable())
		leaves[p], leaves[p.Stored()] = twin, twin.Stored()
	}
	for n := range tree.Distinct(reflectreg.Buffer, reflectreg.Untracked) {
		if t := n.Tensor(); leaves[t] == nil {
			twin := twinOf(t)
			if t.IsLeaf() && t.RequiresGrad() {
				twin.RequireGrad()
			}
			leaves[t] = twin
		}
	}
	for n := range tree.Distinct(reflectreg.Stream) {
		leaves[n.Value()] = n.Value().(*tensor.Generator).Fork()
	}

	copyOf := tree.Copy(leaves)
	for n := range tree.Distinct(reflectreg.Module) {
		copyOf(baseOf(n)).(*Base).setMode(baseOf(n).getMode())
	}
	for n := range tree.Distinct(reflectreg.Parameter) {
		for _, x := range n.Parameter().Parametrizations() {
			leaves[n.Parameter()].(*grad.Parameter).Parametrize(copyOf(x).(grad.Parametrization))
		}
	}
	return copyOf(m).(M)
}
