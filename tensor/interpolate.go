package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// InterpolateMode is how Interpolate fills in between pixels, along each spatial dimension in turn.
type InterpolateMode uint8

// The modes.
const (
	Nearest      InterpolateMode = iota // the pixel at or before the new one's corner
	Bilinear                            // also PyTorch's "linear" and "trilinear"
	Bicubic                             // from four pixels, and so it may overshoot
	NearestExact                        // the pixel under the new one's centre, as in Pillow
	Area                                // an adaptive average pool
	Lanczos                             // from six pixels; it needs Antialias
)

func (m InterpolateMode) picks() bool  { return m == Nearest || m == NearestExact }
func (m InterpolateMode) blends() bool { return m == Bilinear || m == Bicubic || m == Lanczos }

// InterpolateOptions are the settings of Interpolate.
type InterpolateOptions struct {
	Mode InterpolateMode
	// ScaleFactor takes the place of the size, with a value for each spatial dimension or one
	// for all. The size is rounded down, but positions follow the factor itself.
	ScaleFactor []float64
	// AlignCorners lines up the centres of the outermost pixels instead of their edges. It
	// is for Bilinear and Bicubic.
	AlignCorners bool
	// Antialias smooths before it shrinks, as Pillow does. It is for Bilinear, Bicubic and Lanczos.
	Antialias bool
}

// Interpolate resizes the spatial dimensions of t [batch, channels, ...] to size, which has a value
// for each of them or one for all, or is nil with a ScaleFactor. The nearest modes take any dtype.
func (t *Tensor) Interpolate(size []int, options InterpolateOptions) *Tensor {
	t.needRankAtLeast(3)
	t.checkInterpolation(options)
	var axes []*prim.Taps
	for _, r := range t.resizings(size, options.ScaleFactor) {
		axes = append(axes, r.taps(options))
	}
	return t.resized(axes).summarized("Interpolate", attributes{
		ints("mode", int(options.Mode)), numbers("scale_factor", options.ScaleFactor...),
		flag("align_corners", options.AlignCorners), flag("antialias", options.Antialias),
	}, t)
}

func (t *Tensor) resized(axes []*prim.Taps) *Tensor {
	if t.DType().IsFloat() {
		return t.onSpatial(axes, (*Tensor).sumOfTaps)
	}
	return t.onSpatial(axes, func(x *Tensor, g tapGrid) *Tensor {
		for i, taps := range slices.Backward(axes) {
			sources, _ := paddedSources(taps)
			x = x.IndexSelect(g.first+i, x.vector(sources))
		}
		return x
	})
}

func (t *Tensor) checkInterpolation(o InterpolateOptions) {
	switch {
	case product(t.shape()[2:]) == 0:
		t.failf("needs at least one pixel")
	case o.Mode > Lanczos:
		t.failf("%d is no InterpolateMode", o.Mode)
	case o.AlignCorners && o.Mode != Bilinear && o.Mode != Bicubic:
		t.failf("AlignCorners needs the mode Bilinear or Bicubic")
	case o.Antialias && !o.Mode.blends():
		t.failf("Antialias needs the mode Bilinear, Bicubic or Lanczos")
	case o.Mode == Lanczos && !o.Antialias:
		t.failf("the mode Lanczos needs Antialias")
	case !o.Mode.picks():
		t.needFloat()
	}
}

// A resizing takes one dimension from length to count pixels, which lie step old pixels apart.
type resizing struct {
	length, count int
	step          float64
}

func (t *Tensor) resizings(size []int, factors []float64) []resizing {
	dims, given := t.Rank()-2, len(size)+len(factors)
	switch {
	case len(size) > 0 && len(factors) > 0:
		t.failf("takes a size or a ScaleFactor, not both")
	case given != 1 && given != dims:
		t.failf("needs a size or a ScaleFactor with a positive value for each of %d spatial "+
			"dimensions, not %v and %v", dims, size, factors)
	}
	all, shape := make([]resizing, dims), t.Shape()
	for d, length := range t.spatial(dims) {
		var count, step float64
		if len(size) > 0 {
			count = float64(size[d%given])
			step = float64(length) / count
		} else {
			count, step = math.Floor(float64(length)*factors[d%given]), 1/factors[d%given]
		}
		if !(count >= 1 && count <= math.MaxInt32) {
			t.failf("dimension %d would have %v pixels, but needs a positive value of at most %d",
				2+d, count, math.MaxInt32)
		}
		all[d], shape[2+d] = resizing{length, int(count), step}, int(count)
	}
	checkShape(shape)
	return all
}

func (r resizing) taps(o InterpolateOptions) *prim.Taps {
	if o.Mode == Area {
		return coveredTaps(r.length, r.count)
	}
	if o.AlignCorners {
		r.step = float64(bit(r.count > 1)*(r.length-1)) / float64(max(r.count-1, 1))
	}
	taps := &prim.Taps{
		Length: r.length, Step: 1, First: make([]int, r.count), End: make([]int, r.count),
	}
	add := func(source int, weight float64) {
		if weight != 0 {
			taps.Sources = append(taps.Sources, min(max(source, 0), r.length-1))
			taps.Weights = append(taps.Weights, weight)
		}
	}
	for i := range r.count {
		taps.First[i] = len(taps.Sources)
		switch {
		// PyTorch rounds to float32 here, which decides some pixels.
		case o.Mode == Nearest:
			add(int(float32(i)*float32(r.step)), 1)
		case o.Mode == NearestExact:
			add(int((float32(i)+0.5)*float32(r.step)), 1)
		case r.count == r.length && (o.Mode == Bilinear || o.Antialias):
			add(i, 1)
		case o.Antialias:
			r.smooth(i, filterOf(o), add)
		default:
			r.blend(i, o, add)
		}
		taps.End[i] = len(taps.Sources)
	}
	return taps
}

// blend adds the neighbours of pixel i. The outermost pixels stand in for those beyond them.
func (r resizing) blend(i int, o InterpolateOptions, add func(source int, weight float64)) {
	f, position := filterOf(o), (float64(i)+0.5)*r.step-0.5
	if o.AlignCorners {
		position = float64(i) * r.step
	}
	for tap := 1 - f.radius; tap <= f.radius; tap++ {
		source := math.Floor(position) + tap
		add(int(source), f.at(source-position))
	}
}

// smooth is blend with a filter that widens with the step, and is cut off at the edges.
func (r resizing) smooth(i int, f filter, add func(source int, weight float64)) {
	width, center := max(r.step, 1), (float64(i)+0.5)*r.step
	first := max(int(center-f.radius*width+0.5), 0)
	end := min(int(center+f.radius*width+0.5), r.length)
	weight := func(source int) float64 { return f.at((float64(source) + 0.5 - center) / width) }
	total := 0.0
	for source := first; source < end; source++ {
		total += weight(source)
	}
	for source := first; source < end && total != 0; source++ {
		add(source, weight(source)/total)
	}
}

// A filter weighs the pixels within its radius by their distance.
type filter struct {
	radius float64
	weight func(distance float64) float64
}

func (f filter) at(offset float64) float64 {
	if distance := math.Abs(offset); distance < f.radius {
		return f.weight(distance)
	}
	return 0
}

func filterOf(o InterpolateOptions) filter {
	switch {
	case o.Mode == Bilinear:
		return filter{1, func(d float64) float64 { return 1 - d }}
	case o.Mode == Lanczos:
		return filter{3, func(d float64) float64 { return sinc(d) * sinc(d/3) }}
	case o.Antialias:
		return filter{2, func(d float64) float64 { return cubicWeight(d, -0.5) }} // as in Pillow
	}
	return filter{2, func(d float64) float64 { return cubicWeight(d, -0.75) }} // as in OpenCV
}

// cubicWeight is Keys's cubic convolution kernel with the constant a.
func cubicWeight(d, a float64) float64 {
	if d <= 1 {
		return ((a+2)*d-(a+3))*d*d + 1
	}
	return a * (((d-5)*d+8)*d - 4)
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}
