package grad

import (
	"errors"
	"fmt"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// enter puts the calling goroutine under marks until leave is called. It returns aliases of
// inputs that carry them, and the marks of each other. A nil input stays nil.
func enter(inputs []*tensor.Tensor, marks ...*core.Mark) (aliases []*tensor.Tensor, leave func()) {
	mode, leave := modeOf(inputs).Enter(marks...)
	return aliasesUnder(mode, inputs), leave
}

func modeOf(inputs []*tensor.Tensor) (mode *core.Mode) {
	for _, input := range inputs {
		if input != nil {
			mode = mode.Join(inner.Of(input).Mode())
		}
	}
	return mode
}

func aliasesUnder(mode *core.Mode, inputs []*tensor.Tensor) []*tensor.Tensor {
	return mapped(inputs, func(input *tensor.Tensor) *tensor.Tensor {
		if input == nil {
			return nil
		}
		return inner.Public(inner.Of(input).Alias(mode))
	})
}

// Without calls fn, and records none of the ops that it runs. Their results need no gradient,
// and are ordinary tensors once fn has returned. Layers stay in their mode.
//
// fn gets aliases of inputs, which need no gradient either, and which bring the same rule to
// any goroutine that fn hands them to. There may be no inputs.
func Without(fn func(in ...*tensor.Tensor), inputs ...*tensor.Tensor) {
	aliases, leave := enter(inputs, core.NoGradMark())
	defer leave()
	fn(aliases...)
}

// With is the opposite of [Without]: fn records its ops, even inside Without or [Infer], and
// even on tensors that come from such a call in another goroutine.
func With(fn func(in ...*tensor.Tensor), inputs ...*tensor.Tensor) {
	aliases, leave := enter(inputs, core.GradMark())
	defer leave()
	fn(aliases...)
}

// Enabled reports whether ops on x are recorded when they need to be. It is false
// inside [Without] and [Infer].
func Enabled(x *tensor.Tensor) bool { return !inner.Of(x).Mode().NoGrad() }

// Scope calls fn with aliases of inputs, and when fn returns it releases for reuse
// the memory of everything computed from them, except gradients and what is passed
// to [Keep]. Using a released tensor panics with tensor.ErrReleased.
//
// A scope is never needed, but one around each training step spares the collector
// and runs faster. Nothing in it is freed before it ends, so keep it to one step.
func Scope(fn func(in ...*tensor.Tensor) error, inputs ...*tensor.Tensor) error {
	if len(inputs) == 0 {
		core.Fail(errors.New("needs at least one input tensor"))
	}
	var arena core.Arena
	defer arena.Sweep()
	aliases, leave := enter(inputs, core.ScopeMark(&arena))
	defer leave()
	return fn(aliases...)
}

// Keep lets t, and all that shares its storage, outlive every scope. It returns t,
// which may be nil.
func Keep(t *tensor.Tensor) *tensor.Tensor {
	if t != nil {
		inner.Of(t).Storage().Keep()
	}
	return t
}

// Infer returns forward(x), computed without gradients and with every layer in eval mode.
// It is the way to serve a model: grad.Infer(model.Forward, x). The memory of a tensor is
// reused soon after the last reference to it has gone.
//
// As in a [Scope], what is computed from x is released at the end, except the result and
// what is passed to [Keep].
func Infer(forward func(x *tensor.Tensor) *tensor.Tensor, x *tensor.Tensor) *tensor.Tensor {
	return InferAll(func(in ...*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{forward(in[0])}
	}, x)[0]
}

// InferAll is [Infer] for any number of inputs and results. Either may be nil.
func InferAll(
	forward func(in ...*tensor.Tensor) []*tensor.Tensor, inputs ...*tensor.Tensor,
) []*tensor.Tensor {
	arena := core.Arena{Weak: true}
	defer arena.Sweep()
	aliases, leave := enter(inputs, core.NoGradMark(), core.InferenceMark(), core.ScopeMark(&arena))
	defer leave()
	return mapped(forward(aliases...), func(result *tensor.Tensor) *tensor.Tensor {
		if result.RequiresGrad() || inner.Of(result).IsWithheld() {
			result = result.Detach()
		}
		return Keep(result)
	})
}

// Autocast calls fn, in which matrix products, convolutions and attention compute in dtype,
// a 16-bit type, while parameters and their gradients stay float32. Norms, softmax and losses
// give float32. Under Float16 the backward pass computes in float32, so no loss needs scaling.
// Float32 turns mixed precision off again. The inputs serve as in [Without].
func Autocast(
	dtype tensor.DType, fn func(in ...*tensor.Tensor) error, inputs ...*tensor.Tensor,
) error {
	if !prim.DType(dtype).IsHalf() && dtype != tensor.Float32 {
		return core.NewError("Autocast",
			fmt.Errorf("computes in bfloat16, float16 or float32, not %v", dtype))
	}
	aliases, leave := enter(inputs, core.PrecisionMark(prim.DType(dtype)))
	defer leave()
	return fn(aliases...)
}

// AllowTF32 calls fn, in which a GPU may round the operands of float32 matrix products,
// convolutions and LSTMs to 10 bits of mantissa, for its tensor cores. Sums stay float32. An op's
// derivatives do as it did, wherever the backward pass runs. It is off by default, and the CPU
// ignores it. The inputs serve as in [Without].
func AllowTF32(allowed bool, fn func(in ...*tensor.Tensor) error, inputs ...*tensor.Tensor) error {
	aliases, leave := enter(inputs, core.TF32Mark(allowed))
	defer leave()
	return fn(aliases...)
}

// DetectNaN calls fn, in which every op checks its result, and so does every derivative in a
// backward pass through them. The first NaN ends fn, or that pass, with an [ErrNaN] that names
// the op and its file and line. This is slow. The inputs serve as in [Without].
func DetectNaN(fn func(in ...*tensor.Tensor) error, inputs ...*tensor.Tensor) (err error) {
	aliases, leave := enter(inputs, core.NaNMark())
	defer leave()
	if thrown := tensor.Try(func() { err = fn(aliases...) }); thrown != nil {
		return thrown
	}
	return err
}
