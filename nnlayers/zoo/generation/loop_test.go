package generation_test

import (
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

// counter predicts the next number, and its second choice is to skip one.
type counter struct{}

func (counter) Read(ids *tensor.Tensor) *tensor.Tensor {
	fmt.Println("read", tensor.ToSlice[int64](ids))
	last := ids.Slice(1, -1, tensor.End).To(tensor.Float32)
	return tensor.Arange(0, 10, 1).Sub(last.AddScalar(1.25)).Abs().Neg()
}

func (counter) Select(*tensor.Tensor) {}

func ExampleLoop() {
	loop := generation.Loop{
		Reader:     counter{},
		Settings:   generation.Settings{MaxNew: 2, Suppress: []int64{5}},
		ReadAtOnce: 2,
	}
	fmt.Println(generation.Collect(loop.Tokens(context.Background(), [][]int64{{1, 2, 3}})))
	// Output:
	// read [1 2]
	// read [3]
	// read [4]
	// [[4 6]] <nil>
}
