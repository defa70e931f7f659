package losses

import (
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// pathSums returns [steps+1, batch, states]: the log-probability of being in each state after so
// many steps. In a step a path stays in its state, moves to the next, or skips a blank.
func pathSums(emitted, mayStart, maySkip *tensor.Tensor) *tensor.Tensor {
	kernel, ok := inner.Of(emitted).Backend().(prim.PathKernels)
	if !ok || inner.Of(emitted).Mode().Traced() {
		return composedPathSums(emitted, mayStart, maySkip)
	}
	view := func(t *tensor.Tensor) prim.View { return inner.Of(t.Detach().Contiguous()).View() }
	describe := func(sums, maySkip *tensor.Tensor) prim.Paths {
		return prim.Paths{Sums: view(sums), MaySkip: view(maySkip), Never: never}
	}
	inputs := op.List(emitted, mayStart, maySkip)
	shape := emitted.Shape()
	shape[0]++
	sums := op.Result(tensor.Float64, shape, inputs...)
	inner.Of(sums).Backend().Copy(view(sums).With(view(mayStart).RowMajor()), view(mayStart))
	kernel.SumPaths(describe(sums, maySkip), view(emitted))
	op.Op{
		Name: "PathSums", Inputs: inputs, Saved: op.List(emitted, mayStart, maySkip, sums),
		Gradients: func(grads, saved []*tensor.Tensor) []*tensor.Tensor {
			emitted, maySkip, sums := saved[0], saved[2], saved[3]
			dEmitted := op.Result(tensor.Float64, emitted.Shape(), grads[0])
			kernel.SumPathsGrad(describe(sums, maySkip), view(dEmitted), view(grads[0]))
			return op.List(dEmitted, nil, nil)
		},
		Composition: func(in []*tensor.Tensor) []*tensor.Tensor {
			return op.List(composedPathSums(in[0], in[1], in[2]))
		},
	}.Finish(sums)
	return sums
}

func composedPathSums(emitted, mayStart, maySkip *tensor.Tensor) *tensor.Tensor {
	sums, states := op.List(mayStart), emitted.Size(2)
	for step, here := range emitted.Unbind(0) {
		stay := sums[step]
		shifted := stay.PadValue(never, 2, 0)
		move, skip := shifted.Narrow(1, 1, states), shifted.Narrow(1, 0, states).Add(maySkip)
		sums = append(sums, stay.LogAddExp(move).LogAddExp(skip).Add(here))
	}
	return tensor.Stack(0, sums...)
}
