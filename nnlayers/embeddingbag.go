package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// EmbeddingBag looks up the rows of a table for each bag of ids, and joins them into one.
type EmbeddingBag struct {
	module.Base
	Weight  *grad.Parameter            // [count, width]
	options tensor.EmbeddingBagOptions `nn:"ignore"` // without its tensors, which each call brings
}

// NewEmbeddingBag returns a table of count rows, drawn from the standard normal distribution.
// Options: [Bagging], [IncludeLastOffset], [PaddingIndex], [WeightInit].
func NewEmbeddingBag(count, width int, options ...Option) *EmbeddingBag {
	kit.NeedPositive("NewEmbeddingBag", count, width)
	e := &EmbeddingBag{}
	var b kit.Builder
	b.Read("NewEmbeddingBag", options, bagging.Into(&e.options.Mode), b.AcceptWeightInit(),
		includeLastOffset.Into(&e.options.IncludeLastOffset),
		paddingIndex.Into(&e.options.PaddingIndex))
	e.Weight = newTable("NewEmbeddingBag", b, count, width, e.options.PaddingIndex)
	return module.Register(e)
}

var (
	bagging           = kit.NewSetting[tensor.BagMode]("Bagging")
	includeLastOffset = kit.NewSetting[bool]("IncludeLastOffset")
)

// Bagging sets how the rows of a bag are joined. The default is tensor.BagMean.
func Bagging(mode tensor.BagMode) Option { return bagging.Option(mode) }

// IncludeLastOffset says that the offsets of bags have one more value, the end of the last bag.
func IncludeLastOffset() Option { return includeLastOffset.Option(true) }

// Forward maps ids [bags, length] to [bags, width].
func (e *EmbeddingBag) Forward(ids *tensor.Tensor) *tensor.Tensor {
	return e.ForwardWith(ids, nil, nil)
}

// ForwardWith is Forward for a vector of ids in which each bag starts at one of the offsets, and
// with weights in the shape of the ids. Either may be nil.
func (e *EmbeddingBag) ForwardWith(ids, offsets, weights *tensor.Tensor) *tensor.Tensor {
	ids = e.Received(ids)
	how := e.options
	how.Offsets, how.Weights = offsets, weights
	return e.Observed(e.Weight.ValueFor(ids).EmbeddingBag(ids, how))
}
