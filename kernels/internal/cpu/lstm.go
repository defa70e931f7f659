package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.LSTMKernels = Backend

func matrixRow(v prim.View, row int) []float32 {
	return slice[float32](address(v, row*v.Shape[1]), v.Shape[1])
}

func gatesOf(v prim.View, row int) (input, forget, cell, output []float32) {
	gates, n := matrixRow(v, row), v.Shape[1]/4
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n:]
}

func (backend) LSTMCell(cell prim.LSTMCell, input, h prim.View) {
	parallel.For(h.Shape[0], costlyGrain/h.Shape[1], func(lo, hi int) {
		for row := lo; row < hi; row++ {
			gates, c, out := matrixRow(cell.Gates, row), matrixRow(cell.C, row), matrixRow(h, row)
			i, f, g, o := gatesOf(cell.Gates, row)
			simd.Add(gates, gates, matrixRow(input, row))
			simd.Sigmoid(i, i)
			simd.Sigmoid(f, f)
			simd.Tanh(g, g)
			simd.Sigmoid(o, o)
			simd.Mul(c, f, matrixRow(cell.OldC, row))
			simd.MulAdd(c, i, g, c)
			simd.Tanh(out, c)
			simd.Mul(out, out, o)
		}
	})
}

func (backend) LSTMCellBackward(cell prim.LSTMCell, grads prim.LSTMCellGrads) {
	parallel.For(cell.C.Shape[0], costlyGrain/cell.C.Shape[1], func(lo, hi int) {
		for row := lo; row < hi; row++ {
			i, f, g, o := gatesOf(cell.Gates, row)
			di, df, dg, do := gatesOf(grads.Gates, row)
			dh, dc := matrixRow(grads.H, row), matrixRow(grads.C, row)
			if grads.FromH.Present() {
				simd.Add(dh, dh, matrixRow(grads.FromH, row))
			}
			if grads.FromC.Present() {
				simd.Add(dc, dc, matrixRow(grads.FromC, row))
			}
			squashed, throughH := di, df // both are free until their own turn
			simd.Tanh(squashed, matrixRow(cell.C, row))
			simd.Mul(do, dh, squashed)
			simd.SigmoidBackward(do, do, o)
			simd.TanhBackward(throughH, dh, squashed)
			simd.MulAdd(dc, throughH, o, dc)

			simd.Mul(di, dc, g)
			simd.SigmoidBackward(di, di, i)
			simd.Mul(df, dc, matrixRow(cell.OldC, row))
			simd.SigmoidBackward(df, df, f)
			simd.Mul(dg, dc, i)
			simd.TanhBackward(dg, dg, g)
			simd.Mul(dc, dc, f)
		}
	})
}
