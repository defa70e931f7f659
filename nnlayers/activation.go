package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Func is a layer that calls a function with no state. Each activation is one.
type Func struct {
	module.Base
	name string
	fn   func(*tensor.Tensor) *tensor.Tensor
}

// NewFunc returns fn as a layer, such as NewFunc("Abs", (*tensor.Tensor).Abs). A layer or
// parameter that fn captures is hidden from the model and never trained: give those a struct.
func NewFunc(name string, fn func(x *tensor.Tensor) *tensor.Tensor) *Func {
	kit.Need(fn != nil, "NewFunc", "the function is nil")
	return module.Register(&Func{name: name, fn: fn})
}

// Forward returns the function's result.
func (f *Func) Forward(x *tensor.Tensor) *tensor.Tensor { return f.Observed(f.fn(f.Received(x))) }

// Describe returns the name, for module.Summary.
func (f *Func) Describe() string { return f.name }

// NewReLU returns the activation max(x, 0).
func NewReLU() *Func { return NewFunc("ReLU", (*tensor.Tensor).ReLU) }

// NewReLUInPlace returns a ReLU that overwrites its input, which saves memory and time.
func NewReLUInPlace() *Func { return NewFunc("ReLUInPlace", (*tensor.Tensor).ReLUInPlace) }

// NewReLU6 returns the activation min(max(x, 0), 6).
func NewReLU6() *Func {
	return NewFunc("ReLU6", func(x *tensor.Tensor) *tensor.Tensor {
		return x.ReLU().MaskedFill(x.GeScalar(6), 6)
	})
}

// NewLeakyReLU returns the activation that scales negative values by slope. PyTorch's default is
// 0.01.
func NewLeakyReLU(slope float64) *Func {
	return NewFunc("LeakyReLU", func(x *tensor.Tensor) *tensor.Tensor { return x.LeakyReLU(slope) })
}

// NewELU returns the activation that is alpha·(eˣ - 1) for negative x. PyTorch's default is 1.
func NewELU(alpha float64) *Func {
	return NewFunc("ELU", func(x *tensor.Tensor) *tensor.Tensor { return x.ELU(alpha) })
}

// NewGELU returns the activation x·Φ(x).
func NewGELU() *Func { return NewFunc("GELU", (*tensor.Tensor).GELU) }

// NewGELUTanh returns GELU in its approximation by tanh, as GPT-2 uses it.
func NewGELUTanh() *Func { return NewFunc("GELUTanh", (*tensor.Tensor).GELUTanh) }

// NewSiLU returns the activation x·σ(x), also called swish.
func NewSiLU() *Func { return NewFunc("SiLU", (*tensor.Tensor).SiLU) }

// NewSigmoid returns the activation σ(x) = 1/(1 + e⁻ˣ).
func NewSigmoid() *Func { return NewFunc("Sigmoid", (*tensor.Tensor).Sigmoid) }

// NewTanh returns the hyperbolic tangent as an activation.
func NewTanh() *Func { return NewFunc("Tanh", (*tensor.Tensor).Tanh) }

// NewSoftplus returns the activation log(1 + eˣ).
func NewSoftplus() *Func {
	return NewFunc("Softplus", func(x *tensor.Tensor) *tensor.Tensor { return x.Softplus(1, 20) })
}

// NewMish returns the activation x·tanh(log(1 + eˣ)).
func NewMish() *Func { return NewFunc("Mish", (*tensor.Tensor).Mish) }

// NewGLU returns the activation a·σ(b), where a and b are the halves of dim.
func NewGLU(dim int) *Func {
	return NewFunc("GLU", func(x *tensor.Tensor) *tensor.Tensor { return x.GLU(dim) })
}

// NewSELU returns the ELU whose scales keep a mean of zero and a variance of one.
func NewSELU() *Func { return NewFunc("SELU", (*tensor.Tensor).SELU) }

// NewCELU returns the activation that is alpha·(exp(x/alpha) - 1) for negative x. PyTorch's default
// is 1.
func NewCELU(alpha float64) *Func {
	return NewFunc("CELU", func(x *tensor.Tensor) *tensor.Tensor { return x.CELU(alpha) })
}

// NewLogSigmoid returns the activation log(σ(x)).
func NewLogSigmoid() *Func { return NewFunc("LogSigmoid", (*tensor.Tensor).LogSigmoid) }

// NewSoftsign returns the activation x/(1 + |x|).
func NewSoftsign() *Func { return NewFunc("Softsign", (*tensor.Tensor).Softsign) }

// NewHardtanh returns the activation that limits x to [low, high]. PyTorch's defaults are -1 and 1.
func NewHardtanh(low, high float64) *Func {
	kit.Need(low <= high, "NewHardtanh", "the bounds %v and %v are not in order", low, high)
	return NewFunc("Hardtanh", func(x *tensor.Tensor) *tensor.Tensor {
		return x.Hardtanh(low, high)
	})
}

// NewHardsigmoid returns the activation x/6 + ½, limited to [0, 1].
func NewHardsigmoid() *Func { return NewFunc("Hardsigmoid", (*tensor.Tensor).Hardsigmoid) }

// NewHardswish returns the activation x·Hardsigmoid(x).
func NewHardswish() *Func { return NewFunc("Hardswish", (*tensor.Tensor).Hardswish) }

// NewThreshold returns the activation that puts value in place of any x up to threshold.
func NewThreshold(threshold, value float64) *Func {
	return NewFunc("Threshold", func(x *tensor.Tensor) *tensor.Tensor {
		return x.MaskedFill(x.LeScalar(threshold), value)
	})
}

// NewHardshrink returns the activation that is 0 where |x| is at most lambda, and x elsewhere.
// PyTorch's default is 0.5.
func NewHardshrink(lambda float64) *Func {
	return NewFunc("Hardshrink", func(x *tensor.Tensor) *tensor.Tensor {
		return x.MaskedFill(x.Abs().LeScalar(lambda), 0)
	})
}

// NewSoftshrink is [NewHardshrink] that also moves the other values toward 0 by lambda.
func NewSoftshrink(lambda float64) *Func {
	kit.Need(lambda >= 0, "NewSoftshrink", "the lambda %v is negative", lambda)
	return NewFunc("Softshrink", func(x *tensor.Tensor) *tensor.Tensor {
		return x.SubScalar(lambda).ReLU().Sub(x.Neg().SubScalar(lambda).ReLU())
	})
}

// NewTanhshrink returns the activation x - tanh(x).
func NewTanhshrink() *Func {
	return NewFunc("Tanhshrink", func(x *tensor.Tensor) *tensor.Tensor { return x.Sub(x.Tanh()) })
}

// NewSoftmin is [NewSoftmax] of the negated scores.
func NewSoftmin(dim int) *Func {
	return NewFunc("Softmin", func(x *tensor.Tensor) *tensor.Tensor { return x.Neg().Softmax(dim) })
}

// NewSoftmax returns a layer that turns scores along dim into probabilities.
func NewSoftmax(dim int) *Func {
	return NewFunc("Softmax", func(x *tensor.Tensor) *tensor.Tensor { return x.Softmax(dim) })
}

// NewLogSoftmax returns a layer that turns scores along dim into log-probabilities.
func NewLogSoftmax(dim int) *Func {
	return NewFunc("LogSoftmax", func(x *tensor.Tensor) *tensor.Tensor { return x.LogSoftmax(dim) })
}
