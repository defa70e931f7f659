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
	Weight  *grad.Parameter `nn:"param,optional"`
	shape   []int
	eps     float64 // zero for the precision of the input
	plusOne bool
}

// NewRMSNorm returns a norm over a last dimension of size width. Options: [Eps] (2⁻⁵² for float64
// and 2⁻²³ for other inputs), [TrailingSizes], [NoAffine], [WeightInit], [OnePlusWeight].
func NewRMSNorm(width int, options ...Option) *RMSNorm {
	n := &RMSNorm{}
	b := kit.Builder{NoBias: true}
	b.Read("NewRMSNorm", options, kit.Eps.Into(&n.eps), trailingSizes.Into(&n.shape),
		kit.NoAffine.Into(&b.NoAffine), b.AcceptWeightInit(), onePlusWeight.Into(&n.plusOne))
	n.shape = append([]int{width}, n.shape...)
	kit.NeedPositive("NewRMSNorm", n.shape...)
	if n.plusOne && !b.NoAffine {
		n.Weight = b.Weight(tensor.Factory.Zeros, n.shape...)
	} else {
		n.Weight, _ = b.Affine(n.shape...)
	}
	return module.Register(n)
}

var onePlusWeight = kit.NewSetting[bool]("OnePlusWeight")

// OnePlusWeight makes an RMS norm scale by 1 + weight, as Gemma's does. The weight starts at zero.
func OnePlusWeight() Option { return onePlusWeight.Option(true) }

// Forward keeps the shape of x [..., width].
func (n *RMSNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = n.Received(x)
	eps := n.eps
	if eps == 0 {
		eps = 0x1p-23
		if x.DType() == tensor.Float64 {
			eps = 0x1p-52
		}
	}
	if n.plusOne && n.Weight != nil {
		wide := x // in 16 bits, adding 1 would round the weight away
		if x.DType() == tensor.Float16 || x.DType() == tensor.BFloat16 {
			wide = x.To(tensor.Float32)
		}
		scale := n.Weight.ValueFor(x).To(wide.DType()).AddScalar(1)
		return n.Observed(wide.RMSNorm(n.shape, scale, eps).To(x.DType()))
	}
	return n.Observed(x.RMSNorm(n.shape, n.Weight.ValueFor(x), eps))
}
