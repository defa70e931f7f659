package nnlayers

import (
	"cmp"
	"math"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// RotaryEmbedding encodes positions by turning pairs of features of queries and keys, so that
// their product depends only on how far apart they are. It has no state and no longest sequence.
type RotaryEmbedding struct {
	module.Base
	// Frequencies holds each pair's angle per position. Scale them before use to stretch the
	// context. They are no buffer, since converting a model to 16 bits must not round them.
	Frequencies []float64
	// Gain multiplies the turned features, as some ways to stretch the context need. Zero stands for 1.
	Gain float64
	// RoundAngles computes each angle in float32, as transformers does. That is less exact, but over
	// a long text it is what a pretrained model's outputs depend on.
	RoundAngles bool
	interleaved bool
}

// NewRotaryEmbedding returns an embedding that turns the first width features of each head, pair i
// by base^(-2i/width) per position; the usual base is 10000. Feature i pairs with i + width/2, as
// in Hugging Face's Llama. Option: [Interleaved].
func NewRotaryEmbedding(width int, base float64, options ...Option) *RotaryEmbedding {
	kit.Need(width > 0 && width%2 == 0 && base > 0, "NewRotaryEmbedding",
		"needs an even width and a positive base, not %d and %v", width, base)
	r := &RotaryEmbedding{}
	kit.Read("NewRotaryEmbedding", options, interleaved.Into(&r.interleaved))
	for i := 0; i < width; i += 2 {
		r.Frequencies = append(r.Frequencies, math.Pow(base, -float64(i)/float64(width)))
	}
	return module.Register(r)
}

var interleaved = kit.NewSetting[bool]("Interleaved")

// Interleaved makes a rotary embedding pair neighbouring features, as GPT-J does.
func Interleaved() Option { return interleaved.Option(true) }

// Forward turns x [..., positions, features], whose first position is start.
func (r *RotaryEmbedding) Forward(x *tensor.Tensor, start int) *tensor.Tensor {
	x = r.Received(x)
	return r.Observed(r.At(x.Factory(), start, x.Size(-2)).Apply(x))
}

// A Rotation holds the angles of a run of positions. A model makes one per pass for all its layers.
type Rotation struct {
	turn tensor.Rotation // by tables [..., positions, pairs]
}

// At returns the rotation of count positions from start, for tensors from f.
func (r *RotaryEmbedding) At(f tensor.Factory, start, count int) Rotation {
	return r.AtEach(f, []int{start}, count)
}

// AtEach is At with a start for each row of a batch [rows, heads, positions, features], or one for all.
func (r *RotaryEmbedding) AtEach(f tensor.Factory, starts []int, count int) Rotation {
	if count < 0 {
		kit.Fail("RotaryEmbedding.At", nil, "the count %d is negative", count)
	}
	if len(starts) == 1 && grad.Traced(nil) {
		return r.byOps(f, starts[0], count)
	}
	pairs, gain := len(r.Frequencies), cmp.Or(r.Gain, 1)
	shape, positions := []int{len(starts), 1, count, pairs}, len(starts)*count
	if len(starts) == 1 {
		shape = shape[2:]
	}
	cos, sin := make([]float64, positions*pairs), make([]float64, positions*pairs)
	for position := range positions {
		for pair, frequency := range r.Frequencies {
			s, c := math.Sincos(r.angle(starts[position/count]+position%count, frequency))
			cos[position*pairs+pair], sin[position*pairs+pair] = gain*c, gain*s
		}
	}
	dtype := tensor.Float32 // 16 bits would blur the angles
	if f.DType == tensor.Float64 {
		dtype = f.DType
	}
	table := func(values []float64) *tensor.Tensor {
		return tensor.FromSlice(values, shape...).To(dtype).ToDevice(f.Device)
	}
	return Rotation{tensor.Rotation{Cos: table(cos), Sin: table(sin), Interleaved: r.interleaved}}
}

// byOps is At for an export, which needs tables of any length.
func (r *RotaryEmbedding) byOps(f tensor.Factory, start, count int) Rotation {
	wide := tensor.Factory{DType: tensor.Float64, Device: f.Device}
	if r.RoundAngles {
		wide.DType = tensor.Float32
	}
	angles := wide.Arange(float64(start), float64(start+count), 1).Unsqueeze(1).
		Mul(tensor.FromSlice(r.Frequencies).To(wide.DType).ToDevice(f.Device))
	if f.DType != tensor.Float64 {
		f.DType = tensor.Float32
	}
	table := func(t *tensor.Tensor) *tensor.Tensor { return t.To(f.DType).MulScalar(cmp.Or(r.Gain, 1)) }
	return Rotation{tensor.Rotation{
		Cos: table(angles.Cos()), Sin: table(angles.Sin()), Interleaved: r.interleaved,
	}}
}

func (r *RotaryEmbedding) angle(position int, frequency float64) float64 {
	if r.RoundAngles {
		return float64(float32(float32(position) * float32(frequency)))
	}
	return float64(position) * frequency
}

// Apply turns x [..., positions, features]. Features past the embedding's width stay as they are.
func (r Rotation) Apply(x *tensor.Tensor) *tensor.Tensor {
	positions, width := r.turn.Cos.Size(-2), 2*r.turn.Cos.Size(-1)
	switch {
	case x.Rank() < 2 || x.Size(-2) != positions || x.Size(-1) < width || !x.DType().IsFloat():
		kit.Fail("Rotation.Apply", x, "needs floats [..., %d, features] with at least %d features",
			positions, width)
	case x.Size(-1) > width:
		return tensor.Cat(-1, r.Apply(x.Narrow(-1, 0, width)), x.Slice(-1, width, tensor.End))
	}
	return r.turn.Apply(x)
}
