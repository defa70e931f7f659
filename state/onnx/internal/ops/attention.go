package ops

import (
	"cmp"
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// byHead turns [batch, steps, heads·width] into [batch, heads, steps, width]. Four dimensions stay.
func byHead(x *tensor.Tensor, heads int) *tensor.Tensor {
	if x.Rank() == 4 {
		return x
	}
	return x.Unflatten(2, heads, x.Size(2)/max(heads, 1)).Transpose(1, 2)
}

// headsJoined is the opposite of byHead, for the result of an op on like.
func headsJoined(y, like *tensor.Tensor) *tensor.Tensor {
	if like.Rank() == 4 {
		return y
	}
	return y.Transpose(1, 2).Flatten(2, 3)
}

func afterPast(past, x *tensor.Tensor) *tensor.Tensor {
	if past == nil {
		return x
	}
	return tensor.Cat(2, past, x)
}

// A sight is how far a query sees to the left and to the right of its own step. Negative is no
// limit.
type sight struct{ left, right int }

// bias returns what Attention adds to its scores, or nil.
func (s sight) bias(c call, q *tensor.Tensor, keys int) *tensor.Tensor {
	bias, lengths, f := c.Optional(3), c.Optional(6), q.Factory()
	hide := func(hidden *tensor.Tensor) {
		bias = tensor.Where(hidden, f.Full(math.Inf(-1)), cmp.Or(bias, f.Zeros()))
	}
	if mask := bias; mask != nil {
		if mask.Size(-1) > keys {
			engine.Failf("a mask of the shape %v is longer than the %d keys", mask.Shape(), keys)
		}
		if mask.DType() == tensor.Bool {
			bias = nil
			hide(mask.LogicalNot())
		}
		bias = padded(bias.To(q.DType()), bias.Rank()-1, 0, keys-bias.Size(-1), math.Inf(-1))
	}
	steps := positions(c, q.Size(2)).Unsqueeze(1)
	if lengths != nil {
		lengths = lengths.Reshape(-1, 1, 1, 1)
		hide(positions(c, keys).Ge(lengths))
	}
	if past := c.Optional(4); past != nil {
		steps = steps.AddScalar(float64(past.Size(2)))
	} else if lengths != nil {
		steps = steps.Add(lengths).SubScalar(float64(q.Size(2)))
	}
	if s.left >= 0 {
		hide(steps.Sub(positions(c, keys)).GtScalar(float64(s.left)))
	}
	if s.right >= 0 {
		hide(positions(c, keys).Sub(steps).GtScalar(float64(s.right)))
	}
	return bias
}

func attention(n node) run {
	refuseBFloat16(n)
	n.Ignore("softmax_precision") // it is float32 at least
	queryHeads, keyHeads := n.Int("q_num_heads", 0), n.Int("kv_num_heads", 0)
	scale, softcap := n.Float("scale", 0), n.Float("softcap", 0)
	stage := n.Int("qk_matmul_output_mode", 0)
	sees := sight{n.Int("left_window_size", -1), n.Int("right_window_size", -1)}
	wantsScores := n.HasOutput(3)
	if n.Flag("is_causal", false) {
		sees.right = 0
	}
	if n.Fixed(3); stage < 0 || stage > 3 || n.Has("scale") && scale == 0 {
		n.Refuse("the scale must not be 0, and qk_matmul_output_mode must be from 0 to 3")
	}
	return func(c call) {
		q := byHead(c.In(0), queryHeads)
		k := afterPast(c.Optional(4), byHead(c.In(1), keyHeads))
		v := afterPast(c.Optional(5), byHead(c.In(2), keyHeads))
		o := tensor.AttentionOptions{
			Mask: sees.bias(c, q, k.Size(2)), Scale: scale, GroupedQueries: true,
		}
		if softcap == 0 && !wantsScores {
			c.Return(headsJoined(q.AttentionWith(k, v.To(q.DType()), o), c.In(0)), k, v)
			return
		}
		y, stages := attentionByStage(widened(q), widened(k), v, o, softcap)
		c.Return(headsJoined(y, c.In(0)).To(q.DType()), k, v, stages[stage].To(q.DType()))
	}
}

// attentionByStage also gives the scores: raw, capped, with their bias, and after the softmax.
func attentionByStage(
	q, k, v *tensor.Tensor, o tensor.AttentionOptions, softcap float64,
) (y *tensor.Tensor, stages [4]*tensor.Tensor) {
	repeats := q.Size(1) / k.Size(1)
	scores := q.MatMul(k.RepeatInterleave(1, repeats).Transpose(2, 3))
	scores = scores.MulScalar(cmp.Or(o.Scale, 1/math.Sqrt(float64(q.Size(3)))))
	if stages[0] = scores; softcap > 0 {
		scores = scores.DivScalar(softcap).Tanh().MulScalar(softcap)
	}
	if stages[1] = scores; o.Mask != nil {
		scores = scores.Add(o.Mask)
	}
	blind := scores.AmaxKeep(-1).EqScalar(math.Inf(-1))
	stages[2], stages[3] = scores, scores.MaskedFill(blind, 0).Softmax(-1).MaskedFill(blind, 0)
	return stages[3].MatMul(v.To(q.DType()).RepeatInterleave(1, repeats)), stages
}

// rotated turns pairs among the first elements of x's last dimension by the given angles.
func rotated(x, cos, sin *tensor.Tensor, interleaved bool) *tensor.Tensor {
	width := 2 * cos.Size(-1)
	pairs, side := widened(x).Slice(-1, 0, width).Unflatten(-1, 2, width/2), -2
	if interleaved {
		pairs, side = pairs.Flatten(-2, -1).Unflatten(-1, width/2, 2), -1
	}
	a, b := pairs.Select(side, 0), pairs.Select(side, 1)
	a, b = a.Mul(cos).Sub(b.Mul(sin)), a.Mul(sin).Add(b.Mul(cos))
	turned := tensor.Stack(side, a, b).Flatten(-2, -1)
	return tensor.Cat(-1, turned.To(x.DType()), x.Slice(-1, width, tensor.End))
}

func rotaryEmbedding(n node) run {
	heads, interleaved := n.Int("num_heads", 0), n.Flag("interleaved", false)
	width := n.Int("rotary_embedding_dim", 0)
	n.Fixed(1, 2)
	return func(c call) {
		x, cos, sin := byHead(c.In(0), heads), c.In(1), c.In(2)
		if ids := c.Optional(3); ids != nil {
			cos, sin = cos.Index(ids), sin.Index(ids)
		}
		if turned := cmp.Or(width, x.Size(3)); 2*cos.Size(-1) != turned {
			engine.Failf("%d elements need half as many angles, not %d", turned, cos.Size(-1))
		}
		c.Return(headsJoined(rotated(x, cos.Unsqueeze(1), sin.Unsqueeze(1), interleaved), c.In(0)))
	}
}

func init() {
	define("Attention", 23, 7, 4, attention)
	define("RotaryEmbedding", 23, 4, 1, rotaryEmbedding)
}
