package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// ClassLossOptions adjust CrossEntropy and NLLLoss. The zero value gives PyTorch's defaults.
type ClassLossOptions struct {
	// Weight [classes] scales each class's loss. ReduceMean then divides by the sum of
	// the targets' weights.
	Weight *Tensor
	// IgnoreIndex is a target that counts for nothing, as in IgnoreIndex: new(0).
	// Nil stands for -100.
	IgnoreIndex *int
	Reduction   Reduction
	// LabelSmoothing is the share of each target that is spread evenly over all classes.
	LabelSmoothing float64
}

func (o ClassLossOptions) ignored() int {
	if o.IgnoreIndex == nil {
		return -100
	}
	return *o.IgnoreIndex
}

// CrossEntropy returns the mean loss of the logits t, which are [classes] or
// [batch, classes, ...]. The target holds either integer classes, in t's shape without that
// dimension, or probabilities in t's shape.
func (t *Tensor) CrossEntropy(target *Tensor) *Tensor {
	return t.CrossEntropyWith(target, ClassLossOptions{})
}

// CrossEntropyWith is CrossEntropy with options.
func (t *Tensor) CrossEntropyWith(target *Tensor, o ClassLossOptions) *Tensor {
	axis := t.classAxis(o)
	if target.DType().IsFloat() {
		return t.wide().softCrossEntropy(axis, target, o).narrowedLike(t)
	}
	logits, classes := t.classRows(axis, target)
	kernel, ok := fused[prim.CrossEntropyKernels](logits)
	if ok && logits.Numel() > 0 && (o.Weight == nil || o.LabelSmoothing == 0) {
		losses := fusedCrossEntropy(kernel, logits.Contiguous(), classes.Contiguous(), o)
		if o.Weight != nil {
			losses = losses.Mul(o.targetWeights(classes))
		}
		return o.reduce(losses, classes, target).narrowedLike(t)
	}
	return o.reduce(o.losses(logits.wide().LogSoftmax(1), classes), classes, target).narrowedLike(t)
}

// NLLLoss is CrossEntropy for a t that holds log-probabilities, as from LogSoftmax,
// and integer classes.
func (t *Tensor) NLLLoss(target *Tensor) *Tensor { return t.NLLLossWith(target, ClassLossOptions{}) }

// NLLLossWith is NLLLoss with options.
func (t *Tensor) NLLLossWith(target *Tensor, o ClassLossOptions) *Tensor {
	logProbabilities, classes := t.classRows(t.classAxis(o), target)
	if o.Weight == nil && o.LabelSmoothing == 0 && o.ignoresNone(classes, logProbabilities.Size(1)) {
		picked := logProbabilities.Gather(1, classes.Unsqueeze(1)).wide()
		return picked.Neg().View(target.shape()...).reduced(o.Reduction).narrowedLike(t)
	}
	return o.reduce(o.losses(logProbabilities, classes), classes, target).narrowedLike(t)
}

// ignoresNone reports whether it is known, without waiting for a device, that every target counts.
func (o ClassLossOptions) ignoresNone(classes *Tensor, count int) bool {
	return o.ignored() < 0 && classes.Device() == CPU &&
		classes.backend().Within(classes.operand(), 0, int64(count-1))
}

// classAxis checks the scores t against o, and returns their dimension of classes.
func (t *Tensor) classAxis(o ClassLossOptions) int {
	t.needFloat()
	t.needRankAtLeast(1)
	axis := min(t.Rank()-1, 1)
	if !(o.LabelSmoothing >= 0 && o.LabelSmoothing <= 1) {
		t.failf("the label smoothing %v is not between 0 and 1", o.LabelSmoothing)
	}
	t.needCoefficients("weight", o.Weight, t.shape()[axis:axis+1])
	return axis
}

// classRows returns the scores t as [rows, classes] and the target as Int64 [rows].
func (t *Tensor) classRows(axis int, target *Tensor) (scores, classes *Tensor) {
	if target.DType().IsFloat() || target.DType() == Bool {
		failf([]*Tensor{t, target}, "the classes must be integers; convert them with To")
	}
	if want := without(t.shape(), axis); !slices.Equal(target.shape(), want) {
		failf([]*Tensor{t, target}, "the target needs shape %v, since the classes lie along dimension %d; "+
			"flatten scores [batch, time, classes] and their target with Flatten(0, 1)", want, axis)
	}
	scores, classes = t, target.To(Int64)
	if t.Rank() != 2 {
		scores, classes = scores.MoveDim(axis, -1).rows(), classes.Reshape(target.Numel())
	}
	return scores, classes
}

// losses returns the weighted loss of each row.
func (o ClassLossOptions) losses(logProbabilities, classes *Tensor) *Tensor {
	ignored := classes.EqScalar(float64(o.ignored()))
	terms := logProbabilities.Gather(1, classes.MaskedFill(ignored, 0).Unsqueeze(1)).Squeeze(1).wide()
	if o.Weight != nil {
		terms = terms.Mul(o.targetWeights(classes))
	}
	if o.LabelSmoothing > 0 {
		logProbabilities = logProbabilities.wide()
		if o.Weight != nil {
			logProbabilities = logProbabilities.Mul(o.Weight)
		}
		terms = terms.MulScalar(1 - o.LabelSmoothing).Add(logProbabilities.Mean(1).MulScalar(o.LabelSmoothing))
	}
	return terms.Neg().MaskedFill(ignored, 0)
}

// targetWeights returns the Weight of each row's class, or zero if that is ignored.
func (o ClassLossOptions) targetWeights(classes *Tensor) *Tensor {
	ignored := classes.EqScalar(float64(o.ignored()))
	return o.Weight.wide().Gather(0, classes.MaskedFill(ignored, 0)).MaskedFill(ignored, 0)
}

func (o ClassLossOptions) reduce(losses, classes, target *Tensor) *Tensor {
	switch {
	case o.Reduction != ReduceMean:
		return losses.Reshape(target.shape()...).reduced(o.Reduction)
	case o.Weight != nil:
		return losses.Sum().Div(o.targetWeights(classes).Sum())
	}
	return losses.Sum().Div(classes.MarkedLike(losses).NeScalar(float64(o.ignored())).Sum())
}

// softCrossEntropy is the loss against a target of probabilities.
func (t *Tensor) softCrossEntropy(axis int, target *Tensor, o ClassLossOptions) *Tensor {
	if !slices.Equal(t.shape(), target.shape()) {
		failf([]*Tensor{t, target}, "a floating-point target holds probabilities and needs the shape of the logits; "+
			"convert classes with To(tensor.Int64)")
	}
	if o.IgnoreIndex != nil && *o.IgnoreIndex >= 0 {
		failf([]*Tensor{t, target}, "a target of probabilities has no index to ignore")
	}
	target = target.wide()
	if o.LabelSmoothing > 0 {
		target = target.MulScalar(1 - o.LabelSmoothing).AddScalar(o.LabelSmoothing / float64(t.Size(axis)))
	}
	terms := t.LogSoftmax(axis).Mul(target).MoveDim(axis, -1)
	if o.Weight != nil {
		terms = terms.Mul(o.Weight)
	}
	return terms.Sum(-1).Neg().reduced(o.Reduction)
}

// fusedCrossEntropy returns the loss of each row, without the weights.
func fusedCrossEntropy(
	kernel prim.CrossEntropyKernels, logits, classes *Tensor, o ClassLossOptions,
) *Tensor {
	ignored, smoothing := o.ignored(), o.LabelSmoothing
	describe := func(logits, classes, stats *Tensor) prim.CrossEntropy {
		return prim.CrossEntropy{
			Logits: logits.operand(), Targets: classes.operand(), Stats: stats.operand(),
			Ignore: int64(ignored), Smoothing: smoothing,
		}
	}
	losses := result(logits.DType().computed(), classes.layout().RowMajor(), logits, classes)
	stats := result(losses.DType(), prim.RowMajor(classes.Numel(), 2), logits, classes)
	check(kernel.CrossEntropy(describe(logits, classes, stats), losses.operand()), logits, classes)
	fusion{
		inputs:  []*Tensor{logits, classes},
		scratch: []*Tensor{stats},
		gradients: func(grads, s []*Tensor, _ []bool) []*Tensor {
			logits, classes, stats := s[0], s[1], s[2]
			dLogits := result(logits.DType(), logits.layout().RowMajor(), grads[0])
			kernel.CrossEntropyGrad(describe(logits, classes, stats),
				dLogits.operand(), grads[0].contiguousOperand())
			return []*Tensor{dLogits, nil}
		},
		composition: func(inputs []*Tensor) []*Tensor {
			unweighted := ClassLossOptions{IgnoreIndex: new(ignored), LabelSmoothing: smoothing}
			return []*Tensor{unweighted.losses(inputs[0].wide().LogSoftmax(1), inputs[1])}
		},
	}.finish("CrossEntropy",
		attributes{ints("ignore_index", ignored), numbers("label_smoothing", smoothing)}, losses)
	return losses
}
