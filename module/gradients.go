package module

import (
	"errors"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Freeze stops every parameter of m from training, those of its
// parametrizations too, and drops their gradients. It leaves the mode alone: see
// [PinEval].
func Freeze(m Module) {
	for n := range sound(walker.Walk(m)).Distinct(reflectreg.Parameter) {
		n.Parameter().SetTrainable(false)
	}
}

// Unfreeze makes every parameter of m trainable.
func Unfreeze(m Module) {
	for n := range sound(walker.Walk(m)).Distinct(reflectreg.Parameter) {
		n.Parameter().SetTrainable(true)
	}
}

// ZeroGrad drops the gradient of every parameter of m, so that Grad returns nil.
func ZeroGrad(m Module) {
	for n := range sound(walker.Walk(m)).Distinct(reflectreg.Parameter) {
		n.Parameter().ZeroGrad()
	}
}

// Unreached returns the keys of the trainable parameters of m that loss does
// not depend on, and that a backward pass from it would leave untrained: those
// of a layer that is never called, or whose result is detached. It computes no
// gradient and changes nothing.
func Unreached(m Module, loss *tensor.Tensor) []string {
	if loss == nil {
		core.Fail(errors.New("the loss is nil"))
	}
	nodes, _ := core.PostOrder(inner.Of(loss).History())
	reached := map[*core.Leaf]bool{}
	for _, node := range nodes {
		reached[node.Leaf] = true
	}
	var keys []string
	for key, p := range Parameters(m) {
		if p.Trainable() && !reached[inner.Of(p.Stored()).Leaf()] {
			keys = append(keys, key)
		}
	}
	return keys
}
