package tensor_test

import (
	"fmt"

	"github.com/strut/strut/tensor"
)

func ExampleTensor_AttentionWith() {
	// With equal scores, each query averages the values that it may see.
	queries, keys, values := tensor.Zeros(2, 8), tensor.Zeros(4, 8), tensor.FromSlice([]float32{0, 2, 4, 6}, 4, 1)
	for _, causal := range []tensor.Causality{tensor.CausalTopLeft, tensor.CausalBottomRight} {
		out := queries.AttentionWith(keys, values, tensor.AttentionOptions{Causal: causal})
		fmt.Printf("%.1f\n", tensor.ToSlice[float32](out))
	}
	// Output:
	// [0.0 1.0]
	// [2.0 3.0]
}

func ExampleTensor_CrossEntropyWith() {
	logits, target := tensor.Zeros(3, 4), tensor.FromSlice([]int64{2, 0, 3})
	losses := logits.CrossEntropyWith(target,
		tensor.ClassLossOptions{IgnoreIndex: new(0), Reduction: tensor.ReduceNone})
	fmt.Printf("%.3f\n", tensor.ToSlice[float32](losses))
	// Output: [1.386 0.000 1.386]
}
