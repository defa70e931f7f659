package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// MultiheadAttention projects queries, keys and values, lets each head attend, and projects the
// joined heads. Its sequences are [length, batch, width], with [BatchFirst] [batch, length, width],
// or [length, width].
type MultiheadAttention struct {
	module.Base
	InProjWeight *grad.Parameter `nn:"param,optional"` // [3·width, width]: for queries, keys and values
	QProjWeight  *grad.Parameter `nn:"param,optional"` // these three replace it under KeyValueWidths
	KProjWeight  *grad.Parameter `nn:"param,optional"`
	VProjWeight  *grad.Parameter `nn:"param,optional"`
	InProjBias   *grad.Parameter `nn:"param,optional"` // [3·width]
	OutProj      *Linear
	Rotary       *RotaryEmbedding `nn:",optional"`

	heads      int
	batchFirst bool
	dropout    float64
	stream     *tensor.Generator
}

// NewMultiheadAttention returns attention whose heads share width features evenly.
// Options: [BatchFirst], [WithDropout] on the weights, [NoBias], [KeyValueWidths], [WithRotary].
func NewMultiheadAttention(width, heads int, options ...Option) *MultiheadAttention {
	const constructor = "NewMultiheadAttention"
	s := settings{}.withStorage(constructor, options, "BatchFirst", "WithDropout", "NoBias", "KeyValueWidths", "WithRotary")
	return s.attention(constructor, width, heads)
}

func (s settings) attention(constructor string, width, heads int) *MultiheadAttention {
	needPositive(constructor, width, heads)
	need(width%heads == 0, constructor, "a width of %d does not split into %d heads", width, heads)
	need(s.rotary == nil || 2*len(s.rotary.Frequencies) <= width/heads, constructor,
		"the rotary embedding is wider than a head of %d features", width/heads)
	a := &MultiheadAttention{Rotary: s.rotary, heads: heads, batchFirst: s.batchFirst, dropout: s.dropout, stream: s.stream()}
	if xavier := XavierUniform(1); s.keyWidth == 0 || s.keyWidth == width && s.valueWidth == width {
		a.InProjWeight = s.parameter(xavier, 3*width, width)
	} else {
		a.QProjWeight = s.parameter(xavier, width, width)
		a.KProjWeight = s.parameter(xavier, width, s.keyWidth)
		a.VProjWeight = s.parameter(xavier, width, s.valueWidth)
	}
	s.biasInit = Constant(0)
	a.InProjBias, a.OutProj = s.bias(nil, 3*width), s.linear(width, width)
	return module.Register(a)
}

// KeyValueWidths gives the keys and the values of attention other widths than the queries.
func KeyValueWidths(key, value int) Option {
	needPositive("KeyValueWidths", key, value)
	return Option{"KeyValueWidths", func(s *settings) { s.keyWidth, s.valueWidth = key, value }}
}

// WithRotary turns the queries and keys of self-attention by their positions, which go on from a cache's.
func WithRotary(rotary *RotaryEmbedding) Option {
	return Option{"WithRotary", func(s *settings) { s.rotary = rotary }}
}

// Forward returns a sequence in the shape of query. Pass one tensor three times for
// self-attention, which then needs a single projection.
func (a *MultiheadAttention) Forward(query, key, value *tensor.Tensor, attend Attend) *tensor.Tensor {
	q, k, v := a.project(query, key, value)
	options := a.options(attend, q, attend.Cache.Len()+k.Size(2))
	q, k = a.rotate(q, k, attend.Cache.Len())
	if attend.Cache != nil {
		k, v = attend.Cache.Append(k, v)
	}
	return a.output(q.AttentionWith(k, v, options), query)
}

// Weights returns how much each query attends to each key, before dropout, as
// [batch, heads, queries, keys]. It takes no cache.
func (a *MultiheadAttention) Weights(query, key *tensor.Tensor, attend Attend) *tensor.Tensor {
	need(attend.Cache == nil, "MultiheadAttention.Weights", "takes no Cache; pass the whole sequence")
	a.check(query, key, key)
	project := a.projections(query)
	q, k := a.rotate(project(0, query), project(1, key), 0)
	return q.AttentionWeights(k, attend.options(q, k.Size(2)))
}

// recall is Forward over a memory that stays the same for all calls with one cache, which may be nil.
func (a *MultiheadAttention) recall(query, memory *tensor.Tensor, attend Attend, cache *KVCache) *tensor.Tensor {
	if cache == nil {
		return a.Forward(query, memory, memory, attend)
	}
	a.check(query, memory, memory)
	project := a.projections(query)
	if cache.memoryKeys == nil {
		cache.memoryKeys, cache.memoryValues = grad.Keep(project(1, memory)), grad.Keep(project(2, memory))
	}
	q, k, v := project(0, query), cache.memoryKeys, cache.memoryValues
	return a.output(q.AttentionWith(k, v, a.options(attend, q, k.Size(2))), query)
}

func (a *MultiheadAttention) batchDim() int {
	if a.batchFirst {
		return 0
	}
	return 1
}

func (a *MultiheadAttention) check(query, key, value *tensor.Tensor) {
	rank, batch := query.Rank(), a.batchDim()
	if rank != 2 && rank != 3 || key.Rank() != rank || value.Rank() != rank || key.Size(0) != value.Size(0) ||
		rank == 3 && (key.Size(1) != value.Size(1) || key.Size(batch) != query.Size(batch)) {
		fail("MultiheadAttention", query, "needs sequences with the batch along dimension %d, or with none, and as many values as keys; "+
			"the keys are %v and the values %v", batch, key.Shape(), value.Shape())
	}
}

// project returns views [batch, heads, positions, width/heads].
func (a *MultiheadAttention) project(query, key, value *tensor.Tensor) (q, k, v *tensor.Tensor) {
	a.check(query, key, value)
	if query == key && key == value && a.InProjWeight != nil {
		packed := a.InProjWeight.Linear(query, a.InProjBias.ValueFor(query))
		parts := a.split(packed, 3*a.heads).Chunk(1, 3)
		return parts[0], parts[1], parts[2]
	}
	project := a.projections(query)
	return project(0, query), project(1, key), project(2, value)
}

// projections returns the function that projects x as queries (0), keys (1) or values (2) in a pass over query.
func (a *MultiheadAttention) projections(query *tensor.Tensor) func(role int, x *tensor.Tensor) *tensor.Tensor {
	weights, biases := a.InProjWeight.ValueFor(query), a.InProjBias.ValueFor(query)
	third := func(packed *tensor.Tensor, role int) *tensor.Tensor {
		if packed == nil {
			return nil
		}
		return packed.Narrow(0, role*packed.Size(0)/3, packed.Size(0)/3)
	}
	return func(role int, x *tensor.Tensor) *tensor.Tensor {
		if x = x.MarkedLike(query); weights != nil {
			return a.split(x.Linear(third(weights, role), third(biases, role)), a.heads)
		}
		weight := [...]*grad.Parameter{a.QProjWeight, a.KProjWeight, a.VProjWeight}[role]
		return a.split(weight.Linear(x, third(biases, role)), a.heads)
	}
}

// split returns a sequence as a view [batch, heads, positions, rest].
func (a *MultiheadAttention) split(x *tensor.Tensor, heads int) *tensor.Tensor {
	switch x = x.Unflatten(-1, heads, x.Size(-1)/heads); {
	case x.Rank() == 3:
		return x.Transpose(0, 1).Unsqueeze(0)
	case a.batchFirst:
		return x.Transpose(1, 2)
	}
	return x.Permute(1, 2, 0, 3)
}

// output undoes split, to the shape of query, and projects.
func (a *MultiheadAttention) output(heads, query *tensor.Tensor) *tensor.Tensor {
	joined := heads.Transpose(1, 2)
	if !a.batchFirst {
		joined = joined.Transpose(0, 1)
	}
	return a.Observed(a.OutProj.Forward(joined.Reshape(query.Shape()...)))
}

// rotate lines the last query up with the last key, whose first position is start.
func (a *MultiheadAttention) rotate(q, k *tensor.Tensor, start int) (turnedQ, turnedK *tensor.Tensor) {
	if a.Rotary == nil {
		return q, k
	}
	return a.Rotary.Forward(q, start+k.Size(2)-q.Size(2)), a.Rotary.Forward(k, start)
}

func (a *MultiheadAttention) options(attend Attend, q *tensor.Tensor, keys int) tensor.AttentionOptions {
	options := attend.options(q, keys)
	if a.TrainingFor(q) {
		options.Dropout, options.Stream = a.dropout, a.stream
	}
	return options
}
