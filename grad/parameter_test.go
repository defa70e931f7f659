package grad_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestNewParameterRefusesWhatWouldCutAGradient(t *testing.T) {
	p := grad.NewParameter(tensor.Ones(2, 2))
	frozen := grad.NewParameter(tensor.Ones(2, 2))
	frozen.SetTrainable(false)
	for _, value := range list(p.Value().MulScalar(2), p.Value().T(), p.Value(), p.Value().Detach(), frozen.Value().T()) {
		expect.ErrorIs(t, tensor.Try(func() { grad.NewParameter(value) }),
			grad.ErrCutsGradient, "Detach", "parametrization")
	}
	halves := tensor.Arange(0, 4, 1).Chunk(0, 2)
	expect.Values(t, grad.NewParameter(halves[0]).Value().Add(grad.NewParameter(halves[1]).Value()), 2, 4)
}

func TestSetCopiesOrRefuses(t *testing.T) {
	p, source := grad.NewParameter(tensor.Ones(2)), tensor.Full(3, 2)
	stored, loss := p.Stored(), p.Value().Square().Sum()
	expect.ErrorIs(t, p.Set(p.Value().Roll(1, 0)), grad.ErrCutsGradient, "Detach", "parametrization")
	expect.ErrorIs(t, p.Set(tensor.Ones(1)), nil, "shapes differ")
	expect.ErrorIs(t, p.Set(source.To(tensor.Float64)), nil, "dtypes differ")
	if err := p.Set(source); err != nil || p.Stored() != stored || !p.Trainable() {
		t.Fatal(err)
	}
	source.Zero()
	expect.Values(t, p.Value(), 3, 3)
	expect.ErrorIs(t, grad.Backward(loss), grad.ErrChanged, "Parameter.Set at ", "parameter_test.go:")
}

func TestInPlaceOpsOnParameters(t *testing.T) {
	p, tracked := grad.NewParameter(tensor.Ones(2)), tensor.Ones(2).RequireGrad()
	expect.ErrorIs(t, tensor.Try(func() { p.Value().At(0).Zero() }),
		tensor.ErrInPlace, "trainable parameter")
	grad.Without(func(in ...*tensor.Tensor) {
		expect.ErrorIs(t, tensor.Try(func() { in[0].Zero() }),
			tensor.ErrInPlace, "trainable parameter")
	}, p.Value())
	p.Value().Detach().AddScalarInPlace(1)

	p.SetTrainable(false)
	expect.ErrorIs(t, tensor.Try(func() { p.Value().At(0).CopyFrom(tracked.At(1)) }),
		tensor.ErrInPlace, "frozen parameter")
	expect.Values(t, p.Value().MulScalarInPlace(2), 4, 4)
}

type scaled float64

func (s scaled) Apply(weight *tensor.Tensor) *tensor.Tensor { return weight.MulScalar(float64(s)) }

func TestParametrizedValueIsDerivedAndReadOnly(t *testing.T) {
	p := grad.NewParameter(tensor.Ones(2))
	p.Parametrize(scaled(2))
	p.Parametrize(scaled(3))
	for _, value := range list(p.Value(), p.Value().At(0), p.Value().Detach()) {
		expect.ErrorIs(t, tensor.Try(func() { value.Zero() }), tensor.ErrInPlace, "read-only")
	}
	backward(t, p.Value().Sum())
	expect.Values(t, tensor.Cat(0, p.Value(), p.Stored(), p.Grad()), 6, 6, 1, 1, 6, 6)
	grad.Without(func(in ...*tensor.Tensor) {
		if p.ValueFor(in[0]).RequiresGrad() {
			t.Error("ValueFor recorded inside Without")
		}
	}, tensor.Ones(1))
}
