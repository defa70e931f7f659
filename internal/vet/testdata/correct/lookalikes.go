package correct

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

type Holder[T any] struct {
	module.Base
	Value T
}

type Tagged[T any] struct {
	module.Base
	Kept    T `nn:"buffer"`
	Scratch T `nn:"ignore"`
	Map     func(T) T
}

type Generics struct {
	module.Base
	Parameter *Holder[*grad.Parameter]
	Layer     *Holder[*nnlayers.Linear]
	Tagged    *Tagged[*tensor.Tensor]
	Ignored   *Holder[*tensor.Tensor] `nn:"ignore"`
	factory   tensor.Factory
	options   []nnlayers.Option
}

type probe struct {
	module.Base
	W, Active *grad.Parameter
	List      []*grad.Parameter
}

func newProbe() *probe { return module.Register((&probe{}).init()) }

func (p *probe) init() *probe {
	p.W = grad.NewParameter(tensor.Ones(1))
	return p
}

// Forward makes parameters, but none for a field of p.
func (p *probe) Forward(x *tensor.Tensor) *tensor.Tensor {
	own, clone, copied := newProbe(), module.Clone(p), *p
	own.W, clone.W, copied.W = grad.NewParameter(x), grad.NewParameter(x), grad.NewParameter(x)
	_ = module.Set(clone, "w", grad.NewParameter(x))
	local, list := p.W, make([]*grad.Parameter, 1)
	local, list[0] = grad.NewParameter(x), grad.NewParameter(x)
	chosen := int(local.Value().Item())
	p.Active = p.List[chosen]
	_ = module.Set(p, "active", p.W)
	return x
}

func changesAView(x, y *tensor.Tensor, p *grad.Parameter) {
	x.T().Narrow(0, 0, 1).AddInPlace(y).ReLUInPlace()
	x.Detach().Zero()
	p.Stored().Detach().SubInPlace(p.Grad().MulScalar(0.1))
}

func fits(x, y *tensor.Tensor) bool { return tensor.Try(func() { x.MatMul(y) }) == nil }

func timeAdd(b *testing.B, x *tensor.Tensor) {
	for b.Loop() {
		x.Add(x)
	}
}
