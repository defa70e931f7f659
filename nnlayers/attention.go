package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// MultiheadAttention projects queries, keys and values, lets each head attend, and projects the
// joined heads. Its sequences are [length, batch, width], with [BatchFirst] [batch, length, width],
// or [length, width].
type MultiheadAttention struct {
	module.Base
	// InProjWeight is [3·width, width], and projects queries, keys and values.
	InProjWeight *grad.Parameter `nn:"param,optional"`
	// These three replace it under KeyValueWidths.
	QProjWeight, KProjWeight, VProjWeight *grad.Parameter `nn:"param,optional"`

	InProjBias *grad.Parameter `nn:"param,optional"` // [3·width]
	OutProj    *Linear
	Rotary     *RotaryEmbedding `nn:",optional"`

	heads      int
	batchFirst bool
	dropout    float64
	stream     *tensor.Generator
}

// NewMultiheadAttention returns attention whose heads share width features evenly.
// Options: [BatchFirst], [WithDropout] on the weights, [NoBias], [KeyValueWidths], [WithRotary].
func NewMultiheadAttention(width, heads int, options ...Option) *MultiheadAttention {
	var s attentionSettings
	s.Read("NewMultiheadAttention", options, s.accept(), keyValueWidths.Into(&s.widths))
	return s.attention("NewMultiheadAttention", width, heads)
}

type attentionSettings struct {
	kit.Builder
	batchFirst bool
	dropout    float64
	rotary     *RotaryEmbedding
	widths     inputWidths // zero if they equal that of the queries
}

type inputWidths struct{ key, value int }

// accept lists the options that attention shares with the transformer layers.
func (s *attentionSettings) accept() kit.Accepted {
	return slices.Concat(kit.BatchFirst.Into(&s.batchFirst), kit.WithDropout.Into(&s.dropout),
		kit.NoBias.Into(&s.NoBias), withRotary.Into(&s.rotary))
}

func (s attentionSettings) attention(constructor string, width, heads int) *MultiheadAttention {
	kit.NeedPositive(constructor, width, heads)
	kit.Need(width%heads == 0, constructor,
		"a width of %d does not split into %d heads", width, heads)
	kit.Need(s.rotary == nil || 2*len(s.rotary.Frequencies) <= width/heads, constructor,
		"the rotary embedding is wider than a head of %d features", width/heads)
	a := &MultiheadAttention{
		Rotary: s.rotary, heads: heads, batchFirst: s.batchFirst,
		dropout: s.dropout, stream: s.Stream(),
	}
	xavier := XavierUniform(1)
	if s.widths == (inputWidths{}) || s.widths == (inputWidths{width, width}) {
		a.InProjWeight = s.Parameter(xavier, 3*width, width)
	} else {
		a.QProjWeight = s.Parameter(xavier, width, width)
		a.KProjWeight = s.Parameter(xavier, width, s.widths.key)
		a.VProjWeight = s.Parameter(xavier, width, s.widths.value)
	}
	s.BiasInit = Constant(0)
	a.InProjBias, a.OutProj = s.Bias(s.BiasInit, 3*width), newLinear(s.Builder, width, width)
	return module.Register(a)
}

var (
	keyValueWidths = kit.NewSetting[inputWidths]("KeyValueWidths")
	withRotary     = kit.NewSetting[*RotaryEmbedding]("WithRotary")
)

// KeyValueWidths gives the keys and the values of attention other widths than the queries.
func KeyValueWidths(key, value int) Option {
	kit.NeedPositive("KeyValueWidths", key, value)
	return keyValueWidths.Option(inputWidths{key, value})
}

// WithRotary turns the queries and keys of self-attention by their positions, which go on from a
// cache's.
func WithRotary(rotary *RotaryEmbedding) Option { return withRotary.Option(rotary) }

// Forward returns a sequence in the shape of query. Pass one tensor three times for
// self-attention, which then needs a single projection.
func (a *MultiheadAttention) Forward(
	query, key, value *tensor.Tensor, attend Attend,
) *tensor.Tensor {
	q, k, v := a.project(a.Received(query), key, value)
	options := a.options(attend, q, attend.Cache.Len()+k.Size(2))
	q, k = a.rotate(q, k, attend.Cache.Len())
	if attend.Cache != nil {
		k, v = attend.Cache.Append(k, v)
	}
	return a.output(q.AttentionWith(k, v, options), query)
}

// QuantizableWeights offers the input projections to module.Quantize.
func (a *MultiheadAttention) QuantizableWeights() []*grad.Parameter {
	return []*grad.Parameter{a.InProjWeight, a.QProjWeight, a.KProjWeight, a.VProjWeight}
}

// Weights returns how much each query attends to each key, before dropout, as
// [batch, heads, queries, keys]. It takes no cache.
func (a *MultiheadAttention) Weights(query, key *tensor.Tensor, attend Attend) *tensor.Tensor {
	kit.Need(attend.Cache == nil, "MultiheadAttention.Weights",
		"takes no Cache; pass the whole sequence")
	a.check(query, key, key)
	project := a.projections(query)
	q, k := a.rotate(project(asQueries, query), project(asKeys, key), 0)
	return q.AttentionWeights(k, attend.options(q, k.Size(2)))
}

// attendToMemory is Forward over a memory that stays the same for all calls with one cache, which
// may be nil.
func (a *MultiheadAttention) attendToMemory(
	query, memory *tensor.Tensor, attend Attend, cache *KVCache,
) *tensor.Tensor {
	if cache == nil {
		return a.Forward(query, memory, memory, attend)
	}
	query = a.Received(query)
	a.check(query, memory, memory)
	project := a.projections(query)
	if cache.memoryKeys == nil {
		cache.memoryKeys = grad.Keep(project(asKeys, memory))
		cache.memoryValues = grad.Keep(project(asValues, memory))
	}
	q, k, v := project(asQueries, query), cache.memoryKeys, cache.memoryValues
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
	ranksFit := (rank == 2 || rank == 3) && key.Rank() == rank && value.Rank() == rank
	valuesFit := ranksFit && key.Size(0) == value.Size(0) && key.Size(-2) == value.Size(-2)
	batchFits := ranksFit && (rank == 2 || key.Size(batch) == query.Size(batch))
	if !valuesFit || !batchFits {
		kit.Fail("MultiheadAttention", query, "needs sequences with the batch along dimension %d, "+
			"or with none, and as many values as keys; the keys are %v and the values %v",
			batch, key.Shape(), value.Shape())
	}
}

// project returns views [batch, heads, positions, width/heads].
func (a *MultiheadAttention) project(query, key, value *tensor.Tensor) (q, k, v *tensor.Tensor) {
	a.check(query, key, value)
	if query == key && key == value && a.InProjWeight != nil {
		all := a.InProjWeight.Linear(query, a.InProjBias.ValueFor(query))
		return thirds(a.split(all, 3*a.heads), 1)
	}
	project := a.projections(query)
	return project(asQueries, query), project(asKeys, key), project(asValues, value)
}

// A role is what a sequence is projected as. The order is that of the thirds of InProjWeight.
type role int

const (
	asQueries role = iota
	asKeys
	asValues
)

// third returns the part of InProjWeight or InProjBias that serves r, or nil for nil.
func (r role) third(all *tensor.Tensor) *tensor.Tensor {
	if all == nil {
		return nil
	}
	size := all.Size(0) / 3
	return all.Narrow(0, int(r)*size, size)
}

// projections returns the function that projects x in a role, for one pass over query.
func (a *MultiheadAttention) projections(
	query *tensor.Tensor,
) func(r role, x *tensor.Tensor) *tensor.Tensor {
	weights, biases := a.InProjWeight.ValueFor(query), a.InProjBias.ValueFor(query)
	separate := [...]*grad.Parameter{
		asQueries: a.QProjWeight, asKeys: a.KProjWeight, asValues: a.VProjWeight,
	}
	return func(r role, x *tensor.Tensor) *tensor.Tensor {
		x = x.MarkedLike(query)
		if weights != nil {
			return a.split(x.Linear(r.third(weights), r.third(biases)), a.heads)
		}
		return a.split(separate[r].Linear(x, r.third(biases)), a.heads)
	}
}

// split returns a sequence as a view [batch, heads, positions, rest].
func (a *MultiheadAttention) split(x *tensor.Tensor, heads int) *tensor.Tensor {
	x = x.Unflatten(-1, heads, x.Size(-1)/heads)
	switch {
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
func (a *MultiheadAttention) rotate(
	q, k *tensor.Tensor, start int,
) (turnedQ, turnedK *tensor.Tensor) {
	if a.Rotary == nil {
		return q, k
	}
	return a.Rotary.Forward(q, start+k.Size(2)-q.Size(2)), a.Rotary.Forward(k, start)
}

func (a *MultiheadAttention) options(
	attend Attend, q *tensor.Tensor, keys int,
) tensor.AttentionOptions {
	options := attend.options(q, keys)
	if a.TrainingFor(q) {
		options.Dropout, options.Stream = a.dropout, a.stream
	}
	return options
}
