package grad

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// This file lets a pass reuse the memory of gradients, by counting references to it.
//
// A gradient is held while it waits at a node. Several may share a storage: the derivative of
// a + b hands one tensor to both a and b, so its storage is held twice. When a has used it the
// count is one, and b may add further terms in place. At zero the memory goes back to the pool.
//
// The pass counts only for storage that it allocated and that no user's code has seen.

func (p *pass) owns(g *tensor.Tensor) bool { return g != nil && inner.Of(g).Storage().In(&p.arena) }

func (p *pass) hold(g *tensor.Tensor) *tensor.Tensor {
	if p.owns(g) {
		inner.Of(g).Storage().Holds++
	}
	return g
}

func (p *pass) drop(g *tensor.Tensor) {
	if !p.owns(g) {
		return
	}
	storage := inner.Of(g).Storage()
	if storage.Holds--; storage.Holds == 0 {
		storage.Release()
	}
}

// mayChange reports whether the held g is the only user of its elements.
func (p *pass) mayChange(g *tensor.Tensor) bool {
	return p.owns(g) && inner.Of(g).Storage().Holds == 1 && inner.Of(g).Layout().IsPacked()
}

// converted returns the held g in dtype, held in its place.
func (p *pass) converted(g *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	if g.DType() == dtype {
		return g
	}
	defer p.drop(g)
	return p.hold(g.To(dtype))
}

// sumOf returns where the gradient of o is summed, for one more term. A long sum goes on in
// float32, since in bfloat16 256 + 1 is 256.
func (p *pass) sumOf(o *core.Output) **tensor.Tensor {
	const shortSum = 3
	t := p.taskOf(o)
	sum := &t.grads[o.Index]
	if t.arrivals++; t.arrivals > shortSum && o.DType.IsHalf() && *sum != nil {
		*sum = p.converted(*sum, tensor.Float32)
	}
	return sum
}

// deliver adds the held g to the gradient of o.
func (p *pass) deliver(o *core.Output, g *tensor.Tensor) {
	slot := p.sumOf(o)
	if *slot != nil {
		g = p.converted(g, (*slot).DType())
	}
	switch sum := *slot; {
	case sum == nil:
		*slot = g
	case p.mayChange(sum):
		addInto(sum, g)
		p.drop(g)
	case p.mayChange(g):
		*slot = addInto(g, sum)
		p.drop(sum)
	default:
		*slot = p.hold(sum.Add(g))
		p.drop(sum)
		p.drop(g)
	}
}

// addInto is AddInPlace without its checks, for conformed gradients of which the
// pass may change sum.
func addInto(sum, g *tensor.Tensor) *tensor.Tensor {
	total := inner.Of(sum).View().Pairs()
	inner.Of(sum).Backend().Binary(prim.Add, total, total, inner.Of(g).View().Pairs())
	return sum
}

// forRule returns t as a derivative should read it.
func (p *pass) forRule(t *tensor.Tensor) *tensor.Tensor {
	if t == nil || p.createGraph {
		return t
	}
	return inner.Public(inner.Of(t).Detached(p.mode))
}

// forUser returns t as a user's code may read it: what it sees, and computes from
// that, is never reused. It is read-only, since other gradients may share it.
func (p *pass) forUser(t *tensor.Tensor) *tensor.Tensor {
	switch {
	case t == nil:
		return nil
	case p.createGraph:
		return inner.Public(inner.Of(t).Alias(inner.Of(t).Mode()).Protect())
	case p.owns(t):
		inner.Of(t).Storage().Keep()
	}
	return inner.Public(inner.Of(t).Detached(p.mode.Unscoped()).Protect())
}

// standalone returns the held g as a gradient of o that outlives the pass and any
// scope, shares its storage with nothing, and lies in memory as o does.
func (p *pass) standalone(g *tensor.Tensor, o *core.Output) *tensor.Tensor {
	layout := o.Layout.Packed()
	if p.isLastUse(g, o) && inner.Of(g).Layout().Equal(layout) {
		return handOver(g)
	}
	return allocate(o, layout, nil).CopyFrom(g)
}

// forOf is standalone for a gradient that may also be row-major. Where it can, it shares g's
// memory until either is written, so the gradients of a + b cost no copy.
func (p *pass) forOf(g *tensor.Tensor, o *core.Output) *tensor.Tensor {
	t := inner.Of(g)
	order := t.Layout().Packed()
	orderSuits := order.Contiguous || order.Equal(o.Layout.Packed())
	if p.createGraph || !orderSuits || t.Layout().MayOverlap() {
		return p.standalone(g, o)
	}
	if p.isLastUse(g, o) {
		return handOver(g)
	}
	shared := t.SharedCopy(p.owns(g) || p.hasSeedFilling(t.Storage()))
	if shared == nil {
		return allocate(o, order, nil).CopyFrom(g)
	}
	if p.owns(g) {
		t.Storage().Keep() // or the pass would add to it in place
	}
	return inner.Public(shared)
}

// hasSeedFilling reports whether all of s is an output gradient, which nobody may write meanwhile.
func (p *pass) hasSeedFilling(s *core.Storage) bool {
	return slices.ContainsFunc(p.outputGrads, func(g *tensor.Tensor) bool {
		return g != nil && inner.Of(g).Storage() == s && inner.Of(g).FillsStorage()
	})
}

// isLastUse reports whether the held g, the gradient of o, has its storage to itself and goes no
// further.
func (p *pass) isLastUse(g *tensor.Tensor, o *core.Output) bool {
	return !p.taskOf(o).runs && p.mayChange(g) && inner.Of(g).FillsStorage()
}

func handOver(g *tensor.Tensor) *tensor.Tensor {
	inner.Of(g).Storage().Keep()
	return inner.Public(inner.Of(g).Detached(nil))
}

// allocate returns a tensor with the dtype and device of o and undefined contents.
func allocate(o *core.Output, layout *prim.Layout, mode *core.Mode) *tensor.Tensor {
	return inner.Public(core.New(o.Backend, o.DType, layout, mode))
}
