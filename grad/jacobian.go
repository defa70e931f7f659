package grad

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A Map is a function of one tensor, such as a model's Forward. What else it needs, it captures.
type Map = func(x *tensor.Tensor) *tensor.Tensor

// Jacobian returns the derivative of each element of fn(x) by each element of x, with the
// result's dimensions before those of x. It takes a backward pass for each element of the result.
//
// Like any op's, the result has a history unless it is made inside [Without], so a loss on it
// trains the parameters that fn uses. The same goes for [Hessian], [VJP] and [JVP].
func Jacobian(fn Map, x *tensor.Tensor) (*tensor.Tensor, error) {
	jacobian, _, err := differentiate(fn, x, func(d derivatives) (*tensor.Tensor, error) {
		needReal(d.y)
		shape := slices.Concat(d.y.Shape(), x.Shape())
		if d.y.Numel() == 0 {
			return x.Factory().Zeros(shape...), nil
		}
		rows := make([]*tensor.Tensor, d.y.Numel())
		for i := range rows {
			pick := d.y.Factory().Zeros(len(rows))
			pick.Select(0, i).Fill(1)
			var err error
			if rows[i], err = d.pullBack(d.y, d.x, pick.Reshape(d.y.Shape()...)); err != nil {
				return nil, err
			}
		}
		return tensor.Stack(0, rows...).Reshape(shape...), nil
	})
	return jacobian, err
}

// Hessian returns the second derivatives of the scalar fn(x), with the dimensions of x twice.
func Hessian(fn Map, x *tensor.Tensor) (*tensor.Tensor, error) {
	return Jacobian(Gradient(fn), x)
}

// Gradient returns the function that gives the gradient of the scalar fn(x). That one panics with
// a *tensor.Error if it fails. JVP(Gradient(fn), x, v) is the Hessian times v.
func Gradient(fn Map) Map {
	return func(x *tensor.Tensor) *tensor.Tensor {
		g, _, err := differentiate(fn, x, func(d derivatives) (*tensor.Tensor, error) {
			if needReal(d.y); d.y.Numel() != 1 {
				core.Fail(errors.New("the function's result is no scalar"), inner.Of(d.y))
			}
			return d.pullBack(d.y, d.x, d.y.OnesLike())
		})
		if err != nil {
			panic(err)
		}
		return g
	}
}

// VJP returns y = fn(x), and the product of v, which has y's shape, with the Jacobian.
func VJP(fn Map, x, v *tensor.Tensor) (y, product *tensor.Tensor, err error) {
	product, y, err = differentiate(fn, x, func(d derivatives) (*tensor.Tensor, error) {
		needShape(v, d.y, "the result")
		return d.pullBack(d.y, d.x, v)
	})
	return y, product, err
}

// JVP returns y = fn(x), and the product of the Jacobian with v, which has x's shape: how y
// changes as x moves along v. The ops in fn need second derivatives.
func JVP(fn Map, x, v *tensor.Tensor) (y, product *tensor.Tensor, err error) {
	product, y, err = differentiate(fn, x, func(d derivatives) (*tensor.Tensor, error) {
		needShape(v, x, "x")
		// u times the Jacobian is linear in u, so its derivative by u is the Jacobian transposed.
		u := d.y.Detach().ZerosLike().RequireGrad()
		recording := d
		recording.records = true
		pulled, err := recording.pullBack(d.y, d.x, u)
		if err != nil {
			return nil, err
		}
		return d.pullBack(pulled, u, v)
	})
	return y, product, err
}

// needReal refuses a result of which one backward pass would differentiate only the real part.
func needReal(y *tensor.Tensor) {
	if y.DType().IsComplex() {
		core.Fail(errors.New("the function's result is complex; return its ViewAsReal()"), inner.Of(y))
	}
}

func needShape(v, like *tensor.Tensor, name string) {
	if !slices.Equal(v.Shape(), like.Shape()) {
		core.Fail(fmt.Errorf("v must have the shape of %s", name), inner.Of(v), inner.Of(like))
	}
}

// derivatives is y = fn(x), recorded.
type derivatives struct {
	x, y    *tensor.Tensor
	records bool // the caller wants results with a history
}

// differentiate records y = fn(x), whatever the caller's mode, and returns what use makes of it.
func differentiate(
	fn Map, x *tensor.Tensor, use func(derivatives) (*tensor.Tensor, error),
) (result, y *tensor.Tensor, err error) {
	thrown := tensor.Try(func() {
		d := derivatives{records: !modeOf([]*tensor.Tensor{x}).NoGrad()}
		With(func(in ...*tensor.Tensor) {
			// A copy, so that the derivative leaves out any use of x that fn has captured.
			if d.x = in[0].Clone(); !d.x.RequiresGrad() {
				d.x.RequireGrad()
			}
			d.y = fn(d.x.Clone()) // which fn may overwrite
			result, err = use(d)
		}, x)
		if y = d.y; err == nil && !d.records {
			result, y = result.Detach(), y.Detach()
		}
	})
	if thrown != nil {
		err = thrown
	}
	if err != nil {
		return nil, nil, err
	}
	return result, y, nil
}

// pullBack returns v times the Jacobian of y by x.
func (d derivatives) pullBack(y, x, v *tensor.Tensor) (*tensor.Tensor, error) {
	var grads []*tensor.Tensor
	if y.RequiresGrad() {
		var err error
		o := options{retain: true, createGraph: d.records, outputGrads: []*tensor.Tensor{v}}
		if grads, err = gradientsOf([]*tensor.Tensor{y}, []*tensor.Tensor{x}, o); err != nil {
			return nil, err
		}
	}
	if grads == nil || grads[0] == nil { // more likely a mistake than a wish for zeros
		core.Fail(errors.New("the function's result does not depend on its argument, "+
			"or was detached from it"), inner.Of(y))
	}
	if !d.records {
		return grads[0], nil
	}
	// Even a constant derivative depends on x and v, so that the next one is zero and no error.
	return grads[0].Add(nothingOf(x).Add(nothingOf(v)).Real().To(x.DType())), nil
}

// nothingOf returns a zero that has t in its history.
func nothingOf(t *tensor.Tensor) *tensor.Tensor { return t.Reshape(-1).Slice(0, 0, 0).Sum() }
