package modernbert

import (
	"cmp"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Width is that of the states.
func (m *Model) Width() int { return m.Config.Width }

// MaxLength is the most tokens that a text may have.
func (m *Model) MaxLength() int { return m.Config.Context }

// Words returns the table of the tokens' vectors.
func (m *Model) Words() *nnlayers.Embedding { return m.Embeddings.Words }

// Summarize pools the states to [batch, width], as Config.ClassifierPooling says.
func (m *Model) Summarize(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	states := m.Forward(ids, mask, types)
	if m.Config.ClassifierPooling == "mean" {
		return blocks.MeanOfTokens(states, mask)
	}
	return blocks.FirstToken(states, mask)
}

// Layout returns ModernBERT's head for the task.
func (m *Model) Layout(task heads.Task) heads.Layout {
	c := m.Config
	l := heads.Layout{
		Family: "ModernBert", Prefix: "model", Dense: "head.dense", Norm: "head.norm",
		Activation: cmp.Or(c.ClassifierActivation, "gelu"), Eps: c.eps(),
		NoDenseBias: !c.ClassifierBias, NoNormBias: !c.NormBias,
	}
	if task == heads.MaskedWords {
		l.Out, l.NoOutBias = "decoder", !c.DecoderBias
	} else {
		l.Out, l.Dropout = "classifier", c.ClassifierDropout
	}
	return l
}
