package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/losses"
)

// This file is the functions of package losses as modules. Each constructor takes the option
// Reduce.

// NewSoftMarginLoss returns [losses.SoftMargin] as a module.
func NewSoftMarginLoss(options ...Option) *Loss {
	return newPlainLoss("SoftMarginLoss", options, losses.SoftMargin)
}

// NewHingeEmbeddingLoss returns [losses.HingeEmbedding] as a module.
func NewHingeEmbeddingLoss(margin float64, options ...Option) *Loss {
	hinge := func(x, y *tensor.Tensor, how tensor.Reduction) *tensor.Tensor {
		return losses.HingeEmbedding(x, y, margin, how)
	}
	return newPlainLoss("HingeEmbeddingLoss", options, hinge)
}

// NewMultiMarginLoss returns [losses.MultiMargin] as a module. Options: [LossWeight],
// [SquaredHinge].
func NewMultiMarginLoss(margin float64, options ...Option) *Loss {
	var how losses.MultiMarginOptions
	kit.Read("NewMultiMarginLoss", options,
		reduce.Into(&how.Reduction), lossWeight.Into(&how.Weight), squaredHinge.Into(&how.Squared))
	compute := func(l *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		current := how
		current.Weight = l.Weight
		return losses.MultiMargin(x, y, margin, current)
	}
	return newLoss("MultiMarginLoss", how.Weight, nil, compute)
}

// NewMultiLabelMarginLoss returns [losses.MultiLabelMargin] as a module.
func NewMultiLabelMarginLoss(options ...Option) *Loss {
	return newPlainLoss("MultiLabelMarginLoss", options, losses.MultiLabelMargin)
}

// NewMultiLabelSoftMarginLoss returns [losses.MultiLabelSoftMargin] as a module. Option:
// [LossWeight].
func NewMultiLabelSoftMarginLoss(options ...Option) *Loss {
	return newBinaryLoss("MultiLabelSoftMarginLoss", options, losses.MultiLabelSoftMargin)
}

// NewPoissonNLLLoss returns [losses.PoissonNLL] as a module. Options: [Rates], [Eps], [FullLoss].
func NewPoissonNLLLoss(options ...Option) *Loss {
	var how losses.PoissonOptions
	kit.Read("NewPoissonNLLLoss", options, reduce.Into(&how.Reduction),
		rates.Into(&how.Rates), kit.Eps.Into(&how.Eps), fullLoss.Into(&how.Full))
	return newLoss("PoissonNLLLoss", nil, nil, func(_ *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		return losses.PoissonNLL(x, y, how)
	})
}

// TernaryLoss is a [Loss] of three tensors.
type TernaryLoss struct {
	module.Base
	name    string
	compute func(a, b, c *tensor.Tensor) *tensor.Tensor
}

// Forward takes the tensors in the order of the function in package losses.
func (l *TernaryLoss) Forward(a, b, c *tensor.Tensor) *tensor.Tensor {
	return l.Observed(l.compute(l.Received(a), b, c))
}

// Describe returns the name of the loss, for module.Summary.
func (l *TernaryLoss) Describe() string { return l.name }

func newTernaryLoss(name string, compute func(a, b, c *tensor.Tensor) *tensor.Tensor) *TernaryLoss {
	return module.Register(&TernaryLoss{name: name, compute: compute})
}

// NewMarginRankingLoss returns [losses.MarginRanking] as a module.
func NewMarginRankingLoss(margin float64, options ...Option) *TernaryLoss {
	var how tensor.Reduction
	kit.Read("NewMarginRankingLoss", options, reduce.Into(&how))
	return newTernaryLoss("MarginRankingLoss", func(a, b, target *tensor.Tensor) *tensor.Tensor {
		return losses.MarginRanking(a, b, target, margin, how)
	})
}

// NewCosineEmbeddingLoss returns [losses.CosineEmbedding] as a module.
func NewCosineEmbeddingLoss(margin float64, options ...Option) *TernaryLoss {
	var how tensor.Reduction
	kit.Read("NewCosineEmbeddingLoss", options, reduce.Into(&how))
	return newTernaryLoss("CosineEmbeddingLoss", func(a, b, target *tensor.Tensor) *tensor.Tensor {
		return losses.CosineEmbedding(a, b, target, margin, how)
	})
}

// NewTripletMarginLoss returns [losses.TripletMargin] as a module. PyTorch's default margin is 1.
// Options: [WithDistance], [SwapDistances].
func NewTripletMarginLoss(margin float64, options ...Option) *TernaryLoss {
	kit.Need(margin > 0, "NewTripletMarginLoss", "the margin %v is not positive", margin)
	how := losses.TripletOptions{Margin: margin}
	kit.Read("NewTripletMarginLoss", options,
		reduce.Into(&how.Reduction), withDistance.Into(&how.Distance),
		swapDistances.Into(&how.Swap))
	return newTernaryLoss("TripletMarginLoss",
		func(anchor, near, far *tensor.Tensor) *tensor.Tensor {
			return losses.TripletMargin(anchor, near, far, how)
		})
}

// NewGaussianNLLLoss returns [losses.GaussianNLL] as a module. Options: [Eps], [FullLoss].
func NewGaussianNLLLoss(options ...Option) *TernaryLoss {
	var how losses.GaussianOptions
	kit.Read("NewGaussianNLLLoss", options,
		reduce.Into(&how.Reduction), kit.Eps.Into(&how.Eps), fullLoss.Into(&how.Full))
	return newTernaryLoss("GaussianNLLLoss",
		func(mean, target, variance *tensor.Tensor) *tensor.Tensor {
			return losses.GaussianNLL(mean, target, variance, how)
		})
}

// CTCLoss is [losses.CTC] as a module.
type CTCLoss struct {
	module.Base
	options losses.CTCOptions
}

// NewCTCLoss returns a CTC loss. Options: [Blank], [ZeroInfinity].
func NewCTCLoss(options ...Option) *CTCLoss {
	l := &CTCLoss{}
	kit.Read("NewCTCLoss", options, reduce.Into(&l.options.Reduction),
		blank.Into(&l.options.Blank), zeroInfinity.Into(&l.options.ZeroInfinity))
	return module.Register(l)
}

// Forward returns the loss of log-probabilities [steps, batch, classes].
func (l *CTCLoss) Forward(
	logProbabilities, targets *tensor.Tensor, inputLengths, targetLengths []int,
) *tensor.Tensor {
	x := l.Received(logProbabilities)
	return l.Observed(losses.CTC(x, targets, inputLengths, targetLengths, l.options))
}

var (
	squaredHinge  = kit.NewSetting[bool]("SquaredHinge")
	rates         = kit.NewSetting[bool]("Rates")
	fullLoss      = kit.NewSetting[bool]("FullLoss")
	withDistance  = kit.NewSetting[func(a, b *tensor.Tensor) *tensor.Tensor]("WithDistance")
	swapDistances = kit.NewSetting[bool]("SwapDistances")
	blank         = kit.NewSetting[int]("Blank")
	zeroInfinity  = kit.NewSetting[bool]("ZeroInfinity")
)

// SquaredHinge squares each term of a multi-margin loss: PyTorch's p=2.
func SquaredHinge() Option { return squaredHinge.Option(true) }

// Rates says that a Poisson loss gets rates and not their logarithms: PyTorch's log_input=False.
func Rates() Option { return rates.Option(true) }

// FullLoss adds to a negative log-likelihood the terms that do not depend on the prediction.
func FullLoss() Option { return fullLoss.Option(true) }

// WithDistance gives a triplet loss another distance than the Euclidean one.
func WithDistance(distance func(a, b *tensor.Tensor) *tensor.Tensor) Option {
	kit.Need(distance != nil, "WithDistance", "the function is nil")
	return withDistance.Option(distance)
}

// SwapDistances makes a triplet loss measure from the positive to the negative where that is
// shorter.
func SwapDistances() Option { return swapDistances.Option(true) }

// Blank sets the class that stands for no label in a CTC loss. It is 0 by default.
func Blank(class int) Option { return blank.Option(class) }

// ZeroInfinity makes a CTC loss 0 for an input that is too short for its target.
func ZeroInfinity() Option { return zeroInfinity.Option(true) }
