package blocks

import (
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// activations are by their names in transformers.
var activations = map[string]func(x *tensor.Tensor) *tensor.Tensor{
	"gelu":              (*tensor.Tensor).GELU,
	"gelu_python":       (*tensor.Tensor).GELU,
	"gelu_new":          (*tensor.Tensor).GELUTanh,
	"gelu_fast":         (*tensor.Tensor).GELUTanh,
	"gelu_accurate":     (*tensor.Tensor).GELUTanh,
	"gelu_python_tanh":  (*tensor.Tensor).GELUTanh,
	"gelu_pytorch_tanh": (*tensor.Tensor).GELUTanh,
	"relu":              (*tensor.Tensor).ReLU,
	"silu":              (*tensor.Tensor).SiLU,
	"swish":             (*tensor.Tensor).SiLU,
	"sigmoid":           (*tensor.Tensor).Sigmoid,
	"tanh":              (*tensor.Tensor).Tanh,

	"gelu_10":    func(x *tensor.Tensor) *tensor.Tensor { return x.GELU().Clamp(-10, 10) },
	"quick_gelu": func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(x.MulScalar(1.702).Sigmoid()) },
	"leaky_relu": func(x *tensor.Tensor) *tensor.Tensor { return x.LeakyReLU(0.01) },
	"relu2":      func(x *tensor.Tensor) *tensor.Tensor { return x.ReLU().Square() },
	"relu6":      func(x *tensor.Tensor) *tensor.Tensor { return x.Clamp(0, 6) },
	"mish":       func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(x.Softplus(1, 20).Tanh()) },
	"linear":     func(x *tensor.Tensor) *tensor.Tensor { return x },
}

// Activation returns the layer that config.json calls name. If there is none, it panics in op's name.
func Activation(op, name string) *nnlayers.Func {
	fn, ok := activations[name]
	if !ok {
		kit.Fail(op, nil, "the activation %q is not supported; these are: %s",
			name, strings.Join(slices.Sorted(maps.Keys(activations)), ", "))
	}
	return nnlayers.NewFunc(name, fn)
}
