package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

// epsilonOf never gives 0, which a tensor's norms take for their default.
func epsilonOf(n node) float64 { return max(n.Float("epsilon", 1e-5), math.SmallestNonzeroFloat64) }

func batchNorm(n node) run {
	eps, keep, training := epsilonOf(n), n.Float("momentum", 0.9), n.Flag("training_mode", false)
	if n.Fixed(3, 4); !n.Flag("spatial", true) || !training && n.HasOutput(1) {
		n.Refuse("it is supported by channel, and its statistics only with training_mode")
	}
	return func(c call) {
		x, mean, variance := c.In(0), c.In(3), c.In(4)
		if training {
			others := slices.Delete(upTo(x.Rank()), 1, 2)
			mean, variance = x.Mean(others...), x.VarCorrected(0, others...)
			c.Return(x.BatchNorm(c.In(1), c.In(2), tensor.BatchNormOptions{Training: true, Eps: eps}),
				mean.Detach().LerpScalar(c.In(3), keep),
				variance.Detach().LerpScalar(c.In(4), keep))
			return
		}
		c.Return(x.BatchNorm(c.In(1), c.In(2), tensor.BatchNormOptions{RunningMean: mean, RunningVar: variance, Eps: eps}))
	}
}

func instanceNorm(n node) run {
	eps := epsilonOf(n)
	return func(c call) { c.Return(c.In(0).GroupNorm(c.In(0).Size(1), c.In(1), c.In(2), eps)) }
}

func groupNorm(n node) run {
	n.Need("num_groups")
	n.Ignore("stash_type") // every norm computes in float32 at least
	groups, eps, byGroup := n.Int("num_groups", 1), epsilonOf(n), n.Opset < 21
	return func(c call) {
		x, scale, bias := c.In(0), c.In(1), c.In(2)
		if each := x.Size(1) / max(groups, 1); byGroup && scale.Numel() == groups {
			scale, bias = scale.RepeatInterleave(0, each), bias.RepeatInterleave(0, each)
		}
		c.Return(x.GroupNorm(groups, scale, bias, eps))
	}
}

// normalizing is a norm over the dimensions from an axis on, with a scale and a bias that may
// broadcast.
func normalizing(x *tensor.Tensor, axis int, scale, bias *tensor.Tensor,
	norm func(shape []int, scale, bias *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	shape := x.Shape()[axisIn(x.Rank(), axis):]
	fits := func(t *tensor.Tensor) bool {
		return t == nil || slices.Equal(t.Shape(), shape) && t.DType() == x.DType()
	}
	if fits(scale) && fits(bias) {
		return norm(shape, scale, bias)
	}
	y := norm(shape, nil, nil).Mul(scale)
	if bias != nil {
		y = y.Add(bias)
	}
	return y.To(scale.DType())
}

func layerNormed(
	x *tensor.Tensor, axis int, scale, bias *tensor.Tensor, eps float64,
) *tensor.Tensor {
	return normalizing(x, axis, scale, bias, func(shape []int, scale, bias *tensor.Tensor) *tensor.Tensor {
		return x.LayerNorm(shape, scale, bias, eps)
	})
}

func rmsNormed(x *tensor.Tensor, axis int, scale *tensor.Tensor, eps float64) *tensor.Tensor {
	return normalizing(x, axis, scale, nil, func(shape []int, scale, _ *tensor.Tensor) *tensor.Tensor {
		return x.RMSNorm(shape, scale, eps)
	})
}

func layerNorm(n node) run {
	axis, eps, wantsStatistics := n.Int("axis", -1), epsilonOf(n), n.HasOutput(1) || n.HasOutput(2)
	stash, given := n.DType("stash_type")
	if !given {
		stash = tensor.Float32
	}
	return func(c call) {
		x := c.In(0)
		y := layerNormed(x, axis, c.In(1), c.Optional(2), eps)
		if c.Return(y); wantsStatistics {
			x, axes := widened(x), upTo(x.Rank())[axisIn(x.Rank(), axis):]
			c.Return(y, x.MeanKeep(axes...).To(stash),
				x.VarCorrectedKeep(0, axes...).AddScalar(eps).Rsqrt().To(stash))
		}
	}
}

func rmsNorm(n node) run {
	n.Ignore("stash_type")
	axis, eps := n.Int("axis", -1), epsilonOf(n)
	return func(c call) { c.Return(rmsNormed(c.In(0), axis, c.In(1), eps)) }
}

func lpNorm(n node) activation {
	axis, p := n.Int("axis", -1), float64(n.Int("p", 2))
	return func(x *tensor.Tensor) *tensor.Tensor {
		length := x.VectorNormKeep(p, axis)
		return x.Div(length.MaskedFill(length.EqScalar(0), 1))
	}
}

func meanVarianceNorm(n node) activation {
	axes, eps := n.Ints("axes"), n.Float("epsilon", 1e-9)
	if !n.Has("axes") {
		axes = []int{0, 2, 3}
	}
	return func(x *tensor.Tensor) *tensor.Tensor {
		return x.Sub(x.MeanKeep(axes...)).Div(x.StdCorrectedKeep(0, axes...).AddScalar(eps))
	}
}

// localResponseNorm puts the odd neighbour of an even size after a channel, where PyTorch's
// has it before.
func localResponseNorm(n node) activation {
	n.Need("size")
	size, alpha := n.Int("size", 1), n.Float("alpha", 1e-4)
	beta, bias := n.Float("beta", 0.75), n.Float("bias", 1)
	return func(x *tensor.Tensor) *tensor.Tensor {
		return spatial.LocalResponseNorm(x.Flip(1), size, alpha, beta, bias).Flip(1)
	}
}

func init() {
	define("BatchNormalization", 7, 5, 3, batchNorm)
	define("InstanceNormalization", 6, 3, 1, instanceNorm)
	define("GroupNormalization", 18, 3, 1, groupNorm)
	define("LayerNormalization", 1, 3, 3, layerNorm) // ONNX Runtime had it before opset 17
	define("RMSNormalization", 23, 2, 1, rmsNorm)
	define("LpNormalization", 1, 1, 1, activating(lpNorm))
	define("MeanVarianceNormalization", 9, 1, 1, activating(meanVarianceNorm))
	define("LRN", 1, 1, 1, activating(localResponseNorm))
}
