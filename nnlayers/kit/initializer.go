package kit

import (
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// An Initializer returns first values for a parameter of the given shape, made by f. Package
// nnlayers has the usual ones, and a method such as tensor.Factory.Ones is one too.
type Initializer func(f tensor.Factory, shape ...int) *tensor.Tensor

// Apply replaces the stored values of p, drawing from the default generator.
func (init Initializer) Apply(p *grad.Parameter) error {
	var values *tensor.Tensor
	err := tensor.Try(func() { values = init.draw(p.Stored().Factory(), p.Stored().Shape()) })
	if err != nil {
		return err
	}
	return p.Set(values)
}

func (init Initializer) draw(f tensor.Factory, shape []int) *tensor.Tensor {
	values := init(f, shape...)
	if values == nil || !slices.Equal(values.Shape(), shape) ||
		values.DType() != f.DType || values.Device() != f.Device {
		Fail("Initializer", values, "must return %v%v on %v, as its factory makes",
			f.DType, shape, f.Device)
	}
	return values
}

// DefaultInit is PyTorch's default for most weights and biases: uniform within ±1/√fanIn.
func DefaultInit(fanIn int) Initializer {
	bound := 1 / math.Sqrt(float64(fanIn))
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		return f.Uniform(-bound, bound, shape...)
	}
}
