package bert

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Embeddings adds up what is known of each token: which it is, where it stands and its type.
type Embeddings struct {
	module.Base
	Words     *nnlayers.Embedding `nn:",name=word_embeddings"`
	Positions *nnlayers.Embedding `nn:",name=position_embeddings"`
	Types     *nnlayers.Embedding `nn:",optional,name=token_type_embeddings"`
	Norm      *nnlayers.LayerNorm `nn:",name=LayerNorm"`
	Drop      *nnlayers.Dropout
	padding   *int // the id of padding, where positions count from one past it
}

func newEmbeddings(c Config, maker blocks.Maker) *Embeddings {
	e := &Embeddings{padding: c.positionPadding()}
	e.Words = maker.PaddedEmbedding(c.Vocab, c.Width, cmp.Or(e.padding, c.Padding))
	e.Positions = maker.PaddedEmbedding(c.Context, c.Width, e.padding)
	if c.Family != DistilBERT && c.Family != MPNet {
		e.Types = maker.Embedding(cmp.Or(c.Types, 2), c.Width)
	}
	e.Norm, e.Drop = maker.LayerNorm(c.Width, c.eps()), maker.Dropout(c.Dropout)
	return module.Register(e)
}

// Forward maps ids [batch, length] to [batch, length, width]. The types may be nil.
func (e *Embeddings) Forward(ids, types *tensor.Tensor) *tensor.Tensor {
	return e.forward(ids, nil, types)
}

func (e *Embeddings) forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	x := e.Words.Forward(ids)
	if e.Types != nil {
		if types == nil {
			types = ids.ZerosLike()
		}
		x = x.Add(e.Types.Forward(types))
	}
	x = x.Add(e.Positions.Forward(e.positions(ids, mask)))
	return e.Observed(e.Drop.Forward(e.Norm.Forward(x)))
}

// positions counts from each text's first token, so that padding on the left does not shift it.
func (e *Embeddings) positions(ids, mask *tensor.Tensor) *tensor.Tensor {
	if mask == nil {
		mask = ids.OnesLike()
	}
	started := blocks.Ranks(mask).NeScalar(0)
	if e.padding == nil {
		return blocks.Ranks(started).SubScalar(1).ClampMin(0)
	}
	counted := started.LogicalAnd(ids.NeScalar(float64(*e.padding)))
	return blocks.Ranks(counted).Mul(counted.To(tensor.Int64)).AddScalar(float64(*e.padding))
}

// distanceBias returns MPNet's bias [batch, heads, length, length], which also hides the keys that
// the mask does.
func distanceBias(table *nnlayers.Embedding, ids, mask *tensor.Tensor) *tensor.Tensor {
	length := ids.Size(1)
	index := blocks.Buckets(ids, 0, farthest, bucket)
	bias := table.Forward(index).Permute(0, 3, 1, 2).Contiguous()
	if mask == nil {
		return bias
	}
	return bias.Expand(ids.Size(0), bias.Size(1), length, length).
		MaskedFill(mask.LogicalNot(), math.Inf(-1))
}

// buckets is how many rows of its table MPNet reads, whatever config.json says.
const buckets = 32

// farthest is a distance from which all share the last bucket.
const farthest = 128

// bucket returns the row for a key at that offset from its query. Each direction has 16 rows: one
// for each distance below 8, and then two for each doubling.
func bucket(offset int) int {
	if offset > 0 {
		return buckets/2 + bucket(-offset)
	}
	if distance := -offset; distance < 8 {
		return distance
	}
	return min(bits.Len(uint(offset*offset))+1, buckets/2-1)
}
