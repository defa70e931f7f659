// Package grad differentiates tensor programs and defines [Parameter].
//
// Ops on a tensor that needs a gradient are recorded as they run. [Backward] adds
// the gradient of a loss to each parameter that it reaches, and [Of] returns the
// gradients of chosen inputs instead. With [CreateGraph] either can be
// differentiated again. [Function] adds an op with its own derivative, and
// [Check] compares any derivative with finite differences.
//
// # Modes
//
// [Without], [With], [Infer], [Autocast], [AllowTF32], [DetectNaN] and [Checkpoint] each call a
// function in a mode. The mode covers all that the function computes in the calling goroutine. The
// function also gets marked aliases of the call's inputs, which bring the mode to any worker
// that they or their results are handed to. Other goroutines are not affected, so one can
// serve while another trains. [Scope] reuses the memory of what is computed from its inputs.
//
// # In-place ops
//
// Writing through a view rewrites the history of its base, and every other view
// follows. If a backward pass needs a tensor that has since been changed, it
// returns [ErrChanged] with the op that saved it and the line that changed it.
package grad
