package optim

import (
	"slices"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
)

// together gathers the updates of one step that are for devices with list kernels. SGD and Adam
// have such a kernel, and most other rules update bundles.
type together struct {
	steps   map[prim.ListKernels][]prim.Step
	bundles []*bundle
}

// A kernelRule is one that a back end may have a kernel for.
type kernelRule interface {
	forKernel(u update) (prim.StepRule, bool)
}

// take reports whether it will see to u, in which value is m's parameter itself.
func (t *together) take(m *member, r rule, u update) bool {
	lists, ok := listKernels(u.value)
	if !ok || !alike(u.value, u.gradient) ||
		m.master != nil && !inner.Of(m.master).Layout().Equal(inner.Of(u.value).Layout()) {
		return false
	}
	if r, ok := r.(kernelRule); ok {
		if settings, ok := r.forKernel(u); ok {
			if t.steps == nil {
				t.steps = map[prim.ListKernels][]prim.Step{}
			}
			t.steps[lists] = append(t.steps[lists], m.stepBy(settings, u))
			return true
		}
	}
	if !isElementwise(r) || u.value.Numel() > largestBundled {
		return false
	}
	kind := bundleKind{lists, inner.Of(u.value).DType().Compute(), m.settings, u.steps, u.lastRate}
	at := slices.IndexFunc(t.bundles, func(b *bundle) bool {
		return b.bundleKind == kind && b.length+u.value.Numel() <= largestBundle
	})
	if at < 0 {
		at, t.bundles = len(t.bundles), append(t.bundles, &bundle{bundleKind: kind, rule: r})
	}
	b := t.bundles[at]
	b.updates, b.length = append(b.updates, u), b.length+u.value.Numel()
	b.members = append(b.members, m)
	return true
}

func (t *together) run() {
	for lists, steps := range t.steps {
		lists.StepAll(steps)
	}
	for _, b := range t.bundles {
		b.run()
	}
}

// stepBy describes u to a kernel, and counts the writes that it will make.
func (m *member) stepBy(settings prim.StepRule, u update) prim.Step {
	s := prim.Step{
		Rule: settings, Count: u.steps, Maximize: m.settings.maximize,
		Value: written(u.value), Gradient: inner.Of(u.gradient).View(),
	}
	if m.master != nil {
		s.Value, s.Rounded, m.rounded = written(m.master), s.Value, editionOf(u.value)
	}
	for i, slot := range u.slots {
		s.Slots[i] = written(slot)
	}
	return s
}
