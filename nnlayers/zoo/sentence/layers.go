package sentence

import (
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// DenseConfig describes a [Dense]. Its JSON names are those of sentence-transformers.
type DenseConfig struct {
	In   int  `json:"in_features"`
	Out  int  `json:"out_features"`
	Bias bool `json:"bias"`
	// Activation is a class of PyTorch, such as "torch.nn.Identity". Empty stands for Tanh.
	Activation string `json:"activation_function,omitempty"`
	// Residual adds the input to the output, through a projection if their sizes differ.
	Residual bool `json:"use_residual,omitempty"`
}

// Dense is a linear layer and an activation.
type Dense struct {
	module.Base
	Config     DenseConfig
	Linear     *nnlayers.Linear
	Residual   *nnlayers.Linear `nn:",optional"`
	activation nnlayers.Layer
	folder     string // the one that it was loaded from
}

// activations maps PyTorch's classes to the names in transformers.
var activations = map[string]string{
	"": "tanh", "Tanh": "tanh", "Identity": "linear", "ReLU": "relu", "ReLU6": "relu6",
	"LeakyReLU": "leaky_relu", "GELU": "gelu", "SiLU": "silu", "Mish": "mish", "Sigmoid": "sigmoid",
}

// NewDense returns a layer with random weights. It takes the storage options of nnlayers.
func NewDense(c DenseConfig, options ...nnlayers.Option) *Dense {
	const op = "sentence.NewDense"
	activation, ok := activations[c.Activation[strings.LastIndex(c.Activation, ".")+1:]]
	if !ok || c.Activation != "" && !strings.HasPrefix(c.Activation, "torch.nn.") {
		kit.Fail(op, nil, `the activation %q is not supported; "torch.nn.Tanh" and the like are`,
			c.Activation)
	}
	maker := blocks.NewMaker(op, options)
	d := &Dense{
		Config:     c,
		Linear:     maker.Projection(c.In, c.Out, c.Bias),
		activation: blocks.Activation(op, activation),
	}
	if c.Residual && c.In != c.Out {
		d.Residual = maker.Projection(c.In, c.Out, false)
	}
	return module.Register(d)
}

// Forward maps x [batch, in] to [batch, out].
func (d *Dense) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = d.Received(x)
	y := d.activation.Forward(d.Linear.Forward(x))
	if d.Residual != nil {
		y = y.Add(d.Residual.Forward(x))
	} else if d.Config.Residual {
		y = y.Add(x)
	}
	return d.Observed(y)
}

// Normalize scales each vector to length one, so that their products are cosines.
type Normalize struct{ module.Base }

// NewNormalize returns the layer, which has no state.
func NewNormalize() *Normalize { return module.Register(&Normalize{}) }

// Forward keeps the shape of x [batch, features].
func (n *Normalize) Forward(x *tensor.Tensor) *tensor.Tensor {
	return n.Observed(n.Received(x).Normalize(1))
}
