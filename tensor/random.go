package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// Uniform returns values drawn evenly between low and high.
func (f Factory) Uniform(low, high float64, shape ...int) *Tensor {
	if !(low <= high) {
		failf(nil, "the range from %v to %v is empty", low, high)
	}
	return f.draw(prim.Uniform, low, high, shape)
}

// Normal returns values drawn from a normal distribution.
func (f Factory) Normal(mean, std float64, shape ...int) *Tensor {
	if !(std >= 0) {
		failf(nil, "the standard deviation %v is negative", std)
	}
	if f.DType.IsComplex() { // the parts share the variance
		f.DType = f.DType.real()
		return Complex(f.Normal(mean, std/math.Sqrt2, shape...), f.Normal(0, std/math.Sqrt2, shape...))
	}
	return f.draw(prim.Normal, mean, std, shape)
}

// Rand returns values drawn evenly from [0, 1).
func (f Factory) Rand(shape ...int) *Tensor {
	t := f.Uniform(0, 1, shape...)
	switch f.DType { // rounding to 16 bits may give 1
	case Float16:
		return t.ClampMax(1 - 0x1p-11)
	case BFloat16:
		return t.ClampMax(1 - 0x1p-8)
	}
	return t
}

// Randn returns values drawn from the standard normal distribution.
func (f Factory) Randn(shape ...int) *Tensor { return f.Normal(0, 1, shape...) }

// RandInt returns Int64 values drawn evenly from [0, n), whatever f's dtype.
func (f Factory) RandInt(n int, shape ...int) *Tensor {
	if n <= 0 {
		failf(nil, "there is no integer from 0 below %d", n)
	}
	f.DType = Int64
	t := f.draw(prim.Bits, 0, 0, shape)
	t.backend().BinaryScalar(prim.Remainder, t.operand(), t.operand(), prim.Scalar{Int: int64(n)})
	return t.finishWith("RandInt", attributes{ints("bound", n)})
}

// RandPerm returns the Int64 values 0 to n-1 in random order, whatever f's dtype.
func (f Factory) RandPerm(n int) *Tensor {
	f.DType = Int64
	return f.draw(prim.Bits, 0, 0, []int{n}).ArgSort(0)
}

// DropoutMask returns values that are 0 with probability p and else 1/(1-p), so
// that their mean is one. Multiply by a mask with sizes of one to drop whole
// rows, channels or time series.
func (f Factory) DropoutMask(p float64, shape ...int) *Tensor {
	needProbability(p)
	if p == 1 {
		return f.Zeros(shape...)
	}
	return f.draw(prim.Bernoulli, 1-p, 1/(1-p), shape)
}

// Dropout zeroes each element with probability p, drawn from stream, and scales
// the rest by 1/(1-p). A nil stream means the default generator, and a p of 0 returns
// t itself. It has no eval mode; the layer of that name does.
func (t *Tensor) Dropout(p float64, stream *Generator) *Tensor {
	if p == 0 {
		return t
	}
	return t.Mul(t.drawingLike(stream).DropoutMask(p, t.shape()...))
}

// RandLike is Factory.Rand with t's shape, dtype, device and marks. A nil stream means the
// default generator.
func (t *Tensor) RandLike(stream *Generator) *Tensor {
	return t.drawingLike(stream).Rand(t.shape()...)
}

// RandnLike is RandLike for the standard normal distribution.
func (t *Tensor) RandnLike(stream *Generator) *Tensor {
	return t.drawingLike(stream).Randn(t.shape()...)
}

// RandIntLike is RandLike for Int64 values from [0, n), whatever t's dtype.
func (t *Tensor) RandIntLike(n int, stream *Generator) *Tensor {
	return t.drawingLike(stream).RandInt(n, t.shape()...)
}

func (t *Tensor) drawingLike(stream *Generator) Factory {
	f := t.Factory()
	f.Generator = stream
	return f
}

// Rand returns float32 values drawn evenly from [0, 1).
func Rand(shape ...int) *Tensor { return Factory{}.Rand(shape...) }

// Randn returns float32 values drawn from the standard normal distribution.
func Randn(shape ...int) *Tensor { return Factory{}.Randn(shape...) }

// RandInt returns Int64 values drawn evenly from [0, n).
func RandInt(n int, shape ...int) *Tensor { return Factory{}.RandInt(n, shape...) }

// RandPerm returns the Int64 values 0 to n-1 in random order.
func RandPerm(n int) *Tensor { return Factory{}.RandPerm(n) }
