package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A gradient is that of a trainable parameter, and what had happened to it when it was
// taken. The parameter is not told that a user has seen it, so that ZeroGrad can reuse
// the memory: it must not be kept.
type gradient struct {
	*tensor.Tensor
	core.GradState
	parameter *grad.Parameter
}

func leafOf(p *grad.Parameter) *core.Leaf { return inner.Of(p.Stored()).Leaf() }

func gradientOf(p *grad.Parameter) (g gradient, ok bool) {
	t := inner.Public(inner.Of(p.Stored()).BorrowGrad())
	if t == nil || !p.Trainable() {
		return gradient{}, false
	}
	return gradient{inner.Unmarked(t), leafOf(p).GradState(), p}, true
}

func gradientsOf(model module.Module) (gradients []gradient) {
	for _, p := range module.Parameters(model) {
		if g, ok := gradientOf(p); ok {
			gradients = append(gradients, g)
		}
	}
	return gradients
}

func tensorsOf(gradients []gradient) []*tensor.Tensor {
	tensors := make([]*tensor.Tensor, len(gradients))
	for i, g := range gradients {
		tensors[i] = g.Tensor
	}
	return tensors
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// measure returns the joint L2 norm of gradients, and notes each one's own in it and in its
// leaf. It reads them once, and waits once for each device and precision.
func measure(gradients []gradient) (joint float64) {
	groups := map[tensor.Factory][]*gradient{}
	for i := range gradients {
		where := tensor.Factory{DType: tensor.Float32, Device: gradients[i].Device()}
		if gradients[i].DType() == tensor.Float64 {
			where.DType = tensor.Float64
		}
		groups[where] = append(groups[where], &gradients[i])
	}
	for where, group := range groups {
		sums := where.Zeros(len(group))
		sumSquaresOfAll(sums, group)
		for i, sum := range tensor.ToSlice[float64](sums) {
			g := group[i]
			if g.Norm = math.Sqrt(sum); math.IsInf(sum, 0) {
				g.Norm = normOfHuge(g.Tensor)
			}
			leafOf(g.parameter).NoteNorm(g.Norm)
		}
	}
	for _, g := range gradients {
		joint = math.Hypot(joint, g.Norm)
	}
	return joint
}

func sumSquaresOfAll(sums *tensor.Tensor, group []*gradient) {
	lists, ok := listKernels(sums)
	if !ok || slices.ContainsFunc(group, func(g *gradient) bool { return !g.DType().IsFloat() }) {
		for i, g := range group {
			sumSquares(sums, i, g.Tensor)
		}
		return
	}
	all := make([]prim.View, len(group))
	for i, g := range group {
		all[i] = inner.Of(g.Tensor).View()
	}
	lists.SumSquaresOfAll(inner.Of(sums).View(), all)
}

// sumSquares sets sums[at] to the sum of the squares of g.
func sumSquares(sums *tensor.Tensor, at int, g *tensor.Tensor) {
	wide := inner.Of(g.To(sums.DType()))
	// A gradient has no gaps, so it can be read as one run in any order.
	flat := wide.View().With(prim.RowMajor(g.Numel()).At(wide.Layout().Offset))
	wide.Backend().Reduce(prim.SumSquares, inner.Of(sums).View().With(prim.RowMajor(1).At(at)), flat)
	if isHalf(g) {
		wide.Storage().Release()
	}
}

// normOfHuge returns the norm of a gradient whose squares overflow. It is infinite only
// if an element is.
func normOfHuge(g *tensor.Tensor) float64 {
	largest := g.Abs().Amax().Item()
	if !isFinite(largest) {
		return largest
	}
	relative := g.To(tensor.Float64).DivScalar(largest).Square().Sum().Item()
	return min(largest*math.Sqrt(relative), math.MaxFloat64)
}

func needPositive(what string, v float64) {
	if !(v > 0) {
		core.Fail(fmt.Errorf("%s must be positive, not %v", what, v))
	}
}

// ClipGradNorm scales the gradients of model, if need be, so that their joint L2 norm
// is at most limit. It returns the norm from before, as a scalar on the model's device.
// If a gradient is not finite it changes none, and [Optimizer.Step] refuses them.
func ClipGradNorm(model module.Module, limit float64) *tensor.Tensor {
	needPositive("the limit", limit)
	gradients := gradientsOf(model)
	norm := jointNorm(model, gradients)
	if len(gradients) == 0 {
		return tensor.Factory{}.Full(norm)
	}
	if scale := limit / (norm + 1e-6); isFinite(norm) && scale < 1 {
		shrink(tensorsOf(gradients), scale)
		for _, g := range gradients {
			leafOf(g.parameter).NoteNorm(g.Norm * scale)
		}
	}
	result := gradients[0].Factory()
	if result.DType != tensor.Float64 {
		result.DType = tensor.Float32
	}
	return result.Full(norm)
}

// shrink multiplies all by scale, in two steps if that is too small for a float32.
func shrink(all []*tensor.Tensor, scale float64) {
	if scale < 1e-30 {
		scale = math.Sqrt(scale)
		scaleAll(all, scale)
	}
	scaleAll(all, scale)
}

// ClipGradValue limits each element of the gradients of model to [-limit, limit].
// If a gradient is not finite it changes none, and [Optimizer.Step] refuses them.
func ClipGradValue(model module.Module, limit float64) {
	needPositive("the limit", limit)
	gradients := gradientsOf(model)
	if !isFinite(jointNorm(model, gradients)) {
		return
	}
	clampAll(tensorsOf(gradients), limit)
	for _, g := range gradients {
		leafOf(g.parameter).NoteNorm(g.Norm)
	}
}
