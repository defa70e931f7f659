package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// BatchNorm normalizes each channel: in training mode by the statistics of the batch, toward which
// it moves its running ones, and in eval mode by those. All its tensors but the count are
// [channels].
type BatchNorm struct {
	module.Base
	Weight            *grad.Parameter `nn:"param,optional"`
	Bias              *grad.Parameter `nn:"param,optional"`
	RunningMean       *tensor.Tensor  `nn:"buffer,optional"`
	RunningVar        *tensor.Tensor  `nn:"buffer,optional"`
	NumBatchesTracked *tensor.Tensor  `nn:"buffer,optional"`

	channels       int
	ranks          []int
	eps, momentum  float64
	noRunningStats bool    // holds even if a load fills the buffers
	sumOverRanks   sumFunc // nil unless it is synchronized
}

// NewBatchNorm1d returns a batch norm for [batch, channels] or [batch, channels, length].
// Options: [Eps] (1e-5), [Momentum], [NoAffine], [NoRunningStats], [WeightInit], [BiasInit].
func NewBatchNorm1d(channels int, options ...Option) *BatchNorm {
	return newBatchNorm("NewBatchNorm1d", channels, []int{2, 3}, options)
}

// NewBatchNorm2d is [NewBatchNorm1d] for [batch, channels, height, width].
func NewBatchNorm2d(channels int, options ...Option) *BatchNorm {
	return newBatchNorm("NewBatchNorm2d", channels, []int{4}, options)
}

// NewBatchNorm3d is [NewBatchNorm1d] for [batch, channels, depth, height, width].
func NewBatchNorm3d(channels int, options ...Option) *BatchNorm {
	return newBatchNorm("NewBatchNorm3d", channels, []int{5}, options)
}

func newBatchNorm(constructor string, channels int, ranks []int, options []Option) *BatchNorm {
	kit.NeedPositive(constructor, channels)
	n := &BatchNorm{channels: channels, ranks: ranks, eps: 1e-5, momentum: 0.1}
	var b kit.Builder
	b.Read(constructor, options, kit.Eps.Into(&n.eps), momentum.Into(&n.momentum),
		noRunningStats.Into(&n.noRunningStats), b.AcceptAffine())
	n.Weight, n.Bias = b.Affine(channels)
	if !n.noRunningStats {
		n.RunningMean = b.Buffer(Constant(0), channels)
		n.RunningVar = b.Buffer(Constant(1), channels)
		n.NumBatchesTracked = tensor.Factory{DType: tensor.Int64, Device: b.Factory.Device}.Zeros()
	}
	return module.Register(n)
}

var (
	momentum       = kit.NewSetting[float64]("Momentum")
	noRunningStats = kit.NewSetting[bool]("NoRunningStats", momentum)
)

// Momentum sets the share of each batch in the running statistics. It is 0.1 by default.
func Momentum(share float64) Option {
	kit.Need(0 < share && share <= 1, "Momentum",
		"%v is not above 0 and at most 1; to hold the statistics, use module.PinEval", share)
	return momentum.Option(share)
}

// NoRunningStats makes a batch norm use the batch's statistics in eval mode too.
func NoRunningStats() Option { return noRunningStats.Option(true) }

// Forward keeps the shape of x. Training needs more than one value per channel.
func (n *BatchNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = n.Received(x)
	if !slices.Contains(n.ranks, x.Rank()) || x.Size(1) != n.channels {
		kit.Fail("BatchNorm", x, "needs an input [batch, %d, ...] whose rank is one of %v",
			n.channels, n.ranks)
	}
	training := n.TrainingFor(x)
	var y *tensor.Tensor
	if training && n.sumOverRanks != nil {
		y = n.synchronized(x)
	} else {
		y = x.BatchNorm(n.Weight.ValueFor(x), n.Bias.ValueFor(x), tensor.BatchNormOptions{
			Training:    training || n.noRunningStats || n.RunningMean == nil,
			RunningMean: n.RunningMean, RunningVar: n.RunningVar,
			Momentum: n.momentum, Eps: n.eps,
		})
	}
	if training && n.NumBatchesTracked != nil && !grad.Replaying(x) {
		n.NumBatchesTracked.AddScalarInPlace(1)
	}
	return n.Observed(y)
}
