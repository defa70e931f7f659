package heads

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// A Task is what a head does. Its value ends the name of its class in transformers.
type Task string

// The tasks.
const (
	SequenceClassification Task = "ForSequenceClassification"
	TokenClassification    Task = "ForTokenClassification"
	QuestionAnswering      Task = "ForQuestionAnswering"
	MaskedWords            Task = "ForMaskedLM"
)

// A Body is a model that a head can stand on.
type Body interface {
	module.Module
	// Width is that of the states.
	Width() int
	// MaxLength is the most tokens that a text may have, special ones included.
	MaxLength() int
	// Layout returns what the body's family puts on top for the task.
	Layout(task Task) Layout
}

// An Encoder gives each token a state.
type Encoder interface {
	Body
	// Forward maps ids [batch, length] to states [batch, length, width].
	Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor
	// Words returns the table of the tokens' vectors.
	Words() *nnlayers.Embedding
}

// A Summarizer gives each text the state that its family's classifier starts from.
type Summarizer interface {
	Body
	// Summarize maps ids [batch, length] to [batch, width].
	Summarize(ids, mask, types *tensor.Tensor) *tensor.Tensor
}

// An Adapter is a body with parts that only some tasks use, such as BERT's pooler.
type Adapter interface {
	// AdaptTo adds what the task needs, made with the options, and removes what it does not.
	AdaptTo(task Task, options ...nnlayers.Option)
}

// A Layout describes a [Head], and names its parts as transformers does.
type Layout struct {
	// Family begins the name of the class, as "Bert" does. Prefix begins the body's keys.
	Family, Prefix string

	// Dense, Norm and Out are the layers' keys. A layer with no key is left out.
	Dense, Norm, Out string
	// SecondBias is another key of Out's bias, if it has one.
	SecondBias string

	// Activation follows Dense. It is a name from config.json, such as "gelu".
	Activation string
	// InputDropout applies to the states, and Dropout just before Out.
	InputDropout, Dropout float64
	// Eps is that of Norm.
	Eps float64

	NoDenseBias, NoNormBias, NoOutBias bool
}
