package stored

import "github.com/strut/strut/internal/prim"

// DType is an element type that a file can hold, under PyTorch's name. There are more than Strut computes with.
type DType string

// The element types.
const (
	Bool           DType = "bool"
	Uint8          DType = "uint8"
	Uint16         DType = "uint16"
	Uint32         DType = "uint32"
	Uint64         DType = "uint64"
	Int8           DType = "int8"
	Int16          DType = "int16"
	Int32          DType = "int32"
	Int64          DType = "int64"
	Float8E4M3     DType = "float8_e4m3fn"
	Float8E4M3FNUZ DType = "float8_e4m3fnuz"
	Float8E5M2     DType = "float8_e5m2"
	Float8E5M2FNUZ DType = "float8_e5m2fnuz"
	Float8E8M0     DType = "float8_e8m0fnu"
	Float16        DType = "float16"
	BFloat16       DType = "bfloat16"
	Float32        DType = "float32"
	Float64        DType = "float64"
	Complex64      DType = "complex64"
	Complex128     DType = "complex128"
)

// facts has a row for each element type. A test holds it to the dtypes that Strut computes with.
var facts = map[DType]struct {
	size int
	kind prim.Kind
}{
	Bool:           {1, prim.Booleans},
	Uint8:          {1, prim.Unsigned},
	Uint16:         {2, prim.Unsigned},
	Uint32:         {4, prim.Unsigned},
	Uint64:         {8, prim.Unsigned},
	Int8:           {1, prim.Signed},
	Int16:          {2, prim.Signed},
	Int32:          {4, prim.Signed},
	Int64:          {8, prim.Signed},
	Float8E4M3:     {1, prim.Floats},
	Float8E4M3FNUZ: {1, prim.Floats},
	Float8E5M2:     {1, prim.Floats},
	Float8E5M2FNUZ: {1, prim.Floats},
	Float8E8M0:     {1, prim.Floats},
	Float16:        {2, prim.Floats},
	BFloat16:       {2, prim.Floats},
	Float32:        {4, prim.Floats},
	Float64:        {8, prim.Floats},
	Complex64:      {8, prim.Complexes},
	Complex128:     {16, prim.Complexes},
}

// Size returns the bytes in one element, or 0 if d is not one of the element types.
func (d DType) Size() int { return facts[d].size }

// IsComplex reports whether an element is a real part and then an imaginary one.
func (d DType) IsComplex() bool { return facts[d].kind == prim.Complexes }

// HasSignBit reports whether flipping the top bit of each part negates every element.
// Some 8-bit floats have no sign, or keep the bits of -0 for NaN.
func (d DType) HasSignBit() bool {
	return facts[d].kind == prim.Floats && d.Size() > 1 || d.IsComplex()
}

// wordSize returns the span of bytes that byte order applies to.
func (d DType) wordSize() int {
	if d.IsComplex() {
		return d.Size() / 2
	}
	return d.Size()
}

// Invert turns a format's table of names for element types into the table for reading them.
func Invert(names map[DType]string) map[string]DType {
	types := make(map[string]DType, len(names))
	for d, name := range names {
		types[name] = d
	}
	return types
}
