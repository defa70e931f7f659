package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// RMSNorm divides the features at each position by their root mean square, then scales them.
type RMSNorm struct {
	module.Base
	Weight *grad.Parameter `nn:"param,optional"`
	shape  []int
	eps    float64 // zero for the precision of the input
}

// NewRMSNorm returns a norm over a last dimension of size width. Options: [Eps] (2⁻⁵² for float64
// and 2⁻²³ for other inputs), [TrailingSizes], [NoAffine], [WeightInit].
func NewRMSNorm(width int, options ...Option) *RMSNorm {
	n := &RMSNorm{}
	b := kit.Builder{NoBias: true}
	b.Read("NewRMSNorm", options, kit.Eps.Into(&n.eps), trailingSizes.Into(&n.shape),
		kit.NoAffine.Into(&b.NoAffine), b.AcceptWeightInit())
	n.shape = append([]int{width}, n.shape...)
	kit.NeedPositive("NewRMSNorm", n.shape...)
	n.Weight, _ = b.Affine(n.shape...)
	return module.Register(n)
}

// Forward keeps the shape of x [..., width].
func (n *RMSNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	eps := n.eps
	if eps == 0 {
		eps = 0x1p-23
		if x.DType() == tensor.Float64 {
			eps = 0x1p-52
		}
	}
	return n.Observed(x.RMSNorm(n.shape, n.Weight.ValueFor(x), eps))
}
