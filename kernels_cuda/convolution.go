//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var _ prim.ConvKernels = (*device)(nil)

// A convolution is a matrix product of its filters and its patches, which have a row for each
// pixel of y with the taps of x that it reads.
type convolution struct {
	y, x    prim.View
	filters prim.View // [groups, out/groups, in/groups, rows, columns]
	window  prim.Window
}

func newConvolution(y, x, weight prim.View, w prim.Window) convolution {
	if y.Shape[2] == 1 && weight.Shape[2] == 1 { // a sequence stands upright, to be cut into bands
		upright := func(v prim.View) prim.View { return permuted(v, 0, 1, 3, 2) }
		y, x, weight = upright(y), upright(x), upright(weight)
		for _, pair := range []*[2]int{&w.Size, &w.Stride, &w.Padding, &w.Dilation} {
			pair[0], pair[1] = pair[1], pair[0]
		}
	}
	return convolution{y, x, split(weight, 0, x.Shape[1]/weight.Shape[1]), w}
}

func (c convolution) groups() int    { return c.filters.Shape[0] }
func (c convolution) pixels() int    { return c.y.Numel / c.y.Shape[1] }
func (c convolution) patchSize() int { return c.filters.Numel / c.y.Shape[1] }

// isPointwise reports whether each pixel of y reads just the same one of x.
func (c convolution) isPointwise() bool {
	w, ones := c.window, [2]int{1, 1}
	return w.Size == ones && w.Stride == ones && w.Padding == [2]int{} &&
		[2]int(c.x.Shape[2:]) == [2]int(c.y.Shape[2:])
}

// yRows returns the pixelRows that y is known to have.
func (c convolution) yRows() prim.View {
	rows, _ := pixelRows(c.y, c.groups())
	return rows
}

func (d *device) Conv(y, x, weight, bias prim.View, window prim.Window) {
	defer d.enter("Conv").leave()
	if c := newConvolution(y, x, weight, window); c.isDepthwise() {
		d.depthwise(c, bias)
	} else {
		d.convolve(c, bias)
	}
}

func (d *device) convolve(c convolution, bias prim.View) {
	y, mode, order := c.y, prim.Overwrite, c.patchOrder()
	c.y = d.roomInPixelRows(y)
	if bias.Present() && c.groups() > 1 { // a product would give each group the same bias
		d.copy(c.y, bias.With(perChannel(bias).Broadcast(y.Shape)))
		bias, mode = prim.View{}, prim.Accumulate
	}
	filters := prim.Transposed(d.filterRows(c, order))
	for piece, patches := range d.patches(c, order) {
		d.matMul(piece.yRows(), patches, filters, bias, mode)
	}
	d.copyIfApart(y, c.y)
}

func (d *device) ConvInputGrad(x, y, weight prim.View, window prim.Window) {
	defer d.enter("ConvInputGrad").leave()
	c := newConvolution(y, x, weight, window)
	// Reversed, it has patches of y. Otherwise it has the gradients of x's, in full precision.
	patchesAreSmaller := y.Shape[1]*y.DType.Size() <= x.Shape[1]*x.DType.Compute().Size()
	switch {
	case c.isDepthwise():
		d.depthwiseInputGrad(c)
	case c.isPointwise(), window.Stride == [2]int{1, 1} && patchesAreSmaller:
		d.convolve(c.reversed(), prim.View{})
	default:
		d.sumPatches(c)
	}
}

// reversed returns the convolution from y to x that is the transpose of c, whose stride is 1. Its
// taps run backward, which spares flipping the filters.
func (c convolution) reversed() convolution {
	w := c.window
	for axis := range 2 {
		w.Padding[axis], w.Dilation[axis] = -w.Padding[axis], -w.Dilation[axis]
	}
	return convolution{y: c.x, x: c.y, filters: permuted(c.filters, 0, 2, 1, 3, 4), window: w}
}

func (d *device) ConvWeightGrad(weight, x, y prim.View, window prim.Window) {
	defer d.enter("ConvWeightGrad").leave()
	c := newConvolution(y, x, weight, window)
	if c.isDepthwise() {
		d.depthwiseWeightGrad(c)
		return
	}
	c.y = d.inPixelRows(c.y)
	order := c.patchOrder()
	filters := order.of(c.filters)
	sums, mode := filters, prim.Overwrite
	for piece, patches := range d.patches(c, order) {
		if mode == prim.Overwrite {
			sums = d.roomForSums(filters, piece.pixels() < c.pixels())
		}
		rows, _ := merged(sums, 2, 4)
		d.matMul(rows, prim.Transposed(piece.yRows()), patches, prim.View{}, mode)
		mode = prim.Accumulate
	}
	d.copyIfApart(filters, sums)
}

// roomForSums returns filters if products can be written there, and otherwise a temporary. A sum
// of several products is not rounded to 16 bits on its way.
func (d *device) roomForSums(filters prim.View, several bool) prim.View {
	dtype := filters.DType
	if several {
		dtype = dtype.Compute()
	}
	if filters.Contiguous && dtype == filters.DType {
		return filters
	}
	return d.temporary(dtype, filters.Shape...)
}

// convolutionArgs is Convolution of convolution.cu.
type convolutionArgs struct {
	x, y, weight, bias  images
	window              prim.Window
	dtype               int
	tapStep, outputStep [2]int
	run, byTaps         int
}

func (c convolution) args() *convolutionArgs {
	args := &convolutionArgs{window: c.window, dtype: int(c.x.DType)}
	for axis, stride := range c.window.Stride {
		dilation := c.window.Dilation[axis]
		common := greatestCommonDivisor(stride, dilation)
		args.tapStep[axis], args.outputStep[axis] = stride/common, dilation/common
	}
	return args
}

func (c convolution) kernel(name string) kernel { return typed("convolution", name, c.x.DType) }

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
