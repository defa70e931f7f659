package grad

import (
	"errors"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// Checkpoint returns fn(inputs...) but keeps none of the tensors that fn saves for
// backward. The backward pass runs fn again to get them, which trades time for memory.
//
// The second run repeats every draw from a tensor.Generator. It finds the buffers as the
// first run did, and its updates to them are undone. If its result differs all the same,
// the pass fails. The inputs must not be changed in place, by fn or before the pass. As in
// a [Scope], what is computed from them is released, except the result.
func Checkpoint(fn func(in ...*tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) *tensor.Tensor {
	outer := modeOf(inputs)
	if outer.NoGrad() {
		return fn(inputs...)
	}
	inputs = slices.Clone(inputs)
	precision, _ := outer.Precision()
	inferring := outer.Inferring()

	var first fingerprint
	tape, mark := core.NewTape(outer, rawAll(inputs), func(mark *core.Mark) (same bool) {
		defer core.Suspend()()
		marks := []*core.Mark{mark, core.GradMark(), core.PrecisionMark(precision)}
		if inferring {
			marks = append(marks, core.InferenceMark())
		}
		mode, leave := core.ModeOf().Enter(marks...)
		defer leave()
		out := fn(aliasesUnder(mode, inputs)...)
		return first.matches(fingerprintOf(out, mark.TakeIndices()))
	})

	var arena core.Arena
	aliases, leave := enter(inputs, mark, core.ScopeMark(&arena))
	defer leave()
	out := Keep(fn(aliases...))
	if err := tape.EndFirstRun(); err != nil {
		core.Fail(errors.Unwrap(err))
	}
	first = fingerprintOf(out, mark.TakeIndices())
	if !tape.Encloses() { // an inner checkpoint runs again from tensors of this one
		arena.Sweep()
	}
	return out
}

// Replaying reports whether the second run of a [Checkpoint] is under way, in the calling
// goroutine or for x, which may be nil. A layer asks before a side effect that is not the
// update of a tensor, such as counting in a Go variable.
func Replaying(x *tensor.Tensor) bool { return modeOf([]*tensor.Tensor{x}).Replaying() }
