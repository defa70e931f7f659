package cpu

import (
	"cmp"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/quant"
)

var (
	_ prim.BlockDecoder    = Backend
	_ prim.BlockEncoder    = Backend
	_ prim.BlockMultiplier = Backend
)

func quantized(b prim.Blocks, cols int) quant.Matrix {
	return quant.Matrix{
		Data: elements[byte](b.View), Rows: b.Shape[0], Cols: cols, Encoding: b.Encoding,
	}
}

func (backend) Decode(dst prim.View, src prim.Blocks) {
	quantized(src, dst.Shape[1]).Decode(elements[float32](dst))
}

// Encode widens a few rows at a time, so that a 16-bit weight is never whole in float32.
func (c backend) Encode(dst prim.Blocks, src prim.View) error {
	rows, cols, rowBytes := src.Shape[0], src.Shape[1], dst.Shape[1]
	grain, blocks := max(cheapGrain/cols, 1), elements[byte](dst.View)
	faults := make([]error, parallel.Chunks(rows, grain))
	parallel.For(rows, grain, func(lo, hi int) {
		wide := c.temporary(prim.RowMajor(hi-lo, cols), prim.Float32)
		defer c.Free(wide.Memory)
		c.Copy(wide, src.With(prim.NewLayout(wide.Shape, src.Strides, src.Offset+lo*src.Strides[0])))
		for i := lo; i < hi && faults[lo/grain] == nil; i++ {
			values := elements[float32](wide)[(i-lo)*cols:][:cols]
			faults[lo/grain] = quant.EncodeRow(blocks[i*rowBytes:], values, dst.Encoding)
		}
	})
	return cmp.Or(faults...)
}

func (backend) MultipliesBlocks(encoding prim.Encoding, rows int) bool {
	return encoding == prim.F16 || encoding == prim.BF16 || quant.Suits(encoding, rows)
}

func (c backend) LinearBlocks(dst, x prim.View, weight prim.Blocks, bias prim.View) {
	c.LinearBlocksThen(dst, x, weight, bias, prim.Epilogue{})
}

func (c backend) LinearBlocksThen(
	dst, x prim.View, weight prim.Blocks, bias prim.View, then prim.Epilogue,
) {
	in := x.Shape[len(x.Shape)-1]
	if floats, ok := weight.Floats(); ok {
		rows, out := x.Numel/in, floats.Shape[0]
		if then.Residual.Present() {
			then.Residual = oneMatrix(then.Residual, rows, out)
		}
		c.MatMulThen(oneMatrix(dst, rows, out), oneMatrix(x, rows, in),
			prim.Transposed(oneMatrix(floats, out, in)), bias, then)
		return
	}
	quant.Linear{
		Out: elements[float32](dst), X: elements[float32](x), Weight: quantized(weight, in),
		Bias: floatsIfPresent(bias), Residual: floatsIfPresent(then.Residual),
		Activation: activationOf(then),
	}.Run()
}

func floatsIfPresent(v prim.View) []float32 {
	if !v.Present() {
		return nil
	}
	return elements[float32](v)
}

// oneMatrix returns the contiguous v as a batch [1, rows, cols].
func oneMatrix(v prim.View, rows, cols int) prim.View {
	return v.With(prim.LayoutOf([]int{1, rows, cols}, []int{rows * cols, cols, 1}, v.Offset))
}
