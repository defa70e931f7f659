package linalg

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Pinv returns the pseudoinverses [..., n, m] of matrices [..., m, n]. Singular values that
// rounding could explain count as zero: those up to ε·max(m, n) times the largest, where ε is that
// of float64 for a float64 tensor and else that of float32.
func Pinv(a *tensor.Tensor) *tensor.Tensor { return PinvWithin(a, roundingOf(a), 0) }

// PinvWithin is Pinv that drops the singular values up to atol, and up to rtol times the largest.
func PinvWithin(a *tensor.Tensor, rtol, atol float64) *tensor.Tensor {
	if !(rtol >= 0 && atol >= 0) {
		op.Refusef(a, "the tolerances %v and %v must not be negative", rtol, atol)
	}
	return pinv(wide(a), rtol, atol).To(a.DType())
}

// LstSq returns the x that brings a·x closest to b, for a [..., m, n] and b [..., m, k], whose
// leading dimensions broadcast. Of several it gives the shortest, with the rank found as by Pinv.
// A b of shape [m], or of a's shape without the last dimension, holds vectors.
func LstSq(a, b *tensor.Tensor) *tensor.Tensor {
	needMatrices(a)
	if b.Rank() == 1 || slices.Equal(b.Shape(), a.Shape()[:a.Rank()-1]) {
		return leastSquares(a, b.Unsqueeze(-1)).Squeeze(-1)
	}
	return leastSquares(a, b)
}

func leastSquares(a, b *tensor.Tensor) *tensor.Tensor {
	needRightHandSide(a, b)
	return pinv(wide(a), roundingOf(a), 0).MatMul(wide(b)).To(a.DType())
}

func roundingOf(a *tensor.Tensor) float64 {
	needMatrices(a)
	size := float64(max(a.Size(-2), a.Size(-1)))
	if a.DType() == tensor.Float64 {
		return 0x1p-52 * size
	}
	return 0x1p-23 * size
}

func pinv(a *tensor.Tensor, rtol, atol float64) *tensor.Tensor {
	if a.Size(-2) < a.Size(-1) { // the derivative is written for tall matrices
		return pinv(a.T(), rtol, atol).T()
	}
	u, s, vh := svd(a.Detach(), Reduced)
	dropped := s.Le(s.Slice(-1, 0, 1).MulScalar(rtol).ClampMin(atol))
	inverted := s.MaskedFill(dropped, 1).Reciprocal().MaskedFill(dropped, 0)
	p := vh.T().Mul(inverted.Unsqueeze(-2)).MatMul(u.T()).Detach()
	op.Op{
		Name: "Pinv", Inputs: op.List(a), Saved: op.List(a, p), Gradients: pinvGradient,
		Attributes: []core.Attribute{{Name: "tolerances", Floats: []float64{rtol, atol}}},
	}.Finish(p)
	return p
}

// pinvGradient holds while the rank stays the same. Unlike a derivative through the SVD, it does
// not mind equal singular values. No product is larger than a.
func pinvGradient(grads, saved []*tensor.Tensor) []*tensor.Tensor {
	g, a, p := grads[0], saved[0], saved[1]
	asInverse := p.T().MatMul(g.MatMul(p.T()))
	left, right := g.T().MatMul(p.MatMul(p.T())), p.T().MatMul(p.MatMul(g.T()))
	outsideColumns := left.Sub(a.MatMul(p.MatMul(left)))
	outsideRows := right.Sub(right.MatMul(p.MatMul(a)))
	return op.List(outsideColumns.Add(outsideRows).Sub(asInverse))
}
