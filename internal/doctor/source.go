package doctor

import (
	"math"
	"math/rand/v2"

	"github.com/strut/strut/tensor"
)

// A source gives a trial its inputs. Both workers get the same values, which the tested dtype
// holds exactly, but the reference gets floats as float64.
type source struct {
	tensor.Factory // of the inputs
	tested         tensor.DType
	isReference    bool
	random         *rand.Rand
	variables      tensors
}

func newSource(device tensor.Device, tested tensor.DType, isReference bool) *source {
	s := &source{
		Factory: tensor.Factory{Device: device, DType: tested}, tested: tested,
		isReference: isReference, random: rand.New(rand.NewPCG(1, 2)),
	}
	if isReference && tested.IsFloat() {
		s.DType = tensor.Float64
	}
	return s
}

func drawn[T tensor.Element](draw func() T, shape []int) *tensor.Tensor {
	count := 1
	for _, size := range shape {
		count *= size
	}
	values := make([]T, count)
	for i := range values {
		values[i] = draw()
	}
	return tensor.FromSlice(values, count).View(shape...)
}

func (s *source) of(draw func() float64, shape ...int) *tensor.Tensor {
	return drawn(draw, shape).To(s.tested).To(s.DType).ToDevice(s.Device)
}

// normal has a deviation of one. For an integer dtype it gives 1 to 11, so that the product of two
// fits in any.
func (s *source) normal(shape ...int) *tensor.Tensor {
	if !s.tested.IsFloat() {
		return s.of(func() float64 { return float64(1 + s.random.IntN(11)) }, shape...)
	}
	return s.of(s.random.NormFloat64, shape...)
}

func (s *source) uniform(low, high float64, shape ...int) *tensor.Tensor {
	return s.of(func() float64 { return low + (high-low)*s.random.Float64() }, shape...)
}

// indices are Int64, from 0 up to n.
func (s *source) indices(n int, shape ...int) *tensor.Tensor {
	return drawn(func() int64 { return s.random.Int64N(int64(n)) }, shape).ToDevice(s.Device)
}

// tracked has the gradients for t checked too, if it can have any.
func (s *source) tracked(t *tensor.Tensor) *tensor.Tensor {
	if t.DType().IsFloat() {
		s.variables = append(s.variables, t.RequireGrad())
	}
	return t
}

func (s *source) variable(shape ...int) *tensor.Tensor { return s.tracked(s.normal(shape...)) }

// weight is a variable [out, ...] that keeps the size of what it multiplies.
func (s *source) weight(shape ...int) *tensor.Tensor {
	bound := math.Sqrt(3)
	for _, size := range shape[1:] {
		bound /= math.Sqrt(float64(size))
	}
	return s.tracked(s.uniform(-bound, bound, shape...))
}

// channelsLast is a variable of images with their channels side by side in memory.
func (s *source) channelsLast(batch, channels, height, width int) *tensor.Tensor {
	return s.variable(batch, height, width, channels).MoveDim(3, 1)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
