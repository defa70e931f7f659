package blocks

import "github.com/strut/strut/tensor"

// CountFrom returns the positions of ids [batch, length], from first on, as a vector on their device.
func CountFrom(first int, ids *tensor.Tensor) *tensor.Tensor {
	f := ids.Factory()
	f.DType = tensor.Int64
	return f.Arange(float64(first), float64(first+ids.Size(1)), 1)
}
