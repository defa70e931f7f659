package rewrite

import (
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

var attentionRule = rule{"Attention", attentionPattern(), buildAttention}

func attentionPattern() pattern {
	div := func(a, b pattern) pattern { return op("Div", a, b) }
	scaled := func(name string, p pattern) pattern {
		return oneOf(mul(p, such(name+" factor", isNumber)),
			div(p, such(name+" divisor", isNumber)), p)
	}
	scores := scaled("score", op("MatMul", scaled("q", named("q")), scaled("k", named("k"))))
	hidesAll := func(v *ir.Value) bool { return isNumber(v) && v.Stored.Item() < -1e30 }
	masked := oneOf(
		add(scores, named("mask")), op("Where", named("hidden"), such("fill", hidesAll), scores), scores)
	weights := as("weights", op("Softmax", maybeCast(masked)))
	guarded := op("Where", op("IsNaN", weights), number(0), weights)
	return op("MatMul", maybeCast(maybeCast(oneOf(guarded, weights))), named("v"))
}

func buildAttention(m *match) (kernel, []*ir.Value) {
	softmax, keeps, factor := m.values["weights"].Producer, m.casts(), 1.0
	axis, fill := intOf(softmax, "axis", -1), m.number("fill", 0)
	if softmax.Opset < 13 {
		axis = intOf(softmax, "axis", 1)
	}
	for _, name := range []string{"q", "k", "score"} {
		factor *= m.number(name+" factor", 1) / m.number(name+" divisor", 1)
	}
	if !(factor > 0) || math.IsInf(factor, 0) {
		return nil, nil
	}
	return func(c engine.Call) *tensor.Tensor {
		q, k, v, mask := c.In(0), c.In(1), c.In(2), c.Optional(3)
		if !isLast(axis, q) || !keeps(q.DType()) || !areHeads(q, k, v) {
			return nil
		}
		if hidden := c.Optional(4); hidden != nil {
			if grad.Enabled(q) { // a filled score gets no gradient, and one with a mask added does
				return nil
			}
			mask = q.Factory().Zeros(hidden.Shape()...).MaskedFill(hidden, fill)
		}
		scores := append(q.Shape()[:q.Rank()-1], k.Size(-1))
		if mask != nil && (!mask.DType().IsFloat() || !broadcastsTo(mask.Shape(), scores)) {
			return nil
		}
		options := tensor.AttentionOptions{Mask: mask, Scale: factor}
		return q.AttentionWith(k.Transpose(-1, -2), v, options)
	}, m.inputs("q", "k", "v", "mask", "hidden")
}

// areHeads reports whether queries, transposed keys and values pair up without broadcasting.
func areHeads(q, k, v *tensor.Tensor) bool {
	rank := q.Rank()
	alike := func(t *tensor.Tensor) bool {
		return t.Rank() == rank && t.DType() == q.DType() && t.Numel() > 0 &&
			slices.Equal(t.Shape()[:rank-2], q.Shape()[:rank-2])
	}
	return rank > 2 && alike(k) && alike(v) && q.Size(-1) == k.Size(-2) && k.Size(-1) == v.Size(-2)
}

func broadcastsTo(shape, whole []int) bool {
	fits := func(size, full int) bool { return size == 1 || size == full }
	return len(shape) <= len(whole) && slices.EqualFunc(shape, whole[len(whole)-len(shape):], fits)
}
