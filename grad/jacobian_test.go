package grad_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestJacobianAndItsProducts(t *testing.T) {
	x := tensor.FromSlice([]float64{2, 3})
	outer := func(x *tensor.Tensor) *tensor.Tensor { return x.Square().Mul(x.Sum()) }
	jacobian, err := grad.Jacobian(outer, x)
	expect.NoError(t, err)
	expect.Values(t, jacobian, 24, 4, 9, 39)

	v := tensor.FromSlice([]float64{1, -1})
	y, forward, err := grad.JVP(outer, x, v)
	expect.NoError(t, err)
	expect.Values(t, y, 20, 45)
	expect.Values(t, forward, 20, -30)
	_, backward, err := grad.VJP(outer, x, v)
	expect.NoError(t, err)
	expect.Values(t, backward, 15, -35)

	captured := x.Clone().RequireGrad()
	jacobian, err = grad.Jacobian(captured.Mul, captured)
	expect.NoError(t, err)
	expect.Values(t, jacobian, 2, 0, 0, 3)
}

func TestHessian(t *testing.T) {
	x := tensor.FromSlice([]float64{2, 3})
	cubic := func(x *tensor.Tensor) *tensor.Tensor { return x.Select(0, 0).Mul(x.Square().Sum()) }
	grad.Without(func(...*tensor.Tensor) {
		hessian, err := grad.Hessian(cubic, x)
		expect.NoError(t, err)
		expect.Values(t, hessian, 12, 6, 6, 4)
		_, product, err := grad.JVP(grad.Gradient(cubic), x, x)
		expect.NoError(t, err)
		expect.Values(t, product, 42, 24)
	})
	linear, err := grad.Hessian(func(x *tensor.Tensor) *tensor.Tensor { return x.Sum() }, x)
	expect.NoError(t, err)
	expect.Values(t, linear, 0, 0, 0, 0)
}

func TestALossOnAJacobianTrains(t *testing.T) {
	w := grad.NewParameter(tensor.FromSlice([]float64{2, 3}))
	fn := func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(w.Value().Square()) }
	x := tensor.FromSlice([]float64{5, 7})
	jacobian, err := grad.Jacobian(fn, x)
	expect.NoError(t, err)
	_, product, err := grad.JVP(fn, x, x)
	expect.NoError(t, err)
	expect.NoError(t, grad.Backward(jacobian.Sum().Add(product.Sum())))
	expect.Values(t, w.Grad(), 24, 48)
}

func TestJacobianRefusesMistakes(t *testing.T) {
	x := tensor.Ones(2)
	_, err := grad.Jacobian((*tensor.Tensor).Detach, x)
	expect.Error(t, err, "detached")
	_, err = grad.Hessian((*tensor.Tensor).Exp, x)
	expect.Error(t, err, "no scalar")
	_, _, err = grad.JVP((*tensor.Tensor).Exp, x, tensor.Ones(3))
	expect.Error(t, err, "shape of x")
}

func TestJacobianOfAFunctionThatOverwritesItsArgument(t *testing.T) {
	x := tensor.FromSlice([]float64{-1, 2})
	for _, x := range []*tensor.Tensor{x, x.Clone().RequireGrad()} {
		jacobian, err := grad.Jacobian((*tensor.Tensor).ReLUInPlace, x)
		expect.NoError(t, err)
		expect.Values(t, jacobian, 0, 0, 0, 1)
	}
}

func TestDerivativesOfAComplexFunction(t *testing.T) {
	x := tensor.FromSlice([]float64{3})
	fn := func(x *tensor.Tensor) *tensor.Tensor { return tensor.Complex(x, x.Square()) }
	_, err := grad.Jacobian(fn, x)
	expect.Error(t, err, "is complex")
	_, product, err := grad.VJP(fn, x, tensor.FromSlice([]complex128{1 + 1i}))
	expect.NoError(t, err)
	expect.Values(t, product, 7)
}
