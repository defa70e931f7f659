package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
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
	kit.NeedProbability("NewDropout", p)
	stream := readStorage("NewDropout", options).Stream()
	return module.Register(&Dropout{P: p, stream: stream})
}

// Forward keeps the shape of x.
func (d *Dropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = d.Received(x)
	if d.TrainingFor(x) {
		x = x.Dropout(d.P, d.stream)
	}
	return d.Observed(x)
}

// ChannelDropout zeroes whole channels of each sample: PyTorch's Dropout1d, Dropout2d and
// Dropout3d.
type ChannelDropout struct {
	module.Base
	P      float64
	stream *tensor.Generator
}

// NewChannelDropout returns a channel dropout with a random stream of its own. It takes the storage
// options.
func NewChannelDropout(p float64, options ...Option) *ChannelDropout {
	kit.NeedProbability("NewChannelDropout", p)
	stream := readStorage("NewChannelDropout", options).Stream()
	return module.Register(&ChannelDropout{P: p, stream: stream})
}

// Forward keeps the shape of x [batch, channels, ...].
func (d *ChannelDropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = d.Received(x)
	if x.Rank() < 3 {
		kit.Fail("ChannelDropout", x,
			"needs an input [batch, channels, ...] with at least one more dimension")
	}
	if d.TrainingFor(x) && d.P > 0 {
		x = x.Mul(dropoutMask(x, d.P, d.stream, leadingShape(x, 2)))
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
	kit.NeedProbability("NewLockedDropout", p)
	var b kit.Builder
	var batchFirst bool
	b.Read("NewLockedDropout", options, kit.BatchFirst.Into(&batchFirst))
	d := &LockedDropout{P: p, stream: b.Stream()}
	if batchFirst {
		d.timeDim = 1
	}
	return module.Register(d)
}

// Forward keeps the shape of x [length, batch, ...].
func (d *LockedDropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = d.Received(x)
	if x.Rank() < 2+d.timeDim {
		kit.Fail("LockedDropout", x,
			"needs a sequence, with time along dimension %d and features after it", d.timeDim)
	}
	if d.TrainingFor(x) && d.P > 0 {
		shape := x.Shape()
		shape[d.timeDim] = 1
		x = x.Mul(dropoutMask(x, d.P, d.stream, shape))
	}
	return d.Observed(x)
}

// dropoutMask draws through x's factory, so that the mask is released with x's scope and
// repeated by a checkpoint in any goroutine.
func dropoutMask(
	x *tensor.Tensor, p float64, stream *tensor.Generator, shape []int,
) *tensor.Tensor {
	f := x.Factory()
	f.Generator = stream
	return f.DropoutMask(p, shape...)
}

// leadingShape returns the shape of x with every size after the first n set to one.
func leadingShape(x *tensor.Tensor, n int) []int {
	shape := x.Shape()
	for d := n; d < len(shape); d++ {
		shape[d] = 1
	}
	return shape
}
