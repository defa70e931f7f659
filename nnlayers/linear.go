package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Linear computes x·Weightᵀ + Bias.
type Linear struct {
	module.Base
	Weight *grad.Parameter // [out, in]
	Bias   *grad.Parameter `nn:"param,optional"` // [out]
}

// NewLinear returns a linear layer whose weight and bias start evenly within ±1/√in.
// Options: [NoBias], [WeightInit], [BiasInit].
func NewLinear(in, out int, options ...kit.Option) *Linear {
	kit.NeedPositive("NewLinear", in, out)
	var b kit.Builder
	b.Read("NewLinear", options, b.AcceptWeightAndBias())
	return newLinear(b, in, out)
}

func newLinear(b kit.Builder, in, out int) *Linear {
	return module.Register(&Linear{
		Weight: b.Weight(kit.DefaultInit(in), out, in),
		Bias:   b.Bias(kit.DefaultInit(in), out),
	})
}

// Forward maps x [..., in] to [..., out].
func (l *Linear) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = l.Received(x)
	return l.Observed(l.Weight.Linear(x, l.Bias.ValueFor(x)))
}

// QuantizableWeights offers the weight to module.Quantize.
func (l *Linear) QuantizableWeights() []*grad.Parameter { return []*grad.Parameter{l.Weight} }
