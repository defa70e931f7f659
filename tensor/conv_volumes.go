package tensor

import "github.com/strut/strut/internal/prim"

// This file is the convolutions that are composed of those over images. For volumes the taps along
// the depth count as more channels, so one convolution over all planes does the arithmetic.

// ConvTranspose1d is ConvTranspose2d for t [batch, in, length] or [in, length], and a weight
// [in, out/groups, size].
func (t *Tensor) ConvTranspose1d(weight, bias *Tensor, options ConvTransposeOptions) *Tensor {
	t.needConvolution(1, weight)
	o := t.transposeOptions(1, options)
	o.Stride, o.Dilation = []int{1, o.Stride[0]}, []int{1, o.Dilation[0]}
	o.Padding, o.OutputPadding = []int{0, o.Padding[0]}, []int{0, o.OutputPadding[0]}
	return t.Unsqueeze(-2).ConvTranspose2d(weight.Unsqueeze(2), bias, o).Squeeze(-2)
}

// Conv3d is Conv2d for t [batch, in, depth, height, width] or [in, depth, height, width], and a
// weight [out, in/groups, planes, rows, columns].
func (t *Tensor) Conv3d(weight, bias *Tensor, o ConvOptions) *Tensor {
	t.needConvolution(3, weight)
	lower(&t, &weight, &bias)
	groups := convGroups(o.Groups, t, weight.Select(2, 0))
	if in := weight.Size(1) * groups; t.Size(-4) != in {
		failf([]*Tensor{t, weight},
			"the input has %d channels, but the weight takes %d in %d group(s)",
			t.Size(-4), in, groups)
	}
	stride := t.perDimension("stride", o.Stride, 3, 1, 1)
	padding := t.perDimension("padding", o.Padding, 3, 0, 0)
	dilation := t.perDimension("dilation", o.Dilation, 3, 1, 1)
	depth := slide{
		length: t.Size(-3), size: weight.Size(2),
		stride: stride[0], padding: padding[0], dilation: dilation[0],
	}
	switch {
	case !o.SamePadding:
		depth = t.counted(depth, 0)
	case depth.stride == 1 && depth.padding == 0:
		depth.padding, depth.count = (depth.reach()-1)/2, depth.length
	default:
		t.failf("SamePadding needs a stride of 1 and no Padding")
	}
	o.Stride, o.Padding, o.Dilation = stride[1:], padding[1:], dilation[1:]
	return t.onBatch(3, func(x *Tensor) *Tensor {
		y := x.stackedPlanes(depth, groups).Conv2d(planesAsChannels(weight), bias, o)
		return y.Unflatten(0, x.Size(0), depth.count).Transpose(1, 2).summarized("Conv", attributes{
			ints("stride", stride...), ints("padding", padding...), ints("dilation", dilation...),
			ints("groups", groups), flag("same", o.SamePadding),
		}, x, weight, bias)
	})
}

// ConvTranspose3d is ConvTranspose2d for t [batch, in, depth, height, width] or
// [in, depth, height, width], and a weight [in, out/groups, planes, rows, columns].
func (t *Tensor) ConvTranspose3d(weight, bias *Tensor, options ConvTransposeOptions) *Tensor {
	t.needConvolution(3, weight)
	lower(&t, &weight, &bias)
	groups, o := convGroups(options.Groups, t, weight.Select(2, 0)), t.transposeOptions(3, options)
	t.needCoefficients("bias", bias, []int{weight.Size(1) * groups})
	depth := slide{
		count: t.Size(-3), size: weight.Size(2),
		stride: o.Stride[0], padding: o.Padding[0], dilation: o.Dilation[0],
	}
	depth.length = (depth.count-1)*depth.stride + depth.reach() + o.OutputPadding[0] -
		2*depth.padding
	if depth.length <= 0 {
		t.failf("the padding %v leaves no output", options.Padding)
	}
	a := attributes{
		ints("stride", o.Stride...), ints("padding", o.Padding...), ints("dilation", o.Dilation...),
		ints("groups", groups),
	}
	o.Stride, o.Padding, o.Dilation = o.Stride[1:], o.Padding[1:], o.Dilation[1:]
	o.OutputPadding = o.OutputPadding[1:]
	return t.onBatch(3, func(x *Tensor) *Tensor {
		images := x.MoveDim(1, -1).Flatten(0, 1).MoveDim(-1, 1)
		y := images.ConvTranspose2d(planesAsChannels(weight), nil, o).addedPlanes(depth, groups)
		if bias != nil {
			y = y.Add(bias.alongChannelsOf(y))
		}
		return y.summarized("ConvTranspose", a, x, weight, bias)
	})
}

func (t *Tensor) needConvolution(dims int, weight *Tensor) {
	t.needSpatial(dims)
	if weight.Rank() != dims+2 || weight.Numel() == 0 {
		failf([]*Tensor{t, weight},
			"needs a weight of two channel dimensions and then the window's %d, none empty", dims)
	}
}

// transposeOptions checks o, and returns it with a value for each spatial dimension.
func (t *Tensor) transposeOptions(dims int, o ConvTransposeOptions) ConvTransposeOptions {
	o.Stride = t.perDimension("stride", o.Stride, dims, 1, 1)
	o.Padding = t.perDimension("padding", o.Padding, dims, 0, 0)
	o.Dilation = t.perDimension("dilation", o.Dilation, dims, 1, 1)
	o.OutputPadding = t.perDimension("output padding", o.OutputPadding, dims, 0, 0)
	for d, extra := range o.OutputPadding {
		if extra >= max(o.Stride[d], o.Dilation[d]) {
			t.failf("the output padding %v must be less than the stride or the dilation",
				o.OutputPadding)
		}
	}
	return o
}

// planesAsChannels turns a weight [filters, channels, planes, rows, columns] into
// [filters, planes·channels, rows, columns].
func planesAsChannels(weight *Tensor) *Tensor { return weight.Transpose(1, 2).Flatten(1, 2) }

// stackedPlanes turns the volumes t into images [batch·s.count, groups·s.size·channels/groups,
// height, width], each with the planes that one step of s reads.
func (t *Tensor) stackedPlanes(s slide, groups int) *Tensor {
	grouped := t.MoveDim(1, -1).Unflatten(-1, groups, 1, t.Size(1)/groups)
	return grouped.planeTaps(s).Flatten(4, 6).Flatten(0, 1).MoveDim(-1, 1)
}

// addedPlanes is the transpose of stackedPlanes.
func (t *Tensor) addedPlanes(s slide, groups int) *Tensor {
	grouped := t.MoveDim(1, -1).Unflatten(-1, groups, s.size, t.Size(1)/groups/s.size)
	volumes := grouped.Unflatten(0, t.Size(0)/s.count, s.count).planeSums(s)
	return volumes.Flatten(4, 6).MoveDim(-1, 1)
}

// planeTaps maps t [batch, s.length, height, width, groups, 1, channels] to
// [batch, s.count, height, width, groups, s.size, channels], with zeros for padding.
func (t *Tensor) planeTaps(s slide) *Tensor {
	shape := t.shapeWith(1, s.count)
	shape[5] = s.size
	out := result(t.DType(), rowMajor(shape), t)
	planes := t.contiguousOperand()
	for tap := range s.size {
		steps, sources := s.inside(tap)
		to := out.operand().With(stepped(out.layout(), 5, tap, 1, 1))
		t.backend().Fill(span{0, steps.start, 1}.of(to), prim.Number(0))
		t.backend().Copy(steps.of(to), sources.of(planes))
		end := steps.start + steps.count
		t.backend().Fill(span{end, s.count - end, 1}.of(to), prim.Number(0))
	}
	return out.finishWith("PlaneTaps", s.attributes(),
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.planeSums(s) }))
}

// planeSums is the transpose of planeTaps.
func (t *Tensor) planeSums(s slide) *Tensor {
	wide, shape := t.wide(), t.shapeWith(1, s.length)
	shape[5] = 1
	out := result(wide.DType(), rowMajor(shape), t).filled(0)
	for tap := range s.size {
		steps, sources := s.inside(tap)
		sums := sources.of(out.operand())
		terms := wide.operand().With(stepped(wide.layout(), 5, tap, 1, 1))
		t.backend().Binary(prim.Add, sums, sums, steps.of(terms))
	}
	return out.finishWith("PlaneSums", s.attributes(),
		wrt(wide, func(g *Tensor, _ saved) *Tensor { return g.planeTaps(s) })).To(t.DType())
}

// A span is count planes from start on, step apart.
type span struct{ start, count, step int }

func (s span) of(v prim.View) prim.View {
	return v.With(stepped(v.Layout, 1, s.start, s.count, s.step))
}

// inside returns the steps of s at which a tap is no padding, and the planes that it then reads.
func (s slide) inside(tap int) (steps, sources span) {
	origin := tap*s.dilation - s.padding
	first := min((max(-origin, 0)+s.stride-1)/s.stride, s.count)
	end := min((max(s.length-origin, 0)+s.stride-1)/s.stride, s.count)
	if first >= end {
		return span{0, 0, 1}, span{0, 0, 1}
	}
	return span{first, end - first, 1}, span{origin + first*s.stride, end - first, s.stride}
}

func (s slide) attributes() attributes {
	return attributes{
		ints("size", s.size), ints("stride", s.stride), ints("padding", s.padding),
		ints("dilation", s.dilation),
	}
}
