// Command layer defines a layer of its own, and uses it among the built-in ones.
package main

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Residual adds a branch to its input, scaled by a gain that it learns. The gain starts at zero,
// so a deep stack starts as the identity.
type Residual struct {
	module.Base
	Up, Down *nnlayers.Linear
	Gain     *grad.Parameter // [width]
}

var expansion = kit.NewSetting[int]("Expansion")

// Expansion sets how many times wider than its input the branch is. It is 2 by default.
func Expansion(factor int) nnlayers.Option { return expansion.Option(factor) }

// NewResidual returns a layer for inputs [..., width]. It takes Expansion and the storage options.
func NewResidual(width int, options ...nnlayers.Option) *Residual {
	factor := 2
	var b kit.Builder
	b.Read("NewResidual", options, expansion.Into(&factor))
	return module.Register(&Residual{
		Up:   nnlayers.NewLinear(width, factor*width, b.Storage()...),
		Down: nnlayers.NewLinear(factor*width, width, b.Storage()...),
		Gain: b.Parameter(nnlayers.Constant(0), width),
	})
}

// Forward keeps the shape of x.
func (r *Residual) Forward(x *tensor.Tensor) *tensor.Tensor {
	branch := r.Down.Forward(r.Up.Forward(x).GELU())
	return r.Observed(x.Add(branch.Mul(r.Gain.ValueFor(x))))
}

func main() {
	model := nnlayers.NewSequential(NewResidual(4), nnlayers.NewLinear(4, 1))
	for key, p := range module.Parameters(model) {
		fmt.Println(key, p.Stored().Shape())
	}
	loss := model.Forward(tensor.Randn(8, 4)).MSELoss(tensor.Ones(8, 1))
	fmt.Println("cut off from the loss:", module.Unreached(model, loss))
}
