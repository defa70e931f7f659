package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// This file is the ops of taps.go on a back end that goes along all dimensions of a grid at once.

// kernelFor returns such a back end, if it takes t. Bags of embeddings, whose grid starts at
// dimension 0, stay composed: one thread would add up all the uses of a frequent row.
func (g tapGrid) kernelFor(t *Tensor) (prim.GridKernels, bool) {
	kernel, ok := fused[prim.GridKernels](t)
	return kernel, ok && g.first > 0 && len(g.axes) <= prim.MaxGridAxes && t.Numel() > 0
}

// isDilated picks out the pools whose transposed table would list every tap of every window.
func (g tapGrid) isDilated() bool {
	return slices.ContainsFunc(g.axes, func(taps *prim.Taps) bool { return taps.Step > 1 })
}

func (g tapGrid) outputLayout(t *Tensor) *prim.Layout {
	shape := g.shapeFrom(t.shape(), (*prim.Taps).Count)
	checkShape(shape)
	return rowMajor(shape)
}

func (g tapGrid) transposed() tapGrid {
	axes := make([]*prim.Taps, len(g.axes))
	for i, taps := range g.axes {
		axes[i] = taps.Transposed()
	}
	return tapGrid{g.first, axes}
}

func (t *Tensor) sumOverGrid(kernel prim.GridKernels, g tapGrid) *Tensor {
	y := result(t.DType(), g.outputLayout(t), t)
	kernel.SumOverGrid(y.operand(), t.contiguousOperand(), g.first, g.axes)
	spread := func(dy *Tensor, _ saved) *Tensor { return dy.sumOverGrid(kernel, g.transposed()) }
	return y.finishWith("SumTaps", g.attributes(), wrt(t, spread))
}

// largestOverGrid also fills places, unless that is nil. It records nothing.
func (t *Tensor) largestOverGrid(kernel prim.GridKernels, g tapGrid, places *Tensor) *Tensor {
	y := result(t.DType(), g.outputLayout(t), t)
	kernel.LargestOverGrid(y.operand(), places.operand(), t.contiguousOperand(), g.first, g.axes)
	return y
}
