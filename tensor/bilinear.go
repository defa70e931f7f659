package tensor

import "slices"

// Bilinear returns [..., out] with the products t·weight[k]·u + bias[k], for t [..., in1],
// u [..., in2], a weight [out, in1, in2] and a bias [out] or nil.
func (t *Tensor) Bilinear(u, weight, bias *Tensor) *Tensor {
	lower(&t, &u, &weight, &bias)
	m := multiplierOf(t, u, weight, bias)
	if t.Rank() == 0 || weight.Rank() != 3 || t.Size(-1) != weight.Size(1) ||
		!slices.Equal(u.shape(), t.shapeWith(t.Rank()-1, weight.Size(2))) {
		failf([]*Tensor{t, u, weight}, "needs inputs [..., in1] and [..., in2] with the same "+
			"leading dimensions, and a weight [out, in1, in2]")
	}
	t.needCoefficients("bias", bias, weight.shape()[:1])
	if out := weight.Size(0); out < weight.Size(2) { // then this holds less than all pairs would
		sums := m.linear(u, weight.Flatten(0, 1), nil).Unflatten(-1, out, t.Size(-1))
		y := sums.wide().Mul(t.wide().Unsqueeze(-2)).Sum(-1)
		if bias != nil {
			y = y.Add(bias)
		}
		return y.To(t.DType())
	}
	pairs := t.Unsqueeze(-1).Mul(u.Unsqueeze(-2))
	return m.linear(pairs.Flatten(-2, -1), weight.Flatten(1, 2), bias)
}
