package module_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type assigner struct {
	module.Base
	Scale *grad.Parameter
	Calls *tensor.Tensor `nn:"buffer"`
	Last  *tensor.Tensor `nn:"buffer"`
}

func TestCheckpointAssignsBuffersOnce(t *testing.T) {
	for _, assignsFirst := range []bool{false, true} {
		m := module.Register(&assigner{
			Scale: grad.NewParameter(tensor.Full(2)), Calls: tensor.Zeros(), Last: tensor.Zeros(),
		})
		forward := func(in ...*tensor.Tensor) *tensor.Tensor {
			assign := func() { m.Calls, m.Last = m.Calls.AddScalar(1), tensor.Full(in[0].Item()) }
			if assignsFirst {
				assign()
			} else {
				defer assign()
			}
			return in[0].Mul(m.Scale.Value())
		}
		for range 2 {
			m.Calls = tensor.Zeros() // as at the start of an epoch
			if err := grad.Backward(grad.Checkpoint(forward, grad.Checkpoint(forward, tensor.Ones()))); err != nil {
				t.Fatal(err)
			}
			if calls, last := m.Calls.Item(), m.Last.Item(); calls != 2 || last != 2 {
				t.Errorf("assigning first %t: got %v calls and the last input %v, want 2 and 2",
					assignsFirst, calls, last)
			}
		}
	}
}
