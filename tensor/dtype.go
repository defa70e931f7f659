package tensor

import (
	"fmt"
	"strings"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
)

// DType is an element type. The zero value is Float32.
type DType uint8

// The element types.
const (
	Float32  = DType(prim.Float32)
	Float64  = DType(prim.Float64)
	Float16  = DType(prim.Float16)
	BFloat16 = DType(prim.BFloat16)
	Int64    = DType(prim.Int64)
	Int32    = DType(prim.Int32)
	Int16    = DType(prim.Int16)
	Int8     = DType(prim.Int8)
	Uint8    = DType(prim.Uint8)
	Bool     = DType(prim.Bool)

	Complex64  = DType(prim.Complex64)
	Complex128 = DType(prim.Complex128)
)

// ParseDType returns the dtype with PyTorch's name, such as "bfloat16".
func ParseDType(name string) (DType, error) {
	if d, ok := prim.DTypeNamed(name); ok {
		return DType(d), nil
	}
	var names []string
	for _, d := range prim.DTypes() {
		names = append(names, d.String())
	}
	last := len(names) - 1
	return 0, fmt.Errorf("unknown dtype %q: want %s or %s",
		name, strings.Join(names[:last], ", "), names[last])
}

// String returns PyTorch's name for d.
func (d DType) String() string { return prim.DType(d).String() }

// Size returns the bytes per element.
func (d DType) Size() int { return d.prim().Size() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return prim.DType(d).IsFloat() }

// IsComplex reports whether d is Complex64 or Complex128.
func (d DType) IsComplex() bool { return prim.DType(d).IsComplex() }

func (d DType) isHalf() bool { return prim.DType(d).IsHalf() }

func (d DType) isInteger() bool { return prim.DType(d).Is(prim.Integers) }

func (d DType) isDifferentiable() bool { return prim.DType(d).Is(prim.Differentiable) }

// real returns the dtype of the parts of a complex d, and any other d as it is.
func (d DType) real() DType { return DType(prim.DType(d).Real()) }

func (d DType) prim() prim.DType {
	if !prim.DType(d).Valid() {
		failf(nil, "there is no dtype %d", uint8(d))
	}
	return prim.DType(d)
}

// category orders bool below the integers, the floats and the complex numbers.
func (d DType) category() int { return d.prim().Category() }

// orFloat returns the dtype in which an op such as Exp treats d.
func (d DType) orFloat() DType {
	if prim.DType(d).Is(prim.Booleans | prim.Integers) {
		return Float32
	}
	return d
}

// nearest rounds v as storing it in a 16-bit d would. Kernels round it for the rest.
func (d DType) nearest(v float64) float64 {
	switch d {
	case Float16:
		return float64(half.NewFloat16(half.RoundToOdd(v)).Float32())
	case BFloat16:
		return float64(half.NewBFloat16(half.RoundToOdd(v)).Float32())
	}
	return v
}

// promote returns the smallest dtype that holds both.
func promote(a, b DType) DType { return DType(prim.Promote(prim.DType(a), prim.DType(b))) }

// resultType promotes as PyTorch does: beside a tensor with dimensions, one
// without counts only if it is of a higher category. But two integers always give
// the wider dtype, so that Scalar(300) does not wrap around beside uint8.
func resultType(a, b *Tensor) DType {
	if dtype := a.DType(); dtype == b.DType() {
		return dtype
	}
	if a.Rank() == 0 {
		a, b = b, a
	}
	if a.Rank() > 0 && b.Rank() == 0 && a.DType().isDifferentiable() {
		if b.isComplex() {
			return promote(a.DType(), Complex64)
		}
		return a.DType()
	}
	return promote(a.DType(), b.DType())
}

// scalarType returns the dtype of an op on d and a Go number.
func scalarType(d DType, v float64) DType {
	switch {
	case d.isDifferentiable() || !Int64.holds(v):
		return d.orFloat()
	case d == Bool || !d.holds(v):
		return Int64
	}
	return d
}
