package op

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// NeedFloat fails unless each operand is a floating-point tensor.
func NeedFloat(operands ...*tensor.Tensor) {
	for _, t := range operands {
		if !t.DType().IsFloat() {
			Refusef(t, "needs a floating-point tensor; convert it with To")
		}
	}
}

// Inner returns tensors as package core knows them.
func Inner(tensors ...*tensor.Tensor) []*core.Tensor { return unwrap(tensors) }

// Wide returns a 16-bit t in float32, so that an op of several steps rounds only once.
func Wide(t *tensor.Tensor) *tensor.Tensor {
	if d := t.DType(); d == tensor.Float16 || d == tensor.BFloat16 {
		return t.To(tensor.Float32)
	}
	return t
}

// NarrowedLike returns t, computed from Wide(input), in input's dtype. Under mixed precision it
// stays float32, as norms and losses should.
func NarrowedLike(t, input *tensor.Tensor) *tensor.Tensor {
	if _, mixed := inner.Of(t).Mode().Precision(); mixed {
		return t
	}
	return t.To(input.DType())
}

// A Rule gives an input's gradient from g, the output's, and the tensor that was saved.
type Rule func(g, saved *tensor.Tensor) *tensor.Tensor

// Gradient implements core.Rule.
func (r Rule) Gradient(g *core.Tensor, saved [core.RuleSaves]*core.Tensor) *core.Tensor {
	return inner.Of(r(inner.Public(g), inner.Public(saved[0])))
}

// Finish gives out, which is new and was computed from input.Detach(), a derivative with respect
// to input. The tensor to save may be nil.
func Finish(name string, out, input *tensor.Tensor, rule Rule, save *tensor.Tensor) *tensor.Tensor {
	partial := core.Partial{Input: inner.Of(input), Rule: rule}
	partial.Saved[0] = inner.Of(save)
	core.Finish(name, core.Composed, inner.Of(out), partial)
	return out
}
