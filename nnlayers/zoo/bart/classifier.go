package bart

import (
	"github.com/strut/strut/grad"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
)

// Width is that of the states.
func (m *Model) Width() int { return m.Config.Width }

// Layout describes the head of BartForSequenceClassification, the only task that BART has here.
func (m *Model) Layout(heads.Task) heads.Layout {
	return heads.Layout{
		Family: "Bart", Prefix: "model", Activation: "tanh",
		Dense: "classification_head.dense", Out: "classification_head.out_proj",
		InputDropout: m.Config.ClassifierDropout, Dropout: m.Config.ClassifierDropout,
	}
}

// AdaptTo removes the language-model head.
func (m *Model) AdaptTo(heads.Task, ...nnlayers.Option) { m.LMHead, m.FinalLogitsBias = nil, nil }

// Summarize gives ids [batch, length] to both halves, and returns the decoder's state at each text's
// last end token, [batch, width]. BART has no token types.
func (m *Model) Summarize(ids, mask, _ *tensor.Tensor) *tensor.Tensor {
	memory := m.Encode(ids, mask)
	isEnd := ids.EqScalar(float64(m.Config.End))
	if mask != nil {
		isEnd = isEnd.LogicalAnd(mask.To(tensor.Bool))
	}
	if !grad.Traced(ids) && isEnd.Any(1).All().Item() == 0 {
		kit.Fail("bart.Model", nil,
			"each text needs the end token, %d; encode it with its special tokens",
			m.Config.End)
	}
	last := isEnd.To(tensor.Int64).Mul(blocks.CountFrom(0, ids)).Amax(1)
	return blocks.TokenAt(m.states(seq2seq.ShiftRight(m, ids), memory, nil), last)
}
