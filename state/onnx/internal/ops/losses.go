package ops

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// likelihoodOf returns the loss of logarithms of probabilities.
func likelihoodOf(n node) func(c call, logs *tensor.Tensor) *tensor.Tensor {
	n.Fixed(2)
	reduction := engine.Choice(n, "reduction", "mean", map[string]tensor.Reduction{
		"mean": tensor.ReduceMean, "sum": tensor.ReduceSum, "none": tensor.ReduceNone,
	})
	ignored := n.Int("ignore_index", math.MinInt32)
	return func(c call, logs *tensor.Tensor) *tensor.Tensor {
		options := tensor.ClassLossOptions{
			Weight: c.Optional(2), IgnoreIndex: &ignored, Reduction: reduction,
		}
		return logs.NLLLossWith(c.In(1).To(tensor.Int64), options)
	}
}

func negativeLogLikelihood(n node) run {
	loss := likelihoodOf(n)
	return func(c call) { c.Return(loss(c, c.In(0))) }
}

func softmaxCrossEntropy(n node) run {
	loss := likelihoodOf(n)
	return func(c call) {
		logs := logSoftmax(c.In(0), 1)
		c.Return(loss(c, logs), logs)
	}
}

func init() {
	define("NegativeLogLikelihoodLoss", 12, 3, 1, negativeLogLikelihood)
	define("SoftmaxCrossEntropyLoss", 12, 3, 2, softmaxCrossEntropy)
}
