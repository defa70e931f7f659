package faulty

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

type stage struct{ Leaf *Leaf }

type Disguised struct {
	module.Base
	W      *grad.Parameter
	ByName map[string]*grad.Parameter
	Stages []stage
}

func (d *Disguised) forward(x *tensor.Tensor) *tensor.Tensor {
	d.W = nnlayers.NewParameter(nnlayers.Constant(0), x.Shape()) // want `d.W is assigned a new parameter`
	*d.W = *grad.NewParameter(x)                                 // want `\*d.W is assigned`

	rewrap := func() *grad.Parameter { return grad.NewParameter(x) }
	slot, byName := &d.W, d.ByName
	*slot = rewrap()       // want `\*slot is assigned`
	byName["w"] = rewrap() // want `byName\["w"\] is assigned`
	for _, s := range d.Stages {
		s.Leaf.W = rewrap() // want `s.Leaf.W is assigned`
	}
	_ = module.Set(d, "w", grad.NewParameter(x)) // want `"w" is assigned`
	return grad.Infer(d.step, x)
}

func (d *Disguised) step(x *tensor.Tensor) *tensor.Tensor {
	d.W = wrap(x) // want `d.W is assigned`
	return x
}

func changesACopy(x, y *tensor.Tensor, states func() nnlayers.State) error {
	x.Add(y).ReLUInPlace()                 // want `the result of Add is dropped: it is a new tensor, so ReLUInPlace changes nothing else`
	x.IndexSelect(0, y).Zero().CopyFrom(y) // want `the result of IndexSelect is dropped`
	states().Detach()                      // want `the result of Detach is dropped`
	return tensor.Try(func() {
		x.Zero()
		tensor.Cat(0, x, y) // want `the result of Cat is dropped`
	})
}
