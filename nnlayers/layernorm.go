package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// LayerNorm gives the features at each position a mean of zero and a variance of one, then scales
// and shifts them.
type LayerNorm struct {
	module.Base
	Weight *grad.Parameter `nn:"param,optional"`
	Bias   *grad.Parameter `nn:"param,optional"`
	shape  []int
	eps    float64
}

// NewLayerNorm returns a norm over a last dimension of size width.
// Options: [Eps] (1e-5), [TrailingSizes], [NoAffine], [NoBias], [WeightInit], [BiasInit].
func NewLayerNorm(width int, options ...kit.Option) *LayerNorm {
	n := &LayerNorm{eps: 1e-5}
	var b kit.Builder
	b.Read("NewLayerNorm", options, kit.Eps.Into(&n.eps), trailingSizes.Into(&n.shape),
		kit.NoBias.Into(&b.NoBias), b.AcceptAffine())
	n.shape = append([]int{width}, n.shape...)
	kit.NeedPositive("NewLayerNorm", n.shape...)
	n.Weight, n.Bias = b.Affine(n.shape...)
	return module.Register(n)
}

var trailingSizes = kit.NewSetting[[]int]("TrailingSizes")

// TrailingSizes makes a layer norm or RMS norm span further dimensions after its first:
// NewLayerNorm(3, TrailingSizes(4)) normalizes [..., 3, 4] over both.
func TrailingSizes(sizes ...int) kit.Option { return trailingSizes.Option(slices.Clone(sizes)) }

// Forward keeps the shape of x [..., width].
func (n *LayerNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = n.Received(x)
	return n.Observed(x.LayerNorm(n.shape, n.Weight.ValueFor(x), n.Bias.ValueFor(x), n.eps))
}
