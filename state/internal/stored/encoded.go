package stored

import (
	"fmt"

	"github.com/strut/strut/internal/prim"
)

// EncodedSize is SizeOf for a tensor in any encoding.
func EncodedSize(dtype DType, encoding prim.Encoding, shape []int) (int64, error) {
	size, err := SizeOf(dtype, shape)
	if err != nil || encoding == prim.Dense {
		return size, err
	}
	if len(shape) == 0 || size == 0 || shape[len(shape)-1]%encoding.Block() != 0 {
		return 0, fmt.Errorf("shape %v cannot be stored as %v, which needs rows of whole blocks of %d",
			shape, encoding, encoding.Block())
	}
	return SizeOf(Uint8, InBytes(encoding, shape))
}

// InBytes returns the shape of an encoded tensor, with the length of a row counted in bytes.
func InBytes(encoding prim.Encoding, shape []int) []int {
	last := len(shape) - 1
	return append(shape[:last:last], encoding.RowBytes(shape[last]))
}

// Rows returns the number and length of the rows of a tensor that is not empty.
func Rows(shape []int) (rows, width int) {
	rows = 1
	for _, n := range shape[:len(shape)-1] {
		rows *= n
	}
	return rows, shape[len(shape)-1]
}
