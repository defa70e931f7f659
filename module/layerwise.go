package module

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Layerwise passes x through count layers: x = forward(i, x) for each i in turn.
//
// Inside grad.Infer it releases after each layer all that was computed from x, except that layer's
// result and what is passed to grad.Keep. The next layer finds that memory in the cache, and a pass
// needs no more than one layer's. It releases nothing while [AnyHooks] is true.
func Layerwise(
	x *tensor.Tensor, count int, forward func(i int, x *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	outer := inner.Of(x).Mode()
	if !outer.Inferring() || !outer.NoGrad() || AnyHooks() {
		for i := range count {
			x = forward(i, x)
		}
		return x
	}
	arena := core.Arena{Weak: true}
	defer arena.Sweep()
	mode, leave := outer.Enter(core.ScopeMark(&arena))
	defer leave()
	x = inner.Public(inner.Of(x).Alias(mode))
	for i := range count {
		x = forward(i, x)
		arena.SweepAllBut(inner.Of(x).Storage())
	}
	arena.HandOver(inner.Of(x).Storage(), outer)
	return x
}
