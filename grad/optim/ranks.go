package optim

import (
	"cmp"
	"fmt"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/ranks"
)

// agreeWithRanks has grad/dist check that all ranks are about to take the same step, if
// the optimizer trains a parameter of several ranks.
func (o *Optimizer) agreeWithRanks() error {
	if !ranks.Several.Load() {
		return nil
	}
	var compare *ranks.Comparer
	var updates []ranks.Update
	rules := map[*settings]string{}
	for _, m := range o.members {
		if !m.parameter.Trainable() {
			continue
		}
		if rules[m.settings] == "" { // processors may round a schedule's last digits differently
			rules[m.settings] = fmt.Sprintf("%s at rate %.9g with %v",
				o.algorithm.name, o.rate, m.settings.describe())
		}
		u := ranks.Update{Leaf: leafOf(m.parameter), Rule: rules[m.settings], Steps: m.steps}
		for _, slot := range m.slots {
			if slot != nil {
				u.State = append(u.State, inner.Of(slot))
			}
		}
		updates, compare = append(updates, u), cmp.Or(compare, ranks.ComparerOf(u.Leaf))
	}
	if compare == nil {
		return nil
	}
	return (*compare)(updates)
}
