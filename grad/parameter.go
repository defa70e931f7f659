package grad

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// ErrCutsGradient is the cause when a tensor is refused as a parameter's value
// because the gradient would no longer reach what it was computed from.
var ErrCutsGradient = errors.New("this would cut the gradient")

var (
	errHistory = fmt.Errorf("%w to the tensors that the value was computed from; "+
		"pass its Detach() if that is meant, "+
		"or attach a parametrization to derive a weight on each pass", ErrCutsGradient)
	errOwned = fmt.Errorf("%w to the parameter that owns this storage; "+
		"share the *grad.Parameter to tie them, "+
		"attach a parametrization to derive a weight on each pass, or pass Detach().Clone() for a copy", ErrCutsGradient)
)

// A Parameter is a tensor that a model learns. It is not a Tensor and no op returns
// one, so it cannot be overwritten by a result by mistake. To tie two weights,
// share the pointer.
type Parameter struct {
	stored           *tensor.Tensor
	parametrizations []Parametrization
}

// NewParameter returns a trainable parameter that stores t, a floating-point tensor,
// or a copy if t is only a part of its storage. It panics with [ErrCutsGradient] if
// t has a history or belongs to another parameter.
func NewParameter(t *tensor.Tensor) *Parameter {
	switch {
	case t == nil:
		core.Fail(errors.New("the tensor is nil"))
	case !t.IsLeaf():
		core.Fail(errHistory, inner.Of(t))
	case inner.Of(t).Storage().Owned():
		core.Fail(errOwned, inner.Of(t))
	case t.DType().IsComplex():
		core.Fail(errors.New("a parameter cannot be complex; store its ViewAsReal(), "+
			"and read it with Value().ViewAsComplex()"), inner.Of(t))
	case !t.DType().IsFloat():
		core.Fail(errors.New("a parameter must be floating-point; keep other state in a buffer"),
			inner.Of(t))
	}
	if !inner.Of(t).Uninitialized() {
		inner.Of(t).Bytes() // refuses a released tensor
	}
	if t.Base() != nil || !inner.Of(t).FillsStorage() {
		t = t.Detach().Clone()
	}
	if !inner.Of(t).Claim() {
		core.Fail(errOwned, inner.Of(t))
	}
	inner.Of(t.RequireGrad()).Leaf().OfParameter = true
	return &Parameter{stored: t}
}

func (p *Parameter) core() *core.Tensor { return inner.Of(p.Stored()) }

// Stored returns the tensor that Set, optimizers and initializers change. Write to
// it through Detach.
func (p *Parameter) Stored() *tensor.Tensor {
	if p == nil || p.stored == nil {
		core.Fail(errors.New("the parameter is nil or was not made by grad.NewParameter"))
	}
	return p.stored
}

// Value returns what a forward pass reads: the stored tensor or, if p is
// parametrized or quantized, a read-only, dense one derived from it anew. Call it once per pass.
// A nil p, such as an absent bias, gives nil.
func (p *Parameter) Value() *tensor.Tensor {
	if p == nil {
		return nil
	}
	return derive(p.read(nil), p.parametrizations)
}

// read returns the stored tensor for a pass over x, which may be nil. If that is one rank's
// portion of a parameter, it returns the whole.
func (p *Parameter) read(x *tensor.Tensor) *tensor.Tensor {
	p.noteRead(x)
	stored, portion := p.stored, p.core().Portion()
	if portion == nil {
		return stored
	}
	if x != nil {
		stored = stored.MarkedLike(x)
	}
	return inner.Public(portion.Value(inner.Of(stored)))
}

// noteRead lets an optimizer tell a parameter that is cut off from the loss from one
// that is not in use. x, the input of the pass, may be nil.
func (p *Parameter) noteRead(x *tensor.Tensor) {
	var mode *core.Mode
	if x != nil {
		mode = inner.Of(x).Mode()
	}
	leaf := p.core().Leaf()
	if leaf.NoteBuffers(mode); core.Records(mode, p.core()) {
		leaf.NoteRead()
	}
}

// ValueFor is Value for a pass over x. A derived value is then computed under x's
// marks, so it is released with x's [Scope], and follows x's mode in a worker too.
func (p *Parameter) ValueFor(x *tensor.Tensor) *tensor.Tensor {
	if p == nil {
		return nil
	}
	stored := p.read(x)
	if len(p.parametrizations) == 0 && stored.Encoding() == tensor.Dense {
		return stored
	}
	return derive(stored.MarkedLike(x), p.parametrizations)
}

// WeightFor is ValueFor for the weight of tensor.Linear or tensor.Embedding. Since those read
// quantized weights, it leaves one as it is.
func (p *Parameter) WeightFor(x *tensor.Tensor) *tensor.Tensor {
	if p == nil || len(p.parametrizations) > 0 {
		return p.ValueFor(x)
	}
	return p.read(x)
}

// Grad returns the gradient of the stored tensor, or nil if there is none.
func (p *Parameter) Grad() *tensor.Tensor { return p.Stored().Grad() }

// ZeroGrad drops the gradient.
func (p *Parameter) ZeroGrad() { p.Stored().ZeroGrad() }

// Trainable reports whether p gets a gradient.
func (p *Parameter) Trainable() bool { return p.Stored().RequiresGrad() }

// SetTrainable freezes or unfreezes p. Freezing drops its gradient, so that an
// optimizer leaves it alone.
func (p *Parameter) SetTrainable(trainable bool) {
	p.core().SetRequiresGrad(trainable)
	if !trainable {
		p.ZeroGrad()
	}
}

// Set copies t into the stored tensor; p keeps its identity. It refuses another
// shape, dtype or device, and a t with a history ([ErrCutsGradient]).
func (p *Parameter) Set(t *tensor.Tensor) error {
	var cause error
	switch stored := p.Stored(); {
	case t == nil:
		cause = errors.New("the tensor is nil")
	case !t.IsLeaf():
		cause = errHistory
	case p.core().Portion() != nil:
		cause = errors.New("the model is divided among ranks; set its values before Shard or Pipeline")
	case !slices.Equal(t.Shape(), stored.Shape()):
		cause = errors.New("the shapes differ; to resize, build a new parameter")
	case t.DType() != stored.DType():
		cause = errors.New("the dtypes differ; convert the tensor with To, or the model with module.To")
	case t.Device() != stored.Device():
		cause = fmt.Errorf("%w; move the tensor with ToDevice, or the model with module.ToDevice",
			tensor.ErrMixedDevices)
	default:
		return tensor.Try(func() { stored.Detach().CopyFrom(t.Detach()) })
	}
	return core.NewError("Parameter.Set", cause, p.core(), inner.Of(t))
}

// String describes p without its elements.
func (p *Parameter) String() string {
	if p == nil || p.stored == nil {
		return "<nil>"
	}
	state := ""
	if encoding := p.stored.Encoding(); encoding != tensor.Dense {
		state = " as " + encoding.String()
	}
	if !p.Trainable() {
		state += ", frozen"
	}
	return fmt.Sprintf("parameter(%v%v on %v%s)",
		p.stored.DType(), p.stored.Shape(), p.stored.Device(), state)
}
