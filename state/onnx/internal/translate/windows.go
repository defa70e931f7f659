package translate

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

// windows has the ops on images.
var windows = map[string]rule{
	"Conv": convolution, "ConvTranspose": transposedConvolution, "Interpolate": interpolate,
	"MaxPool": maxPool, "AvgPool": averagePool, "GridSample": gridSample,
	"AdaptiveAvgPool": func(c *call) string { return c.adaptiveAverage(len(c.Ints["size"])) },
	"AdaptiveMaxPool": adaptiveMaxPool,
}

func (c *call) convolved(op string, attributes with, pads []int) string {
	attributes["strides"], attributes["dilations"] = c.ints("stride"), c.ints("dilation")
	attributes["group"], attributes["pads"] = c.int("groups"), pads
	inputs := []string{c.in(0), c.in(1), c.in(2)}
	if inputs[2] == "" {
		inputs = inputs[:2]
	}
	return c.opWith(op, attributes, inputs...)
}

// overhang returns by how much the windows of a convolution's output y span more than its padded
// input x, along one spatial axis.
func (c *call) overhang(axis int, x, y []trace.Size) trace.Size {
	reach := (c.fixed("kernel size", c.shape(1)[2+axis])-1)*c.ints("dilation")[axis] + 1
	stride, padding := c.ints("stride")[axis], c.ints("padding")[axis]
	return y[2+axis].With(x[2+axis], func(count, length int) int {
		return (count-1)*stride + reach - length - 2*padding
	})
}

// convolution finds from the shapes what SamePadding adds to the padding.
func convolution(c *call) string {
	starts, ends := c.ints("padding"), c.ints("padding")
	for axis := range starts {
		if extra := c.overhang(axis, c.shape(0), c.out.Shape); slices.Max(extra) > 0 {
			starts[axis] += c.fixed("padding", extra) / 2
			ends[axis] += extra[0] - extra[0]/2
		}
	}
	return c.convolved("Conv", with{}, append(starts, ends...))
}

func transposedConvolution(c *call) string {
	var extra []int
	for axis := range c.rank(0) - 2 {
		extra = append(extra, -c.fixed("output padding", c.overhang(axis, c.out.Shape, c.shape(0))))
	}
	return c.convolved("ConvTranspose", with{"output_padding": extra},
		slices.Repeat(c.ints("padding"), 2))
}

// pooled adds a pool, for which ONNX needs a batch.
func (c *call) pooled(op string, attributes with) string {
	attributes["kernel_shape"], attributes["strides"] = c.ints("size"), c.ints("stride")
	attributes["pads"] = slices.Repeat(c.ints("padding"), 2)
	attributes["ceil_mode"] = c.flag("ceil_mode")
	if c.rank(0) == len(c.Ints["size"])+1 {
		return c.squeeze(c.opWith(op, attributes, c.unsqueeze(c.in(0), 0)), 0)
	}
	return c.opWith(op, attributes, c.in(0))
}

// spansAll reports whether the window grows with the input, as in a pool over all of a sequence.
func (c *call) spansAll() bool {
	size := c.Ints["size"]
	return slices.EqualFunc(size, c.shape(0)[c.rank(0)-len(size):], slices.Equal) &&
		slices.Max(c.ints("padding")) == 0
}

func (c *call) overLast(dims int, op string) string {
	return c.op(op, c.in(0), c.list(span(-dims, 0)...))
}

func maxPool(c *call) string {
	if c.spansAll() {
		return c.overLast(len(c.Ints["size"]), "ReduceMax")
	}
	return c.pooled("MaxPool", with{"dilations": c.ints("dilation")})
}

func averagePool(c *call) string {
	switch {
	case c.int("divisor") != 0:
		return c.failf("ONNX's pools take no divisor")
	case c.spansAll():
		return c.overLast(len(c.Ints["size"]), "ReduceMean")
	}
	return c.pooled("AveragePool", with{"count_include_pad": !c.flag("exclude_padding")})
}

func (c *call) poolsToOne(dims int) bool {
	return numel(c.out.Shape[c.rank(0)-dims:]).Is(1)
}

// covered returns the first element of each adaptive window along an axis, and the end, as columns.
func (c *call) covered(axis int) (first, end string) {
	length, count := c.size(c.shape(0)[axis]), c.size(c.out.Shape[axis])
	starts := c.op("Mul", c.unsqueeze(c.count(c.out.Shape[axis]), 1), length)
	ends := c.op("Add", starts, c.op("Sub", c.op("Add", length, count), c.integer(1)))
	return c.op("Div", starts, count), c.op("Div", ends, count)
}

// adaptiveWindows gathers the windows along an axis into two axes, of the windows and their taps.
// A short window repeats its last element; inside is false there.
func (c *call) adaptiveWindows(x string, axis int) (windows, inside string) {
	first, end := c.covered(axis)
	longest := c.opWith("ReduceMax", with{"keepdims": 0}, c.op("Sub", end, first))
	taps := c.op("Add", first, c.op("Range", c.integer(0), longest, c.integer(1)))
	windows = c.gather(x, axis, c.op("Min", taps, c.op("Sub", end, c.integer(1))))
	return windows, c.unsqueeze(c.op("Less", taps, end), span(2, c.rank(0)+1-axis)...)
}

func (c *call) adaptiveAverage(dims int) string {
	x := c.in(0)
	if c.poolsToOne(dims) {
		return c.overLast(dims, "ReduceMean")
	}
	for axis := c.rank(0) - dims; axis < c.rank(0); axis++ {
		windows, inside := c.adaptiveWindows(x, axis)
		sum := func(t string) string {
			return c.opWith("ReduceSum", with{"keepdims": 0}, t, c.list(axis-c.rank(0)))
		}
		x = c.op("Div", sum(c.op("Where", inside, windows, c.float(0))),
			sum(c.cast(inside, tensor.Bool, c.out.DType)))
	}
	return x
}

func adaptiveMaxPool(c *call) string {
	x, dims := c.in(0), len(c.Ints["size"])
	if c.poolsToOne(dims) {
		return c.overLast(dims, "ReduceMax")
	}
	for axis := c.rank(0) - dims; axis < c.rank(0); axis++ {
		windows, _ := c.adaptiveWindows(x, axis)
		x = c.opWith("ReduceMax", with{"keepdims": 0}, windows, c.list(axis+1))
	}
	return x
}

func interpolate(c *call) string {
	mode, given := tensor.InterpolateMode(c.int("mode")), len(c.Floats["scale_factor"])
	if given == 0 && (mode == tensor.Nearest || mode == tensor.NearestExact) {
		return c.nearest(mode)
	}
	attributes := with{"coordinate_transformation_mode": "half_pixel"}
	switch mode {
	case tensor.Area:
		return c.adaptiveAverage(c.rank(0) - 2)
	case tensor.Nearest:
		attributes = with{"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
	case tensor.NearestExact:
		attributes["nearest_mode"] = "round_prefer_ceil"
	case tensor.Bilinear:
		attributes["mode"] = "linear"
	case tensor.Bicubic:
		attributes["mode"] = "cubic"
	default:
		return c.failf("ONNX has no Lanczos filter")
	}
	if c.flag("align_corners") {
		attributes["coordinate_transformation_mode"] = "align_corners"
	}
	if c.flag("antialias") {
		attributes["antialias"], attributes["exclude_outside"], attributes["cubic_coeff_a"] = 1, 1, -0.5
	}
	if given == 0 {
		return c.opWith("Resize", attributes, c.in(0), "", "", c.sizes(c.out.Shape...))
	}
	scales := []float32{1, 1}
	for axis := range c.rank(0) - 2 {
		scales = append(scales, float32(c.setting("scale_factor", axis%given)))
	}
	return c.opWith("Resize", attributes, c.in(0), "", c.literal(tensor.FromSlice(scales)))
}

// nearest picks pixels by Strut's own arithmetic. Where a new pixel lies on the border of two old
// ones, Resize may round to the other.
func (c *call) nearest(mode tensor.InterpolateMode) string {
	x := c.in(0)
	float := func(n string) string { return c.cast(n, tensor.Int64, tensor.Float32) }
	for axis := 2; axis < c.rank(0); axis++ {
		length, positions := c.size(c.shape(0)[axis]), float(c.count(c.out.Shape[axis]))
		if mode == tensor.NearestExact {
			positions = c.op("Add", positions, c.scalar(tensor.Float32, 0.5))
		}
		step := c.op("Div", float(length), float(c.size(c.out.Shape[axis])))
		sources := c.cast(c.op("Mul", positions, step), tensor.Float32, tensor.Int64)
		x = c.gather(x, axis, c.op("Min", sources, c.op("Sub", length, c.integer(1))))
	}
	return x
}

func gridSample(c *call) string {
	if c.rank(0) != 4 {
		return c.failf("this version of ONNX samples only images")
	}
	modes := map[spatial.SampleMode]string{
		spatial.Bilinear: "bilinear", spatial.Nearest: "nearest", spatial.Bicubic: "bicubic",
	}
	edges := map[spatial.Edge]string{
		spatial.Zeros: "zeros", spatial.Border: "border", spatial.Reflection: "reflection",
	}
	return c.squeeze(c.opWith("GridSample", with{
		"mode": modes[spatial.SampleMode(c.int("mode"))], "align_corners": c.flag("align_corners"),
		"padding_mode": edges[spatial.Edge(c.int("edge"))],
	}, c.in(0), c.unsqueeze(c.in(1), 1)), 2) // the points come in one row
}
