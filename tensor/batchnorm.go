package tensor

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// BatchNormOptions are the settings of BatchNorm. The running statistics are
// [channels], or both nil.
type BatchNormOptions struct {
	// Training normalizes by the batch's own statistics, and moves the running ones toward them in
	// place. Otherwise the running ones are used, and needed.
	Training                bool
	RunningMean, RunningVar *Tensor
	Momentum                float64 // the batch's share in the running statistics; 0 means 0.1
	Eps                     float64 // is added to the variance; 0 means 1e-5
}

// BatchNorm brings each channel of t [batch, channels, ...] to mean 0 and variance 1, and then
// scales it by weight and shifts it by bias. Both are [channels] or nil. Training needs more than
// one value per channel.
func (t *Tensor) BatchNorm(weight, bias *Tensor, options BatchNormOptions) *Tensor {
	o := t.checkBatchNorm(weight, bias, options)
	if o.RunningMean != nil && meet(t).Inferring() { // test data never moves the statistics
		o.Training = false
	}
	x, weight, bias := t, weight.wide(), bias.wide()
	if _, ok := fused[prim.BatchNormKernels](t); !ok || t.Numel() == 0 || t.traced() {
		x = t.wide()
	}
	var mean, variance *Tensor
	if !o.Training {
		mean, variance = o.RunningMean.Detach().wide(), o.RunningVar.Detach().wide()
		if records(x, weight, bias) { // a training pass may move them before the backward pass reads them
			mean, variance = mean.Clone(), variance.Clone()
		}
	}

	moves := o.Training && o.RunningMean != nil && x.Numel() > 0 &&
		!meet(x, weight, bias).Replaying()
	var y *Tensor
	if kernel, ok := fused[prim.BatchNormKernels](x); ok && x.Numel() > 0 {
		if o.Training {
			mean = result(x.DType().computed(), prim.RowMajor(x.Size(1)), x)
			variance = result(x.DType().computed(), prim.RowMajor(x.Size(1)), x)
			if tracker, ok := fused[prim.RunningMomentsKernel](x); ok && moves && !x.traced() {
				x.trackChannelMoments(tracker, mean, variance, o)
				moves = false
			} else {
				kernel.ChannelMoments(mean.operand(), variance.operand(), x.operand())
			}
			meet(x).Observe("ChannelMoments",
				nil, unwrap([]*Tensor{x}), unwrap([]*Tensor{mean, variance}))
		}
		y = fusedBatchNorm(kernel, normOperands{x, weight, bias, mean, variance}, o)
	} else {
		if o.Training {
			mean, variance = x.channelMoments()
		}
		y = composedBatchNorm(normOperands{x, weight, bias, mean, variance}, o.Eps)
	}

	if moves {
		count := float64(x.Numel() / x.Size(1))
		o.RunningMean.moveToward(mean.unmarked(), o.Momentum)
		o.RunningVar.moveToward(variance.unmarked().MulScalar(count/(count-1)), o.Momentum)
	}
	return y.narrowedLike(t)
}

// checkBatchNorm returns the options with their defaults filled in.
func (t *Tensor) checkBatchNorm(weight, bias *Tensor, o BatchNormOptions) BatchNormOptions {
	t.needFloat()
	t.needRankAtLeast(2)
	meet(t, weight, bias, o.RunningMean, o.RunningVar)
	channels := t.shape()[1:2]
	t.needCoefficients("weight", weight, channels)
	t.needCoefficients("bias", bias, channels)
	t.needCoefficients("running mean", o.RunningMean, channels)
	t.needCoefficients("running variance", o.RunningVar, channels)
	switch {
	case (o.RunningMean == nil) != (o.RunningVar == nil) || !o.Training && o.RunningMean == nil:
		t.failf("needs both RunningMean and RunningVar, or Training and neither")
	case o.RunningMean.RequiresGrad() || o.RunningVar.RequiresGrad():
		t.failf("the running statistics get no gradient, so they must not need one; make them buffers")
	case !(0 <= o.Momentum && o.Momentum <= 1 && o.Eps >= 0):
		t.failf("needs a momentum from 0 to 1 and an eps from 0; got %v and %v", o.Momentum, o.Eps)
	case o.Training && t.Size(0)*product(t.shape()[2:]) == 1:
		t.failf("training needs more than one value per channel; " +
			"use a larger batch, drop the last short one, or switch to eval mode")
	}
	o.Momentum, o.Eps = cmp.Or(o.Momentum, 0.1), cmp.Or(o.Eps, 1e-5)
	return o
}

func (t *Tensor) moveToward(target *Tensor, share float64) {
	t.CopyFrom(t.unmarked().wide().MulScalar(1 - share).AddInPlace(target.MulScalar(share)))
}

// trackChannelMoments fills mean and variance, and moves the running statistics toward them.
func (t *Tensor) trackChannelMoments(
	kernel prim.RunningMomentsKernel, mean, variance *Tensor, o BatchNormOptions,
) {
	writes := []write{o.RunningMean.beginWrite(), o.RunningVar.beginWrite()}
	kernel.TrackChannelMoments(mean.operand(), variance.operand(), t.operand(), prim.RunningMoments{
		Mean: o.RunningMean.operand(), Variance: o.RunningVar.operand(), Momentum: o.Momentum,
	})
	for _, w := range writes {
		w.finish("MoveRunningStatistic", from(w.target))
	}
}

// channelMoments returns the mean and the biased variance of each channel.
func (t *Tensor) channelMoments() (mean, variance *Tensor) {
	if t.Numel() == 0 { // 0/0 would reach the weight's gradient
		return t.Factory().Zeros(t.Size(1)), t.Factory().Ones(t.Size(1))
	}
	others := without(t.allAxes(), 1)
	mean = t.MeanKeep(others...)
	return mean.Squeeze(others...), t.Sub(mean).Square().Mean(others...)
}

// alongChannelsOf returns a view of the vector t that broadcasts along the channels of x
// [batch, channels, ...].
func (t *Tensor) alongChannelsOf(x *Tensor) *Tensor {
	return t.View(append([]int{t.Numel()}, slices.Repeat([]int{1}, x.Rank()-2)...)...)
}

// normOperands are the inputs of a batch norm. The weight and the bias may be nil.
type normOperands struct{ x, weight, bias, mean, variance *Tensor }

// list and normOperandsOf convert to and from the order in which a fusion saves them.
func (n normOperands) list() []*Tensor {
	return []*Tensor{n.x, n.weight, n.bias, n.mean, n.variance}
}

func normOperandsOf(list []*Tensor) normOperands {
	return normOperands{x: list[0], weight: list[1], bias: list[2], mean: list[3], variance: list[4]}
}

func composedBatchNorm(n normOperands, eps float64) *Tensor {
	scale := n.variance.AddScalar(eps).Rsqrt()
	if n.weight != nil {
		scale = scale.Mul(n.weight)
	}
	y := n.x.Sub(n.mean.alongChannelsOf(n.x)).Mul(scale.alongChannelsOf(n.x))
	if n.bias != nil {
		y = y.Add(n.bias.alongChannelsOf(n.x))
	}
	return y
}

func fusedBatchNorm(kernel prim.BatchNormKernels, n normOperands, o BatchNormOptions) *Tensor {
	training, eps := o.Training, o.Eps
	describe := func(n normOperands) prim.BatchNorm {
		return prim.BatchNorm{
			Weight: n.weight.operand(), Bias: n.bias.operand(),
			Mean: n.mean.operand(), Variance: n.variance.operand(),
			Eps: eps, FromBatch: training,
		}
	}
	inputs := n.list()
	dtype := n.x.narrowedType(inputs...)
	y := result(dtype, n.x.layout().Packed(), inputs...)
	kernel.BatchNorm(y.operand(), n.x.operand(), describe(n))
	fusion{
		inputs: inputs,
		gradients: func(grads, s []*Tensor, wanted []bool) []*Tensor {
			n, g := normOperandsOf(s), grads[0]
			out := make([]*Tensor, len(s))
			for i, input := range []*Tensor{n.x, n.weight, n.bias} {
				if wanted[i] {
					out[i] = result(input.DType(), input.layout().Packed(), g)
				}
			}
			d := normOperandsOf(out)
			kernel.BatchNormGrad(d.x.operand(), d.weight.operand(), d.bias.operand(),
				g.operand(), n.x.operand(), describe(n))
			return out
		},
		composition: func(inputs []*Tensor) []*Tensor {
			n := normOperandsOf(inputs)
			if n.x = n.x.wide(); training {
				n.mean, n.variance = n.x.channelMoments()
			}
			return []*Tensor{composedBatchNorm(n, eps).To(dtype)}
		},
	}.finish("BatchNorm", attributes{numbers("eps", eps), flag("training", training)}, y)
	return y
}
