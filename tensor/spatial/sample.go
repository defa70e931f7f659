package spatial

import (
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// An Edge says what GridSample finds outside an image: PyTorch's padding_mode.
type Edge uint8

// The edges.
const (
	Zeros      = Edge(prim.EdgeZeros)
	Border     = Edge(prim.EdgeBorder)     // the nearest pixel
	Reflection = Edge(prim.EdgeReflection) // mirror images
)

// A SampleMode says how GridSample reads between pixels.
type SampleMode uint8

// The modes. Bilinear is also trilinear.
const (
	Bilinear SampleMode = iota
	Nearest
	Bicubic
)

var tapsOfMode = [...]int{Nearest: 1, Bilinear: 2, Bicubic: 4}

// SampleOptions are the settings of GridSample. The zero value gives PyTorch's defaults.
type SampleOptions struct {
	Mode SampleMode
	Edge Edge
	// AlignCorners puts -1 and 1 at the centres of the outermost pixels instead of their edges.
	AlignCorners bool
}

// GridSample reads the images x [batch, channels, height, width] at the points of grid
// [batch, rows, columns, 2], and returns [batch, channels, rows, columns]. A point is (x, y), each
// from -1 to 1. Volumes and their grids have a depth before the height, and points (x, y, z).
func GridSample(x, grid *tensor.Tensor, o SampleOptions) *tensor.Tensor {
	op.NeedFloat(x, grid)
	operands, dims := []*tensor.Tensor{x, grid}, x.Rank()-2
	images, points := op.Wide(x), op.Wide(grid)
	switch {
	case dims < 1 || dims > 3 || grid.Rank() != x.Rank() ||
		grid.Size(0) != x.Size(0) || grid.Size(-1) != dims:
		op.Failf(operands, "needs images [batch, channels, height, width] and a grid "+
			"[batch, rows, columns, 2], or both with a depth and a grid that ends in 3")
	case slices.Contains(x.Shape()[2:], 0):
		op.Failf(operands, "needs at least one pixel")
	case images.DType() != points.DType():
		op.Failf(operands, "the grid needs the input's dtype; convert it with To")
	case o.Mode > Bicubic || o.Edge > Reflection:
		op.Failf(operands, "there is no mode %d, or no edge %d", o.Mode, o.Edge)
	}
	points = points.Flatten(1, -2)
	var y *tensor.Tensor
	kernel, ok := inner.Of(x).Backend().(prim.SamplingKernels)
	if ok && x.Numel() > 0 && grid.Numel() > 0 {
		y = o.fused(kernel, images.Contiguous(), points.Contiguous())
	} else {
		y = o.composed(images, points)
	}
	return op.NarrowedLike(y.Unflatten(2, grid.Shape()[1:1+dims]...), x)
}

func (o SampleOptions) fused(kernel prim.SamplingKernels, x, grid *tensor.Tensor) *tensor.Tensor {
	describe := func(x, grid *core.Tensor) prim.Sampling {
		return prim.Sampling{
			X: x.View(), Grid: grid.View(),
			Taps: tapsOfMode[o.Mode], Edge: prim.Edge(o.Edge), AlignCorners: o.AlignCorners,
		}
	}
	inputs := op.Inner(x, grid)
	mode, layout := core.Meet(inputs...), prim.RowMajor(x.Size(0), x.Size(1), grid.Size(1))
	y := core.New(inputs[0].Backend(), inputs[0].DType(), layout, mode)
	kernel.Sample(describe(inputs[0], inputs[1]), y.View())
	joint := &core.Joint{
		Gradients: func(grads, saved []*core.Tensor, wanted []bool) []*core.Tensor {
			g := inner.Of(inner.Public(grads[0]).Contiguous())
			d, views := make([]*core.Tensor, 2), [2]prim.View{}
			for i, input := range saved {
				if wanted[i] {
					d[i] = core.New(g.Backend(), g.DType(), input.Layout().RowMajor(), g.Mode())
					views[i] = d[i].View()
				}
			}
			kernel.SampleGrad(describe(saved[0], saved[1]), views[0], views[1], g.View())
			return d
		},
		Composition: func(in []*core.Tensor) []*core.Tensor {
			return op.Inner(o.composed(inner.Public(in[0]), inner.Public(in[1])))
		},
	}
	attributes := []core.Attribute{
		{Name: "mode", Ints: []int{int(o.Mode)}}, {Name: "edge", Ints: []int{int(o.Edge)}},
		{Name: "align_corners", Ints: []int{0}},
	}
	if o.AlignCorners {
		attributes[2].Ints[0] = 1
	}
	core.FinishJoint("GridSample", attributes, mode, []*core.Tensor{y}, inputs, inputs, joint)
	return inner.Public(y)
}

// AffineGrid returns the grid for [GridSample] that transforms images by the matrices theta
// [batch, 2, 3], for a size of rows and columns, or volumes by [batch, 3, 4], for a size of three.
// Of the options it reads AlignCorners, so give both calls the same.
func AffineGrid(theta *tensor.Tensor, size []int, o SampleOptions) *tensor.Tensor {
	op.NeedFloat(theta)
	dims := len(size)
	if dims < 1 || dims > 3 || slices.Min(size) <= 0 ||
		theta.Rank() != 3 || theta.Size(1) != dims || theta.Size(2) != dims+1 {
		op.Failf([]*tensor.Tensor{theta},
			"needs matrices [batch, 2, 3] and a positive size of rows and "+
				"columns, or [batch, 3, 4] and a size of three, not %v", size)
	}
	wide := op.Wide(theta)
	grid := wide.Select(2, dims)
	for d, count := range slices.Backward(size) { // the grid is [batch, the later points · dims]
		end := 1 - 1/float64(count)
		if o.AlignCorners && count > 1 {
			end = 1
		}
		slopes := wide.Select(2, dims-1-d).Repeat(1, grid.Size(1)/dims).Unsqueeze(1)
		steps := wide.Factory().Linspace(-end, end, count).Unsqueeze(1)
		grid = steps.Mul(slopes).AddInPlace(grid.Unsqueeze(1)).Flatten(1, 2)
	}
	return op.NarrowedLike(grid.Unflatten(1, append(slices.Clone(size), dims)...), theta)
}
