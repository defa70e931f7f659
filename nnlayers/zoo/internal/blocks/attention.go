package blocks

import (
	"slices"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Attention is one call of multi-head attention, between a model's projections. Those stay in the
// model's own struct, since their names are its keys.
type Attention struct {
	tensor.AttentionOptions
	HeadWidth int
	// Rotation, unless nil, turns the queries and keys.
	Rotation *nnlayers.Rotation
	// Cache, unless nil, holds the earlier keys and values, and gets these.
	Cache *nnlayers.KVCache
	// Window, unless 0, is how many positions a causal query sees, its own included. Neither it nor
	// a cache with padding goes with a Mask.
	Window int
}

// Apply maps queries, keys and values [batch, length, heads·HeadWidth] to the shape of the queries.
func (a Attention) Apply(q, k, v *tensor.Tensor) *tensor.Tensor {
	q, k, v = a.splitHeads(q), a.splitHeads(k), a.splitHeads(v)
	if a.Rotation != nil {
		q, k = a.Rotation.Apply(q), a.Rotation.Apply(k)
	}
	if a.Cache != nil {
		k, v = a.Cache.Append(k, v)
	}
	if a.Window > 0 || a.Cache.Padding() != nil {
		return a.causal(q, k, v).Transpose(1, 2).Flatten(2, 3)
	}
	return q.AttentionWith(k, v, a.AttentionOptions).Transpose(1, 2).Flatten(2, 3)
}

// splitHeads returns a view [batch, heads, length, HeadWidth].
func (a Attention) splitHeads(x *tensor.Tensor) *tensor.Tensor {
	return x.Unflatten(-1, -1, a.HeadWidth).Transpose(1, 2)
}

// Starts returns the position of the next token in each row of the cache, or one for all rows.
// It is negative while a row's padding lasts.
func Starts(cache *nnlayers.KVCache) []int {
	starts := cache.Padding()
	if starts == nil {
		return []int{cache.Len()}
	}
	for row, padding := range starts {
		starts[row] = cache.Len() - padding
	}
	return starts
}

// CheckIDs panics unless ids are [batch, length], and fit in the context after the tokens that
// cache, which may be nil, has seen.
func CheckIDs(op string, ids *tensor.Tensor, cache *nnlayers.KVCache, context int) {
	if ids.Rank() != 2 || ids.Size(1) == 0 {
		kit.Fail(op, nil, "needs ids [batch, length] with at least one token, not %v", ids.Shape())
	}
	end := cache.Len() + ids.Size(1)
	if padding := cache.Padding(); padding != nil {
		if len(padding) != ids.Size(0) {
			kit.Fail(op, nil, "the cache expects %d rows, not %d", len(padding), ids.Size(0))
		}
		end -= slices.Min(padding)
	}
	if end > context {
		kit.Fail(op, nil, "%d tokens do not fit in a context of %d", end, context)
	}
}
