package sentence

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// An Encoder gives each token a state, as the models of bert and modernbert do.
type Encoder interface {
	module.Module
	// Forward maps ids [batch, length] to states [batch, length, width].
	Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor
	Width() int
	MaxLength() int
}

// Model gives each text a vector. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	Body Encoder `nn:",inline"`
	// Pooling lists the ways to pool, whose results are joined end to end.
	Pooling []Pooling
	// Layers follow the pooling. A model can be saved if each is a [*Dense] or a [*Normalize].
	Layers []nnlayers.Layer `nn:",name=after_pooling"`
	// Features, unless zero, is how many of the vector's first features are kept.
	Features int
	// Similarity names the way to compare the vectors, such as "cosine" or "dot". It may be empty.
	Similarity string
	Text       Text
}

// Text says how texts are prepared for the model. Whoever tokenizes them follows it.
type Text struct {
	// MaxTokens, unless zero, is the length that the model was trained for. See [Model.MaxLength].
	MaxTokens int
	// LowerCase asks for lower case, whatever the tokenizer does.
	LowerCase bool
	// Prompts go before a text, by its use, such as "query". DefaultPrompt is one's name, or empty.
	Prompts       map[string]string
	DefaultPrompt string
	// SkipPrompt leaves a prompt's tokens out of the pooling. See [Model.ForwardPrompted].
	SkipPrompt bool
}

// New returns a model that pools the states of body, and then applies the layers.
func New(body Encoder, pooling Pooling, layers ...nnlayers.Layer) *Model {
	return module.Register(&Model{Body: body, Pooling: []Pooling{pooling}, Layers: layers})
}

// MaxLength is the count of tokens, special ones included, at which sentence-transformers cuts a
// text. The body may take more.
func (m *Model) MaxLength() int {
	if m.Text.MaxTokens > 0 {
		return min(m.Text.MaxTokens, m.Body.MaxLength())
	}
	return m.Body.MaxLength()
}

// Forward maps ids [batch, length] to vectors [batch, features]. The mask is zero at padding. It
// and the types may be nil.
func (m *Model) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	return m.ForwardPrompted(ids, mask, types, 0)
}

// ForwardPrompted is Forward for texts that begin with a prompt of so many tokens, counting the
// special ones before it. The count matters only with Text.SkipPrompt.
func (m *Model) ForwardPrompted(ids, mask, types *tensor.Tensor, promptTokens int) *tensor.Tensor {
	states := m.Body.Forward(ids, mask, types)
	if mask == nil {
		mask = ids.OnesLike()
	}
	ranks, pooled := blocks.Ranks(mask), mask.To(tensor.Bool)
	if m.Text.SkipPrompt {
		pooled = pooled.LogicalAnd(ranks.GtScalar(float64(promptTokens)))
	}
	var parts []*tensor.Tensor
	for _, pooling := range m.Pooling {
		parts = append(parts, pooling.apply(states, pooled, ranks))
	}
	x := tensor.Cat(1, parts...)
	for _, layer := range m.Layers {
		x = layer.Forward(x)
	}
	if m.Features > 0 {
		x = x.Narrow(1, 0, min(m.Features, x.Size(1)))
	}
	return m.Observed(x)
}
