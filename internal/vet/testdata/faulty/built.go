package faulty

import (
	"sync"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/vet/testdata/correct/blocks"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

type T = *tensor.Tensor

type Forgetful struct {
	module.Base
	Head    *nn.Linear
	hidden  *nn.Linear         `nn:"ignore"`
	byWidth map[int]*nn.Linear `nn:"ignore"`
	factory func() nn.Layer
	once    sync.Once
}

var sharedHead *nn.Linear

func smallLayer() *nn.Linear { return nn.NewLinear(1, 1) }

func NewForgetful() *Forgetful {
	return module.Register(&Forgetful{Head: smallLayer(), factory: func() nn.Layer { return smallLayer() }})
}

func (f *Forgetful) Forward(x T) T {
	x = nn.NewLinear(1, 1).Forward(x)                       // want `nn.NewLinear builds .* each pass starts from a new one`
	x = nn.NewDropout(0.5).Forward(x)                       // want `nn.NewDropout builds`
	x = nn.NewBatchNorm1d(1, nn.NoAffine()).Forward(x)      // want `nn.NewBatchNorm1d builds`
	x = smallLayer().Forward(x)                             // want `smallLayer builds`
	x = NewForgetful().Head.Forward(x)                      // want `NewForgetful builds`
	x = f.factory().Forward(x)                              // want `f.factory builds`
	x = module.Clone(f.Head).Forward(x)                     // want `module.Clone builds`
	x = x.Mul(grad.NewParameter(tensor.Ones(1)).Value())    // want `grad.NewParameter builds`
	x = nn.NewSequential(f.Head, nn.NewPReLU(1)).Forward(x) // want `nn.NewPReLU builds`
	build := nn.NewLinear
	x = build(1, 1).Forward(x) // want `build builds`
	if f.Training() {
		f.Head = nn.NewLinear(1, 1) // want `each pass starts from a new one`
	}
	return grad.Checkpoint(func(in ...T) T {
		return nn.NewLayerNorm(1).Forward(f.project(in[0])) // want `nn.NewLayerNorm builds`
	}, x)
}

type tally struct {
	module.Base
	Seen T `nn:"buffer"`
}

func newTally() *tally { return module.Register(&tally{Seen: tensor.Zeros()}) }

func (t *tally) Forward(x T) T { t.Seen = t.Seen.AddScalar(1); return x }

func (f *Forgetful) Encode(x T) T {
	x = newTally().Forward(x)                     // want `newTally builds`
	x = (&tally{Seen: tensor.Zeros()}).Forward(x) // want `tally builds`
	x = blocks.MLP(4).Forward(x)                  // want `blocks.MLP builds`
	x = blocks.Config{}.Build().Forward(x)        // want `Build builds`
	return blocks.Chain(f.Head, blocks.Shared()).Forward(x)
}

func (f *Forgetful) project(x T) T { return projected(x) }

func projected(x T) T {
	layer := nn.NewLinear(1, 1) // want `nn.NewLinear builds`
	return layer.Forward(x)
}

func (f *Forgetful) ForwardLazily(x T) T {
	if f.hidden == nil {
		f.hidden = nn.NewLinear(1, 1) // want `keeps it where no walk sees it`
	}
	f.once.Do(func() { sharedHead = smallLayer() }) // want `keeps it where no walk sees it`
	return f.headFor(1).Forward(x)
}

func (f *Forgetful) headFor(width int) *nn.Linear {
	head, ok := f.byWidth[width]
	if !ok {
		head = nn.NewLinear(width, 1) // want `keeps it where no walk sees it`
		f.byWidth[width] = head
	}
	return head
}

func builtInStoredClosure() *nn.Func {
	return nn.NewFunc("head", func(x T) T { return nn.NewLinear(1, 1).Forward(x) }) // want `nn.NewLinear builds`
}

type Copied struct {
	module.Base
	Mask  tensor.Tensor   // want `Mask: a tensor.Tensor is held by value`
	Masks []tensor.Tensor // want `Masks: a tensor.Tensor is held by value`
}

func postponed(x T) {
	defer x.Neg()                // want `the result of Neg is dropped by defer`
	go x.Add(x)                  // want `the result of Add is dropped by go`
	defer x.Add(x).ReLUInPlace() // want `the result of Add is dropped`
}
