package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Dropout zeroes each element with probability P and scales the rest by 1/(1-P). In eval mode
// it returns its input, as every dropout here does.
type Dropout struct {
	module.Base
	P      float64
	stream *tensor.Generator
}

// NewDropout returns a dropout layer with a random stream of its own. It takes the storage options.
func NewDropout(p float64, options ...Option) *Dropout {
	needProbability("NewDropout", p)
	return module.Register(&Dropout{P: p, stream: settings{}.withStorage("NewDropout", options).stream()})
}

// Forward keeps the shape of x.
func (d *Dropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	if d.TrainingFor(x) {
		x = x.Dropout(d.P, d.stream)
	}
	return d.Observed(x)
}

// ChannelDropout zeroes whole channels of each sample: PyTorch's Dropout1d, Dropout2d and Dropout3d.
type ChannelDropout struct {
	module.Base
	P      float64
	stream *tensor.Generator
}

// NewChannelDropout returns a channel dropout with a random stream of its own. It takes the storage options.
func NewChannelDropout(p float64, options ...Option) *ChannelDropout {
	needProbability("NewChannelDropout", p)
	return module.Register(&ChannelDropout{P: p, stream: settings{}.withStorage("NewChannelDropout", options).stream()})
}

// Forward keeps the shape of x [batch, channels, ...].
func (d *ChannelDropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() < 3 {
		fail("ChannelDropout", x, "needs an input [batch, channels, ...] with at least one more dimension")
	}
	if d.TrainingFor(x) && d.P > 0 {
		x = x.Mul(dropoutMask(x, d.P, d.stream, leading(x, 2)...))
	}
	return d.Observed(x)
}

// LockedDropout drops the same features at every time step of a sequence.
type LockedDropout struct {
	module.Base
	P       float64
	timeDim int
	stream  *tensor.Generator
}

// NewLockedDropout returns a locked dropout with a random stream of its own. It takes
// [BatchFirst] and the storage options.
func NewLockedDropout(p float64, options ...Option) *LockedDropout {
	needProbability("NewLockedDropout", p)
	s := settings{}.withStorage("NewLockedDropout", options, "BatchFirst")
	d := &LockedDropout{P: p, stream: s.stream()}
	if s.batchFirst {
		d.timeDim = 1
	}
	return module.Register(d)
}

// Forward keeps the shape of x [length, batch, ...].
func (d *LockedDropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() < 2+d.timeDim {
		fail("LockedDropout", x, "needs a sequence, with time along dimension %d and features after it", d.timeDim)
	}
	if d.TrainingFor(x) && d.P > 0 {
		shape := x.Shape()
		shape[d.timeDim] = 1
		x = x.Mul(dropoutMask(x, d.P, d.stream, shape...))
	}
	return d.Observed(x)
}

// dropoutMask draws through x's factory, so that the mask is released with x's scope and
// repeated by a checkpoint in any goroutine.
func dropoutMask(x *tensor.Tensor, p float64, stream *tensor.Generator, shape ...int) *tensor.Tensor {
	f := x.Factory()
	f.Generator = stream
	return f.DropoutMask(p, shape...)
}

// leading returns the shape of x with every size after the first n set to one.
func leading(x *tensor.Tensor, n int) []int {
	shape := x.Shape()
	for d := n; d < len(shape); d++ {
		shape[d] = 1
	}
	return shape
}
