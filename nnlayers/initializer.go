package nnlayers

import (
	"math"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// An Initializer returns first values for a parameter of the given shape, made by f. Pass one
// to [WeightInit] or [BiasInit], or call its Apply on a parameter that exists.
type Initializer = kit.Initializer

// Gains preserve the variance of a signal across the activation that follows a layer. Without
// an activation, and for a sigmoid, the gain is 1; for a leaky ReLU it is √(2/(1 + slope²)).
const (
	ReLUGain = math.Sqrt2
	TanhGain = 5.0 / 3
)

// Constant sets every element to value.
func Constant(value float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor { return f.Full(value, shape...) }
}

// Uniform draws evenly between low and high.
func Uniform(low, high float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.Uniform(low, high, shape...)
	}
}

// Normal draws from a normal distribution.
func Normal(mean, std float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.Normal(mean, std, shape...)
	}
}

// TruncatedNormal draws from the part of a normal distribution that lies between low and high,
// which are values, not multiples of std.
func TruncatedNormal(mean, std, low, high float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.TruncatedNormal(mean, std, low, high, shape...)
	}
}

// A Fan says which side of a weight [out, in, ...] a Kaiming initializer scales by.
type Fan uint8

// The fans.
const (
	FanIn  Fan = iota // the inputs of each output: preserves variance in the forward pass
	FanOut            // the outputs of each input: preserves variance in the backward pass
)

func (fan Fan) of(shape []int) float64 {
	kit.Need(len(shape) >= 2, "Initializer",
		"the shape %v has no fan: it needs at least two dimensions", shape)
	if fan == FanOut {
		return float64(shape[0] * product(shape[2:]))
	}
	return float64(product(shape[1:]))
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// KaimingNormal draws from a normal distribution with deviation gain/√fan.
func KaimingNormal(gain float64, fan Fan) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.Normal(0, gain/math.Sqrt(fan.of(shape)), shape...)
	}
}

// KaimingUniform draws evenly, with deviation gain/√fan.
func KaimingUniform(gain float64, fan Fan) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		bound := gain * math.Sqrt(3/fan.of(shape))
		return f.Uniform(-bound, bound, shape...)
	}
}

// XavierNormal draws from a normal distribution with deviation gain·√(2/(FanIn + FanOut)).
func XavierNormal(gain float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.Normal(0, gain*math.Sqrt(2/(FanIn.of(shape)+FanOut.of(shape))), shape...)
	}
}

// XavierUniform draws evenly, with deviation gain·√(2/(FanIn + FanOut)).
func XavierUniform(gain float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		bound := gain * math.Sqrt(6/(FanIn.of(shape)+FanOut.of(shape)))
		return f.Uniform(-bound, bound, shape...)
	}
}
