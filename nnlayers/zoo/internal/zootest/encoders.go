package zootest

import (
	"testing"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// Unpadded keeps the tokens of x [batch, length, ...] that are not padding.
func Unpadded(x, mask *tensor.Tensor) *tensor.Tensor {
	return x.Flatten(0, 1).IndexSelect(0, mask.Reshape(-1).Nonzero().Squeeze(1))
}

// States is the twin of states in encoders.py.
func States[M heads.Encoder](_ *testing.T, m M, in state.Dict) state.Dict {
	return state.Dict{"states": Unpadded(m.Forward(in["ids"], in["mask"], in["types"]), in["mask"])}
}
