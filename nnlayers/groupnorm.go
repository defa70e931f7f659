package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// GroupNorm normalizes each group of channels of each sample, then scales and shifts each channel.
type GroupNorm struct {
	module.Base
	Weight           *grad.Parameter `nn:"param,optional"` // [channels]
	Bias             *grad.Parameter `nn:"param,optional"` // [channels]
	groups, channels int
	eps              float64
}

// NewGroupNorm returns a group norm. Options: [Eps] (1e-5), [NoAffine], [WeightInit], [BiasInit].
func NewGroupNorm(groups, channels int, options ...Option) *GroupNorm {
	kit.NeedPositive("NewGroupNorm", groups, channels)
	kit.Need(channels%groups == 0, "NewGroupNorm",
		"%d channels do not split into %d groups", channels, groups)
	n := &GroupNorm{groups: groups, channels: channels, eps: 1e-5}
	var b kit.Builder
	b.Read("NewGroupNorm", options, kit.Eps.Into(&n.eps), b.AcceptAffine())
	n.Weight, n.Bias = b.Affine(channels)
	return module.Register(n)
}

// Forward keeps the shape of x [batch, channels, ...].
func (n *GroupNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = n.Received(x)
	if x.Rank() < 2 || x.Size(1) != n.channels {
		kit.Fail("GroupNorm", x, "needs an input [batch, %d, ...]", n.channels)
	}
	return n.Observed(x.GroupNorm(n.groups, n.Weight.ValueFor(x), n.Bias.ValueFor(x), n.eps))
}
