package heads

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Head is the layers on top of a body, in their order. A [Layout] says which there are.
type Head struct {
	module.Base
	InputDrop  *nnlayers.Dropout
	Dense      *nnlayers.Linear    `nn:",optional"`
	Activation nnlayers.Layer      `nn:",optional"`
	Norm       *nnlayers.LayerNorm `nn:",optional"`
	Drop       *nnlayers.Dropout
	Out        *nnlayers.Linear
	// SecondBias is tied to Out's bias in the families whose files hold that twice.
	SecondBias *grad.Parameter `nn:"param,optional"`
}

func newHead(op string, body Body, task Task, outputs int, options []nnlayers.Option) *Head {
	if outputs < 1 {
		kit.Fail(op, nil, "needs at least one label")
	}
	options = blocks.OptionsOrLike(options, body)
	maker := blocks.NewMaker(op, options)
	if adapter, ok := body.(Adapter); ok {
		adapter.AdaptTo(task, options...)
	}
	l, width := body.Layout(task), body.Width()
	h := &Head{
		InputDrop: maker.Dropout(l.InputDropout),
		Drop:      maker.Dropout(l.Dropout),
		Out:       maker.Projection(width, outputs, !l.NoOutBias),
	}
	if l.Dense != "" {
		h.Dense = maker.Projection(width, width, !l.NoDenseBias)
		h.Activation = blocks.Activation(op, l.Activation)
	}
	if l.Norm != "" {
		h.Norm = maker.Norm(width, l.Eps, !l.NoNormBias)
	}
	if l.SecondBias != "" {
		h.SecondBias = h.Out.Bias
	}
	return module.Register(h)
}

// Forward maps states [..., width] to logits [..., outputs].
func (h *Head) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = h.Received(x)
	x = h.InputDrop.Forward(x)
	if h.Dense != nil {
		x = h.Activation.Forward(h.Dense.Forward(x))
	}
	if h.Norm != nil {
		x = h.Norm.Forward(x)
	}
	return h.Observed(h.Out.Forward(h.Drop.Forward(x)))
}
