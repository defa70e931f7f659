package heads

import (
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// QuestionAnswerer finds the span of a text that answers a question. Its input is the pair of them.
type QuestionAnswerer struct {
	module.Base
	Body Encoder `nn:",inline"`
	Head *Head   `nn:",name=task_head"`
}

// NewQuestionAnswerer puts a new head on body, as [NewSequenceClassifier] does.
func NewQuestionAnswerer(body Encoder, options ...nnlayers.Option) *QuestionAnswerer {
	head := newHead("heads.NewQuestionAnswerer", body, QuestionAnswering, 2, options)
	return module.Register(&QuestionAnswerer{Body: body, Head: head})
}

// Forward maps ids [batch, length] to the logits [batch, length] of each token being the answer's
// first, and its last. Those of padding mean nothing.
func (m *QuestionAnswerer) Forward(ids, mask, types *tensor.Tensor) (start, end *tensor.Tensor) {
	logits := m.Observed(m.Head.Forward(m.Body.Forward(ids, mask, types)))
	return logits.Select(2, 0), logits.Select(2, 1)
}

// Loss returns the mean cross entropy with the positions [batch] of the answers' first and last
// tokens. A position that is [Ignored], or past its text as after truncation, counts for nothing.
// Padding is no candidate, so unlike in transformers the loss does not depend on it.
func (m *QuestionAnswerer) Loss(ids, mask, types, starts, ends *tensor.Tensor) *tensor.Tensor {
	start, end := m.Forward(ids, mask, types)
	return positionLoss(start, mask, starts).Add(positionLoss(end, mask, ends)).MulScalar(0.5)
}

func positionLoss(logits, mask, positions *tensor.Tensor) *tensor.Tensor {
	last := float64(logits.Size(1) - 1)
	outside := positions.GtScalar(last)
	if mask != nil {
		padding := mask.LogicalNot()
		logits = logits.MaskedFill(padding, math.Inf(-1))
		inRange := positions.Clamp(0, last).Unsqueeze(1)
		outside = outside.LogicalOr(padding.Gather(1, inRange).Squeeze(1))
	}
	positions = positions.MaskedFill(outside, Ignored)
	sum := logits.CrossEntropyWith(positions, tensor.ClassLossOptions{Reduction: tensor.ReduceSum})
	return sum.Div(positions.NeScalar(Ignored).Sum().ClampMin(1).To(sum.DType()))
}
