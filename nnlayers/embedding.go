package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Embedding looks up a row of a table for each id.
type Embedding struct {
	module.Base
	Weight *grad.Parameter // [count, width]

	paddingIndex *int
	dropout      float64
	stream       *tensor.Generator
}

// NewEmbedding returns a table of count rows, drawn from the standard normal distribution.
// Options: [PaddingIndex], [EmbeddingDropout], [WeightInit].
func NewEmbedding(count, width int, options ...Option) *Embedding {
	needPositive("NewEmbedding", count, width)
	s := settings{}.withStorage("NewEmbedding", options, "PaddingIndex", "EmbeddingDropout", "WeightInit")
	e := &Embedding{Weight: s.weight(Normal(0, 1), count, width), paddingIndex: s.paddingIndex, dropout: s.dropout}
	if row := s.paddingIndex; row != nil {
		need(-count <= *row && *row < count, "NewEmbedding", "the padding index %d is not among %d rows", *row, count)
		if !s.uninitialized {
			e.Weight.Stored().Detach().Select(0, *row).Zero()
		}
	}
	if s.dropout > 0 {
		e.stream = s.stream()
	}
	return module.Register(e)
}

// PaddingIndex names a row of an embedding that starts as zeros and gets no gradient from lookups.
func PaddingIndex(row int) Option {
	return Option{"PaddingIndex", func(s *settings) { s.paddingIndex = &row }}
}

// EmbeddingDropout drops each row of an embedding with probability p for a whole training pass,
// so that a word vanishes wherever it occurs, and scales the others by 1/(1-p). It acts on the
// lookup only: a decoder that shares the table sees all of it.
func EmbeddingDropout(p float64) Option {
	needProbability("EmbeddingDropout", p)
	return Option{"EmbeddingDropout", func(s *settings) { s.dropout = p }}
}

// Forward maps integer ids of any shape to [ids..., width].
func (e *Embedding) Forward(ids *tensor.Tensor) *tensor.Tensor {
	table := e.Weight.ValueFor(ids)
	var rows *tensor.Tensor
	if e.paddingIndex != nil {
		rows = table.EmbeddingPadded(ids, *e.paddingIndex)
	} else {
		rows = table.Embedding(ids)
	}
	if e.TrainingFor(ids) && e.dropout > 0 {
		// Looking the mask up like the table spares a masked copy of the table.
		rows = rows.Mul(dropoutMask(rows, e.dropout, e.stream, table.Size(0), 1).Embedding(ids))
	}
	return e.Observed(rows)
}
