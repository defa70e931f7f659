package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// InstanceNorm normalizes each channel of each sample by its own statistics. All its tensors but
// the count are [channels], and by default it has none.
type InstanceNorm struct {
	module.Base
	Weight      *grad.Parameter `nn:"param,optional"`
	Bias        *grad.Parameter `nn:"param,optional"`
	RunningMean *tensor.Tensor  `nn:"buffer,optional"`
	RunningVar  *tensor.Tensor  `nn:"buffer,optional"`
	// NumBatchesTracked stays 0. PyTorch's files have it.
	NumBatchesTracked *tensor.Tensor `nn:"buffer,optional"`

	channels, dims int
	eps, momentum  float64
	tracks         bool // is false even if a load fills the buffers
}

// NewInstanceNorm2d returns an instance norm for [batch, channels, height, width], whose batch is
// optional. Options: [Eps] (1e-5); [Affine] and with it [WeightInit] and [BiasInit]; [RunningStats]
// and with it [Momentum].
func NewInstanceNorm2d(channels int, options ...Option) *InstanceNorm {
	return newInstanceNorm("NewInstanceNorm2d", channels, 2, options)
}

// NewInstanceNorm1d is [NewInstanceNorm2d] for sequences.
func NewInstanceNorm1d(channels int, options ...Option) *InstanceNorm {
	return newInstanceNorm("NewInstanceNorm1d", channels, 1, options)
}

// NewInstanceNorm3d is [NewInstanceNorm2d] for volumes.
func NewInstanceNorm3d(channels int, options ...Option) *InstanceNorm {
	return newInstanceNorm("NewInstanceNorm3d", channels, 3, options)
}

func newInstanceNorm(constructor string, channels, dims int, options []Option) *InstanceNorm {
	kit.NeedPositive(constructor, channels)
	n := &InstanceNorm{channels: channels, dims: dims, eps: 1e-5}
	var b kit.Builder
	var scales bool
	b.Read(constructor, options, kit.Eps.Into(&n.eps), momentum.Into(&n.momentum),
		affine.Into(&scales), runningStats.Into(&n.tracks),
		b.AcceptWeightInit(), kit.BiasInit.Into(&b.BiasInit))
	kit.Need(scales || b.WeightInit == nil && b.BiasInit == nil, constructor,
		"WeightInit and BiasInit need the option Affine")
	kit.Need(n.tracks || n.momentum == 0, constructor, "Momentum needs the option RunningStats")
	if scales {
		n.Weight, n.Bias = b.Affine(channels)
	}
	if n.tracks {
		n.RunningMean = b.Buffer(Constant(0), channels)
		n.RunningVar = b.Buffer(Constant(1), channels)
		n.NumBatchesTracked = tensor.Factory{DType: tensor.Int64, Device: b.Factory.Device}.Zeros()
	}
	return module.Register(n)
}

var (
	affine       = kit.NewSetting[bool]("Affine")
	runningStats = kit.NewSetting[bool]("RunningStats")
)

// Affine gives an instance norm a weight and a bias.
func Affine() Option { return affine.Option(true) }

// RunningStats makes an instance norm keep running statistics, and use those in eval mode.
func RunningStats() Option { return runningStats.Option(true) }

// Forward keeps the shape of x.
func (n *InstanceNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = n.Received(x)
	if x.Rank() != n.dims+1 && x.Rank() != n.dims+2 || x.Size(-n.dims-1) != n.channels {
		kit.Fail("InstanceNorm", x,
			"needs an input [batch, %d, ...] or [%[1]d, ...] with %d more dimensions",
			n.channels, n.dims)
	}
	if x.Rank() == n.dims+1 {
		return n.Observed(n.normalized(x.Unsqueeze(0)).Squeeze(0))
	}
	return n.Observed(n.normalized(x))
}

func (n *InstanceNorm) normalized(x *tensor.Tensor) *tensor.Tensor {
	how := tensor.BatchNormOptions{Training: true, Momentum: n.momentum, Eps: n.eps}
	if n.tracks {
		how.Training = n.TrainingFor(x)
		how.RunningMean, how.RunningVar = n.RunningMean, n.RunningVar
	}
	return x.InstanceNorm(n.Weight.ValueFor(x), n.Bias.ValueFor(x), how)
}
