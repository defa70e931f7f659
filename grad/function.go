package grad

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A Function is an op with a derivative of its own. [Check] tests Backward.
type Function struct {
	// Name appears in errors and graphs.
	Name string
	// Forward computes the outputs, and records nothing. Only inputs get a gradient, so
	// reading any other tensor that needs one, such as a parameter's Value, is refused.
	Forward func(c *Context, inputs []*tensor.Tensor) []*tensor.Tensor
	// Backward gets a gradient per output and returns one per input, or nil for
	// none. Written in tensor ops on c.Saved(), it can be differentiated again.
	Backward func(c *Context, grads []*tensor.Tensor) []*tensor.Tensor
}

// A Context carries tensors from the Forward of one call to its Backward.
type Context struct {
	saved     []*tensor.Tensor
	constants []bool // by position in saved
	changed   []*tensor.Tensor
	wanted    []bool
}

// Save keeps tensors for Backward, which fails if one has been changed by then.
// Higher orders need them to be inputs or outputs, since nothing else has a history.
func (c *Context) Save(tensors ...*tensor.Tensor) {
	c.saved, c.constants = append(c.saved, tensors...), append(c.constants, make([]bool, len(tensors))...)
}

// SaveConstant is Save for tensors whose own derivative is zero, such as a mask.
func (c *Context) SaveConstant(tensors ...*tensor.Tensor) {
	c.saved = append(c.saved, tensors...)
	c.constants = append(c.constants, slices.Repeat([]bool{true}, len(tensors))...)
}

// Saved returns, in Backward, what Forward saved, in order and read-only.
func (c *Context) Saved() []*tensor.Tensor { return c.saved }

// NeedsGrad reports whether the gradient of an input is wanted.
func (c *Context) NeedsGrad(input int) bool { return c.wanted[input] }

// MarkChanged declares that Forward changes an input in place. Forward must return
// it, and if it is a view, nothing else.
func (c *Context) MarkChanged(input *tensor.Tensor) { c.changed = append(c.changed, input) }

// Apply runs f and records it. It panics with a *tensor.Error if Forward breaks a rule.
func (f Function) Apply(inputs ...*tensor.Tensor) []*tensor.Tensor {
	if f.Forward == nil || f.Backward == nil {
		f.fail(errors.New("needs both Forward and Backward"))
	}
	mode := modeOf(inputs)
	c := &Context{wanted: make([]bool, len(inputs))}
	versions := make([]uint64, len(inputs))
	for i, input := range inputs {
		if input != nil {
			c.wanted[i], versions[i] = core.Records(mode, inner.Of(input)), inner.Of(input).Storage().Version()
		}
	}
	aliases, results := f.runForward(c, mode, inputs)
	f.checkChanges(c, inputs, aliases, results, versions)
	outputs := make([]*tensor.Tensor, len(results))
	for i, result := range results {
		if slices.Contains(c.changed, result) && !slices.Contains(results[:i], result) {
			outputs[i] = inputs[slices.Index(aliases, result)]
			core.BeginWrite(slices.Insert(innerAll(inputs), 0, inner.Of(outputs[i]))...)
		} else {
			outputs[i] = f.newOutput(result, mode, slices.Concat(inputs, outputs[:i]))
		}
	}

	joint := &core.Joint{Gradients: f.gradients(inputs, outputs), Exposed: true}
	joint.FirstOrderOnly = !c.restoreHistories(slices.Concat(aliases, results),
		slices.Concat(inputs, outputs))
	core.FinishJoint(f.name(), core.Composed, mode, innerAll(outputs),
		innerAll(inputs), innerAll(c.saved), joint)
	return outputs
}

func (f Function) runForward(
	c *Context, mode *core.Mode, inputs []*tensor.Tensor,
) (aliases, results []*tensor.Tensor) {
	aliases, leave := enter(inputs, core.FunctionMark(f.name(), mode, innerAll(inputs)))
	defer leave()
	results = f.Forward(c, slices.Clone(aliases))
	for _, result := range results {
		inner.Of(result).View() // returning a captured parameter reads it too
	}
	return aliases, results
}

// restoreHistories replaces each saved tensor that Forward handled by the actual
// input or output, and reports whether that left only constants.
func (c *Context) restoreHistories(handled, actual []*tensor.Tensor) (all bool) {
	all = true
	for i, t := range c.saved {
		if t == nil || c.constants[i] {
			continue
		}
		if at := slices.Index(handled, t); at >= 0 {
			c.saved[i] = actual[at]
		} else if t.DType().IsFloat() || t.DType().IsComplex() {
			all = false
		}
	}
	return all
}

func (f Function) name() string {
	if f.Name == "" {
		return "Function"
	}
	return f.Name
}

func (f Function) fail(cause error, operands ...*tensor.Tensor) {
	panic(core.NewError(f.name(), cause, innerAll(operands)...))
}

// checkChanges holds Forward to what it declared by MarkChanged.
func (f Function) checkChanges(
	c *Context, inputs, aliases, results []*tensor.Tensor, versions []uint64,
) {
	for _, t := range c.changed {
		at := slices.Index(aliases, t)
		switch {
		case at < 0 || t == nil:
			f.fail(errors.New("MarkChanged takes only inputs of Forward"), t)
		case !slices.Contains(results, t):
			f.fail(fmt.Errorf("input %d is marked as changed, so Forward must return it", at), t)
		case inputs[at].Base() != nil && len(results) > 1:
			f.fail(fmt.Errorf("input %d is a view and marked as changed, so Forward may return only that", at), t)
		}
		inner.Of(t).Storage().Changed()
	}
	for i, input := range inputs {
		if input != nil && inner.Of(input).Storage().Version() != versions[i] &&
			!sharesStorage(input, c.changed) {
			f.fail(fmt.Errorf("its Forward changed input %d in place without MarkChanged", i), input)
		}
	}
}

func sharesStorage(t *tensor.Tensor, others []*tensor.Tensor) bool {
	return slices.ContainsFunc(others, func(u *tensor.Tensor) bool {
		return u != nil && inner.Of(u).Storage() == inner.Of(t).Storage()
	})
}

// newOutput returns result as a tensor that can take a history. It is a copy if it
// shares storage with another, whose history would miss a later write to it.
func (f Function) newOutput(
	result *tensor.Tensor, mode *core.Mode, others []*tensor.Tensor,
) *tensor.Tensor {
	if result == nil {
		f.fail(errors.New("its Forward returned a nil output"))
	}
	out := inner.Public(inner.Of(result).Detached(mode))
	if sharesStorage(out, others) || inner.Of(out).Storage().Owned() {
		return out.Clone()
	}
	return out
}

// gradients adapts Backward to the engine.
func (f Function) gradients(
	inputs, outputs []*tensor.Tensor,
) func(grads, saved []*core.Tensor, wanted []bool) []*core.Tensor {
	shapes := make([][]int, len(inputs))
	for i, input := range inputs {
		if input != nil {
			shapes[i] = input.Shape()
		}
	}
	zeros := make([]func(*core.Mode) *core.Tensor, len(outputs))
	for i, out := range outputs {
		backend, dtype, layout := inner.Of(out).Backend(), inner.Of(out).DType(), inner.Of(out).Layout().RowMajor()
		zeros[i] = func(mode *core.Mode) *core.Tensor {
			return inner.Of(inner.Public(core.New(backend, dtype, layout, mode)).Zero())
		}
	}
	return func(grads, saved []*core.Tensor, wanted []bool) []*core.Tensor {
		mode := modeOf(publicAll(grads))
		for i, g := range grads {
			if g == nil {
				grads[i] = zeros[i](mode)
			}
		}
		results := f.Backward(&Context{saved: publicAll(saved), wanted: wanted}, publicAll(grads))
		if len(results) != len(shapes) {
			f.fail(fmt.Errorf("its Backward returned %d gradients for %d inputs", len(results), len(shapes)))
		}
		for i, g := range results {
			if g != nil && wanted[i] && !slices.Equal(g.Shape(), shapes[i]) {
				f.fail(fmt.Errorf("its Backward returned this gradient for input %d, which has shape %v", i, shapes[i]), g)
			}
		}
		return innerAll(results)
	}
}
