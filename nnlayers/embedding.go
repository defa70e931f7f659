package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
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
func NewEmbedding(count, width int, options ...kit.Option) *Embedding {
	kit.NeedPositive("NewEmbedding", count, width)
	e := &Embedding{}
	var b kit.Builder
	b.Read("NewEmbedding", options,
		paddingIndex.Into(&e.paddingIndex), embeddingDropout.Into(&e.dropout), b.AcceptWeightInit())
	e.Weight = newTable("NewEmbedding", b, count, width, e.paddingIndex)
	if e.dropout > 0 {
		e.stream = b.Stream()
	}
	return module.Register(e)
}

// newTable returns a weight whose padding row, if it has one, is zeros.
func newTable(constructor string, b kit.Builder, count, width int, padding *int) *grad.Parameter {
	table := b.Weight(tensor.Factory.Randn, count, width)
	if padding != nil {
		kit.Need(-count <= *padding && *padding < count, constructor,
			"the padding index %d is not among %d rows", *padding, count)
		if !b.Uninitialized {
			table.Stored().Detach().Select(0, *padding).Zero()
		}
	}
	return table
}

var (
	paddingIndex     = kit.NewSetting[*int]("PaddingIndex")
	embeddingDropout = kit.NewSetting[float64]("EmbeddingDropout")
)

// PaddingIndex names a row of an embedding that starts as zeros and gets no gradient from lookups.
func PaddingIndex(row int) kit.Option { return paddingIndex.Option(&row) }

// EmbeddingDropout drops each row of an embedding with probability p for a whole training pass,
// so that a word vanishes wherever it occurs, and scales the others by 1/(1-p). It acts on the
// lookup only: a decoder that shares the table sees all of it.
func EmbeddingDropout(p float64) kit.Option {
	kit.NeedProbability("EmbeddingDropout", p)
	return embeddingDropout.Option(p)
}

// Forward maps integer ids of any shape to [ids..., width].
func (e *Embedding) Forward(ids *tensor.Tensor) *tensor.Tensor {
	ids = e.Received(ids)
	table := e.Weight.WeightFor(ids)
	var rows *tensor.Tensor
	if e.paddingIndex != nil {
		rows = table.EmbeddingPadded(ids, *e.paddingIndex)
	} else {
		rows = table.Embedding(ids)
	}
	if e.TrainingFor(ids) && e.dropout > 0 {
		// Looking the mask up like the table spares a masked copy of the table.
		f := rows.Factory()
		f.Generator = e.stream
		rows = rows.Mul(f.DropoutMask(e.dropout, table.Size(0), 1).Embedding(ids))
	}
	return e.Observed(rows)
}

// QuantizableWeights offers a table of 10,000 rows or more to module.Quantize. Smaller ones, as for
// positions, would save little, and their errors would reach every token.
func (e *Embedding) QuantizableWeights() []*grad.Parameter {
	if e.Weight.Stored().Size(0) < 10_000 {
		return nil
	}
	return []*grad.Parameter{e.Weight}
}
