package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A stretch is the resizing of one axis.
type stretch struct {
	from, to   int
	scale      float64
	start, end float64 // of the region that is cropped, as shares
}

// origins say where in the input a position of the output lies.
var origins = map[string]func(s stretch, at float64) float64{
	"asymmetric": stretch.unscaled,
	"half_pixel": stretch.halfPixel,
	"pytorch_half_pixel": func(s stretch, at float64) float64 {
		if s.to == 1 {
			return 0
		}
		return s.halfPixel(at)
	},
	"half_pixel_symmetric": func(s stretch, at float64) float64 {
		return s.halfPixel(at) + (float64(s.from)-float64(s.to)/s.scale)/2
	},
	"tf_half_pixel_for_nn": func(s stretch, at float64) float64 { return s.unscaled(at + 0.5) },
	"align_corners": func(s stretch, at float64) float64 {
		return at * float64(s.from-1) / float64(max(1, s.to-1))
	},
	cropping: func(s stretch, at float64) float64 {
		if s.to == 1 {
			return (s.start + s.end) / 2 * float64(s.from-1)
		}
		return at*(s.end-s.start)*float64(s.from-1)/float64(s.to-1) + s.start*float64(s.from-1)
	},
}

const cropping = "tf_crop_and_resize"

// unscaled divides in float32 as ONNX Runtime does, which decides the nearest element at a tie.
func (s stretch) unscaled(at float64) float64 { return float64(float32(at) / float32(s.scale)) }

func (s stretch) halfPixel(at float64) float64 { return s.unscaled(at+0.5) - 0.5 }

// A filter weighs the elements around a position, or rounds it to one.
type filter struct {
	radius float64
	weight func(distance float64) float64
	round  func(at float64) float64
}

func filterOf(n node) filter {
	a := n.Float("cubic_coeff_a", -0.75)
	round := engine.Choice(n, "nearest_mode", "round_prefer_floor", map[string]func(float64) float64{
		"floor": math.Floor, "ceil": math.Ceil,
		"round_prefer_floor": func(at float64) float64 { return math.Ceil(at - 0.5) },
		"round_prefer_ceil":  func(at float64) float64 { return math.Floor(at + 0.5) },
	})
	linear := filter{radius: 1, weight: func(d float64) float64 { return 1 - d }}
	return engine.Choice(n, "mode", "nearest", map[string]filter{
		"nearest": {round: round}, "linear": linear, "bilinear": linear,
		"cubic": {radius: 2, weight: func(d float64) float64 {
			if d <= 1 {
				return ((a+2)*d-(a+3))*d*d + 1
			}
			return a * (((d-5)*d+8)*d - 4)
		}},
	})
}

type resizer struct {
	filter
	origin                           func(s stretch, at float64) float64
	crops, antialias, excludeOutside bool
	outside                          float64
	// before opset 11 the nearest element depended on the scale
	old bool
}

func resizerOf(n node) resizer {
	r := resizer{filter: filterOf(n), origin: origins["asymmetric"], old: n.Opset < 11}
	if !r.old {
		const mode = "coordinate_transformation_mode"
		r.origin = engine.Choice(n, mode, "half_pixel", origins)
		r.crops = n.Text(mode, "") == cropping
		r.antialias, r.excludeOutside = n.Flag("antialias", false), n.Flag("exclude_outside", false)
		r.outside = n.Float("extrapolation_value", 0)
	}
	return r
}

// taps returns the elements that make up the value at a position, and their weights.
func (r resizer) taps(s stretch, at float64) (picks []int, weights []float64) {
	inside := func(i float64) int { return int(min(max(i, 0), float64(s.from-1))) }
	switch {
	case r.round != nil && r.old && s.scale < 1:
		return []int{inside(math.Ceil(at))}, []float64{1}
	case r.round != nil && r.old:
		return []int{inside(math.Floor(at))}, []float64{1}
	case r.round != nil:
		return []int{inside(r.round(at))}, []float64{1}
	}
	shrink, total := 1.0, 0.0
	if r.antialias {
		shrink = min(s.scale, 1)
	}
	for reach, k := math.Ceil(r.radius/shrink), 0.0; k < 2*reach; k++ {
		i, weight := math.Floor(at)-reach+1+k, 0.0
		if d := math.Abs(i-at) * shrink; d < r.radius && (!r.excludeOutside || float64(inside(i)) == i) {
			weight = r.weight(d)
		}
		picks, weights, total = append(picks, inside(i)), append(weights, weight), total+weight
	}
	for k := range weights {
		weights[k] /= total
	}
	return picks, weights
}

// checkResized limits the length of an axis, as each place along it has its taps in a list.
func checkResized(s stretch) {
	if longest := 1 << 26; max(s.from, s.to) > longest {
		engine.Failf("it resizes from %d to %d, and the limit is %d", s.from, s.to, longest)
	}
}

// along resizes one axis, and returns where the output lies outside the input.
func (r resizer) along(c call, x *tensor.Tensor, axis int, s stretch) (y, outside *tensor.Tensor) {
	if s.from == 0 || s.to <= 0 {
		return padded(x, axis, 0, s.to-s.from, 0), c.Factory(tensor.Bool).Zeros()
	}
	var picks []int
	var weights []float64
	var beyond []bool
	checkResized(s)
	for i := range s.to {
		at := r.origin(s, float64(i))
		p, w := r.taps(s, at)
		picks, weights = append(picks, p...), append(weights, w...)
		beyond = append(beyond, at < 0 || at > float64(s.from-1))
	}
	trailing := slices.Repeat([]int{1}, x.Rank()-1-axis)
	y = x.IndexSelect(axis, c.Place(tensor.FromSlice(picks)))
	if r.round == nil {
		shares := c.Place(tensor.FromSlice(weights, append([]int{s.to, -1}, trailing...)...))
		y = y.Unflatten(axis, s.to, -1).Mul(shares.To(y.DType())).Sum(axis + 1)
	}
	return y, c.Place(tensor.FromSlice(beyond, append([]int{s.to}, trailing...)...))
}

func (r resizer) resize(c call, axes []int, stretches []stretch) {
	x, outside := c.In(0), c.Factory(tensor.Bool).Zeros()
	if r.round == nil {
		x = precise(x)
	}
	for i, s := range stretches {
		if s.scale != 1 || s.to != s.from || r.crops {
			var beyond *tensor.Tensor
			x, beyond = r.along(c, x, axes[i], s)
			outside = outside.LogicalOr(beyond)
		}
	}
	if r.crops {
		x = x.MaskedFill(outside, r.outside)
	}
	if dtype := c.In(0).DType(); !dtype.IsFloat() && x.DType().IsFloat() {
		x = saturate(x.Round(), dtype)
	}
	c.Return(x.To(c.In(0).DType()))
}

func floatsIn(c call, input int) []float64 {
	if t := c.Setting(input); t != nil && t.Numel() > 0 {
		return engine.List[float64](t)
	}
	return nil
}

func byScales(
	x *tensor.Tensor, axes []int, scales []float64, round func(float64) float64,
) (stretches []stretch) {
	if len(scales) != len(axes) {
		engine.Failf("%d axes cannot have %d scales or sizes", len(axes), len(scales))
	}
	for i, scale := range scales {
		from := x.Size(axes[i])
		stretches = append(stretches,
			stretch{from, int(round(float64(float32(float64(from) * scale)))), scale, 0, 1})
	}
	return stretches
}

func resize(n node) run {
	r, given := resizerOf(n), n.Ints("axes")
	common := engine.Choice(n, "keep_aspect_ratio_policy", "stretch", map[string]func([]float64) float64{
		"stretch": nil, "not_larger": slices.Min[[]float64], "not_smaller": slices.Max[[]float64],
	})
	n.Fixed(1, 2)
	fixed := n.Floats("scales") // of Upsample before opset 9
	return func(c call) {
		x, axes := c.In(0), axesIn(c.In(0).Rank(), given)
		if r.old {
			r.resize(c, axes, byScales(x, axes, append(floatsIn(c, 1), fixed...), math.Floor))
			return
		}
		scales, round := floatsIn(c, 2), math.Floor
		if scales == nil {
			scales, round = floatsIn(c, 3), math.Round
			for i := range min(len(scales), len(axes)) {
				scales[i] /= float64(max(1, x.Size(axes[i])))
			}
			if common != nil {
				scales = slices.Repeat([]float64{common(scales)}, len(scales))
			}
		}
		stretches := byScales(x, axes, scales, round)
		if region := floatsIn(c, 1); r.crops && region != nil {
			for i := range stretches {
				stretches[i].start, stretches[i].end = region[i], region[len(axes)+i]
			}
		}
		r.resize(c, axes, stretches)
	}
}

func init() {
	define("Resize", 10, 4, 1, resize)
	define("Upsample", 7, 2, 1, resize)
}
