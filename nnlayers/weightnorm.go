package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// WeightNorm is a parametrization that learns the length of each output's weights apart
// from their direction: it gives G·v/‖v‖, where v is the stored weight.
type WeightNorm struct {
	module.Base
	G   *grad.Parameter // of the weight's rank, with size one in all but the outputs' dimension
	dim int
}

// NewWeightNorm returns a weight norm for p whose lengths start as p's are, so that attaching it
// changes nothing. They are frozen if p and all that is attached to it are. Option: [Dim].
func NewWeightNorm(p *grad.Parameter, options ...Option) *WeightNorm {
	n := &WeightNorm{}
	kit.Read("NewWeightNorm", options, outputsDim.Into(&n.dim))
	lengths := n.lengths(evalValue(p))
	if lengths.EqScalar(0).Any().Item() != 0 {
		kit.Fail("NewWeightNorm", p.Stored(),
			"a slice along dimension %d is all zeros, so it has no direction", n.dim)
	}
	n.G = grad.NewParameter(lengths.To(p.Stored().DType()))
	n.G.SetTrainable(hasTrainablePart(p))
	return module.Register(n)
}

var outputsDim = kit.NewSetting[int]("Dim")

// Dim sets the dimension that a weight norm or spectral norm treats as the outputs. It is 0
// by default; the weight of a transposed convolution wants 1.
func Dim(dim int) Option { return outputsDim.Option(dim) }

// hasTrainablePart reports whether p, or a parameter of one of its parametrizations, is trainable.
func hasTrainablePart(p *grad.Parameter) bool {
	for _, parametrization := range p.Parametrizations() {
		if m, ok := parametrization.(module.Module); ok {
			for _, inner := range module.Parameters(m) {
				if inner.Trainable() {
					return true
				}
			}
		}
	}
	return p.Trainable()
}

// Apply implements grad.Parametrization.
func (n *WeightNorm) Apply(weight *tensor.Tensor) *tensor.Tensor {
	v := widened(weight)
	return n.Observed(v.Mul(n.G.ValueFor(weight).Div(n.lengths(v))).To(weight.DType()))
}

func (n *WeightNorm) lengths(weight *tensor.Tensor) *tensor.Tensor {
	outputs, shape := weight.Size(n.dim), leadingShape(weight, 0)
	shape[(n.dim+len(shape))%len(shape)] = outputs
	return widened(weight).Square().SumTo(shape...).Sqrt()
}

// widened returns a 16-bit x as float32, in which sums of squares neither vanish nor overflow.
func widened(x *tensor.Tensor) *tensor.Tensor {
	if d := x.DType(); d == tensor.Float16 || d == tensor.BFloat16 {
		return x.To(tensor.Float32)
	}
	return x
}
