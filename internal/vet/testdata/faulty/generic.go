package faulty

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type Box[T any] struct {
	module.Base
	Value T
	Next  *Box[T] `nn:",optional"`
}

func NewBox[T any](value T) *Box[T] { return module.Register(&Box[T]{Value: value}) }

type Shelf[T any] struct {
	module.Base
	Boxes []*Box[T]
}

type Boxed struct {
	module.Base
	Direct *Box[*tensor.Tensor]  // want `tensor field Direct.Value has no tag`
	Deep   Shelf[*tensor.Tensor] // want `tensor field Deep.Boxes.Value has no tag`
	Plain  *Box[state]           // want `tensor field Plain.Value.H has no tag`
}

// Each type is reported once, and a field comes first.
func NewBoxed() *Boxed { return module.Register(&Boxed{Direct: NewBox(tensor.Ones(1))}) }

var inferred = NewBox([]*tensor.Tensor{}) // want `tensor field Box\[\[\]\*tensor.Tensor\].Value has no tag`

type Named Box[map[string]*tensor.Tensor] // want `Value has no tag`
