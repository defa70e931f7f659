package blocks

import (
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// CheckTexts panics unless ids are [batch, length] with at most maxLength tokens, and the mask and
// the types are nil or have that shape.
func CheckTexts(op string, ids, mask, types *tensor.Tensor, maxLength int) {
	if ids.Rank() != 2 || ids.Size(1) == 0 || ids.Size(1) > maxLength {
		kit.Fail(op, nil,
			"needs ids [batch, length] with 1 to %d tokens, not %v", maxLength, ids.Shape())
	}
	for _, t := range []*tensor.Tensor{mask, types} {
		if t != nil && !slices.Equal(t.Shape(), ids.Shape()) {
			kit.Fail(op, nil, "the mask and the types need the shape of the ids, %v, not %v",
				ids.Shape(), t.Shape())
		}
	}
}

// KeyMask turns a mask [batch, length] that is zero at padding into attention's. Nil stays nil.
func KeyMask(mask *tensor.Tensor) *tensor.Tensor {
	if mask == nil {
		return nil
	}
	return mask.To(tensor.Bool).Reshape(mask.Size(0), 1, 1, mask.Size(1))
}

// Ranks counts the tokens up to each place of a mask [batch, length], that place included.
func Ranks(mask *tensor.Tensor) *tensor.Tensor {
	return mask.To(tensor.Bool).To(tensor.Int64).CumSum(1)
}

// FirstToken picks [batch, width] from states [batch, length, width], past any padding on the left.
func FirstToken(states, mask *tensor.Tensor) *tensor.Tensor {
	if mask == nil {
		return states.Select(1, 0)
	}
	return TokenAt(states, mask.To(tensor.Bool).To(tensor.Int64).ArgMax(1))
}

// TokenAt picks [batch, width] from states [batch, length, width] at positions [batch].
func TokenAt(states, positions *tensor.Tensor) *tensor.Tensor {
	batch := states.Size(0)
	index := positions.Reshape(batch, 1, 1).Expand(batch, 1, states.Size(2))
	return states.Gather(1, index).Squeeze(1)
}

// MeanOfTokens averages states [batch, length, width] over the tokens that are not padding.
func MeanOfTokens(states, mask *tensor.Tensor) *tensor.Tensor {
	if mask == nil {
		return states.Mean(1)
	}
	return WeightedMean(states, mask.To(tensor.Bool))
}

// WeightedMean averages states [batch, length, width] by whole numbers [batch, length]. It divides
// first, so that 16-bit sums cannot overflow.
func WeightedMean(states, weights *tensor.Tensor) *tensor.Tensor {
	weights = weights.To(tensor.Float32)
	if states.DType() == tensor.Float64 {
		weights = weights.To(tensor.Float64)
	}
	shares := weights.Div(weights.SumKeep(1).ClampMin(1)).To(states.DType())
	return states.Mul(shares.Unsqueeze(2)).Sum(1)
}
