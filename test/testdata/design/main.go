package main

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

type Net struct {
	module.Base
	Hidden  *nnlayers.Linear
	Gain    *grad.Parameter `nn:"param"`
	History *tensor.Tensor  `nn:"buffer"`
	scratch *tensor.Tensor  `nn:"ignore"`
}

func NewNet() *Net {
	return module.Register(&Net{
		Hidden:  nnlayers.NewLinear(4, 8),
		Gain:    grad.NewParameter(tensor.Ones(8)),
		History: tensor.Zeros(2, 3, 8),
	})
}

func (n *Net) Forward(x *tensor.Tensor) *tensor.Tensor {
	y := n.Hidden.Forward(x).Mul(n.Gain.Value())
	n.History = n.History.Roll(-1, 1)            // a buffer is assigned like any field
	n.History.Select(1, -1).CopyFrom(y.Detach()) // in place, through a view
	return y
}

func run() error {
	net := NewNet()
	if err := grad.Backward(net.Forward(tensor.Randn(2, 4)).Sum()); err != nil {
		return err
	}
	for name, p := range module.Parameters(net) { // hidden.weight, hidden.bias, gain
		fmt.Println(name, p.Grad().Shape())
	}
	if err := state.Save("net.safetensors", net); err != nil {
		return err
	}
	return state.Load("net.safetensors", NewNet())
}

func main() {
	if err := run(); err != nil {
		panic(err)
	}
}
