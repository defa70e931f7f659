//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func (r *trial) oneOf(values ...int) int { return values[r.IntN(len(values))] }

// imageLayout is often channels-last, which kernels take a Pack at a time, and else as other says.
func (r *trial) imageLayout(other func(...int) *prim.Layout, shape ...int) *prim.Layout {
	if r.IntN(2) == 0 {
		return prim.ChannelsLast(shape...).At(r.oneOf(0, 0, 0, 1, 4))
	}
	return other(shape...)
}

// A geometry is the shapes of one convolution.
type geometry struct {
	x, weight, y []int
	window       prim.Window
}

func (r *trial) geometry() geometry {
	batch, groups := 1+r.IntN(3), r.oneOf(1, 1, 1, 2, 3, 4)
	in, out := r.oneOf(1, 1, 3, 4, 8), r.oneOf(1, 2, 4, 9)
	g := geometry{
		x: []int{batch, groups * in}, y: []int{batch, groups * out},
		weight: []int{groups * out, in},
	}
	w, kind := &g.window, r.IntN(6)
	for axis := range 2 {
		w.Size[axis], w.Stride[axis] = r.oneOf(1, 2, 3, 3, 4), r.oneOf(1, 1, 1, 2, 2, 3, 4)
		w.Padding[axis], w.Dilation[axis] = r.oneOf(0, 0, 1, 1, 5), r.oneOf(1, 1, 1, 2, 3, 6)
		count := 1 + r.IntN(6)
		// x may end anywhere, as it does with a transposed convolution's padding of its output.
		length := max(w.At(axis, count-1, w.Size[axis]-1)+1-w.Padding[axis]+r.IntN(3), 1)
		if pointwise, sequence := kind == 0, kind == 1 && axis == 0; pointwise || sequence {
			w.Size[axis], w.Stride[axis], w.Padding[axis] = 1, 1, 0
			count = 1 + (count-1)*flag(pointwise)
			length = count
		}
		g.x, g.y, g.weight = append(g.x, length), append(g.y, count), append(g.weight, w.Size[axis])
	}
	return g
}

// compareConvolution asks for equal values. Its sums are exact in float32, so a 16-bit result
// shows whether it was rounded more than once.
func (r *trial) compareConvolution(g geometry, dtype prim.DType) {
	r.Helper()
	r.slack = 0
	source := func(shape []int) prim.View {
		return r.filled(r.imageLayout(r.source, shape...), dtype)
	}
	result := func(shape []int) prim.View {
		return r.wild(r.imageLayout(r.strided, shape...), dtype)
	}
	var bias prim.View
	if r.IntN(2) == 0 {
		bias = r.filled(r.source(g.y[1]), dtype)
	}
	r.compare(g, func(b kernels.Backend, v []prim.View) {
		b.(prim.ConvKernels).Conv(v[0], v[1], v[2], v[3], g.window)
	}, result(g.y), source(g.x), source(g.weight), bias)
	r.compare(g, func(b kernels.Backend, v []prim.View) {
		b.(prim.ConvKernels).ConvInputGrad(v[0], v[1], v[2], g.window)
	}, result(g.x), source(g.y), source(g.weight))
	r.compare(g, func(b kernels.Backend, v []prim.View) {
		b.(prim.ConvKernels).ConvWeightGrad(v[0], v[1], v[2], g.window)
	}, result(g.weight), source(g.x), source(g.y))
}

func TestConvolution(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range floats {
		for range 80 {
			r.compareConvolution(r.geometry(), dtype)
		}
	}
}

func TestConvolutionInPieces(t *testing.T) {
	r := newTrial(t)
	defer func(bytes int) { patchBytes = bytes }(patchBytes)
	for _, dtype := range floats {
		for range 40 {
			patchBytes = r.oneOf(1, 500, 2000, 8000)
			r.compareConvolution(r.geometry(), dtype)
		}
	}
}

// Only this many patches are written in runs, and by taps whatever the order of the filters.
func TestLargeConvolution(t *testing.T) {
	r := newTrial(t)
	defer func(elements int) { manyPatches = elements }(manyPatches)
	manyPatches, r.slack = 1<<20, 0
	w := prim.Window{
		Size: [2]int{5, 5}, Stride: [2]int{1, 1}, Padding: [2]int{2, 2}, Dilation: [2]int{1, 1},
	}
	x := r.filled(prim.ChannelsLast(3, 12, 49, 51), prim.Float32)
	y := r.filled(prim.ChannelsLast(3, 2, 49, 51), prim.Float32)
	r.compare(w, func(b kernels.Backend, v []prim.View) {
		b.(prim.ConvKernels).Conv(v[0], v[1], v[2], prim.View{}, w)
	}, y, x, r.filled(prim.RowMajor(2, 12, 5, 5), prim.Float32))
}

func TestPatchesStayWithinTheirBound(t *testing.T) {
	w := prim.Window{Size: [2]int{1, 9}, Stride: [2]int{1, 2}, Dilation: [2]int{1, 1}}
	view := func(shape ...int) prim.View { return prim.View{Layout: prim.ChannelsLast(shape...)} }
	const length, pixelBytes = 1 << 26, 9 * 64 * 4
	c := newConvolution(view(3, 64, 1, length), view(3, 64, 1, 2*length+7), view(64, 64, 1, 9), w)
	for _, bands := range []func(convolution, int) []convolution{
		convolution.outputBands, convolution.inputBands,
	} {
		for _, piece := range c.cut(pixelBytes, bands) {
			if bytes := piece.pixels() * pixelBytes; bytes > patchBytes+w.Size[1]*pixelBytes {
				t.Fatalf("a piece of a long sequence has patches of %d bytes", bytes)
			}
		}
	}
}
