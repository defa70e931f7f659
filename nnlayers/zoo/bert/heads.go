package bert

import (
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Width is that of the states.
func (m *Model) Width() int { return m.Config.Width }

// MaxLength is the most tokens that a text may have. RoBERTa and MPNet do not use their first
// positions, so that a Context of 514 takes 512.
func (m *Model) MaxLength() int {
	if padding := m.Config.positionPadding(); padding != nil {
		return m.Config.Context - *padding - 1
	}
	return m.Config.Context
}

// Words returns the table of the tokens' vectors.
func (m *Model) Words() *nnlayers.Embedding { return m.Embeddings.Words }

// Summarize returns the first token's state [batch, width], which in BERT goes through the pooler.
// It is faster than Forward, since the last block computes no other token.
func (m *Model) Summarize(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	x, keys := m.embed(ids, mask, types)
	if last := len(m.Encoder.Blocks) - 1; last >= 0 && m.Encoder.Distances == nil {
		x = through(m.Encoder.Blocks[:last], x, keys)
		x, mask = m.Encoder.Blocks[last].forwardAt(blocks.FirstToken(x, mask).Unsqueeze(1), x, keys), nil
	} else {
		x = through(m.Encoder.Blocks, x, keys)
	}
	first := blocks.FirstToken(x, mask)
	if m.Config.Family == BERT {
		return m.Pool(first.Unsqueeze(1))
	}
	return first
}

// AdaptTo makes sure of a pooler for BERT's sequence classifier, and removes it for other heads.
func (m *Model) AdaptTo(task heads.Task, options ...nnlayers.Option) {
	if m.Config.Family != BERT || task != heads.SequenceClassification {
		m.Pooler = nil
	} else if m.Pooler == nil {
		m.Pooler = newPooler(m.Config, blocks.NewMaker("bert.Model.AdaptTo", options))
	}
}

// Layout returns the family's head for the task.
func (m *Model) Layout(task heads.Task) heads.Layout {
	c := m.Config
	l := heads.Layout{Family: members[c.Family].class, Prefix: members[c.Family].prefix}
	switch task {
	case heads.SequenceClassification:
		c.classifier(&l)
	case heads.TokenClassification:
		l.Out, l.Dropout = "classifier", c.classifierDropout()
		if c.Family == DistilBERT {
			l.Dropout = c.Dropout
		}
	case heads.QuestionAnswering:
		l.Out, l.Dropout = "qa_outputs", c.AnswerDropout
	case heads.MaskedWords:
		c.wordPredictor(&l)
	}
	return l
}

func (c Config) classifierDropout() float64 {
	if c.ClassifierDropout == nil || c.Family == MPNet {
		return c.Dropout
	}
	return *c.ClassifierDropout
}

func (c Config) classifier(l *heads.Layout) {
	l.Dropout = c.classifierDropout()
	switch c.Family {
	case BERT:
		l.Out = "classifier"
	case DistilBERT:
		l.Dense, l.Activation, l.Out = "pre_classifier", "relu", "classifier"
	default:
		l.Dense, l.Activation, l.Out = "classifier.dense", "tanh", "classifier.out_proj"
		l.InputDropout = l.Dropout
	}
}

func (c Config) wordPredictor(l *heads.Layout) {
	l.Activation, l.Eps = c.activation(), c.eps()
	switch c.Family {
	case BERT:
		l.Dense, l.Norm = "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm"
		l.Out, l.SecondBias = "cls.predictions.decoder", "cls.predictions.bias"
	case DistilBERT:
		l.Dense, l.Norm, l.Out = "vocab_transform", "vocab_layer_norm", "vocab_projector"
	default:
		l.Dense, l.Activation, l.Norm = "lm_head.dense", "gelu", "lm_head.layer_norm"
		l.Out, l.SecondBias = "lm_head.decoder", "lm_head.bias"
	}
}
