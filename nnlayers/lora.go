package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// LoRA is a parametrization that adds the low-rank update Scale·B·A to a weight [out, in...]. On a
// linear layer the input goes through A and then B, so neither the update nor its gradient is
// built.
type LoRA struct {
	module.Base
	A *grad.Parameter `nn:"param,name=lora_a"` // [rank, in]
	B *grad.Parameter `nn:"param,name=lora_b"` // [out, rank]
	// Scale is saved, so that an adapter means the same wherever it is loaded.
	Scale *tensor.Tensor `nn:"buffer,name=lora_scale"`
	// Drop, unless nil, acts on the input of A in a linear layer.
	Drop *Dropout `nn:",optional,name=lora_dropout"`
}

var _ grad.LinearTerm = (*LoRA)(nil)

// NewLoRA returns an update for p, on its device, that starts at zero. It is float32, or float64
// if p is: in 16 bits small steps would be rounded away. It neither attaches itself nor freezes p;
// [AddLoRA] does both. Options: [Alpha], [LoRADropout].
func NewLoRA(p *grad.Parameter, rank int, options ...Option) *LoRA {
	kit.NeedPositive("NewLoRA", rank)
	weight := p.Stored()
	if weight.Rank() < 2 || weight.Numel() == 0 {
		kit.Fail("NewLoRA", weight,
			"needs a weight with at least two dimensions, none of them empty")
	}
	b := kit.Builder{Factory: weight.Factory()}
	if b.Factory.DType != tensor.Float64 {
		b.Factory.DType = tensor.Float32
	}
	alpha, dropout := float64(rank), 0.0
	kit.Read("NewLoRA", options, loraAlpha.Into(&alpha), loraDropout.Into(&dropout))
	out, in := weight.Size(0), weight.Numel()/weight.Size(0)
	l := &LoRA{
		A:     b.Parameter(kit.DefaultInit(in), rank, in),
		B:     b.Parameter(Constant(0), out, rank),
		Scale: b.Factory.Full(alpha / float64(rank)),
	}
	if dropout > 0 {
		l.Drop = NewDropout(dropout)
	}
	return module.Register(l)
}

var (
	loraAlpha   = kit.NewSetting[float64]("Alpha")
	loraDropout = kit.NewSetting[float64]("LoRADropout")
)

// Alpha scales a LoRA's update by alpha/rank. By default it equals the rank.
func Alpha(alpha float64) Option {
	kit.Need(alpha > 0, "Alpha", "%v is not positive", alpha)
	return loraAlpha.Option(alpha)
}

// LoRADropout drops each input of a LoRA's update with probability p in training, as PEFT's
// lora_dropout does. The layer's own weight still sees all. It acts only in linear layers.
func LoRADropout(p float64) Option {
	kit.NeedProbability("LoRADropout", p)
	return loraDropout.Option(p)
}

// KeepsFloat32 tells module.To that a small update would be lost in 16 bits.
func (*LoRA) KeepsFloat32() {}

// Apply implements grad.Parametrization.
func (l *LoRA) Apply(weight *tensor.Tensor) *tensor.Tensor {
	update := l.B.ValueFor(weight).MarkedLike(weight).Mul(l.Scale).MatMul(l.A.ValueFor(weight))
	return weight.Add(update.Reshape(weight.Shape()...)).To(weight.DType())
}

// Term implements grad.LinearTerm.
func (l *LoRA) Term(x *tensor.Tensor) *tensor.Tensor {
	if l.Drop != nil {
		x = l.Drop.Forward(x)
	}
	dtype := l.A.Stored().DType()
	term := l.B.Linear(l.A.Linear(x.To(dtype), nil).Mul(l.Scale), nil)
	if term.DType() != dtype { // grad.Autocast chose it, as for the layer's own product
		return term
	}
	return term.To(x.DType())
}
