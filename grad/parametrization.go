package grad

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A Parametrization derives the value of a parameter from its stored tensor, as
// weight drop, weight norm and LoRA do. One that is a module brings its own
// parameters and mode into the model's tree, under the parameter's key.
type Parametrization interface {
	// Apply returns the value for one forward pass, in the shape of weight.
	Apply(weight *tensor.Tensor) *tensor.Tensor
}

// A LinearTerm is a Parametrization that adds an update to a matrix, and can give
// that update's effect on an input more cheaply than the update itself.
type LinearTerm interface {
	Parametrization
	// Term returns x·(Apply(weight) - weight)ᵀ.
	Term(x *tensor.Tensor) *tensor.Tensor
}

// Parametrize attaches a parametrization after any that p has. It applies to every
// user of p, and must not be called while the model runs.
func (p *Parameter) Parametrize(parametrization Parametrization) {
	p.SetParametrizations(append(p.Parametrizations(), parametrization))
}

// Parametrizations returns those of p, in the order in which they apply.
func (p *Parameter) Parametrizations() []Parametrization {
	if p == nil {
		return nil
	}
	return slices.Clone(p.parametrizations)
}

// SetParametrizations replaces those of p, and leaves the stored tensor as it is.
func (p *Parameter) SetParametrizations(parametrizations []Parametrization) {
	if stored := p.core(); slices.Contains(parametrizations, nil) {
		core.Fail(errors.New("a parametrization is nil"), stored)
	}
	p.parametrizations = slices.Clone(parametrizations)
}

func derive(stored *tensor.Tensor, parametrizations []Parametrization) *tensor.Tensor {
	if len(parametrizations) == 0 && stored.Encoding() == tensor.Dense {
		return stored
	}
	value := stored.Dequantize()
	for _, parametrization := range parametrizations {
		if value = parametrization.Apply(value); value == nil || !slices.Equal(value.Shape(), stored.Shape()) {
			core.Fail(fmt.Errorf("%T must return a tensor of the parameter's shape", parametrization), inner.Of(stored), inner.Of(value))
		}
	}
	return inner.Public(inner.Of(value).Alias(inner.Of(value).Mode()).Protect())
}

// Linear returns x.Linear(p.ValueFor(x), bias), but never builds the update of a
// [LinearTerm], or its gradient, if only other such terms follow it. Nor does it
// then make a quantized weight dense.
func (p *Parameter) Linear(x, bias *tensor.Tensor) *tensor.Tensor {
	weight, built := p.read(x), p.parametrizations
	var terms []LinearTerm
	for len(built) > 0 {
		term, ok := built[len(built)-1].(LinearTerm)
		if !ok {
			weight = derive(weight.MarkedLike(x), built)
			break
		}
		terms, built = append(terms, term), built[:len(built)-1]
	}
	y := x.Linear(weight, bias)
	for _, term := range terms {
		y = y.Add(term.Term(x))
	}
	return y
}
