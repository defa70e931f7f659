package tensor

import (
	"math"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// A Factory makes tensors of one dtype on one device. The zero value gives
// float32 on the CPU, as the package's functions of the same names do.
//
//	tensor.Factory{DType: tensor.Int64}.Zeros(2, 3)
type Factory struct {
	DType  DType
	Device Device
	// Generator is the source of random values, or nil for the default one.
	Generator *Generator

	mode *core.Mode
}

// Factory returns a factory with t's dtype, device and marks.
func (t *Tensor) Factory() Factory {
	return Factory{DType: t.DType(), Device: t.Device(), mode: t.core().Mode()}
}

// factoryOf is Factory with another dtype.
func (t *Tensor) factoryOf(dtype DType) Factory {
	f := t.Factory()
	f.DType = dtype
	return f
}

func (f Factory) alloc(layout *prim.Layout) *Tensor {
	return (*Tensor)(core.New(f.Device.backend(), f.DType.prim(), layout, f.mode))
}

// empty returns a contiguous tensor with undefined contents.
func (f Factory) empty(shape ...int) *Tensor { return f.alloc(rowMajor(shape)) }

// filled fills the new tensor t.
func (t *Tensor) filled(value float64) *Tensor {
	t.backend().Fill(t.operand(), t.DType().scalar(value))
	return t.finishWith("Full", attributes{numbers("value", value)})
}

// scalar returns value for a kernel that writes it into a tensor of dtype d.
func (d DType) scalar(value float64) prim.Scalar {
	switch {
	case d == Bool && value != 0:
		value = 1
	case !d.isDifferentiable() && !d.holds(math.Trunc(value)):
		failf(nil, "%v does not fit in %v", value, d)
	}
	return prim.Number(value)
}

// holds reports whether the integer or Bool type d has the value v.
func (d DType) holds(v float64) bool {
	low, high := prim.DType(d).Limits()
	n := int64(v)
	return v == float64(n) && v < 1<<63 && low <= n && n <= high
}

// Full returns a tensor in which every element is value.
func (f Factory) Full(value float64, shape ...int) *Tensor { return f.empty(shape...).filled(value) }

// Zeros returns a tensor of zeros. With no sizes it is a scalar.
func (f Factory) Zeros(shape ...int) *Tensor { return f.Full(0, shape...) }

// Ones returns a tensor of ones.
func (f Factory) Ones(shape ...int) *Tensor { return f.Full(1, shape...) }

// Uninitialized returns a tensor that has a shape but neither values nor memory,
// and belongs to no scope. Using its elements panics with [ErrUninitialized] until
// one CopyFrom or Fill has set them all.
func (f Factory) Uninitialized(shape ...int) *Tensor {
	return (*Tensor)(core.NewUninitialized(f.Device.backend(), f.DType.prim(), rowMajor(shape))).finish("Uninitialized")
}

// Eye returns the identity matrix of size n.
func (f Factory) Eye(n int) *Tensor {
	eye := f.Zeros(n, n)
	eye.Diagonal(0, 0, 1).Fill(1)
	return eye
}

// positions returns the Int64 vector 0, 1, …, n-1.
func (f Factory) positions(n int) *Tensor {
	f.DType = Int64
	t := f.empty(n)
	t.backend().Iota(t.operand())
	return t.finish("Arange")
}

// Arange returns the vector start, start+step, … up to but not including end.
func (f Factory) Arange(start, end, step float64) *Tensor {
	count := math.Ceil((end - start) / step)
	if step == 0 || !(count >= 0 && count < 1<<53) {
		failf(nil, "steps of %v do not lead from %v to %v", step, start, end)
	}
	if start == 0 && step == 1 {
		return f.positions(int(count)).To(f.DType)
	}
	return f.positions(int(count)).To(Float64).MulScalar(step).AddScalar(start).To(f.DType)
}

// Linspace returns count evenly spaced values from start to end, both included.
func (f Factory) Linspace(start, end float64, count int) *Tensor {
	values := f.positions(count).To(Float64).MulScalar((end - start) / float64(max(count-1, 1))).AddScalar(start)
	if count > 1 {
		values.Select(0, -1).Fill(end)
	}
	return values.To(f.DType)
}

// Full returns a float32 tensor in which every element is value.
func Full(value float64, shape ...int) *Tensor { return Factory{}.Full(value, shape...) }

// Zeros returns a float32 tensor of zeros. With no sizes it is a scalar.
func Zeros(shape ...int) *Tensor { return Factory{}.Zeros(shape...) }

// Ones returns a float32 tensor of ones.
func Ones(shape ...int) *Tensor { return Factory{}.Ones(shape...) }

// Eye returns the float32 identity matrix of size n.
func Eye(n int) *Tensor { return Factory{}.Eye(n) }

// Arange returns the float32 vector start, start+step, … below end.
func Arange(start, end, step float64) *Tensor { return Factory{}.Arange(start, end, step) }

// Linspace returns count evenly spaced float32 values from start to end.
func Linspace(start, end float64, count int) *Tensor { return Factory{}.Linspace(start, end, count) }

// FullLike returns a tensor like t in which every element is value.
func (t *Tensor) FullLike(value float64) *Tensor {
	return result(t.DType(), t.layout().Packed(), t).filled(value)
}

// ZerosLike returns zeros with t's shape, dtype, device and marks.
func (t *Tensor) ZerosLike() *Tensor { return t.FullLike(0) }

// OnesLike returns ones with t's shape, dtype, device and marks.
func (t *Tensor) OnesLike() *Tensor { return t.FullLike(1) }
