package generation_test

import (
	"fmt"
	"math"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

func ExampleLoop() {
	loop := generation.Loop{
		// This model counts, and its second choice is to skip a number.
		Read: func(ids *tensor.Tensor) *tensor.Tensor {
			fmt.Println("read", tensor.ToSlice[int64](ids))
			return tensor.Arange(0, 10, 1).SubScalar(ids.At(-1).Item() + 1.25).Abs().Neg()
		},
		ReadAtOnce: 2,
		Filter: func(logits *tensor.Tensor) *tensor.Tensor {
			logits.At(5).Fill(math.Inf(-1))
			return logits
		},
	}
	for id, err := range loop.Tokens([]int64{1, 2, 3}, 2) {
		fmt.Println(id, err)
	}
	// Output:
	// read [1 2]
	// read [3]
	// 4 <nil>
	// read [4]
	// 6 <nil>
}
