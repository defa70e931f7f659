package ops

import "github.com/strut/strut/tensor"

func init() {
	define("Neg", 6, 1, 1, unary((*tensor.Tensor).Neg))
	define("Add", 7, 2, 1, binary((*tensor.Tensor).Add))
}
