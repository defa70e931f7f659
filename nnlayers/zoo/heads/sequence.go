package heads

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// A Classifier scores whole texts, or pairs of them. [SequenceClassifier] is one.
type Classifier interface {
	module.Module
	// Forward maps ids [batch, length] to logits [batch, labels].
	Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor
	// Classes returns what the logits stand for, which also gives their scores and their loss.
	Classes() Classes
	// MaxLength is the most tokens that a text may have, special ones included.
	MaxLength() int
}

// A Problem says what a classifier's logits mean. Its values are those of problem_type.
type Problem string

// The problems. The zero value stands for SingleLabel. With one logit, it is trained as Regression
// and scored as MultiLabel, as in transformers.
const (
	SingleLabel Problem = "single_label_classification"
	MultiLabel  Problem = "multi_label_classification"
	Regression  Problem = "regression"
)

// Classes are what a classifier's logits stand for.
type Classes struct {
	Labels  []string // one for each logit
	Problem Problem
}

// Scores maps logits [batch, labels] to probabilities. Those of a regression stay as they are.
func (c Classes) Scores(logits *tensor.Tensor) *tensor.Tensor {
	switch {
	case c.Problem == Regression:
		return logits
	case c.Problem == MultiLabel || len(c.Labels) == 1:
		return logits.Sigmoid()
	}
	return logits.Softmax(-1)
}

// Loss returns the mean loss of logits [batch, labels]. For SingleLabel it is the cross entropy
// with integer targets [batch]. For MultiLabel it is the binary cross entropy, and for Regression
// the squared error, with targets [batch, labels] or, if there is one logit, [batch].
func (c Classes) Loss(logits, targets *tensor.Tensor) *tensor.Tensor {
	const op = "heads.Classes.Loss"
	single := len(c.Labels) == 1
	switch {
	case single && c.Problem == SingleLabel:
		kit.Fail(op, nil,
			"a choice among one label has no loss; set Problem to MultiLabel or Regression")
	case !single && c.Problem == "" && targets.DType().IsFloat():
		kit.Fail(op, nil, "float targets need a Problem: set MultiLabel, Regression, "+
			"or SingleLabel for probabilities")
	case !single && (c.Problem == "" || c.Problem == SingleLabel):
		return logits.CrossEntropy(targets)
	case single && targets.Rank() == 1:
		targets = targets.Unsqueeze(1)
	}
	if !targets.DType().IsFloat() {
		targets = targets.To(logits.DType())
	}
	switch c.Problem {
	case MultiLabel:
		return logits.BinaryCrossEntropyWithLogits(targets)
	case Regression, "":
		return logits.MSELoss(targets)
	}
	kit.Fail(op, nil, "there is no problem %q", c.Problem)
	return nil
}

// SequenceClassifier scores a whole text, or a pair of texts as a reranker does.
type SequenceClassifier struct {
	module.Base
	Body    Summarizer `nn:",inline"`
	Head    *Head      `nn:",name=task_head"`
	Labels  []string
	Problem Problem
}

// NewSequenceClassifier puts a new head on body, in its dtype and on its device unless there are
// storage options. Like every constructor here, it may add or remove the body's pooler.
func NewSequenceClassifier(
	body Summarizer, labels []string, options ...nnlayers.Option,
) *SequenceClassifier {
	head := newHead("heads.NewSequenceClassifier", body, SequenceClassification, len(labels), options)
	return module.Register(&SequenceClassifier{Body: body, Head: head, Labels: labels})
}

// Forward maps ids [batch, length] to logits [batch, labels].
func (m *SequenceClassifier) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.Head.Forward(m.Body.Summarize(ids, mask, types)))
}

// Loss runs the model and returns [Classes.Loss].
func (m *SequenceClassifier) Loss(ids, mask, types, targets *tensor.Tensor) *tensor.Tensor {
	return m.Classes().Loss(m.Forward(ids, mask, types), targets)
}

// Classes returns the labels and the problem.
func (m *SequenceClassifier) Classes() Classes { return Classes{m.Labels, m.Problem} }

// MaxLength is that of the body.
func (m *SequenceClassifier) MaxLength() int { return m.Body.MaxLength() }
