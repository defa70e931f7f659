package spatial

import (
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// PixelShuffle trades channels for pixels: it maps [..., channels·factor², height, width] to
// [..., channels, height·factor, width·factor].
func PixelShuffle(x *tensor.Tensor, factor int) *tensor.Tensor {
	if x.Rank() < 3 || !isFactor(factor) || x.Size(-3)%(factor*factor) != 0 {
		op.Failf([]*tensor.Tensor{x},
			"needs an input [..., channels, height, width] whose channels "+
				"divide by the square of the factor %d, which is positive", factor)
	}
	blocks := x.Contiguous().Unflatten(-3, x.Size(-3)/factor/factor, factor, factor)
	return blocks.MoveDim(-3, -1).Transpose(-4, -3).Clone().Flatten(-2, -1).Flatten(-3, -2)
}

// PixelUnshuffle is the reverse of [PixelShuffle].
func PixelUnshuffle(x *tensor.Tensor, factor int) *tensor.Tensor {
	if x.Rank() < 3 || !isFactor(factor) || x.Size(-2)%factor != 0 || x.Size(-1)%factor != 0 {
		op.Failf([]*tensor.Tensor{x},
			"needs an input [..., channels, height, width] whose height and "+
				"width divide by the factor %d, which is positive", factor)
	}
	blocks := x.Unflatten(-2, x.Size(-2)/factor, factor).Unflatten(-1, x.Size(-1)/factor, factor)
	return blocks.Transpose(-4, -3).MoveDim(-1, -3).Clone().Flatten(-5, -3)
}

// ChannelShuffle splits the channels of x [batch, channels, ...] into groups, and takes one from
// each group in turn.
func ChannelShuffle(x *tensor.Tensor, groups int) *tensor.Tensor {
	if x.Rank() < 3 || groups <= 0 || x.Size(1)%groups != 0 {
		op.Failf([]*tensor.Tensor{x},
			"needs an input [batch, channels, ...] whose channels split into %d groups", groups)
	}
	return x.Unflatten(1, groups, x.Size(1)/groups).Transpose(1, 2).Clone().Flatten(1, 2)
}

func isFactor(n int) bool { return n > 0 && n <= math.MaxInt32 }
