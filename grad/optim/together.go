package optim

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// together gathers the updates of one step that are for devices with list kernels. SGD and Adam
// have such a kernel. For another rule that treats every element alone, small parameters are
// copied end to end into a bundle, which the rule then updates as one.
type together struct {
	steps   map[prim.ListKernels][]prim.Step
	bundles []*bundle
}

// A kernelRule is one that a back end may have a kernel for.
type kernelRule interface {
	forKernel(u update) (prim.StepRule, bool)
}

func isElementwise(r rule) bool {
	switch r.(type) {
	case *adamRule, *adamaxRule, *nadamRule, *radamRule,
		*adadeltaRule, *adagradRule, *rmspropRule, *rpropRule, *asgdRule:
		return true
	}
	return false
}

const (
	// largestBundled is about the size at which an op takes as long as its launch.
	largestBundled = 1 << 20
	// largestBundle bounds the memory of a rule's temporaries.
	largestBundle = 4 * largestBundled
)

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

// A bundleKind is all that a rule's arithmetic depends on.
type bundleKind struct {
	lists    prim.ListKernels
	dtype    prim.DType
	settings *settings
	steps    int
	lastRate float64
}

type bundle struct {
	bundleKind
	rule    rule
	members []*member
	updates []update
	length  int
}

func (b *bundle) run() {
	first := b.updates[0]
	joined := make([]*tensor.Tensor, 2+len(first.slots)) // the gradient, the value, then each slot
	for i := range joined {
		t := core.New(inner.Of(first.value).Backend(), b.dtype, prim.RowMajor(b.length), nil)
		defer t.Storage().Release()
		joined[i] = inner.Public(t)
	}
	var in, out copies
	offset := 0
	for n, u := range b.updates {
		layout := prim.RowMajor(u.value.Numel()).At(offset)
		offset += layout.Numel
		part := func(i int) prim.View { return inner.Of(joined[i]).View().With(layout) }

		in.add(part(0), inner.Of(u.gradient).View())
		if m := b.members[n]; m.master != nil {
			out.add(written(u.value), part(1))
			u.value, m.rounded = m.master, editionOf(u.value)
		}
		for i, t := range slices.Concat([]*tensor.Tensor{u.value}, u.slots) {
			in.add(part(1+i), inner.Of(t).View())
			out.add(written(t), part(1+i))
		}
	}
	b.lists.CopyAll(in.dst, in.src)
	if b.settings.maximize {
		joined[0].MulScalarInPlace(-1)
	}
	first.gradient, first.value, first.slots = joined[0], joined[1], joined[2:]
	b.rule.update(first)
	b.lists.CopyAll(out.dst, out.src)
}

type copies struct{ dst, src []prim.View }

func (c *copies) add(dst, src prim.View) { c.dst, c.src = append(c.dst, dst), append(c.src, src) }
