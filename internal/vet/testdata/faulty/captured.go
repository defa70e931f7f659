package faulty

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
)

type Wrapper struct {
	module.Base
	Inner *nn.Linear
	Mean  T `nn:"buffer"`
	Act   func(T) T
	Steps []func(T) T
	Parts struct{ Last func(T) T }
}

func NewWrapper(act func(T) T) *Wrapper { return module.Register(&Wrapper{Act: act}) }

func (w *Wrapper) centre(x T) T { return x.Sub(w.Mean) }

type layerFunc func(T) T

func (f layerFunc) Apply(x T) T { return f(x) }

func residual(layer nn.Layer) func(T) T { return func(x T) T { return x.Add(layer.Forward(x)) } }

func twice(fn func(T) T) func(T) T { return func(x T) T { return fn(fn(x)) } }

func throughGlobal(x T) T { return sharedHead.Forward(x) }

func captures(inner *nn.Linear, drop *nn.Dropout, gain *grad.Parameter, list []nn.Layer, w *Wrapper) {
	nn.NewFunc("", func(x T) T { return inner.Forward(x) })    // want `inner is captured by a function that a module stores`
	nn.NewFunc("", func(x T) T { return x.Mul(gain.Value()) }) // want `gain is captured`
	nn.NewFunc("", func(x T) T { return list[0].Forward(x) })  // want `list is captured`
	nn.NewFunc("", func(x T) T { return w.Inner.Forward(x) })  // want `w.Inner is captured`
	nn.NewFunc("", func(x T) T { return x.Sub(w.Mean) })       // want `w.Mean is captured`
	nn.NewFunc("", drop.Forward)                               // want `drop is captured`
	nn.NewFunc("", residual(inner))                            // want `layer is captured`
	nn.NewFunc("", twice(inner.Forward))                       // want `inner is captured`
	nn.NewFunc("", throughGlobal)                              // want `sharedHead is captured`
	nn.WithActivation(nn.NewPReLU(1).Forward)                  // want `nn.NewPReLU\(1\) is captured`
	gain.Parametrize(layerFunc(inner.Forward))                 // want `inner is captured`
	NewWrapper(inner.Forward)                                  // want `inner is captured`

	w.Act = w.centre                         // want `w is captured`
	w.Steps = append(w.Steps, inner.Forward) // want `inner is captured`
	w.Steps = []func(T) T{inner.Forward}     // want `inner is captured`
	w.Parts.Last = inner.Forward             // want `inner is captured`

	first := func(x T) T { return inner.Forward(x) } // want `inner is captured`
	second := func(x T) T { return first(x).ReLU() }
	nn.NewFunc("", second)

	weight := gain.Value()
	nn.NewFunc("", func(x T) T { return x.Mul(weight) }) // want `weight is captured`
}
