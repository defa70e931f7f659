package ops

import (
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func isInf(n node) run {
	negative, positive := n.Flag("detect_negative", true), n.Flag("detect_positive", true)
	return func(c call) {
		x := c.In(0)
		found := x.IsInf()
		if !negative {
			found = found.LogicalAnd(x.GtScalar(0))
		}
		if !positive {
			found = found.LogicalAnd(x.LtScalar(0))
		}
		c.Return(found)
	}
}

func bitShift(n node) run {
	return engine.Choice(n, "direction", "", map[string]engine.Op{
		"LEFT":  binary((*tensor.Tensor).BitwiseLeftShift),
		"RIGHT": binary((*tensor.Tensor).BitwiseRightShift),
	})(n)
}

func where(node) run { return func(c call) { c.Return(tensor.Where(c.In(0), c.In(1), c.In(2))) } }

func init() {
	for name, fn := range map[string]func(a, b *tensor.Tensor) *tensor.Tensor{
		"Equal": (*tensor.Tensor).Eq, "Less": (*tensor.Tensor).Lt,
		"LessOrEqual": (*tensor.Tensor).Le,
		"Greater":     (*tensor.Tensor).Gt, "GreaterOrEqual": (*tensor.Tensor).Ge,
		"And": (*tensor.Tensor).LogicalAnd, "Or": (*tensor.Tensor).LogicalOr,
		"Xor":        (*tensor.Tensor).LogicalXor,
		"BitwiseAnd": (*tensor.Tensor).BitwiseAnd, "BitwiseOr": (*tensor.Tensor).BitwiseOr,
		"BitwiseXor": (*tensor.Tensor).BitwiseXor,
	} {
		define(name, 7, 2, 1, binary(fn))
	}
	define("Not", 1, 1, 1, unary((*tensor.Tensor).LogicalNot))
	define("BitwiseNot", 18, 1, 1, unary((*tensor.Tensor).BitwiseNot))
	define("BitShift", 11, 2, 1, bitShift)
	define("IsNaN", 9, 1, 1, unary((*tensor.Tensor).IsNaN))
	define("IsInf", 10, 1, 1, isInf)
	define("Where", 9, 3, 1, where)
}
