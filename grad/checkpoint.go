package grad

import (
	"errors"
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Checkpoint returns fn(inputs...) but keeps none of the tensors that fn saves for
// backward. The backward pass runs fn again to get them, which trades time for memory.
//
// The second run repeats every draw from a tensor.Generator. It finds the buffers as the
// first run did, and its updates to them are undone. If its result differs all the same,
// the pass fails. The inputs must not be changed in place, by fn or before the pass. As in
// a [Scope], what is computed from them is released, except the result.
func Checkpoint(
	fn func(in ...*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor,
) *tensor.Tensor {
	outer := modeOf(inputs)
	if outer.NoGrad() {
		return fn(inputs...)
	}
	inputs = slices.Clone(inputs)
	precision, _ := outer.Precision()
	inferring, tf32 := outer.Inferring(), outer.AllowsTF32()

	tape, mark := core.NewTape(outer, innerAll(inputs), project, func(mark *core.Mark) *core.Tensor {
		defer core.Suspend()()
		marks := []*core.Mark{mark, core.GradMark(), core.PrecisionMark(precision), core.TF32Mark(tf32)}
		if inferring {
			marks = append(marks, core.InferenceMark())
		}
		mode, leave := core.ModeOf().Enter(marks...)
		defer leave()
		return inner.Of(fn(aliasesUnder(mode, inputs)...))
	})

	var arena core.Arena
	aliases, leave := enter(inputs, mark, core.ScopeMark(&arena))
	defer leave()
	out := Keep(fn(aliases...))
	if out == nil {
		core.Fail(errors.New("the function returned nil"))
	}
	if err := tape.EndFirstRun(inner.Of(out)); err != nil {
		core.Fail(errors.Unwrap(err))
	}
	if !tape.Encloses() { // an inner checkpoint runs again from tensors of this one
		arena.Sweep()
	}
	return out
}

// Replaying reports whether the second run of a [Checkpoint] is under way, in the calling
// goroutine or for x, which may be nil. A layer asks before a side effect that is not the
// update of a tensor, such as counting in a Go variable.
func Replaying(x *tensor.Tensor) bool { return modeOf([]*tensor.Tensor{x}).Replaying() }

// project is the core.Projection of checkpoints. The first row is for the ordinary elements of
// t and the second for the extreme ones. Those count by their logarithm, so that an infinity,
// or a logit masked by -1e9, neither hides the others nor moves unnoticed.
func project(t *core.Tensor) (sums *core.Tensor) {
	defer core.Suspend()()
	const extreme, forNaN = 1e3, 200
	_ = Scope(func(in ...*tensor.Tensor) error { // the function returns no error
		x := pairs(in[0]).To(tensor.Float32)
		random := x.Factory()
		random.Generator = tensor.NewGenerator(0)
		weights := random.Uniform(-1, 1, x.Shape()...)

		size := x.Abs()
		ordinary := size.LtScalar(extreme)
		logarithm := size.Clamp(1, math.MaxFloat32).Log().Mul(x.Sign()).MaskedFill(x.IsNaN(), forNaN)
		var rows []*tensor.Tensor
		for _, part := range []*tensor.Tensor{x.MaskedFill(ordinary.LogicalNot(), 0), logarithm.MaskedFill(ordinary, 0)} {
			part = part.Mul(weights)
			rows = append(rows, tensor.Stack(0, part.Sum(), part.Square().Sum()))
		}
		sums = inner.Of(Keep(tensor.Stack(0, rows...)))
		return nil
	}, inner.Public(t.Detached(nil)))
	return sums
}
