package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// A Rotation turns pairs of features by angles, as a rotary position embedding does: (a, b) becomes
// (a·Cos - b·Sin, b·Cos + a·Sin).
type Rotation struct {
	// Cos and Sin are [..., pairs], and broadcast over the leading dimensions of an input.
	Cos, Sin *Tensor
	// Interleaved pairs neighbours. Otherwise feature i pairs with i + pairs.
	Interleaved bool
}

// Apply turns x [..., 2·pairs]. The result has its shape and dtype, and is rounded once.
func (r Rotation) Apply(x *Tensor) *Tensor {
	x.needFloat()
	x.needRankAtLeast(1)
	pairs := x.shapeWith(x.Rank()-1, x.Size(-1)/2)
	fits := r.Cos.Rank() > 0 && x.Size(-1) == 2*r.Cos.Size(-1) && broadcastsTo(r.Cos.shape(), pairs)
	if !fits || !slices.Equal(r.Cos.shape(), r.Sin.shape()) {
		failf([]*Tensor{x, r.Cos, r.Sin},
			"needs an input [..., 2·pairs], and cosines and sines that broadcast to [..., pairs]")
	}
	wide := DType(x.DType().prim().Compute())
	cos, sin := r.Cos.To(wide), r.Sin.To(wide)
	kernel, ok := fused[prim.RotationKernels](x)
	if !ok || x.Numel() == 0 || records(cos, sin) {
		return Rotation{cos, sin, r.Interleaved}.composed(x.wide()).To(x.DType())
	}
	x, cos, sin = x.withDenseRows(), cos.withDenseRows(), sin.withDenseRows()
	layout := x.layout().Packed()
	if layout.Strides[x.Rank()-1] != 1 {
		layout = layout.RowMajor()
	}
	y, interleaved := result(x.DType(), layout, x, cos, sin), r.Interleaved
	kernel.Rotate(y.operand(), x.operand(),
		cos.operandAs(wide, pairs), sin.operandAs(wide, pairs), interleaved)
	back := func(g *Tensor, s saved) *Tensor {
		return Rotation{s[0], s[1].Neg(), interleaved}.Apply(g)
	}
	return y.finishWith("Rotate", attributes{flag("interleaved", interleaved)},
		wrt(x, back, cos, sin), from(cos), from(sin))
}

func (r Rotation) composed(x *Tensor) *Tensor {
	side, split := -2, x.Unflatten(-1, 2, x.Size(-1)/2)
	if r.Interleaved {
		side, split = -1, x.Unflatten(-1, x.Size(-1)/2, 2)
	}
	a, b := split.Select(side, 0), split.Select(side, 1)
	return Stack(side, a.Mul(r.Cos).Sub(b.Mul(r.Sin)), b.Mul(r.Cos).Add(a.Mul(r.Sin))).Flatten(-2, -1)
}
