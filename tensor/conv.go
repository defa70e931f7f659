package tensor

import "github.com/strut/strut/internal/prim"

// ConvOptions are the settings of Conv1d and Conv2d. Each slice holds one value for all spatial
// dimensions or one for each; left out, it has PyTorch's default.
type ConvOptions struct {
	Stride   []int // 1 by default
	Padding  []int // zeros on each side, none by default
	Dilation []int // the distance between taps, 1 by default
	Groups   int   // that the channels are split into; 0 means 1
	// SamePadding pads so that the output is as large as the input, with the odd zero at the end.
	// It needs a stride of 1.
	SamePadding bool
}

// ConvTransposeOptions are the settings of ConvTranspose2d: those of the convolution that it
// is the transpose of.
type ConvTransposeOptions struct {
	Stride, Padding, Dilation []int
	Groups                    int
	// OutputPadding lengthens the output at its end. It is less than the stride or the dilation.
	OutputPadding []int
}

// Conv1d is Conv2d for t [batch, in, length] or [in, length], and a weight [out, in/groups, size].
func (t *Tensor) Conv1d(weight, bias *Tensor, options ConvOptions) *Tensor {
	if t.Rank() != 2 && t.Rank() != 3 || t.Size(-1) == 0 || weight.Rank() != 3 {
		failf([]*Tensor{t, weight}, "needs an input [batch, in, length] or [in, length], and a weight [out, in/groups, size]")
	}
	return t.Unsqueeze(-2).conv(1, weight.Unsqueeze(2), bias, options, Epilogue{}).Squeeze(-2)
}

// Conv2d slides weight [out, in/groups, rows, columns] over t [batch, in, height, width]
// or [in, height, width], and adds bias [out], which may be nil. As in PyTorch, the
// weight is not flipped.
//
// The result is stored channels-last, which is what the next convolution is fastest on. To flatten
// it use Flatten or Reshape, not View.
func (t *Tensor) Conv2d(weight, bias *Tensor, options ConvOptions) *Tensor {
	return t.conv(2, weight, bias, options, Epilogue{})
}

func (t *Tensor) conv(axes int, weight, bias *Tensor, o ConvOptions, then Epilogue) *Tensor {
	lower(&t, &weight, &bias)
	return t.onImages(func(x *Tensor) *Tensor {
		groups := convGroups(o.Groups, t, weight)
		if in := weight.Size(1) * groups; x.Size(1) != in {
			failf([]*Tensor{t, weight}, "the input has %d channels, but the weight takes %d in %d group(s); "+
				"channels come right after the batch, so Permute an input that has them last",
				x.Size(1), in, groups)
		}
		w := t.slidingWindow(axes, [2]int(weight.shape()[2:]),
			[2]int{1, 1}, o.Stride, o.Padding, o.Dilation)
		shape := x.shapeWith(1, weight.Size(0))
		if o.SamePadding && (w.Stride != [2]int{1, 1} || w.Padding != [2]int{}) {
			t.failf("SamePadding needs a stride of 1 and no Padding")
		}
		for axis := range 2 {
			if o.SamePadding {
				w.Padding[axis] = (w.Reach(axis) - 1) / 2
			} else {
				shape[2+axis] = t.windowCount(w, axis, 0)
			}
		}
		t.needCoefficients("bias", bias, shape[1:2])
		m := multiplierOf(x, weight, bias)
		c := convolution{w, groups, x.shape(), weight.layout().Packed(), shape, m}
		return c.outputThen(x, weight, bias, then)
	})
}

// ConvTranspose2d is the gradient of Conv2d with respect to its input, as an op: it spreads
// each pixel of t [batch, in, height, width] or [in, height, width] by weight
// [in, out/groups, rows, columns], and adds bias [out], which may be nil. The result is
// stored channels-last.
func (t *Tensor) ConvTranspose2d(weight, bias *Tensor, options ConvTransposeOptions) *Tensor {
	lower(&t, &weight, &bias)
	return t.onImages(func(y *Tensor) *Tensor {
		groups := convGroups(options.Groups, t, weight)
		if y.Size(1) != weight.Size(0) {
			failf([]*Tensor{t, weight}, "the input has %d channels, but the weight takes %d",
				y.Size(1), weight.Size(0))
		}
		w := t.slidingWindow(2, [2]int(weight.shape()[2:]), [2]int{1, 1},
			options.Stride, options.Padding, options.Dilation)
		shape := y.shapeWith(1, weight.Size(1)*groups)
		for axis, extra := range t.perAxis("output padding", options.OutputPadding, 2, 0, [2]int{}) {
			if extra >= max(w.Stride[axis], w.Dilation[axis]) {
				t.failf("the output padding %v must be less than the stride or the dilation",
					options.OutputPadding)
			}
			shape[2+axis] = (shape[2+axis]-1)*w.Stride[axis] + w.Reach(axis) + extra - 2*w.Padding[axis]
			if shape[2+axis] <= 0 {
				t.failf("the padding %v leaves no output", options.Padding)
			}
		}
		t.needCoefficients("bias", bias, shape[1:2])
		m := multiplierOf(y, weight, bias)
		c := convolution{w, groups, shape, weight.layout().Packed(), y.shape(), m}
		return c.input(y, weight, bias)
	})
}

func convGroups(groups int, t, weight *Tensor) int {
	if groups == 0 {
		groups = 1
	}
	switch {
	case weight.Rank() != 4 || weight.Numel() == 0:
		failf([]*Tensor{t, weight},
			"needs a weight of two channel dimensions and then the window's, none empty")
	case groups < 0 || weight.Size(0)%groups != 0:
		failf([]*Tensor{t, weight}, "the weight's %d filters do not split into %d groups",
			weight.Size(0), groups)
	}
	return groups
}

// A convolution relates an input x, a weight and an output y. Each of its three ops computes one
// of these from the other two, and has the other two ops as its derivatives, so all orders run
// on the same kernels.
type convolution struct {
	window       prim.Window
	groups       int
	xShape       []int
	weightLayout *prim.Layout
	yShape       []int
	multiplier   multiplier
}

func (c convolution) kernels(t *Tensor) (kernel prim.ConvKernels, ok bool) {
	if _, ok = fused[prim.ConvKernels](t); ok {
		kernel = c.multiplier.backend(t).(prim.ConvKernels)
	}
	return kernel, ok
}

// isMostlyPadding picks out sizes for which a kernel's padded copy of x might not fit in memory.
// The composition's copy is a tensor, which then fails with an Error.
func (c convolution) isMostlyPadding() bool {
	height, width := float64(c.xShape[2]), float64(c.xShape[3])
	return (height+2*float64(c.window.Padding[0]))*(width+2*float64(c.window.Padding[1])) > 16*height*width+1<<16
}

func channelSums(g *Tensor, _ saved) *Tensor { return g.Sum(0, 2, 3) }

func (c convolution) output(x, weight, bias *Tensor) *Tensor {
	y := imageResult(c.yShape, x, weight, bias)
	if kernel, ok := c.kernels(y); ok && y.Numel() > 0 && !c.isMostlyPadding() {
		kernel.Conv(y.operand(), x.operand(), weight.operand(), bias.operand(), c.window)
	} else {
		c.composeOutput(y.unmarked(), x.unmarked(), weight.unmarked())
		y.addChannelBias(bias)
	}
	return y.finishWith("Conv", windowAttributes(&c.window, ints("groups", c.groups)),
		wrt(x, func(g *Tensor, s saved) *Tensor { return c.input(g, s[0], nil) }, weight),
		wrt(weight, func(g *Tensor, s saved) *Tensor { return c.weight(s[0], g) }, x),
		wrt(bias, channelSums))
}

func (c convolution) input(y, weight, bias *Tensor) *Tensor {
	x := imageResult(c.xShape, y, weight, bias)
	if kernel, ok := c.kernels(x); ok && x.Numel() > 0 {
		kernel.ConvInputGrad(x.operand(), y.operand(), weight.operand(), c.window)
	} else {
		c.composeInput(x.unmarked(), y.unmarked(), weight.unmarked())
	}
	x.addChannelBias(bias)
	return x.finishWith("ConvTranspose", windowAttributes(&c.window, ints("groups", c.groups)),
		wrt(y, func(g *Tensor, s saved) *Tensor { return c.output(g, s[0], nil) }, weight),
		wrt(weight, func(g *Tensor, s saved) *Tensor { return c.weight(g, s[0]) }, y),
		wrt(bias, channelSums))
}

func (c convolution) weight(x, y *Tensor) *Tensor {
	weight := result(x.DType(), c.weightLayout, x, y)
	if kernel, ok := c.kernels(x); ok && x.Numel() > 0 {
		kernel.ConvWeightGrad(weight.operand(), x.operand(), y.operand(), c.window)
	} else {
		c.composeWeight(weight.unmarked(), x.unmarked(), y.unmarked())
	}
	return weight.finishWith("ConvWeightGrad", windowAttributes(&c.window, ints("groups", c.groups)),
		wrt(x, func(g *Tensor, s saved) *Tensor { return c.input(s[0], g, nil) }, y),
		wrt(y, func(g *Tensor, s saved) *Tensor { return c.output(s[0], g, nil) }, x))
}

// addChannelBias adds bias, which may be nil, to the new images t, and records nothing.
func (t *Tensor) addChannelBias(bias *Tensor) {
	if bias != nil {
		t.backend().Binary(prim.Add, t.operand(), t.operand(),
			bias.unmarked().alongChannelsOf(t).operandAs(t.DType(), t.shape()))
	}
}
