package nnlayers

import (
	"math"
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Attend says what the queries of one attention call see. With the zero value they see every key.
//
// As in PyTorch's layers, and unlike in tensor.AttentionOptions, a Bool mask is true where a key is
// hidden. A floating-point one is added to the scores. With a Cache, the masks cover the keys in it
// and then the new ones. A query that sees no key gets zeros from attention.
type Attend struct {
	// Causal hides from each query the keys after it. The last query lines up with the last key, so
	// a sequence fed in pieces through a Cache equals one full pass.
	Causal bool
	// Mask is [queries, keys], [batch·heads, queries, keys], or [batch, heads, queries, keys] in
	// which any size may be one.
	Mask *tensor.Tensor
	// KeyPadding is [batch, keys], or [keys] for an input without a batch.
	KeyPadding *tensor.Tensor
	// Cache supplies the keys and values of earlier calls, and keeps the new ones.
	Cache *KVCache
}

// options checks a for the queries q [batch, heads, queries, width] and a number of keys.
func (a Attend) options(q *tensor.Tensor, keys int) tensor.AttentionOptions {
	batch, heads, queries := q.Size(0), q.Size(1), q.Size(2)
	var options tensor.AttentionOptions
	if a.Causal {
		options.Causal = tensor.CausalBottomRight
	} else if a.Cache != nil && a.Mask == nil && queries > 1 {
		kit.Fail("Attend", nil,
			"a Cache needs Causal or a Mask, "+
				"or the result would depend on where the sequence is cut")
	}
	if a.Mask != nil {
		options.Mask = additive(a.broadcastMask(batch, heads, queries, keys).MarkedLike(q), q)
	}
	if a.KeyPadding != nil {
		padding := additive(a.broadcastPadding(batch, keys).MarkedLike(q), q)
		if options.Mask != nil {
			padding = padding.Add(options.Mask)
		}
		options.Mask = padding
	}
	return options
}

// broadcastMask returns Mask in a shape that broadcasts to the scores.
func (a Attend) broadcastMask(batch, heads, queries, keys int) *tensor.Tensor {
	shape, scores := a.Mask.Shape(), []int{batch, heads, queries, keys}
	if slices.Equal(shape, []int{batch * heads, queries, keys}) {
		return a.Mask.Unflatten(0, batch, heads)
	}
	broadcasts := slices.EqualFunc(shape, scores, func(m, s int) bool { return m == 1 || m == s })
	if !broadcasts && !slices.Equal(shape, []int{queries, keys}) {
		kit.Fail("Attend", a.Mask,
			"the Mask must be [%d %d] or [%d %d %d], or have four dimensions that broadcast to %v",
			queries, keys, batch*heads, queries, keys, scores)
	}
	return a.Mask
}

// broadcastPadding is broadcastMask for KeyPadding.
func (a Attend) broadcastPadding(batch, keys int) *tensor.Tensor {
	shape := a.KeyPadding.Shape()
	unbatched := batch <= 1 && slices.Equal(shape, []int{keys})
	if !unbatched && !slices.Equal(shape, []int{batch, keys}) {
		kit.Fail("Attend", a.KeyPadding,
			"the KeyPadding must be [%d %d]: batch by keys", batch, keys)
	}
	return a.KeyPadding.Reshape(batch, 1, 1, keys)
}

// additive returns mask as values to add to the scores of q.
func additive(mask, q *tensor.Tensor) *tensor.Tensor {
	switch {
	case mask.DType() == tensor.Bool:
		return q.Factory().Zeros().MaskedFill(mask, math.Inf(-1))
	case !mask.DType().IsFloat():
		kit.Fail("Attend", mask, "a mask must be bool, true where a key is hidden, "+
			"or floating-point; for ones that mark tokens, pass EqScalar(0)")
	}
	return mask
}
