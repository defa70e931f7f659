package grad

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Causes of a failed backward pass, for errors.Is.
var (
	// ErrChanged says that a tensor saved for the pass was changed in place.
	ErrChanged = core.ErrChanged
	// ErrGraphReleased says that an earlier pass already used up the graph.
	ErrGraphReleased = core.ErrGraphReleased
	// ErrNaN says that an op under [DetectNaN] produced a NaN.
	ErrNaN = core.ErrNaN
	// ErrWithheld says that an op was not recorded because its operand came from a call of
	// [Without] or [Infer] that was still running in another goroutine.
	ErrWithheld = core.ErrWithheld
)

// An Option changes a backward pass.
type Option func(*options)

type options struct {
	retain, createGraph, allowUnused bool
	outputGrads                      []*tensor.Tensor
	only                             map[*core.Leaf]bool
}

func gather(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Retain keeps the graph for another pass. Otherwise a pass drops the saved
// tensors as it goes.
func Retain() Option { return func(o *options) { o.retain = true } }

// CreateGraph records the pass itself, so that its gradients can be
// differentiated. It implies Retain.
func CreateGraph() Option { return func(o *options) { o.createGraph, o.retain = true, true } }

// OutputGrads gives the gradient of each output, in its shape. An output with
// more than one element needs one; nil stands for 1.
func OutputGrads(grads ...*tensor.Tensor) Option { return func(o *options) { o.outputGrads = grads } }

// AllowUnused makes Of return zeros for an input that no output depends on.
func AllowUnused() Option { return func(o *options) { o.allowUnused = true } }

// Only limits Backward to some parameters, and skips the work for all others.
// Given several times, it admits the parameters of each.
func Only(parameters ...*Parameter) Option {
	return func(o *options) {
		if o.only == nil {
			o.only = map[*core.Leaf]bool{}
		}
		for _, p := range parameters {
			o.only[p.core().Leaf()] = true
		}
	}
}

// OnlyIn is Only for the parameters of a model: OnlyIn(module.Parameters(m)).
func OnlyIn(parameters iter.Seq2[string, *Parameter]) Option {
	var list []*Parameter
	for _, p := range parameters {
		list = append(list, p)
	}
	return Only(list...)
}

// Backward adds the gradient of loss to every parameter and other leaf that it
// depends on. It checks the saved tensors first, so if one has changed or gone,
// no gradient is touched. Several goroutines may run it on one model at once.
func Backward(loss *tensor.Tensor, opts ...Option) error {
	p, err := newPass("Backward", []*tensor.Tensor{loss}, gather(opts))
	if err != nil {
		return err
	}
	core.NoteTraining()
	p.accumulates = &core.Pass{Only: p.only}
	p.plan(func(n *core.Node) bool {
		return n.Leaf != nil && !n.Leaf.Frozen() && (p.only == nil || p.only[n.Leaf])
	})
	if root := p.tasks[len(p.tasks)-1]; !root.needed {
		return core.NewError("Backward",
			errors.New("the loss depends on none of the parameters that are to get a gradient"))
	}
	return p.run()
}

// Of returns the gradient of the sum of outputs with respect to each of inputs,
// which need not be leaves. It leaves the gradients of parameters alone.
// Writing to one result changes no other.
func Of(outputs, inputs []*tensor.Tensor, opts ...Option) ([]*tensor.Tensor, error) {
	o := gather(opts)
	grads, err := gradientsOf(outputs, inputs, o)
	if err != nil {
		return nil, err
	}
	given := make(map[*tensor.Tensor]bool, len(grads))
	for i, g := range grads {
		switch {
		case given[g]: // the input was named twice
			grads[i] = g.Clone()
		case g != nil:
			given[g] = true
		case o.allowUnused:
			grads[i] = inner.Public(inner.Of(inputs[i]).Detached(nil)).ZerosLike()
		default:
			cause := fmt.Errorf("no output depends on input %d; grad.AllowUnused() gives zeros for it", i)
			return nil, core.NewError("Of", cause, inner.Of(inputs[i]))
		}
	}
	return grads, nil
}

// gradientsOf is Of with nil for an unused input.
func gradientsOf(outputs, inputs []*tensor.Tensor, o options) ([]*tensor.Tensor, error) {
	p, err := newPass("Of", outputs, o)
	if err != nil {
		return nil, err
	}
	histories := make([]*core.Output, len(inputs))
	p.captured = map[*core.Output]*tensor.Tensor{}
	wanted := map[*core.Node]bool{}
	for i, input := range inputs {
		if !input.RequiresGrad() {
			return nil, core.NewError("Of", fmt.Errorf("input %d needs no gradient; "+
				"call RequireGrad before using it", i), inner.Of(input))
		}
		histories[i] = inner.Of(input).History()
		p.captured[histories[i]], wanted[histories[i].Node] = nil, true
	}
	p.plan(func(n *core.Node) bool { return wanted[n] })
	if err := p.run(); err != nil {
		return nil, err
	}
	grads := make([]*tensor.Tensor, len(inputs))
	for i, history := range histories {
		grads[i] = p.captured[history]
	}
	return grads, nil
}

// checkRoots refuses outputs that a pass cannot start from.
func checkRoots(outputs, grads []*tensor.Tensor) (*tensor.Tensor, error) {
	if len(grads) != len(outputs) {
		return nil, fmt.Errorf("got %d output gradients for %d outputs", len(grads), len(outputs))
	}
	for i, out := range outputs {
		switch g := grads[i]; {
		case out == nil:
			return nil, errors.New("the output is nil")
		case !out.RequiresGrad():
			if err := inner.Of(out).Withheld(); err != nil {
				return out, err
			}
			return out, errors.New("the output needs no gradient: it was detached, computed inside grad.Without or grad.Infer, " +
				"or made from a gradient taken without grad.CreateGraph(), or every parameter is frozen")
		case g == nil && out.DType().IsComplex():
			return out, errors.New("the output is complex, and a loss must be real; " +
				"take Real or Abs, or pass grad.OutputGrads")
		case g == nil && out.Numel() != 1:
			return out, errors.New("the output is no scalar; " +
				"reduce it with Sum or Mean, or pass grad.OutputGrads")
		case g != nil && !slices.Equal(g.Shape(), out.Shape()):
			return out, fmt.Errorf("the output's gradient has shape %v", g.Shape())
		}
	}
	return nil, nil
}

// Hook calls fn with the whole gradient of t in each backward pass, before it is
// used. The gradient is read-only; fn returns one to use instead, or nil. A hook
// stays with the value that t has now, should t later be changed in place.
func Hook(t *tensor.Tensor, fn func(g *tensor.Tensor) *tensor.Tensor) (remove func()) {
	switch {
	case fn == nil:
		core.Fail(errors.New("the hook is nil"), inner.Of(t))
	case !t.RequiresGrad():
		core.Fail(errors.New("the tensor needs no gradient, so a hook would never run"), inner.Of(t))
	}
	return inner.Of(t).History().AddHook(func(g *core.Tensor) *core.Tensor {
		return inner.Of(fn(inner.Public(g)))
	})
}

func innerAll(tensors []*tensor.Tensor) []*core.Tensor { return mapped(tensors, inner.Of) }

func publicAll(tensors []*core.Tensor) []*tensor.Tensor {
	return mapped(tensors, inner.Public)
}

func mapped[From, To core.Tensor | tensor.Tensor](from []*From, convert func(*From) *To) []*To {
	to := make([]*To, len(from))
	for i, t := range from {
		to[i] = convert(t)
	}
	return to
}
