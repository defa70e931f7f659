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
func NewMish() *Func {
	return NewFunc("Mish", func(x *tensor.Tensor) *tensor.Tensor {
		return x.Mul(x.Softplus(1, 20).Tanh())
	})
}

// NewGLU returns the activation a·σ(b), where a and b are the halves of dim.
func NewGLU(dim int) *Func {
	return NewFunc("GLU", func(x *tensor.Tensor) *tensor.Tensor {
		half := x.Size(dim) / 2
		if x.Size(dim) != 2*half {
			kit.Fail("GLU", x, "dimension %d needs an even size", dim)
		}
		return x.Narrow(dim, 0, half).Mul(x.Narrow(dim, half, half).Sigmoid())
	})
}

// NewSoftmax returns a layer that turns scores along dim into probabilities.
func NewSoftmax(dim int) *Func {
	return NewFunc("Softmax", func(x *tensor.Tensor) *tensor.Tensor { return x.Softmax(dim) })
}

// NewLogSoftmax returns a layer that turns scores along dim into log-probabilities.
func NewLogSoftmax(dim int) *Func {
	return NewFunc("LogSoftmax", func(x *tensor.Tensor) *tensor.Tensor { return x.LogSoftmax(dim) })
}
