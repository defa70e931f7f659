package prim

// Paths describes the walks through a lattice that the CTC loss adds up. In each step a path stays
// in its state, moves to the next, or skips one. All operands are contiguous, in Float64, and hold
// the logarithms of probabilities.
type Paths struct {
	// Sums [steps+1, batch, states] is the probability of being in a state after so many steps.
	Sums View
	// MaySkip [batch, states] is added for a path that comes to a state by skipping.
	MaySkip View
	// Never stands for the logarithm of 0.
	Never float64
}

// PathKernels take all steps in one call.
type PathKernels interface {
	// SumPaths fills Sums from its first row and from emitted [steps, batch, states], which is
	// added for being in a state at a step.
	SumPaths(paths Paths, emitted View)
	// SumPathsGrad sets the gradient of emitted from that of Sums.
	SumPathsGrad(paths Paths, dEmitted, dSums View)
}
