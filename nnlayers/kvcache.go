package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// A KVCache holds the keys and values of the positions that attention has seen, so that a sequence
// can be fed in pieces. It is passed with each call and is no part of a model, which can therefore
// serve many sequences at once. The zero value is empty. It is not safe for concurrent use.
//
// One attention layer uses a cache itself; a stack gives each of its layers a [KVCache.Layer].
// What a cache holds outlives any grad.Scope.
type KVCache struct {
	keys, values *tensor.Tensor // [batch, heads, capacity, width]
	length       int
	// A decoder layer's projections of the encoder's output, which do not grow.
	memoryKeys, memoryValues *tensor.Tensor
	// A copy of that output as it first came, and the same after each Select.
	memory, selectedMemory *tensor.Tensor
	batchDim               int // of those two

	expected int   // the length of the longest prompt
	padding  []int // of each row, or nil if none has any

	layers []*KVCache
}

// Expect announces prompts of these lengths, one for each row, which will come padded on the left
// to the longest, at once or in pieces. The zoo's decoders then skip the padding. The layers of this
// package do not: give them a mask.
func (c *KVCache) Expect(lengths ...int) {
	kit.Need(len(lengths) > 0 && slices.Min(lengths) > 0, "KVCache.Expect",
		"needs a positive length for each row, not %v", lengths)
	c.expected, c.padding = slices.Max(lengths), nil
	if slices.Min(lengths) < c.expected {
		for _, length := range lengths {
			c.padding = append(c.padding, c.expected-length)
		}
	}
}

// Expected returns the longest length that Expect was given, or 0. A nil cache gives 0.
func (c *KVCache) Expected() int {
	if c == nil {
		return 0
	}
	return c.expected
}

// Padding returns how many positions at the start of each row are padding, or nil if Expect has
// announced none. A nil cache gives nil.
func (c *KVCache) Padding() []int {
	if c == nil {
		return nil
	}
	return slices.Clone(c.padding)
}

// Layer returns the cache of layer i of a stack. A nil cache gives nil.
func (c *KVCache) Layer(i int) *KVCache {
	if c == nil {
		return nil
	}
	if i < 0 || c.keys != nil {
		kit.Fail("KVCache.Layer", nil,
			"there is no layer %d: a cache serves one layer or one stack, counted from 0", i)
	}
	for len(c.layers) <= i {
		c.layers = append(c.layers, new(KVCache))
	}
	c.layers[i].expected, c.layers[i].padding = c.expected, c.padding
	return c.layers[i]
}

// Len returns the number of positions held, which for a stack are those of its first layer.
// A nil cache has none.
func (c *KVCache) Len() int {
	switch {
	case c == nil:
		return 0
	case len(c.layers) > 0:
		return c.layers[0].Len()
	}
	return c.length
}

// Append adds keys and values [batch, heads, positions, width] and returns views of all that are
// held. The capacity doubles when it runs out, so a position is copied twice on average. If the new
// ones need a gradient, all are copied instead, which lets backward reach every piece.
func (c *KVCache) Append(keys, values *tensor.Tensor) (allKeys, allValues *tensor.Tensor) {
	switch {
	case len(c.layers) > 0:
		kit.Fail("KVCache.Append", keys, "this cache serves a stack; append to one of its layers")
	case keys.Rank() != 4 || values.Rank() != 4 || keys.Size(2) != values.Size(2):
		kit.Fail("KVCache.Append", keys,
			"needs keys and values [batch, heads, positions, width]; the values are %v",
			values.Shape())
	case !canAppend(c.keys, keys) || !canAppend(c.values, values):
		kit.Fail("KVCache.Append", keys,
			"the cache holds keys %v%v on %v; another batch or model needs a cache of its own",
			c.keys.DType(), c.keys.Narrow(2, 0, c.length).Shape(), c.keys.Device())
	}
	// If one needs a gradient, attention saves both, so neither may be written to later.
	if keys.RequiresGrad() || values.RequiresGrad() ||
		c.keys.RequiresGrad() || c.values.RequiresGrad() {
		c.keys, c.values = c.joined(c.keys, keys), c.joined(c.values, values)
	} else {
		c.keys, c.values = c.extended(c.keys, keys), c.extended(c.values, values)
	}
	c.length += keys.Size(2)
	return c.keys.Narrow(2, 0, c.length), c.values.Narrow(2, 0, c.length)
}

// canAppend reports whether more differs from held, which may be nil, in its positions alone.
func canAppend(held, more *tensor.Tensor) bool {
	if held == nil {
		return true
	}
	sameSizes := held.Size(0) == more.Size(0) && held.Size(1) == more.Size(1) &&
		held.Size(3) == more.Size(3)
	return sameSizes && held.DType() == more.DType() && held.Device() == more.Device()
}

func (c *KVCache) joined(held, more *tensor.Tensor) *tensor.Tensor {
	if held == nil {
		return grad.Keep(more.Clone())
	}
	return grad.Keep(tensor.Cat(2, held.Narrow(2, 0, c.length), more))
}

func (c *KVCache) extended(held, more *tensor.Tensor) *tensor.Tensor {
	if needed := c.length + more.Size(2); held == nil || needed > held.Size(2) {
		// Not more.Factory(), whose tensors would be released when more's scope ends.
		f := tensor.Factory{DType: more.DType(), Device: more.Device()}
		larger := f.Zeros(more.Size(0), more.Size(1), 2*needed, more.Size(3))
		if held != nil {
			larger.Narrow(2, 0, c.length).CopyFrom(held.Narrow(2, 0, c.length))
		}
		held = larger
	}
	held.Narrow(2, c.length, more.Size(2)).CopyFrom(more)
	return held
}

// checkMemory records the memory that a decoder first attends to, and refuses any other, for which
// the cached projections would be wrong. A nil cache takes any.
func (c *KVCache) checkMemory(memory *tensor.Tensor, batchDim int) {
	switch {
	case c == nil:
	case c.memory == nil:
		c.memory, c.batchDim = grad.Keep(memory.Detach().Clone()), batchDim
		c.selectedMemory = c.memory
	case !memory.Equal(c.selectedMemory) && !memory.Equal(c.memory):
		kit.Fail("TransformerDecoderLayer", memory,
			"this is not the memory that the cache began with; "+
				"for a new source, use a new KVCache or Truncate(0)")
	}
}

// Truncate forgets all but the first length positions, and keeps the capacity. Later appends
// overwrite what earlier views show. With a length of 0 the cache is as new.
func (c *KVCache) Truncate(length int) {
	kit.Need(0 <= length && length <= c.Len(), "KVCache.Truncate",
		"cannot keep %d of %d positions", length, c.Len())
	if length == 0 {
		*c = KVCache{}
		return
	}
	c.length = min(c.length, length)
	for _, layer := range c.layers {
		layer.Truncate(min(length, layer.Len()))
	}
}

// Select returns a new cache with the sequences of the batch that the integer vector rows names,
// which may repeat. It serves beam search, and several continuations of one prompt.
func (c *KVCache) Select(rows *tensor.Tensor) *KVCache {
	chosen := *c
	pick := func(t *tensor.Tensor) *tensor.Tensor {
		if t == nil {
			return nil
		}
		return grad.Keep(t.IndexSelect(0, rows))
	}
	chosen.keys, chosen.values = pick(c.keys), pick(c.values)
	chosen.memoryKeys, chosen.memoryValues = pick(c.memoryKeys), pick(c.memoryValues)
	if c.memory != nil && c.memory.Rank() == 3 {
		chosen.selectedMemory = grad.Keep(c.selectedMemory.IndexSelect(c.batchDim, rows))
	}
	if c.padding != nil {
		chosen.padding = nil
		for _, row := range tensor.ToSlice[int64](rows.To(tensor.Int64)) {
			chosen.padding = append(chosen.padding, c.padding[row])
		}
	}
	chosen.layers = slices.Clone(c.layers)
	for i, layer := range chosen.layers {
		chosen.layers[i] = layer.Select(rows)
	}
	return &chosen
}
