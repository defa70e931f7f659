// Package prim is the vocabulary that tensors and back ends share: dtypes,
// layouts, device memory, op codes and optional fused kernels. It is internal so
// that the back-end interface can change without breaking a user's program.
package prim

import (
	"math"
	"slices"
)

// DType is an element type.
type DType uint8

// The element types. A Bool is one byte that holds 0 or 1.
const (
	Float32 DType = iota
	Float64
	Float16
	BFloat16
	Int64
	Int32
	Uint8
	Bool
	Int16
	Int8
	Complex64
	Complex128
	DTypeCount
)

// A Kind is a class of dtypes, or several joined by |.
type Kind uint8

// The kinds, and their common unions.
const (
	Booleans Kind = 1 << iota
	Unsigned
	Signed
	Floats
	Complexes

	Integers = Unsigned | Signed
	Reals    = Integers | Floats
	Ordered  = Booleans | Reals
	// Differentiable are the kinds that can have a gradient.
	Differentiable = Floats | Complexes
)

type dtypeFacts struct {
	name    string // PyTorch's
	size    int
	kind    Kind
	compute DType
}

// dtypes states each fact about a dtype once. See docs/internals/adding-a-dtype.md.
var dtypes = [DTypeCount]dtypeFacts{
	Float32:  {"float32", 4, Floats, Float32},
	Float64:  {"float64", 8, Floats, Float64},
	Float16:  {"float16", 2, Floats, Float32},
	BFloat16: {"bfloat16", 2, Floats, Float32},
	Int64:    {"int64", 8, Signed, Int64},
	Int32:    {"int32", 4, Signed, Int64},
	Int16:    {"int16", 2, Signed, Int64},
	Int8:     {"int8", 1, Signed, Int64},
	Uint8:    {"uint8", 1, Unsigned, Int64},
	Bool:     {"bool", 1, Booleans, Int64},

	Complex64:  {"complex64", 8, Complexes, Float32},
	Complex128: {"complex128", 16, Complexes, Float64},
}

// quick holds what every op asks about a dtype, worked out from the table. Any DType indexes it
// without a bounds check, which tiny ops would feel.
var quick = func() (answers [math.MaxUint8 + 1]struct {
	kind Kind
	half bool
}) {
	for d, facts := range dtypes {
		answers[d].kind, answers[d].half = facts.kind, facts.kind == Floats && facts.size == 2
	}
	return answers
}()

// DTypes returns the dtypes of the given kinds, or all of them if none is given.
func DTypes(kinds ...Kind) []DType {
	var chosen []DType
	for d := range DTypeCount {
		if len(kinds) == 0 || slices.ContainsFunc(kinds, d.Is) {
			chosen = append(chosen, d)
		}
	}
	return chosen
}

// DTypeNamed returns the dtype with PyTorch's name.
func DTypeNamed(name string) (DType, bool) {
	at := slices.IndexFunc(dtypes[:], func(facts dtypeFacts) bool { return facts.name == name })
	return DType(at), at >= 0
}

// LargestSize returns the most bytes that an element of any dtype takes.
func LargestSize() int {
	return slices.MaxFunc(dtypes[:], func(a, b dtypeFacts) int { return a.size - b.size }).size
}

// Valid reports whether d is in the table.
func (d DType) Valid() bool { return d < DTypeCount }

func (d DType) String() string {
	if !d.Valid() {
		return "invalid dtype"
	}
	return dtypes[d].name
}

// Size returns the bytes per element.
func (d DType) Size() int { return dtypes[d].size }

// Is reports whether d is of one of the kinds.
func (d DType) Is(kinds Kind) bool { return quick[d].kind&kinds != 0 }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return d.Is(Floats) }

// IsHalf reports whether d is a float that is stored in 16 bits and computed in float32.
func (d DType) IsHalf() bool { return quick[d].half }

// Compute returns the dtype whose arithmetic gives d's results, once they are rounded or wrapped.
// For a complex d it is the dtype of the parts.
func (d DType) Compute() DType { return dtypes[d].compute }

// Limits returns the least and the greatest value of Bool or of an integer dtype.
func (d DType) Limits() (low, high int64) {
	if !d.Is(Booleans | Integers) {
		panic("strut: only integers and bools have limits")
	}
	return limits[d].low, limits[d].high
}

var limits = func() (of [DTypeCount]struct{ low, high int64 }) {
	for d, facts := range dtypes {
		switch unused := 64 - 8*facts.size; {
		case facts.kind == Booleans:
			of[d].high = 1
		case facts.kind == Signed:
			of[d].low, of[d].high = math.MinInt64>>unused, math.MaxInt64>>unused
		case facts.kind == Unsigned && unused > 0:
			of[d].high = math.MaxInt64 >> (unused - 1)
		case facts.kind == Unsigned:
			panic("strut: kernels compute integers in int64, which cannot hold " + facts.name)
		}
	}
	return of
}()

// A Scalar is a number handed to a kernel, which reads Float when it computes
// in a floating-point type and Int otherwise.
type Scalar struct {
	Float float64
	Int   int64
}

// Number returns v as a Scalar.
func Number(v float64) Scalar { return Scalar{Float: v, Int: int64(v)} }
