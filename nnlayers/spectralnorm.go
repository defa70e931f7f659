package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// SpectralNorm is a parametrization that divides a weight, read as a matrix [outputs, rest], by its
// largest singular value. Each training pass improves the estimate by one power iteration.
type SpectralNorm struct {
	module.Base
	U   *tensor.Tensor `nn:"buffer"` // the left singular vector, [outputs]
	V   *tensor.Tensor `nn:"buffer"` // the right one, [rest]
	dim int
}

// NewSpectralNorm returns a spectral norm for p, with an estimate from 15 iterations. Option:
// [Dim].
func NewSpectralNorm(p *grad.Parameter, options ...Option) *SpectralNorm {
	n := &SpectralNorm{}
	kit.Read("NewSpectralNorm", options, outputsDim.Into(&n.dim))
	matrix, f := n.matrix(evalValue(p)), p.Stored().Factory()
	if matrix.EqScalar(0).All().Item() != 0 {
		kit.Fail("NewSpectralNorm", p.Stored(),
			"the weight is all zeros, so it cannot be divided by its norm")
	}
	n.U, n.V = f.Zeros(matrix.Size(0)), f.Randn(matrix.Size(1))
	for range 15 {
		n.iterate(matrix)
	}
	return module.Register(n)
}

// Apply implements grad.Parametrization.
func (n *SpectralNorm) Apply(weight *tensor.Tensor) *tensor.Tensor {
	matrix := n.matrix(weight)
	if n.TrainingFor(weight) {
		n.iterate(matrix.Detach())
	}
	// Copies, since the next pass may change the vectors before this one's backward pass reads
	// them.
	u, v := n.U.MarkedLike(weight).Clone(), n.V.MarkedLike(weight).Clone()
	return n.Observed(weight.Div(matrix.MatMul(v).Mul(u).Sum()))
}

func (n *SpectralNorm) matrix(weight *tensor.Tensor) *tensor.Tensor {
	return weight.MoveDim(n.dim, 0).Reshape(weight.Size(n.dim), -1)
}

func (n *SpectralNorm) iterate(matrix *tensor.Tensor) {
	n.U.CopyFrom(unit(matrix.MatMul(n.V)))
	n.V.CopyFrom(unit(n.U.MatMul(matrix)))
}

func unit(vector *tensor.Tensor) *tensor.Tensor {
	vector = widened(vector)
	return vector.Div(vector.Square().Sum().Sqrt().ClampMin(1e-12))
}
