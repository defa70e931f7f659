package heads

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Ignored is the target of a token that has no part in the loss.
const Ignored = -100

// TokenClassifier labels each token, as a finder of names does.
type TokenClassifier struct {
	module.Base
	Body   Encoder `nn:",inline"`
	Head   *Head   `nn:",name=task_head"`
	Labels []string
}

// NewTokenClassifier puts a new head on body, as [NewSequenceClassifier] does.
func NewTokenClassifier(body Encoder, labels []string, options ...nnlayers.Option) *TokenClassifier {
	head := newHead("heads.NewTokenClassifier", body, TokenClassification, len(labels), options)
	return module.Register(&TokenClassifier{Body: body, Head: head, Labels: labels})
}

// Forward maps ids [batch, length] to logits [batch, length, labels].
func (m *TokenClassifier) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.Head.Forward(m.Body.Forward(ids, mask, types)))
}

// Loss returns the mean cross entropy with targets [batch, length], over the tokens that are
// neither padding nor [Ignored].
func (m *TokenClassifier) Loss(ids, mask, types, targets *tensor.Tensor) *tensor.Tensor {
	states := m.Body.Forward(ids, mask, types)
	return tokenLoss("heads.TokenClassifier.Loss", m.Head, states, mask, targets)
}

// MaskedLM guesses the words that a mask token hides.
type MaskedLM struct {
	module.Base
	Body Encoder `nn:",inline"`
	Head *Head   `nn:",name=task_head"`
}

// NewMaskedLM puts a new head on body, as [NewSequenceClassifier] does. The head's last weight is
// tied to the body's word vectors.
func NewMaskedLM(body Encoder, options ...nnlayers.Option) *MaskedLM {
	m := newUntiedMaskedLM(body, options)
	m.Head.Out.Weight = body.Words().Weight
	return m
}

func newUntiedMaskedLM(body Encoder, options []nnlayers.Option) *MaskedLM {
	vocab := body.Words().Weight.Stored().Size(0)
	head := newHead("heads.NewMaskedLM", body, MaskedWords, vocab, options)
	return module.Register(&MaskedLM{Body: body, Head: head})
}

func (m *MaskedLM) tied() bool { return m.Head.Out.Weight == m.Body.Words().Weight }

// Forward maps ids [batch, length] to logits [batch, length, vocab].
func (m *MaskedLM) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.Head.Forward(m.Body.Forward(ids, mask, types)))
}

// Loss returns the mean cross entropy with targets [batch, length], which are the hidden ids and
// [Ignored] elsewhere. It computes logits only for the hidden ones.
func (m *MaskedLM) Loss(ids, mask, types, targets *tensor.Tensor) *tensor.Tensor {
	states := m.Body.Forward(ids, mask, types)
	return tokenLoss("heads.MaskedLM.Loss", m.Head, states, mask, targets)
}

func tokenLoss(op string, head *Head, states, mask, targets *tensor.Tensor) *tensor.Tensor {
	if want := states.Shape()[:2]; !slices.Equal(targets.Shape(), want) || targets.DType().IsFloat() {
		kit.Fail(op, nil, "needs integer targets in the shape of the ids, %v, not %v %v",
			want, targets.DType(), targets.Shape())
	}
	counts := targets.NeScalar(Ignored)
	if mask != nil {
		counts = counts.LogicalAnd(mask.To(tensor.Bool))
	}
	rows := counts.Reshape(-1).Nonzero().Squeeze(1)
	logits := head.Forward(states.Flatten(0, 1).IndexSelect(0, rows))
	if rows.Numel() == 0 {
		return logits.Sum() // zero, where a mean would be NaN
	}
	return logits.CrossEntropy(targets.Reshape(-1).IndexSelect(0, rows))
}
