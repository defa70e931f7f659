package losses

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// CTCOptions adjust CTC. The zero value gives PyTorch's defaults.
type CTCOptions struct {
	Blank int // the class that stands for no label
	// ZeroInfinity makes the loss 0, and not +Inf, for an input that is too short for its target.
	ZeroInfinity bool
	// Reduction's mean divides each loss by the length of its target first.
	Reduction tensor.Reduction
}

// never stands for log(0). With -Inf the derivatives of impossible paths would be NaN.
const never = -1e30

// roundingSlack is how far above 0 rounding may have left a log-probability.
const roundingSlack = 1e-3

// CTC returns the connectionist temporal classification loss: minus the log-probability of all
// ways to spread each target over its input's steps. The input is [steps, batch, classes], or
// [steps, classes] for one sequence. The integer targets are [batch, longest], or a vector of one
// after another. It waits for the device, to read them.
//
// The input must come from LogSoftmax, so a positive value is refused. As in PyTorch, its gradient
// has a term that is only right after passing through that.
func CTC(
	logProbabilities, targets *tensor.Tensor, inputLengths, targetLengths []int, o CTCOptions,
) *tensor.Tensor {
	op.NeedFloat(logProbabilities)
	x := logProbabilities
	if x.Rank() == 2 {
		x = x.Unsqueeze(1)
	}
	checkInputLengths(x, inputLengths, o.Blank)
	labels := labelsOf(x, targets, targetLengths, o.Blank)
	lengths := onDeviceOf(x, inputLengths)
	steps := lengths.Factory().Arange(0, float64(x.Size(0)), 1).View(-1, 1, 1)
	unpadded := op.Wide(x).MaskedFill(steps.Ge(lengths.Unsqueeze(1)), never)
	if largest := unpadded.Detach().Amax().Item(); largest > roundingSlack {
		op.Failf(op.List(logProbabilities),
			"a log-probability is %.3g, which is above 0; call LogSoftmax on the logits", largest)
	}
	terms := logLikelihoods(x, lengths, labels, o.Blank).Neg().To(unpadded.DType())

	if terms.RequiresGrad() {
		mass := unpadded.Exp().Sum(0, 2)
		terms = terms.Add(mass.Sub(mass.Detach()))
	}
	impossible := math.Inf(1)
	if o.ZeroInfinity {
		impossible = 0
	}
	terms = terms.MaskedFill(terms.GtScalar(-never/2), impossible)
	if o.Reduction == tensor.ReduceMean {
		terms = terms.Div(onDeviceOf(x, targetLengths).ClampMin(1))
	}
	if logProbabilities.Rank() == 2 {
		terms = terms.Squeeze(0)
	}
	return reduced(terms, o.Reduction, logProbabilities)
}

func onDeviceOf(x *tensor.Tensor, values []int) *tensor.Tensor {
	return tensor.FromSlice(values).ToDevice(x.Device()).MarkedLike(x)
}

func checkInputLengths(x *tensor.Tensor, lengths []int, blank int) {
	operands := []*tensor.Tensor{x}
	switch {
	case x.Rank() != 3 || x.Numel() == 0:
		op.Failf(operands, "needs log-probabilities [steps, batch, classes] or [steps, classes]")
	case len(lengths) != x.Size(1) || slices.Min(lengths) < 0 || slices.Max(lengths) > x.Size(0):
		op.Failf(operands,
			"needs %d input lengths from 0 to %d, not %v; the steps come before the batch",
			x.Size(1), x.Size(0), lengths)
	case blank < 0 || blank >= x.Size(2):
		op.Failf(operands, "the blank %d is not among %d classes", blank, x.Size(2))
	}
}

// labelsOf checks the targets for the input x, and returns each sequence's.
func labelsOf(x, targets *tensor.Tensor, lengths []int, blank int) [][]int64 {
	needClasses(targets)
	operands, batch, padded := []*tensor.Tensor{x, targets}, x.Size(1), targets.Rank() == 2
	if len(lengths) != batch || targets.Rank() != 1 && (!padded || targets.Size(0) != batch) {
		op.Failf(operands,
			"needs %d target lengths, and targets [%[1]d, longest] or in one vector", batch)
	}
	rest, labels := tensor.ToSlice[int64](targets), make([][]int64, batch)
	for i, length := range lengths {
		room := length
		if padded {
			room = targets.Size(1)
		}
		if length < 0 || length > room || room > len(rest) {
			op.Failf(operands, "the target lengths %v do not fit the targets", lengths)
		}
		labels[i], rest = rest[:length], rest[room:]
		for _, label := range labels[i] {
			if label < 0 || label >= int64(x.Size(2)) || label == int64(blank) {
				op.Failf(operands,
					"target %d holds %d, but a label is one of %d classes and not the blank, %d",
					i, label, x.Size(2), blank)
			}
		}
	}
	if len(rest) > 0 {
		op.Failf(operands, "the target lengths %v leave %d targets over", lengths, len(rest))
	}
	return labels
}

// A lattice has a state for each label of a target, and one for a blank before, between and after
// them. All its tensors are [batch, states]; all but the classes hold 0 for yes and never for no.
type lattice struct{ classes, mayStart, maySkip, mayEnd *tensor.Tensor }

func newLattice(x *tensor.Tensor, labels [][]int64, blank int) lattice {
	states := 1
	for _, target := range labels {
		states = max(states, 2*len(target)+1)
	}
	size := len(labels) * states
	classes := slices.Repeat([]int64{int64(blank)}, size)
	start := slices.Repeat([]float64{never}, size)
	skip, end := slices.Clone(start), slices.Clone(start)
	for i, target := range labels {
		first, last := i*states, i*states+2*len(target)
		start[first], end[last], end[max(last-1, first)] = 0, 0, 0
		for k, label := range target {
			classes[first+2*k+1] = label
			if k == 0 || label != target[k-1] { // a repeated label needs the blank between
				skip[first+2*k+1] = 0
			}
		}
	}
	like := func(values []float64) *tensor.Tensor {
		return tensor.FromSlice(values, -1, states).ToDevice(x.Device()).MarkedLike(x)
	}
	return lattice{
		classes:  tensor.FromSlice(classes, -1, states).ToDevice(x.Device()),
		mayStart: like(start), maySkip: like(skip), mayEnd: like(end),
	}
}

// logLikelihoods sums over paths. The sums are float64, since the gradient comes from their small
// differences.
func logLikelihoods(x, lengths *tensor.Tensor, labels [][]int64, blank int) *tensor.Tensor {
	l := newLattice(x, labels, blank)
	states := l.classes.Size(1)
	emitted := x.Gather(2, l.classes.Expand(x.Size(0), -1, -1)).To(tensor.Float64).ClampMin(never)
	sums := pathSums(emitted, l.mayStart, l.maySkip)
	last := sums.Gather(0, lengths.View(1, -1, 1).Expand(1, -1, states))
	return last.Squeeze(0).Add(l.mayEnd).LogSumExp(1)
}
