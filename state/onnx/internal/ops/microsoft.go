package ops

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// microsoft is the domain of what ONNX Runtime's optimizers and quantizers write. Its ops are
// defined from opset 0, since those tools may leave the domain out of the list of opsets.
const microsoft = "com.microsoft."

// plus adds a term that may be nil.
func plus(x, term *tensor.Tensor) *tensor.Tensor {
	if term == nil {
		return x
	}
	return x.Add(term)
}

func afterBias(activate activation) engine.Op {
	return plain(func(c call) { c.Return(activate(plus(c.In(0), c.Optional(1)))) })
}

func smallEpsilonOf(n node) float64 {
	return max(n.Float("epsilon", 1e-12), math.SmallestNonzeroFloat64)
}

// skipping is a norm of the sum of its first two inputs and a bias. It gives that sum too.
func skipping(
	bias int, norm func(c call, sum *tensor.Tensor, eps float64) *tensor.Tensor,
) engine.Op {
	return func(n node) run {
		if n.HasOutput(1) || n.HasOutput(2) {
			n.Refuse("its statistics are not supported")
		}
		eps := smallEpsilonOf(n)
		return func(c call) {
			sum := plus(c.In(0).Add(c.In(1)), c.Optional(bias))
			c.Return(norm(c, sum, eps), nil, nil, sum)
		}
	}
}

func skipLayerNorm(c call, sum *tensor.Tensor, eps float64) *tensor.Tensor {
	return layerNormed(sum, -1, c.In(2), c.Optional(3), eps)
}

func skipRMSNorm(c call, sum *tensor.Tensor, eps float64) *tensor.Tensor {
	return rmsNormed(sum, -1, c.In(2), eps)
}

// embedLayerNorm is BERT's first layer. It also gives the length of each text, by its mask.
func embedLayerNorm(n node) run {
	n.Ignore("mask_index_type")
	eps := smallEpsilonOf(n)
	return func(c call) {
		ids, places := c.In(0), c.Optional(8)
		if places == nil {
			places = positions(c, ids.Size(1))
		}
		sum := c.In(2).Embedding(ids.To(tensor.Int64)).Add(c.In(3).Embedding(places.To(tensor.Int64)))
		if segments := c.Optional(1); segments != nil {
			sum = sum.Add(c.In(4).Embedding(segments.To(tensor.Int64)))
		}
		lengths := c.Factory(tensor.Int32).Zeros(ids.Size(0))
		if mask := c.Optional(7); mask != nil {
			lengths = mask.EqScalar(1).Sum(1).To(tensor.Int32)
		}
		c.Return(layerNormed(sum, -1, c.In(5), c.In(6), eps), lengths, sum)
	}
}

func fusedMatMul(n node) run {
	operand := func(name string) activation {
		movesFirst, transposes := n.Flag("transBatch"+name, false), n.Flag("trans"+name, false)
		return func(x *tensor.Tensor) *tensor.Tensor {
			if movesFirst {
				x = x.MoveDim(0, -2)
			}
			return transposedIf(transposes, x)
		}
	}
	a, b, alpha := operand("A"), operand("B"), n.Float("alpha", 1)
	return func(c call) { c.Return(scaled(a(c.In(0)).MatMul(b(c.In(1))), alpha)) }
}

// lastActivation returns the activation that ends a fused op, if it has one.
func lastActivation(n node, settings [2][]float64) activation {
	if name := n.Text("activation", ""); name != "" {
		return namedActivation(n, name, &settings)
	}
	return func(x *tensor.Tensor) *tensor.Tensor { return x }
}

func fusedGemm(n node) run {
	var settings [2][]float64
	for i, name := range []string{"activation_alpha", "activation_beta"} {
		if n.Has(name) {
			settings[i] = []float64{n.Float(name, 0)}
		}
	}
	multiply, activate := gemmOf(n), lastActivation(n, settings)
	return func(c call) { c.Return(activate(multiply(c))) }
}

func fusedConv(n node) run {
	given := n.Floats("activation_params")
	convolve := convolverOf(n)
	activate := lastActivation(n, [2][]float64{given, given[min(1, len(given)):]})
	return func(c call) {
		c.Return(activate(plus(convolve(c.In(0), c.In(1), c.Optional(2)), c.Optional(3))))
	}
}

func init() {
	define(microsoft+"Gelu", 0, 1, 1, unary((*tensor.Tensor).GELU))
	define(microsoft+"BiasGelu", 0, 2, 1, afterBias((*tensor.Tensor).GELU))
	define(microsoft+"FastGelu", 0, 2, 1, afterBias((*tensor.Tensor).GELUTanh))
	define(microsoft+"QuickGelu", 0, 1, 1, activating(withAlpha(1.702, swish)))
	// ONNX Runtime's, though without its domain
	define("SimplifiedLayerNormalization", 1, 2, 1, rmsNorm)
	define(microsoft+"SkipLayerNormalization", 0, 5, 4, skipping(4, skipLayerNorm))
	define(microsoft+"SkipSimplifiedLayerNormalization", 0, 4, 4, skipping(3, skipRMSNorm))
	define(microsoft+"EmbedLayerNormalization", 0, 9, 3, embedLayerNorm)
	define(microsoft+"FusedMatMul", 0, 2, 1, fusedMatMul)
	define(microsoft+"FusedGemm", 0, 3, 1, fusedGemm)
	define(microsoft+"FusedConv", 0, 4, 1, fusedConv)
}
