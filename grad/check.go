package grad

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"

	"github.com/strut/strut/tensor"
)

// The step and tolerances of PyTorch's gradcheck.
const (
	checkStep     = 1e-6
	checkAbsolute = 1e-5
	checkRelative = 1e-3
)

// Check compares the derivative of fn at inputs with central finite differences, for
// every element of the output and of each floating-point input, and describes the
// first that differs. Those inputs must be float64; they are copied, not changed.
// A complex128 number counts as two elements.
func Check(fn func(in ...*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) (err error) {
	if thrown := tensor.Try(func() { err = check(overPairs(fn, inputs)) }); thrown != nil {
		return thrown
	}
	return err
}

// CheckSecondOrder is Check for the second derivative. It checks the derivative of
// fn's gradient, joined over all inputs, for a fixed random gradient of the output.
func CheckSecondOrder(fn func(in ...*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) error {
	var vector *tensor.Tensor
	if err := tensor.Try(func() {
		fn, inputs = overPairs(fn, inputs)
		out := fn(mapped(inputs, variable)...)
		f := out.Factory()
		f.Generator = tensor.NewGenerator(0)
		vector = f.Randn(out.Shape()...)
	}); err != nil {
		return err
	}
	return Check(func(in ...*tensor.Tensor) *tensor.Tensor {
		last := len(in) - 1
		grads, err := gradientsFor(fn(in[:last]...), in[last], in[:last], CreateGraph())
		if err != nil {
			panic(err)
		}
		return tensor.Cat(0, mapped(grads, func(g *tensor.Tensor) *tensor.Tensor {
			return g.Reshape(g.Numel())
		})...)
	}, append(slices.Clone(inputs), vector)...)
}

// overPairs returns fn as a function from real tensors to a real one, and its inputs.
func overPairs(
	fn func(...*tensor.Tensor) *tensor.Tensor, inputs []*tensor.Tensor,
) (func(...*tensor.Tensor) *tensor.Tensor, []*tensor.Tensor) {
	return func(in ...*tensor.Tensor) *tensor.Tensor {
		in = slices.Clone(in)
		for i, input := range inputs {
			if input.DType().IsComplex() {
				in[i] = in[i].ViewAsComplex()
			}
		}
		return pairs(fn(in...))
	}, mapped(inputs, pairs)
}

func variable(t *tensor.Tensor) *tensor.Tensor {
	if !t.DType().IsFloat() {
		return t
	}
	return t.Detach().Clone().RequireGrad()
}

// gradientsFor returns the gradients of the floating-point inputs, zeros included.
func gradientsFor(
	out, outGrad *tensor.Tensor, inputs []*tensor.Tensor, opt Option,
) ([]*tensor.Tensor, error) {
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(t *tensor.Tensor) bool {
		return !t.DType().IsFloat()
	})
	if !out.RequiresGrad() {
		return mapped(inputs, (*tensor.Tensor).ZerosLike), nil
	}
	return Of([]*tensor.Tensor{out}, inputs, OutputGrads(outGrad), AllowUnused(), opt)
}

func check(fn func(...*tensor.Tensor) *tensor.Tensor, inputs []*tensor.Tensor) error {
	var floats []int
	for i, input := range inputs {
		if input.DType() == tensor.Float64 {
			floats = append(floats, i)
		} else if input.DType().IsFloat() {
			return fmt.Errorf("gradient check: input %d is %v, but finite differences need float64",
				i, input.DType())
		}
	}
	if len(floats) == 0 {
		return errors.New("gradient check: there is no float64 input to differentiate")
	}
	variables := mapped(inputs, variable)
	out := fn(variables...)
	if out.Numel() == 0 {
		return nil
	}
	jacobians := make([]*mat.Dense, len(floats))
	for n, i := range floats {
		jacobians[n] = differences(fn, inputs, i, out.Numel())
	}
	for row := range out.Numel() {
		unit := out.Factory().Zeros(out.Numel())
		unit.At(row).Fill(1)
		grads, err := gradientsFor(out, unit.View(out.Shape()...), variables, Retain())
		if err != nil {
			return err
		}
		for n, g := range grads {
			for column, got := range tensor.ToSlice[float64](g) {
				want := jacobians[n].At(row, column)
				if !(math.Abs(got-want) <= checkAbsolute+checkRelative*math.Abs(want)) {
					return fmt.Errorf("gradient check: the derivative of output element %d by element %d of input %d is %g, "+
						"but finite differences give %g", row, column, floats[n], got, want)
				}
			}
		}
	}
	return nil
}

// differences estimates the Jacobian of fn by one input, or nil if that is empty.
func differences(
	fn func(...*tensor.Tensor) *tensor.Tensor, inputs []*tensor.Tensor, which, rows int,
) *mat.Dense {
	input := inputs[which]
	if input.Numel() == 0 {
		return nil
	}
	jacobian := mat.NewDense(rows, input.Numel(), nil)
	fd.Jacobian(jacobian, func(y, x []float64) {
		moved := slices.Clone(inputs)
		moved[which] = tensor.FromSlice(x).Reshape(input.Shape()...).ToDevice(input.Device())
		copy(y, tensor.ToSlice[float64](fn(mapped(moved, variable)...)))
	}, tensor.ToSlice[float64](input), &fd.JacobianSettings{Formula: fd.Central, Step: checkStep})
	return jacobian
}
