package nnlayers

import (
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// AlphaDropout is the dropout that goes with SELU: it keeps a mean of zero and a variance of one.
type AlphaDropout struct {
	module.Base
	P      float64
	stream *tensor.Generator
}

// NewAlphaDropout returns an alpha dropout with a random stream of its own. It takes the storage
// options.
func NewAlphaDropout(p float64, options ...Option) *AlphaDropout {
	kit.NeedProbability("NewAlphaDropout", p)
	stream := readStorage("NewAlphaDropout", options).Stream()
	return module.Register(&AlphaDropout{P: p, stream: stream})
}

// Forward keeps the shape of x.
func (d *AlphaDropout) Forward(x *tensor.Tensor) *tensor.Tensor {
	const lowest = -1.7580993408473766 // what SELU tends to
	x = d.Received(x)
	switch {
	case !d.TrainingFor(x) || d.P == 0:
		return d.Observed(x)
	case d.P == 1:
		return d.Observed(x.MulScalar(0))
	}
	dropped := dropoutMask(x, d.P, d.stream, x.Shape()).EqScalar(0)
	scale := 1 / math.Sqrt((1-d.P)*(1+d.P*lowest*lowest))
	return d.Observed(x.MaskedFill(dropped, lowest).SubScalar(d.P * lowest).MulScalar(scale))
}
