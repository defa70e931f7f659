package blocks

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// queriesAtOnce bounds the masks of a sliding window, which are as wide as it and that much more.
const queriesAtOnce = 256

// causal is attention for the last positions of k and v, which hides the cache's padding and what
// lies outside the window.
func (a Attention) causal(q, k, v *tensor.Tensor) *tensor.Tensor {
	queries, keys := q.Size(2), k.Size(2)
	if a.Cache == nil && grad.Traced(q) { // one mask serves any length
		a.Mask = tensor.Factory{DType: tensor.Bool, Device: q.Device()}.Ones(keys, keys).Triu(1 - a.Window)
		return q.AttentionWith(k, v, a.AttentionOptions)
	}
	window := keys
	if a.Window > 0 {
		window = min(a.Window, keys)
	}
	present := realKeys(a.Cache.Padding(), keys, q.Device())
	if window == keys {
		a.Mask = present
		return q.AttentionWith(k, v, a.AttentionOptions)
	}
	var parts []*tensor.Tensor
	for start := 0; start < queries; start += queriesAtOnce {
		count := min(queriesAtOnce, queries-start)
		position := keys - queries + start // of the first query
		oldest := max(position-window+1, 0)
		seen := func(t *tensor.Tensor, dim int) *tensor.Tensor {
			return t.Slice(dim, oldest, position+count)
		}
		o := a.AttentionOptions
		if count > 1 {
			f := tensor.Factory{DType: tensor.Bool, Device: q.Device()}
			o.Mask = f.Ones(count, position+count-oldest).Triu(position - window + 1 - oldest)
		}
		switch {
		case present != nil && o.Mask != nil:
			o.Mask = o.Mask.LogicalAnd(seen(present, 3))
		case present != nil:
			o.Mask = seen(present, 3)
		}
		parts = append(parts, q.Narrow(2, start, count).AttentionWith(seen(k, 2), seen(v, 2), o))
	}
	return tensor.Cat(2, parts...)
}

// realKeys returns a mask [rows, 1, 1, keys] that is false at the padding, or nil if there is none.
func realKeys(padding []int, keys int, device tensor.Device) *tensor.Tensor {
	if padding == nil {
		return nil
	}
	present := slices.Repeat([]bool{true}, len(padding)*keys)
	for row, count := range padding {
		clear(present[row*keys:][:min(count, keys)])
	}
	return tensor.FromSlice(present, len(padding), 1, 1, keys).ToDevice(device)
}

// PaddedStates returns the states [batch, length, width] that a causal model gives each row of ids
// without the positions at which mask, which may be nil, is false. It moves the real tokens to the
// front, where none of them sees the padding, so attention needs no mask.
func PaddedStates(
	op string, ids, mask *tensor.Tensor, states func(ids *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	if mask == nil {
		return states(ids)
	}
	if grad.Traced(ids) {
		return paddedStatesByOps(ids, mask.To(tensor.Bool), states)
	}
	present := positionsOf(op, "mask", ids, mask)
	rows, length := ids.Size(0), ids.Size(1)
	// from says where each packed token comes from, and to where each given one goes.
	from, to, longest := make([]int64, len(present)), make([]int64, len(present)), 1
	for row := range rows {
		count := 0
		for i := range length {
			if present[row*length+i] {
				from[row*length+count], to[row*length+i] = int64(i), int64(count)
				count++
			}
		}
		for i := count; 0 < count && i < length; i++ {
			from[row*length+i] = from[row*length] // a real token, since a padding id may be any number
		}
		longest = max(longest, count)
	}
	for i := range to {
		to[i] += int64(i / length * longest)
	}
	index := tensor.FromSlice(from, rows, length).Narrow(1, 0, longest).ToDevice(ids.Device())
	x := states(ids.Gather(1, index)).Flatten(0, 1)
	return x.IndexSelect(0, tensor.FromSlice(to).ToDevice(x.Device())).Unflatten(0, rows, length)
}

// paddedStatesByOps is PaddedStates for an export, which cannot read the mask.
func paddedStatesByOps(
	ids, mask *tensor.Tensor, states func(ids *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	positions, ranks := CountFrom(0, ids), Ranks(mask)
	order := tensor.Where(mask, positions, positions.AddScalar(float64(ids.Size(1)))).ArgSort(1)
	order = tensor.Where(mask.Gather(1, order), order, order.Narrow(1, 0, 1))
	x := states(ids.Gather(1, order))
	back := ranks.SubScalar(1).Mul(mask.To(tensor.Int64))
	return x.Gather(1, back.Unsqueeze(2).Expand(x.Shape()...))
}

// Chosen  returns the states [count, width] at which chosen, of the shape of ids, is true.
func Chosen(op string, states, ids, chosen *tensor.Tensor) *tensor.Tensor {
	places := []int64{}
	for place, is := range positionsOf(op, "choice", ids, chosen) {
		if is {
			places = append(places, int64(place))
		}
	}
	return states.Flatten(0, 1).IndexSelect(0, tensor.FromSlice(places).ToDevice(states.Device()))
}

func positionsOf(op, name string, ids, flags *tensor.Tensor) []bool {
	if flags == nil {
		kit.Fail(op, nil, "the %s is nil", name)
	}
	if ids.Rank() != 2 || ids.Size(1) == 0 || flags.DType().IsFloat() ||
		!slices.Equal(flags.Shape(), ids.Shape()) {
		kit.Fail(op, nil,
			"needs ids [batch, length] and a %s of bools or integers with that shape, not %v and %v%v",
			name, ids.Shape(), flags.DType(), flags.Shape())
	}
	return tensor.ToSlice[bool](flags.To(tensor.Bool))
}
