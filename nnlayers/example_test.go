package nnlayers_test

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func ExampleSequential() {
	model := nnlayers.NewSequential(
		nnlayers.NewConv2d(1, 4, 3, nnlayers.Padding(1), nnlayers.NoBias()),
		nnlayers.NewReLU(),
		nnlayers.NewMaxPool2d(2),
		nnlayers.NewFlatten(),
		nnlayers.NewLinear(4*4*4, 10),
	)
	loss := model.Forward(tensor.Randn(5, 1, 8, 8)).CrossEntropy(tensor.RandInt(10, 5))
	fmt.Println(grad.Backward(loss))
	for key, p := range module.Parameters(model) {
		fmt.Println(key, p.Grad().Shape())
	}
	// Output:
	// <nil>
	// 0.weight [4 1 3 3]
	// 4.weight [10 64]
	// 4.bias [10]
}

func ExampleKVCache() {
	model := nnlayers.NewTransformerEncoder(8, 2, 2, nnlayers.BatchFirst(),
		nnlayers.FeedForward(16))
	module.Eval(model)
	x := tensor.Randn(1, 5, 8)

	var cache nnlayers.KVCache
	step := func(x *tensor.Tensor) *tensor.Tensor {
		return model.ForwardWith(x, nnlayers.Attend{Causal: true, Cache: &cache})
	}
	grad.Infer(step, x.Slice(1, 0, 4))
	last := grad.Infer(step, x.Slice(1, 4, 5))

	whole := model.ForwardWith(x, nnlayers.Attend{Causal: true})
	fmt.Println(cache.Len(), last.AllClose(whole.Slice(1, 4, 5), 1e-4, 1e-4))
	// Output: 5 true
}

func ExampleAddLoRA() {
	model := nnlayers.NewSequential(nnlayers.NewLinear(64, 64), nnlayers.NewLinear(64, 2))
	if err := nnlayers.AddLoRA(model, 4, []string{"0.weight"}); err != nil {
		fmt.Println(err)
	}
	for key, p := range module.Parameters(model) {
		if p.Trainable() {
			fmt.Println(key, p.Stored().Shape())
		}
	}
	// Output:
	// 0.weight.lora_a [4 64]
	// 0.weight.lora_b [64 4]
}

func ExampleUninitialized() {
	layer := nnlayers.NewLinear(2, 1, nnlayers.NoBias(), nnlayers.Uninitialized())
	fmt.Println(tensor.Try(func() { layer.Forward(tensor.Ones(2)) }) != nil)
	fmt.Println(layer.Weight.Set(tensor.Ones(1, 2)), layer.Forward(tensor.Ones(2)).Item())
	// Output:
	// true
	// <nil> 2
}
