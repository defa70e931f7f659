package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Ranks are the processes of a job that train one model. A *dist.World is one.
type Ranks interface {
	// Sum returns the sum of every rank's t, and lets gradients flow back to all of them.
	Sum(t *tensor.Tensor) (*tensor.Tensor, error)
}

// A sumFunc is Ranks.Sum. As a func it is shared by a clone, and is no part of the model.
type sumFunc func(*tensor.Tensor) (*tensor.Tensor, error)

// NewSyncBatchNorm returns a batch norm for [batch, channels, ...] that trains on the statistics of
// all ranks' batches together. In training mode its Forward is collective, so a rank without
// examples passes an empty batch. Options: those of [NewBatchNorm1d].
func NewSyncBatchNorm(channels int, ranks Ranks, options ...Option) *BatchNorm {
	n := newBatchNorm("NewSyncBatchNorm", channels, []int{2, 3, 4, 5}, options)
	SyncBatchNorms(n, ranks)
	return n
}

// SyncBatchNorms turns each batch norm in m into one of [NewSyncBatchNorm]. Its keys stay.
func SyncBatchNorms(m module.Module, ranks Ranks) {
	kit.Need(ranks != nil, "SyncBatchNorms", "the ranks are nil")
	for _, layer := range module.Modules(m) {
		if n, ok := layer.(*BatchNorm); ok {
			n.sumOverRanks = ranks.Sum
		}
	}
}

// synchronized is the training pass over all ranks.
func (n *BatchNorm) synchronized(input *tensor.Tensor) *tensor.Tensor {
	x := widened(input)
	perChannel := slices.Repeat([]int{1}, x.Rank())
	perChannel[1] = n.channels
	mean, variance, count := n.sharedMoments(x, perChannel)
	if count == 1 {
		kit.Fail("BatchNorm", input,
			"training needs more than one value per channel on all ranks together")
	}
	if n.RunningMean != nil && count > 0 && !grad.Replaying(x) {
		moveToward(n.RunningMean, mean, n.momentum)
		moveToward(n.RunningVar, variance.Detach().MulScalar(count/(count-1)), n.momentum)
	}
	scale := variance.AddScalar(n.eps).Rsqrt().To(x.DType())
	if n.Weight != nil {
		scale = scale.Mul(n.Weight.ValueFor(x))
	}
	y := x.Sub(mean.To(x.DType()).View(perChannel...)).Mul(scale.View(perChannel...))
	if n.Bias != nil {
		y = y.Add(n.Bias.ValueFor(x).View(perChannel...))
	}
	return y.To(input.DType())
}

// sharedMoments returns each channel's mean and biased variance over all ranks, and how many values
// it has there. The ranks' moments are joined in float64, where little cancels.
func (n *BatchNorm) sharedMoments(
	x *tensor.Tensor, perChannel []int,
) (mean, variance *tensor.Tensor, count float64) {
	own := float64(x.Numel() / n.channels)
	center := x.SumTo(perChannel...).DivScalar(max(own, 1))
	squares := x.Sub(center).Square().SumTo(perChannel...).Reshape(-1).To(tensor.Float64)
	center = center.Reshape(-1).To(tensor.Float64)
	sums, err := n.sumOverRanks(tensor.Stack(0,
		center.FullLike(own), center.MulScalar(own), squares.Add(center.Square().MulScalar(own))))
	if err != nil {
		kit.Fail("BatchNorm", x, "%w", err)
	}
	count = sums.At(0, 0).Item()
	mean = sums.At(1).DivScalar(max(count, 1))
	return mean, sums.At(2).DivScalar(max(count, 1)).Sub(mean.Square()).ClampMin(0), count
}

func moveToward(running, target *tensor.Tensor, share float64) {
	running.CopyFrom(running.To(tensor.Float64).LerpScalar(target.Detach(), share))
}
