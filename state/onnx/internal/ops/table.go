// Package ops says what each ONNX op does, in public tensor ops. There is one file for each
// family, which ends in its rows of the table.
package ops

import (
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// NewestOpset is the last version of ONNX's own domain that the ops follow.
const NewestOpset = 29

// Table has every op. One of another domain has that before its name.
var Table = engine.Table{}

type (
	node = *engine.Node
	call = engine.Call
	run  = func(engine.Call)
)

const many = engine.Any

// define adds an op that follows all opsets from since, with at most so many inputs and outputs.
func define(name string, since, inputs, outputs int, op engine.Op) {
	if _, taken := Table[name]; taken {
		panic("ops: " + name + " is defined twice")
	}
	Table[name] = engine.Definition{Op: op, Since: since, Inputs: inputs, Outputs: outputs}
}

// unary is an op with one input and no attributes.
func unary(fn func(x *tensor.Tensor) *tensor.Tensor) engine.Op {
	return func(node) run { return func(c call) { c.Return(fn(c.In(0))) } }
}

// binary is an op with two inputs and no attributes.
func binary(fn func(a, b *tensor.Tensor) *tensor.Tensor) engine.Op {
	return func(node) run { return func(c call) { c.Return(fn(c.In(0), c.In(1))) } }
}
