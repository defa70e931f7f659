package ops

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// drawing returns how to get the factory of a random op. With a seed it has a stream of its own,
// which starts anew with each import, as in ONNX Runtime. The values differ from any other
// runtime's.
func drawing(n node) func(c call, dtype tensor.DType) tensor.Factory {
	if n.Varies(); !n.Has("seed") {
		return call.Factory
	}
	stream := tensor.NewGenerator(math.Float64bits(n.Float("seed", 0)))
	return func(c call, dtype tensor.DType) tensor.Factory {
		f := c.Factory(dtype)
		f.Generator = stream
		return f
	}
}

type sampler = func(f tensor.Factory, shape []int) *tensor.Tensor

func uniform(n node) sampler {
	low, high := n.Float("low", 0), n.Float("high", 1)
	return func(f tensor.Factory, shape []int) *tensor.Tensor {
		return f.Uniform(low, high, shape...)
	}
}

func normal(n node) sampler {
	mean, scale := n.Float("mean", 0), n.Float("scale", 1)
	return func(f tensor.Factory, shape []int) *tensor.Tensor {
		return f.Normal(mean, scale, shape...)
	}
}

func random(build func(node) sampler) engine.Op {
	return func(n node) run {
		n.Need("shape")
		sample, factoryOf, shape := build(n), drawing(n), n.Ints("shape")
		dtype, given := n.DType("dtype")
		if !given {
			dtype = tensor.Float32
		}
		return func(c call) { c.Return(sample(factoryOf(c, dtype), shape)) }
	}
}

func randomLike(build func(node) sampler) engine.Op {
	return func(n node) run {
		sample, factoryOf, dtypeOf := build(n), drawing(n), dtypeOr(n)
		return func(c call) { c.Return(sample(factoryOf(c, dtypeOf(c)), c.In(0).Shape())) }
	}
}

func bernoulli(n node) run {
	factoryOf, dtypeOf := drawing(n), dtypeOr(n)
	return func(c call) {
		c.Return(c.In(0).Bernoulli(factoryOf(c, tensor.Float32).Generator).To(dtypeOf(c)))
	}
}

func multinomial(n node) run {
	factoryOf, count := drawing(n), n.Int("sample_size", 1)
	dtype, given := n.DType("dtype")
	if !given {
		dtype = tensor.Int32
	}
	return func(c call) {
		c.Return(c.In(0).Softmax(-1).MultinomialWithReplacement(count, factoryOf(c, dtype).Generator).To(dtype))
	}
}

// dropout drops only if its third input says so, whatever the mode of the module.
func dropout(n node) run {
	n.Ignore("ratio")
	n.Fixed(1)
	seed, wantsMask := n.Int("seed", 0), n.HasOutput(1)
	var own *tensor.Generator
	if n.Has("seed") {
		own = tensor.NewGenerator(uint64(seed))
	}
	if n.HasInput(2) {
		n.Varies()
	}
	return func(c call) {
		x, ratio := c.In(0), 0.5
		if given := c.Setting(1); given != nil {
			ratio = given.Item()
		}
		if training := c.Setting(2); training == nil || training.Item() == 0 {
			if c.Return(x); wantsMask {
				c.Return(x, c.Factory(tensor.Bool).Ones(x.Shape()...))
			}
			return
		}
		f := c.Factory(x.DType())
		if own != nil {
			f.Generator = own
		}
		mask := f.DropoutMask(ratio, x.Shape()...)
		c.Return(x.Mul(mask), mask.NeScalar(0))
	}
}

func init() {
	define("RandomUniform", 1, 0, 1, random(uniform))
	define("RandomNormal", 1, 0, 1, random(normal))
	define("RandomUniformLike", 1, 1, 1, randomLike(uniform))
	define("RandomNormalLike", 1, 1, 1, randomLike(normal))
	define("Bernoulli", 15, 1, 1, bernoulli)
	define("Multinomial", 7, 1, 1, multinomial)
	define("Dropout", 7, 3, 2, dropout)
}
