package nnlayers

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Loss is one of the loss methods of a tensor together with its settings. As a module it takes
// its weights along when a model moves. Each constructor takes the option [Reduce].
type Loss struct {
	module.Base
	Weight    *tensor.Tensor `nn:"buffer,optional"`
	PosWeight *tensor.Tensor `nn:"buffer,optional"`

	name    string
	compute lossFunc
}

type lossFunc func(l *Loss, prediction, target *tensor.Tensor) *tensor.Tensor

// Forward returns the loss, by default as the mean of its terms.
func (l *Loss) Forward(prediction, target *tensor.Tensor) *tensor.Tensor {
	return l.Observed(l.compute(l, l.Received(prediction), target))
}

// Describe returns the name of the loss, for module.Summary.
func (l *Loss) Describe() string { return l.name }

// newLoss copies the weights, which may be nil, since moving or loading a model changes its
// buffers.
func newLoss(name string, weight, posWeight *tensor.Tensor, compute lossFunc) *Loss {
	l := &Loss{name: name, compute: compute}
	if weight != nil {
		l.Weight = weight.Detach().Clone()
	}
	if posWeight != nil {
		l.PosWeight = posWeight.Detach().Clone()
	}
	return module.Register(l)
}

// newPlainLoss returns a loss whose only option is Reduce.
func newPlainLoss(
	name string, options []Option,
	method func(prediction, target *tensor.Tensor, how tensor.Reduction) *tensor.Tensor,
) *Loss {
	var how tensor.Reduction
	kit.Read("New"+name, options, reduce.Into(&how))
	return newLoss(name, nil, nil, func(_ *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		return method(x, y, how)
	})
}

// newClassLoss returns a loss against classes.
func newClassLoss(
	name string, how tensor.ClassLossOptions,
	method func(prediction, target *tensor.Tensor, how tensor.ClassLossOptions) *tensor.Tensor,
) *Loss {
	return newLoss(name, how.Weight, nil, func(l *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		current := how
		current.Weight = l.Weight
		return method(x, y, current)
	})
}

func acceptClassOptions(how *tensor.ClassLossOptions) kit.Accepted {
	return slices.Concat(reduce.Into(&how.Reduction), lossWeight.Into(&how.Weight),
		ignoreIndex.Into(&how.IgnoreIndex))
}

// NewCrossEntropyLoss returns the loss of logits [batch, classes, ...] against integer classes
// [batch, ...] or probabilities. Options: [LossWeight], [IgnoreIndex], [LabelSmoothing].
func NewCrossEntropyLoss(options ...Option) *Loss {
	var how tensor.ClassLossOptions
	kit.Read("NewCrossEntropyLoss", options,
		acceptClassOptions(&how), labelSmoothing.Into(&how.LabelSmoothing))
	return newClassLoss("CrossEntropyLoss", how, (*tensor.Tensor).CrossEntropyWith)
}

// NewNLLLoss is [NewCrossEntropyLoss] for log-probabilities. Options: [LossWeight], [IgnoreIndex].
func NewNLLLoss(options ...Option) *Loss {
	var how tensor.ClassLossOptions
	kit.Read("NewNLLLoss", options, acceptClassOptions(&how))
	return newClassLoss("NLLLoss", how, (*tensor.Tensor).NLLLossWith)
}

// NewBCEWithLogitsLoss returns the loss of logits against probabilities of the same shape.
// Options: [LossWeight], [PosWeight].
func NewBCEWithLogitsLoss(options ...Option) *Loss {
	var how tensor.BinaryLossOptions
	kit.Read("NewBCEWithLogitsLoss", options,
		reduce.Into(&how.Reduction), lossWeight.Into(&how.Weight), posWeight.Into(&how.PosWeight))
	compute := func(l *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		current := how
		current.Weight, current.PosWeight = l.Weight, l.PosWeight
		return x.BinaryCrossEntropyWithLogitsWith(y, current)
	}
	return newLoss("BCEWithLogitsLoss", how.Weight, how.PosWeight, compute)
}

// NewBCELoss is [NewBCEWithLogitsLoss] for probabilities in place of logits. Option: [LossWeight].
func NewBCELoss(options ...Option) *Loss {
	return newBinaryLoss("BCELoss", options, (*tensor.Tensor).BinaryCrossEntropyWith)
}

// newBinaryLoss returns a loss that takes Reduce and LossWeight.
func newBinaryLoss(
	name string, options []Option,
	method func(prediction, target *tensor.Tensor, how tensor.BinaryLossOptions) *tensor.Tensor,
) *Loss {
	var how tensor.BinaryLossOptions
	kit.Read("New"+name, options, reduce.Into(&how.Reduction), lossWeight.Into(&how.Weight))
	return newLoss(name, how.Weight, nil, func(l *Loss, x, y *tensor.Tensor) *tensor.Tensor {
		return method(x, y, tensor.BinaryLossOptions{Weight: l.Weight, Reduction: how.Reduction})
	})
}

// NewMSELoss returns the squared error between tensors of one shape.
func NewMSELoss(options ...Option) *Loss {
	return newPlainLoss("MSELoss", options, (*tensor.Tensor).MSELossWith)
}

// NewL1Loss returns the absolute error between tensors of one shape.
func NewL1Loss(options ...Option) *Loss {
	return newPlainLoss("L1Loss", options, (*tensor.Tensor).L1LossWith)
}

// NewHuberLoss returns a loss that is quadratic for errors below delta and linear above.
func NewHuberLoss(delta float64, options ...Option) *Loss {
	kit.Need(delta > 0, "NewHuberLoss", "the delta %v is not positive", delta)
	huber := func(x, y *tensor.Tensor, how tensor.Reduction) *tensor.Tensor {
		return x.HuberLossWith(y, delta, how)
	}
	return newPlainLoss("HuberLoss", options, huber)
}

// NewSmoothL1Loss is [NewHuberLoss] divided by its delta, here called beta. PyTorch's default is 1.
func NewSmoothL1Loss(beta float64, options ...Option) *Loss {
	kit.Need(beta >= 0, "NewSmoothL1Loss", "the beta %v is negative", beta)
	smooth := func(x, y *tensor.Tensor, how tensor.Reduction) *tensor.Tensor {
		return x.SmoothL1LossWith(y, beta, how)
	}
	return newPlainLoss("SmoothL1Loss", options, smooth)
}

// NewKLDivLoss returns the loss of log-probabilities against probabilities. For the divergence per
// sample, pass Reduce(tensor.ReduceBatchMean).
func NewKLDivLoss(options ...Option) *Loss {
	return newPlainLoss("KLDivLoss", options, (*tensor.Tensor).KLDiv)
}

var (
	reduce         = kit.NewSetting[tensor.Reduction]("Reduce")
	lossWeight     = kit.NewSetting[*tensor.Tensor]("LossWeight")
	posWeight      = kit.NewSetting[*tensor.Tensor]("PosWeight")
	ignoreIndex    = kit.NewSetting[*int]("IgnoreIndex")
	labelSmoothing = kit.NewSetting[float64]("LabelSmoothing")
)

// Reduce sets how a loss folds its terms.
func Reduce(how tensor.Reduction) Option { return reduce.Option(how) }

// LossWeight scales the loss of each class or, for a binary loss, of each element.
func LossWeight(weight *tensor.Tensor) Option { return lossWeight.Option(weight) }

// PosWeight scales the part of a binary loss that is due to the positive class.
func PosWeight(weight *tensor.Tensor) Option { return posWeight.Option(weight) }

// IgnoreIndex names the target that counts for nothing. It is -100 by default.
func IgnoreIndex(class int) Option { return ignoreIndex.Option(&class) }

// LabelSmoothing spreads a share of each target evenly over all classes.
func LabelSmoothing(share float64) Option {
	kit.NeedProbability("LabelSmoothing", share)
	return labelSmoothing.Option(share)
}
