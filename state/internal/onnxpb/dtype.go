package onnxpb

import (
	"fmt"

	"github.com/strut/strut/tensor"
)

// DType is ONNX's number for a type of element.
type DType int32

var (
	dtypes = map[DType]tensor.DType{
		1: tensor.Float32, 2: tensor.Uint8, 3: tensor.Int8, 5: tensor.Int16, 6: tensor.Int32,
		7: tensor.Int64, 9: tensor.Bool, 10: tensor.Float16, 11: tensor.Float64, 16: tensor.BFloat16,
	}
	otherDTypes = map[DType]string{
		4: "uint16", 8: "string", 12: "uint32", 13: "uint64", 14: "complex64", 15: "complex128",
		17: "float8e4m3fn", 18: "float8e4m3fnuz", 19: "float8e5m2", 20: "float8e5m2fnuz", 21: "uint4",
		22: "int4", 23: "float4e2m1", 24: "float8e8m0", 25: "uint2", 26: "int2", 27: "float6e2m3",
		28: "float6e3m2",
	}
)

// A DTypeError is a dtype that is valid in a file, and that Strut does not compute with.
type DTypeError DType

func (e DTypeError) Error() string { return fmt.Sprintf("the dtype %v is not supported", DType(e)) }

// Strut returns the same dtype in Strut, or a [DTypeError].
func (d DType) Strut() (tensor.DType, error) {
	dtype, known := dtypes[d]
	if !known {
		return dtype, DTypeError(d)
	}
	return dtype, nil
}

// DTypeOf is the opposite of [DType.Strut]. It gives 0 for a dtype that has no number here.
func DTypeOf(dtype tensor.DType) DType {
	for number, known := range dtypes {
		if known == dtype {
			return number
		}
	}
	return 0
}

func (d DType) String() string {
	if dtype, known := dtypes[d]; known {
		return dtype.String()
	}
	if name, known := otherDTypes[d]; known {
		return name
	}
	return fmt.Sprintf("number %d", int32(d))
}
