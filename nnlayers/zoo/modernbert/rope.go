package modernbert

import (
	"cmp"
	"math"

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

// frequencies returns the angle per position of each pair of a head's features.
func (r Rope) frequencies(width int, defaultBase float64) []float32 {
	factor := 1.0
	switch {
	case width%2 != 0 || r.Base < 0:
		blocks.Fail(constructor, "needs heads of even width and a positive rope base, not %d and %v",
			width, r.Base)
	case r.Scaling == "linear" && r.Factor > 0:
		factor = r.Factor
	case r.Scaling != "" && r.Scaling != "default":
		blocks.Fail(constructor, `the rope scaling %+v is not supported; "default" and "linear" are`, r)
	}
	frequencies := make([]float32, width/2)
	for pair := range frequencies {
		exponent := float32(2*pair) / float32(width)
		period := float32(math.Pow(cmp.Or(r.Base, defaultBase), float64(exponent)))
		frequencies[pair] = 1 / period / float32(factor)
	}
	return frequencies
}

// A rotation is like that of nnlayers, but rounds its angles to float32 as transformers does.
// ModernBERT-base is sensitive to that: exact angles move its states by 2e-3 within 400 tokens.
type rotation struct {
	cos, sin *tensor.Tensor // [length, width]; the sine has the sign that its partner needs
}

// newRotation returns the rotation for states like x [batch, length, features].
func newRotation(frequencies []float32, x *tensor.Tensor) rotation {
	length, pairs := x.Size(1), len(frequencies)
	values := make([]float64, 0, length*pairs)
	for position := range length {
		for _, frequency := range frequencies {
			values = append(values, float64(float32(position)*frequency))
		}
	}
	angles := tensor.FromSlice(values, length, pairs)
	like := func(t *tensor.Tensor) *tensor.Tensor { return t.To(x.DType()).ToDevice(x.Device()) }
	cos, sin := like(angles.Cos()), like(angles.Sin())
	return rotation{tensor.Cat(1, cos, cos), tensor.Cat(1, sin.Neg(), sin)}
}

// apply turns x [..., length, width], where feature i pairs with i + width/2.
func (r rotation) apply(x *tensor.Tensor) *tensor.Tensor {
	partners := x.Roll(x.Size(-1)/2, -1)
	return x.Mul(r.cos.To(x.DType())).AddInPlace(partners.Mul(r.sin.To(x.DType())))
}
