package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func headsOf(n node, name string) int {
	heads := n.Int(name, 0)
	if heads < 1 {
		n.Refuse("the attribute %q must be positive", name)
	}
	return heads
}

// An attender is what Attention, QAttention and MultiHeadAttention share.
type attender struct {
	heads         int
	scale, filter float64 // filter is added to the score of a masked key
	causal        bool
}

func attenderOf(n node) attender {
	return attender{
		heads: headsOf(n, "num_heads"), causal: n.Flag("unidirectional", false),
		scale: n.Float("scale", 0), filter: n.Float("mask_filter_value", -10000),
	}
}

// hiddenBy reads a mask of lengths, of ends and then starts, or of ones and zeros.
func hiddenBy(c call, mask *tensor.Tensor, batch, keys int) *tensor.Tensor {
	switch {
	case mask.Rank() == 1 && mask.Numel() == batch:
		return positions(c, keys).Ge(mask.Reshape(batch, 1, 1, 1))
	case mask.Rank() == 1 && mask.Numel() == 2*batch:
		bounds := mask.Reshape(2, batch, 1, 1, 1).Unbind(0)
		return positions(c, keys).Ge(bounds[0]).LogicalOr(positions(c, keys).Lt(bounds[1]))
	case mask.Rank() == 2:
		return mask.LeScalar(0).Unsqueeze(1).Unsqueeze(1)
	case mask.Rank() != 3:
		engine.Failf("a mask of the shape %v is not supported", mask.Shape())
	}
	return mask.LeScalar(0).Unsqueeze(1)
}

// attend takes q, k and v by head. past is how many of the keys came before the first query.
func (a attender) attend(c call, q, k, v, mask, bias *tensor.Tensor, past int) *tensor.Tensor {
	f := q.Factory()
	if mask != nil {
		hidden := hiddenBy(c, mask, q.Size(0), k.Size(2))
		bias = plus(tensor.Where(hidden, f.Full(a.filter), f.Zeros()), bias)
	}
	if a.causal && q.Size(2) > 1 {
		later := f.Full(math.Inf(-1), q.Size(2), k.Size(2)).Triu(past + 1)
		bias = plus(later, bias)
	}
	y := q.AttentionWith(k, v, tensor.AttentionOptions{Mask: bias, Scale: a.scale})
	return y.Transpose(1, 2).Flatten(2, 3)
}

// selfAttentionOf returns the rest of an op that has projected its input to queries, keys and
// values side by side. Its past has the keys and the values stacked.
func selfAttentionOf(n node) func(c call, projected, mask, past, bias *tensor.Tensor) {
	only(n, "do_rotary", 0)
	only(n, "past_present_share_buffer", 0)
	n.Ignore("rotary_embedding_dim")
	a, given, wantsPresent := attenderOf(n), n.Ints("qkv_hidden_sizes"), n.HasOutput(1)
	if given != nil && len(given) != 3 {
		n.Refuse("qkv_hidden_sizes must have 3 elements")
	}
	return func(c call, projected, mask, past, bias *tensor.Tensor) {
		widths := given
		if widths == nil {
			widths = slices.Repeat([]int{projected.Size(2) / 3}, 3)
		}
		parts := projected.SplitSizes(2, widths...)
		q, k, v := byHead(parts[0], a.heads), byHead(parts[1], a.heads), byHead(parts[2], a.heads)
		if past != nil {
			k, v = afterPast(past.Select(0, 0), k), afterPast(past.Select(0, 1), v)
		}
		y := a.attend(c, q, k, v, mask, bias, k.Size(2)-q.Size(2))
		if c.Return(y); wantsPresent {
			c.Return(y, tensor.Stack(0, k, v))
		}
	}
}

func selfAttention(n node) run {
	finish := selfAttentionOf(n)
	return func(c call) {
		projected := plus(c.In(0).MatMul(c.In(1)), c.Optional(2))
		finish(c, projected, c.Optional(3), c.Optional(4), c.Optional(5))
	}
}

func quantizedAttention(n node) run {
	finish := selfAttentionOf(n)
	n.Fixed(3, 4)
	return func(c call) {
		sums := integerProduct(c.In(0), c.In(1), c.Optional(6), c.Optional(7))
		finish(c, rescaled(sums, c.In(3), c.In(4)).Add(c.In(2)), c.Optional(5), c.Optional(8), nil)
	}
}

func multiHeadAttention(n node) run {
	if !n.HasInput(1) || !n.HasInput(2) {
		n.Refuse("keys or values packed into another input are not supported")
	}
	a := attenderOf(n)
	return func(c call) {
		parts := []*tensor.Tensor{c.In(0), c.In(1), c.In(2)}
		width := parts[0].Size(2)
		starts := []int{0, width, 2 * width, tensor.End}
		for i, x := range parts {
			// keys by head have theirs already
			if bias := c.Optional(3); bias != nil && x.Rank() == 3 {
				x = x.Add(bias.Slice(0, starts[i], starts[i+1]))
			}
			parts[i] = byHead(x, a.heads)
		}
		k, v := afterPast(c.Optional(6), parts[1]), afterPast(c.Optional(7), parts[2])
		past := k.Size(2) - parts[1].Size(2)
		c.Return(a.attend(c, parts[0], k, v, c.Optional(4), c.Optional(5), past), k, v)
	}
}

// cached returns a cache of the given length that has x at places [batch, steps], the past before
// them, and zeros after.
func cached(c call, past, x, places *tensor.Tensor, length int) *tensor.Tensor {
	cache := x.Factory().Zeros(x.Size(0), length, x.Size(1), x.Size(3))
	if past != nil {
		unused := positions(c, length).Ge(places.Narrow(1, 0, 1)).Unsqueeze(2).Unsqueeze(3)
		cache = padded(past, 2, 0, length-past.Size(2), 0).Transpose(1, 2).MaskedFill(unused, 0)
	}
	rows := positions(c, x.Size(0)).Unsqueeze(1)
	return cache.IndexPut(x.Transpose(1, 2), rows, places).Transpose(1, 2)
}

// rotatedAt turns x, by head, by the rows of the tables at places [batch or 1, steps].
func rotatedAt(x, cos, sin, places *tensor.Tensor, interleaved bool) *tensor.Tensor {
	cos, sin = cos.Embedding(places), sin.Embedding(places)
	return rotated(x, cos.Unsqueeze(1), sin.Unsqueeze(1), interleaved)
}

// groupQueryAttention is a decoder's attention. Input 5 has the last position of each sequence,
// and input 6 the length of the longest. A first prompt is padded at its end.
func groupQueryAttention(n node) run {
	only(n, "causal", 1)
	only(n, "qk_output", 0)
	if n.Fixed(7, 8, 10); n.Int("smooth_softmax", 0) == 1 {
		n.Refuse("smooth_softmax is not supported")
	}
	heads, keyHeads := headsOf(n, "num_heads"), headsOf(n, "kv_num_heads")
	scale, softcap := n.Float("scale", 0), n.Float("softcap", 0)
	window := n.Int("local_window_size", -1)
	rotates, interleaved := n.Flag("do_rotary", false), n.Flag("rotary_interleaved", false)
	return func(c call) {
		var q, k, v *tensor.Tensor
		if c.Optional(1) != nil {
			q, k, v = byHead(c.In(0), heads), byHead(c.In(1), keyHeads), byHead(c.In(2), keyHeads)
		} else {
			parts := byHead(c.In(0), heads+2*keyHeads).SplitSizes(1, heads, keyHeads, keyHeads)
			q, k, v = parts[0], parts[1], parts[2]
		}
		steps, total := q.Size(2), intIn(c, 6)
		places := positions(c, steps).Expand(q.Size(0), steps)
		if steps != total {
			places = places.Add(c.In(5).Reshape(-1, 1)).AddScalar(float64(1 - steps))
		}
		if rotates {
			at := cmp.Or(c.Optional(9), places)
			q = rotatedAt(q, c.In(7), c.In(8), at, interleaved)
			k = rotatedAt(k, c.In(7), c.In(8), at, interleaved)
		}
		length := total
		if past := c.Optional(3); past != nil {
			length = max(total, past.Size(2))
		}
		keys := cached(c, c.Optional(3), k, places, length)
		values := cached(c, c.Optional(4), v, places, length)
		k, v = keys.Narrow(2, 0, total), values.Narrow(2, 0, total)

		age := places.Unsqueeze(1).Unsqueeze(3).Sub(positions(c, total))
		hidden := age.LtScalar(0)
		if window >= 0 {
			hidden = hidden.LogicalOr(age.GeScalar(float64(window)))
		}
		f := q.Factory()
		bias := plus(tensor.Where(hidden, f.Full(math.Inf(-1)), f.Zeros()), c.Optional(10))
		o := tensor.AttentionOptions{Mask: bias, Scale: scale, GroupedQueries: true}
		var y *tensor.Tensor
		if softcap == 0 {
			y = q.AttentionWith(k, v, o)
		} else {
			y, _ = attentionByStage(widened(q), widened(k), v, o, softcap)
		}
		c.Return(headsJoined(y, c.In(0)).To(q.DType()), keys, values)
	}
}

// rotaryAtPositions takes the position of each step, or that of the first.
func rotaryAtPositions(n node) run {
	only(n, "is_packed_batching", 0)
	if n.Fixed(2, 3); n.Float("scale", 1) != 1 {
		n.Refuse("the scale may only be 1")
	}
	given, interleaved := n.Int("num_heads", 0), n.Flag("interleaved", false)
	width := n.Int("rotary_embedding_dim", 0)
	return func(c call) {
		x, places, cos, sin, heads := c.In(0), c.In(1), c.In(2), c.In(3), given
		if width == 0 {
			heads = x.Size(-1) / max(1, 2*cos.Size(1))
		} else {
			cos, sin = cos.Narrow(1, 0, width/2), sin.Narrow(1, 0, width/2)
		}
		if x = byHead(x, heads); places.Numel() == 1 {
			places = positions(c, x.Size(2)).Add(places.Reshape(1, 1))
		}
		c.Return(headsJoined(rotatedAt(x, cos, sin, places, interleaved), c.In(0)))
	}
}

func init() {
	define(microsoft+"Attention", 0, 6, 2, selfAttention)
	define(microsoft+"QAttention", 0, 9, 2, quantizedAttention)
	define(microsoft+"MultiHeadAttention", 0, 8, 3, multiHeadAttention)
	define(microsoft+"GroupQueryAttention", 0, 11, 3, groupQueryAttention)
	define(microsoft+"RotaryEmbedding", 0, 4, 1, rotaryAtPositions)
}
