package optim

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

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

// A bundleKind is all that a rule's arithmetic depends on.
type bundleKind struct {
	lists    prim.ListKernels
	dtype    prim.DType
	settings *settings
	steps    int
	lastRate float64
}

// A bundle is small parameters, copied end to end, which a rule that treats every element alone
// then updates as one.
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
