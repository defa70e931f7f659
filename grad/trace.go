package grad

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Traced reports whether onnx.Export is following the ops on x, or those of the calling goroutine
// if x is nil. A layer can then compute with ops what it otherwise does in Go. The export checks
// that both ways agree.
func Traced(x *tensor.Tensor) bool { return modeOf([]*tensor.Tensor{x}).Traced() }

// TraceAs returns result, and tells onnx.Export that the loop which computed it is a standard
// recurrent op: "GRU", "RNNTanh" or "RNNReLU". The inputs are the products with the input weight
// [steps, batch, gates·hidden], the first state, the recurrent weight, and its bias or nil.
func TraceAs(op string, result *tensor.Tensor, inputs ...*tensor.Tensor) *tensor.Tensor {
	if Traced(result) {
		core.Summarize(op, nil, inner.Of(result), innerAll(inputs)...)
	}
	return result
}
