package ops

import (
	"cmp"
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// linearAttention keeps, for each head, a matrix from keys to values. Each step may decay it, and
// may write only what it did not yet give for that key.
func linearAttention(n node) run {
	n.Need("q_num_heads", "kv_num_heads")
	n.Ignore("chunk_size")
	queryHeads, keyHeads := n.Int("q_num_heads", 1), n.Int("kv_num_heads", 1)
	scale := n.Float("scale", 0)
	heads, wantsStates := cmp.Or(n.Int("v_num_heads", 0), keyHeads), n.HasOutput(2)
	type rule struct{ decays, corrects bool }
	does := engine.Choice(n, "update_rule", "gated_delta", map[string]rule{
		"linear": {}, "gated": {decays: true}, "delta": {corrects: true},
		"gated_delta": {true, true},
	})
	if min(queryHeads, keyHeads, heads) < 1 || queryHeads%keyHeads != 0 || heads%keyHeads != 0 {
		n.Refuse("the numbers of heads must be positive multiples of kv_num_heads")
	}
	return func(c call) {
		in := func(i, heads int) *tensor.Tensor { return byHead(widened(c.In(i)), heads) }
		q := in(0, queryHeads).RepeatInterleave(1, heads/keyHeads)
		q = q.Unflatten(1, heads, queryHeads/keyHeads)
		k, v := in(1, keyHeads).RepeatInterleave(1, heads/keyHeads), in(2, heads)
		state := v.Factory().Zeros(k.Size(0), heads, k.Size(3), v.Size(3))
		stateType := c.In(0).DType()
		if past := c.Optional(3); past != nil {
			state, stateType = widened(past), past.DType()
		}
		// Each list starts with a result of no steps, which is all there is for an empty input.
		outputs := []*tensor.Tensor{v.Factory().Zeros(q.Size(0), 0, heads*q.Size(2)*v.Size(3))}
		states := []*tensor.Tensor{state.Unsqueeze(1).Narrow(1, 0, 0).To(stateType)}
		for t := range k.Size(2) {
			heedContext(c)
			key, value := k.Narrow(2, t, 1), v.Narrow(2, t, 1)
			if does.decays {
				state = state.Mul(in(4, heads).Select(2, t).Exp().Unsqueeze(-1))
			}
			if does.corrects {
				value = value.Sub(key.MatMul(state)).Mul(in(5, c.In(5).Size(2)).Narrow(2, t, 1))
			}
			state = state.Add(key.Transpose(2, 3).Mul(value))
			outputs = append(outputs, q.Select(3, t).MatMul(state).Flatten(1, 3).Unsqueeze(1))
			if wantsStates {
				states = append(states, state.To(stateType).Unsqueeze(1))
			}
		}
		y := tensor.Cat(1, outputs...).MulScalar(cmp.Or(scale, 1/math.Sqrt(float64(k.Size(3)))))
		c.Return(y.To(c.In(0).DType()), state.To(stateType), tensor.Cat(1, states...))
	}
}

func init() { define("LinearAttention", 27, 6, 3, linearAttention) }
