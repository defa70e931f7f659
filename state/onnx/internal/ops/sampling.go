package ops

import (
	"cmp"
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

func gridSample(n node) run {
	options := spatial.SampleOptions{
		AlignCorners: n.Flag("align_corners", false),
		Mode: engine.Choice(n, "mode", "linear", map[string]spatial.SampleMode{
			"nearest": spatial.Nearest, "linear": spatial.Bilinear, "bilinear": spatial.Bilinear,
			"cubic": spatial.Bicubic, "bicubic": spatial.Bicubic,
		}),
		Edge: engine.Choice(n, "padding_mode", "zeros", map[string]spatial.Edge{
			"zeros": spatial.Zeros, "border": spatial.Border, "reflection": spatial.Reflection,
		}),
	}
	return func(c call) { c.Return(spatial.GridSample(c.In(0), c.In(1), options)) }
}

func affineGrid(n node) run {
	options := spatial.SampleOptions{AlignCorners: n.Flag("align_corners", false)}
	return func(c call) { c.Return(spatial.AffineGrid(c.In(0), c.Ints(1)[2:], options)) }
}

// sampledAt reads images at points [batch, rows, columns] that are given in pixels.
func sampledAt(images, y, x *tensor.Tensor, edge spatial.Edge) *tensor.Tensor {
	share := func(pixels *tensor.Tensor, size int) *tensor.Tensor {
		return pixels.AddScalar(0.5).MulScalar(2 / float64(size)).SubScalar(1)
	}
	grid := tensor.Stack(-1, share(x, images.Size(3)), share(y, images.Size(2)))
	return spatial.GridSample(images, grid, spatial.SampleOptions{Edge: edge})
}

// deformConv moves each tap of each output by an offset of its own.
func deformConv(n node) run {
	given, groups, offsetGroups := windowOf(n), n.Int("group", 1), n.Int("offset_group", 1)
	if len(given.size) != 0 && len(given.size) != 2 {
		n.Refuse("it is supported for images of two dimensions")
	}
	return func(c call) {
		x, weight := precise(c.In(0)).To(tensor.Float64), c.In(1)
		if x.Rank() != 4 {
			engine.Failf("it is supported for images of two dimensions")
		}
		w, batch := given.over(x, weight.Shape()[2:]), x.Size(0)
		rows, columns := c.In(2).Size(2), c.In(2).Size(3)
		offsets := c.In(2).To(tensor.Float64).Reshape(batch*offsetGroups, w.size[0], w.size[1], 2,
			rows, columns)
		places := func(i, outputs int) *tensor.Tensor { // [taps, outputs]
			taps := positions(c, w.size[i]).MulScalar(float64(w.dilation[i])).Unsqueeze(1)
			return taps.Add(positions(c, outputs).MulScalar(float64(w.stride[i]))).SubScalar(float64(w.before[i]))
		}
		ys := offsets.Select(3, 0).Add(places(0, rows).Reshape(-1, 1, rows, 1))
		xs := offsets.Select(3, 1).Add(places(1, columns).Reshape(-1, 1, columns))
		images := x.Reshape(batch*offsetGroups, -1, x.Size(2), x.Size(3))
		taps := sampledAt(images, ys.Flatten(1, 3), xs.Flatten(1, 3), spatial.Zeros)
		taps = taps.To(weight.DType())
		if mask := c.Optional(4); mask != nil {
			taps = taps.Mul(mask.Reshape(batch*offsetGroups, 1, -1, columns))
		}
		pointwise := weight.Reshape(weight.Size(0), -1, 1, 1)
		c.Return(taps.Reshape(batch, -1, rows, columns).Conv2d(pointwise, c.Optional(3), tensor.ConvOptions{Groups: groups}))
	}
}

// samplesAlong returns the two pixels around each of count even samples of a stretch of an axis,
// and their weights. A sample that lies outside weighs nothing.
func samplesAlong(c call, start, length float64, count, size int) (pixels, weights *tensor.Tensor) {
	at := positions(c, count).To(tensor.Float64).AddScalar(0.5)
	at = at.MulScalar(length / float64(count)).AddScalar(start).Unsqueeze(1)
	inside := at.GeScalar(-1).LogicalAnd(at.LeScalar(float64(size)))
	at = at.MaskedFill(inside.LogicalNot(), 0).Clamp(0, float64(size-1))
	low := at.Floor()
	pixels = tensor.Cat(1, low, low.AddScalar(1).ClampMax(float64(size-1))).To(tensor.Int64)
	weights = tensor.Cat(1, low.AddScalar(1).Sub(at), at.Sub(low)).Mul(inside)
	return pixels.Reshape(-1), weights.Reshape(-1)
}

// roiAlign's "max" is the largest weighted pixel, not the largest sample, as in ONNX Runtime.
func roiAlign(n node) run {
	bins := [2]int{n.Int("output_height", 1), n.Int("output_width", 1)}
	ratio, scale, shift := n.Int("sampling_ratio", 0), n.Float("spatial_scale", 1), 0.0
	pool := engine.Choice(n, "mode", "avg", map[string]reducer{
		"avg": func(x *tensor.Tensor, axes ...int) *tensor.Tensor {
			return x.MeanKeep(axes...).MulScalar(4)
		},
		"max": (*tensor.Tensor).AmaxKeep,
	})
	if n.Fixed(1); n.Opset >= 16 {
		shift = engine.Choice(n, "coordinate_transformation_mode", "half_pixel",
			map[string]float64{"half_pixel": 0.5, "output_half_pixel": 0})
	}
	if min(bins[0], bins[1]) < 1 || ratio < 0 {
		n.Refuse("the output's sizes must be positive, and sampling_ratio must not be negative")
	}
	return func(c call) {
		x, boxes := c.In(0), engine.List[float64](c.In(1))
		pooled := []*tensor.Tensor{x.Factory().Zeros(0, x.Size(1), bins[0], bins[1])}
		for i, image := range c.Ints(2) {
			heedContext(c)
			var pixels, weights [2]*tensor.Tensor
			for d := range bins { // a box is x, y, x, y
				start := boxes[4*i+1-d]*scale - shift
				length := boxes[4*i+3-d]*scale - shift - start
				if shift == 0 {
					length = max(length, 1)
				}
				each := cmp.Or(ratio, int(math.Ceil(length/float64(bins[d]))))
				pixels[d], weights[d] = samplesAlong(c, start, length, bins[d]*max(each, 1),
					x.Size(2+d))
				if each < 1 {
					weights[d] = weights[d].ZerosLike()
				}
			}
			values := x.Narrow(0, image, 1).Index(nil, nil, pixels[0].Unsqueeze(1), pixels[1])
			values = values.Mul(weights[0].Unsqueeze(1).Mul(weights[1]).To(x.DType()))
			byBin := values.Unflatten(3, bins[1], -1).Unflatten(2, bins[0], -1)
			pooled = append(pooled, pool(byBin, 3, 5).Squeeze(3, 5))
		}
		c.Return(tensor.Cat(0, pooled...))
	}
}

func init() {
	define("GridSample", 16, 2, 1, gridSample)
	define("AffineGrid", 20, 2, 1, affineGrid)
	define("DeformConv", 19, 5, 1, deformConv)
	define("RoiAlign", 10, 3, 1, roiAlign)
}
