package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Bilinear computes a·Weight[k]·b + Bias[k] for each output k.
type Bilinear struct {
	module.Base
	Weight *grad.Parameter // [out, in1, in2]
	Bias   *grad.Parameter `nn:"param,optional"` // [out]
}

// NewBilinear returns a bilinear layer whose weight and bias start evenly within ±1/√in1.
// Options: [NoBias], [WeightInit], [BiasInit].
func NewBilinear(in1, in2, out int, options ...Option) *Bilinear {
	kit.NeedPositive("NewBilinear", in1, in2, out)
	var b kit.Builder
	b.Read("NewBilinear", options, b.AcceptWeightAndBias())
	return module.Register(&Bilinear{
		Weight: b.Weight(kit.DefaultInit(in1), out, in1, in2),
		Bias:   b.Bias(kit.DefaultInit(in1), out),
	})
}

// Forward maps a [..., in1] and b [..., in2] to [..., out].
func (l *Bilinear) Forward(a, b *tensor.Tensor) *tensor.Tensor {
	a = l.Received(a)
	return l.Observed(a.Bilinear(b, l.Weight.ValueFor(a), l.Bias.ValueFor(a)))
}
