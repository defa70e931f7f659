package stored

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

// Size returns the bytes in one element, or 0 if d is not one of the element types.
func (d DType) Size() int {
	switch d {
	case Bool, Uint8, Int8, Float8E4M3, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0:
		return 1
	case Uint16, Int16, Float16, BFloat16:
		return 2
	case Uint32, Int32, Float32:
		return 4
	case Uint64, Int64, Float64, Complex64:
		return 8
	case Complex128:
		return 16
	}
	return 0
}

// IsComplex reports whether an element is a real part and then an imaginary one.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// HasSignBit reports whether flipping the top bit of each part negates every element.
func (d DType) HasSignBit() bool {
	return d == Float16 || d == BFloat16 || d == Float32 || d == Float64 || d.IsComplex()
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
