package rewrite

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

type activation = func(*tensor.Tensor) *tensor.Tensor

var (
	x = named("x")

	geluRule = activationRule("GELU", gated(op("Erf",
		oneOf(op("Div", x, number(math.Sqrt2)), mul(x, number(1/math.Sqrt2))))))
	geluTanhRule = activationRule("GELUTanh", gated(op("Tanh", mul(number(math.Sqrt(2/math.Pi)),
		add(x, mul(number(0.044715), oneOf(op("Pow", x, number(3)), mul(op("Mul", x, x), x))))))))
	siluRule = activationRule("SiLU", mul(x, op("Sigmoid", x)))

	// activations has those that a product's kernel can do, by their node's Op.
	activations = map[string]activation{
		"Relu": (*tensor.Tensor).ReLU, "Sigmoid": (*tensor.Tensor).Sigmoid,
		"Tanh": (*tensor.Tensor).Tanh, "Gelu": (*tensor.Tensor).GELU,
		fusedDomain + "GELU": (*tensor.Tensor).GELU, fusedDomain + "SiLU": (*tensor.Tensor).SiLU,
		fusedDomain + "GELUTanh": (*tensor.Tensor).GELUTanh,
	}
)

// gated matches x·(1+gate)/2.
func gated(gate pattern) pattern { return product(x, add(gate, number(1)), number(0.5)) }

func activationRule(name string, p pattern) rule {
	return rule{name, p, func(m *match) (kernel, []*ir.Value) {
		activate := activations[fusedDomain+name]
		return func(c engine.Call) *tensor.Tensor {
			if x := c.In(0); x.DType().IsFloat() && x.Rank() > 0 {
				return activate(x)
			}
			return nil
		}, m.inputs("x")
	}}
}

// maybeActivated matches p, with or without an activation after it.
func maybeActivated(p pattern) pattern {
	activated := func(m *match, v *ir.Value, then func() bool) bool {
		n := v.Producer
		return n != nil && activations[n.Op] != nil && op(n.Op, p)(m, v, then)
	}
	return oneOf(as("activated", activated), p)
}

// activation returns what maybeActivated matched, or nil.
func (m *match) activation() activation {
	switch v := m.values["activated"]; {
	case v == nil:
		return nil
	case textOf(v.Producer, "approximate") == "tanh":
		return (*tensor.Tensor).GELUTanh
	default:
		return activations[v.Producer.Op]
	}
}
