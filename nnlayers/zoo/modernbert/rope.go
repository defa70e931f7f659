package modernbert

import (
	"cmp"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

const globalBase, localBase = 160000, 10000

// Rope describes the rotary position embedding of one type of layer.
type Rope struct {
	// Base is that of the frequencies. Zero stands for 160000 in global layers, and 10000 in local.
	Base float64 `json:"rope_theta,omitempty"`
	// Scaling is "default", or "linear" to slow every frequency by Factor. Empty is "default".
	Scaling string  `json:"rope_type,omitempty"`
	Factor  float64 `json:"factor,omitempty"`
}

func (r Rope) check(width int) {
	linear := r.Scaling == "linear" && r.Factor > 0
	switch {
	case width%2 != 0 || r.Base < 0:
		kit.Fail(constructor, nil, "needs heads of even width and a positive rope base, not %d and %v",
			width, r.Base)
	case !linear && r.Scaling != "" && r.Scaling != "default":
		kit.Fail(constructor, nil,
			`the rope scaling %+v is not supported; "default" and "linear" are`, r)
	}
}

// rotation returns that of heads of this width, for states like x [batch, length, features].
func (r Rope) rotation(width int, defaultBase float64, x *tensor.Tensor) nnlayers.Rotation {
	rotary := blocks.Rotary(width, cmp.Or(r.Base, defaultBase))
	if r.Scaling == "linear" {
		for pair := range rotary.Frequencies {
			rotary.Frequencies[pair] /= r.Factor
		}
	}
	return rotary.At(x.Factory(), 0, x.Size(1))
}
