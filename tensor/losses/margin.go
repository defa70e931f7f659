package losses

import (
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// SoftMargin reduces log(1 + exp(-target·scores)), for a target of 1 or -1 in the scores' shape.
func SoftMargin(scores, target *tensor.Tensor, reduction tensor.Reduction) *tensor.Tensor {
	x, sign := alike(scores, target, "target")
	return reduced(x.Mul(sign).LogSigmoid().Neg(), reduction, scores)
}

// MultiLabelSoftMargin is the binary cross entropy of logits [..., classes] against a target of 0
// and 1 in their shape, averaged over the classes and then reduced.
func MultiLabelSoftMargin(
	logits, target *tensor.Tensor, o tensor.BinaryLossOptions,
) *tensor.Tensor {
	x, y := alike(logits, target, "target")
	each := o
	each.Reduction = tensor.ReduceNone
	return reduced(x.BinaryCrossEntropyWithLogitsWith(y, each).Mean(-1), o.Reduction, logits)
}

// MultiMarginOptions adjust MultiMargin. The zero value gives PyTorch's defaults.
type MultiMarginOptions struct {
	Squared   bool           // squares each hinge: PyTorch's p=2
	Weight    *tensor.Tensor // [classes]; scales a sample's loss by its class
	Reduction tensor.Reduction
}

// MultiMargin is the hinge loss of scores [batch, classes] or [classes] against one integer class
// for each sample: the sum of max(0, margin - its score + another's), divided by the number of
// classes. PyTorch's default margin is 1.
func MultiMargin(
	scores, classes *tensor.Tensor, margin float64, o MultiMarginOptions,
) *tensor.Tensor {
	x := scoresOf(scores)
	needClasses(classes)
	needShape(classes, "target", x.Shape()[:x.Rank()-1], scores)
	own := classes.To(tensor.Int64).Unsqueeze(-1)
	hinges := op.Map(excess, x, x.Gather(-1, own).SubScalar(margin))
	if o.Squared {
		hinges = hinges.Square()
	}
	terms := hinges.Scatter(-1, own, x.Factory().Zeros(own.Shape()...)).Mean(-1)
	if o.Weight != nil {
		needShape(o.Weight, "weight", []int{x.Size(-1)}, scores)
		weights := o.Weight.To(x.DType()).IndexSelect(0, own.Reshape(-1))
		terms = terms.Mul(weights.Reshape(terms.Shape()...))
	}
	return reduced(terms, o.Reduction, scores)
}

// MultiLabelMargin is MultiMargin, with a margin of 1, for several classes in each sample. The
// target has the scores' shape, and each row lists classes up to its first -1. It waits for the
// device, to learn the longest list.
func MultiLabelMargin(scores, target *tensor.Tensor, reduction tensor.Reduction) *tensor.Tensor {
	x := scoresOf(scores)
	needClasses(target)
	needShape(target, "target", x.Shape(), scores)
	listed := target.EqScalar(-1).To(tensor.Int64).CumSum(-1).EqScalar(0)
	longest := int(listed.Reshape(-1, x.Size(-1)).Any(0).Sum().Item())
	listed = listed.Narrow(-1, 0, longest)
	own := target.To(tensor.Int64).Narrow(-1, 0, longest).MaskedFill(listed.LogicalNot(), 0)
	counts := listed.To(x.DType())
	isOwn := x.Factory().Zeros(x.Shape()...).ScatterAdd(-1, own, counts).GtScalar(0)
	others := x.MaskedFill(isOwn, math.Inf(-1)).Contiguous().Unsqueeze(-2)
	hinges := op.Sum(excess, others, x.Gather(-1, own).SubScalar(1).Unsqueeze(-1))
	terms := hinges.Mul(counts).Sum(-1).DivScalar(float64(x.Size(-1)))
	return reduced(terms, reduction, scores)
}

func scoresOf(scores *tensor.Tensor) *tensor.Tensor {
	op.NeedFloat(scores)
	if scores.Rank() != 1 && scores.Rank() != 2 || scores.Size(-1) == 0 {
		op.Failf([]*tensor.Tensor{scores}, "needs scores [batch, classes] or [classes]")
	}
	return op.Wide(scores)
}
