package images

import (
	"fmt"
	"image"
	"math"
	"slices"
)

// A Filter is a way to resample. All but Nearest antialias.
type Filter string

// The filters, under timm's names.
const (
	Nearest  Filter = "nearest"
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
	Lanczos  Filter = "lanczos"
)

// pillowFilters is indexed by the number that preprocessor_config.json calls resample.
var pillowFilters = []Filter{Nearest, Lanczos, Bilinear, Bicubic}

func (f Filter) check() error {
	if !slices.Contains(pillowFilters, f) {
		return fmt.Errorf("the interpolation %q is not one of %q", f, pillowFilters)
	}
	return nil
}

var filterRadii = map[Filter]float64{Bilinear: 1, Bicubic: 2, Lanczos: 3}

func (f Filter) weight(distance float64) float64 {
	const a = -0.5
	switch x := math.Abs(distance); {
	case x >= filterRadii[f]:
		return 0
	case f == Bilinear:
		return 1 - x
	case f == Lanczos:
		return sinc(x) * sinc(x/3)
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	default:
		return (((x-5)*x+8)*x - 4) * a
	}
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// Resize gives the same pixels as Pillow's Image.resize.
func (m *Image) Resize(to Size, filter Filter) (*Image, error) {
	for _, err := range []error{m.check(), to.check(), filter.check()} {
		if err != nil {
			return nil, err
		}
	}
	return resampler{filter, true}.resize(m, to, image.Rect(0, 0, to.Width, to.Height)), nil
}

// A resampler rounds as Pillow does or as torchvision does. Both sum in fixed point, but
// Pillow's weights have 22 fractional bits and torchvision's fit in an int16.
type resampler struct {
	filter Filter
	pillow bool
}

// A tap makes one output position from the inputs that begin at first.
type tap struct {
	first   int
	weights []int32
}

// A kernel resamples one axis. Its weights have shift fractional bits.
type kernel struct {
	taps  []tap
	shift uint
}

func (r resampler) kernel(from, to int) kernel {
	if r.filter == Nearest || from == to {
		return r.nearestKernel(from, to)
	}
	scale := float64(from) / float64(to)
	stretch := max(scale, 1)
	radius := filterRadii[r.filter] * stretch
	k := kernel{make([]tap, to), 22}
	exact := make([]float64, 0, to*(2*int(radius)+2))
	fixed := make([]int32, cap(exact))
	for i := range k.taps {
		center, start, sum := (float64(i)+0.5)*scale, len(exact), 0.0
		first, end := max(int(center-radius+0.5), 0), min(int(center+radius+0.5), from)
		for j := first; j < end; j++ {
			w := r.filter.weight((float64(j) - center + 0.5) * (1 / stretch))
			exact, sum = append(exact, w), sum+w
		}
		for j := start; j < len(exact); j++ {
			exact[j] /= sum
		}
		k.taps[i] = tap{first, fixed[start:len(exact)]}
	}
	largest := slices.Max(exact)
	for !r.pillow && math.Round(math.Ldexp(largest, int(k.shift))) > math.MaxInt16 {
		k.shift--
	}
	for j, w := range exact {
		fixed[j] = int32(math.Round(math.Ldexp(w, int(k.shift))))
	}
	return k
}

func (r resampler) nearestKernel(from, to int) kernel {
	k, one := kernel{make([]tap, to), 1}, []int32{2}
	step := float64(from) / float64(to)
	position := step / 2
	for i := range k.taps {
		if !r.pillow {
			position = float64(float32((float64(i) + 0.5) * float64(float32(step))))
		}
		k.taps[i] = tap{min(int(position), from-1), one}
		position += step
	}
	return k
}

// resize computes only the part of the resized image that is inside keep.
func (r resampler) resize(m *Image, to Size, keep image.Rectangle) *Image {
	inside := keep.Intersect(image.Rect(0, 0, to.Width, to.Height))
	across, down := r.kernel(m.Width, to.Width), r.kernel(m.Height, to.Height)
	across.taps = across.taps[inside.Min.X:inside.Max.X]
	down.taps = down.taps[inside.Min.Y:inside.Max.Y]
	if tall := m.Height > 100*m.Width && to.Height < m.Height; tall && r.pillow {
		m = across.horizontal(down.vertical(m, 0), 0, len(down.taps))
	} else {
		top, last := down.taps[0].first, down.taps[len(down.taps)-1]
		m = down.vertical(across.horizontal(m, top, last.first+len(last.weights)), top)
	}
	if inside != keep {
		return m.crop(keep.Sub(inside.Min))
	}
	return m
}

// horizontal resamples the rows from top up to bottom.
func (k kernel) horizontal(m *Image, top, bottom int) *Image {
	out := newImage(Size{bottom - top, len(k.taps)})
	// Two rows share each multiplication, in the two halves of an int64.
	pairs := make([][3]int64, m.Width)
	for y := 0; y < out.Height; y += 2 {
		next := min(y+1, out.Height-1)
		upper, lower := m.row(top+y), m.row(top+next)
		for x := range pairs {
			a, b, p := (*[3]uint8)(upper[3*x:]), (*[3]uint8)(lower[3*x:]), &pairs[x]
			p[0] = int64(a[0]) | int64(b[0])<<32
			p[1] = int64(a[1]) | int64(b[1])<<32
			p[2] = int64(a[2]) | int64(b[2])<<32
		}
		for x, t := range k.taps {
			r, g, b := dot(t.weights, pairs[t.first:])
			above, below := out.pixel(x, y), out.pixel(x, next)
			above[0], below[0] = k.unpack(r)
			above[1], below[1] = k.unpack(g)
			above[2], below[2] = k.unpack(b)
		}
	}
	return out
}

// dot stays apart from its caller so that the sums are kept in registers.
//
//go:noinline
func dot(weights []int32, pixels [][3]int64) (r, g, b int64) {
	pixels = pixels[:len(weights)]
	for i, weight := range weights {
		w, p := int64(weight), &pixels[i]
		r, g, b = r+w*p[0], g+w*p[1], b+w*p[2]
	}
	return r, g, b
}

// unpack rounds the two sums in an int64. A negative low sum has borrowed from the high one.
func (k kernel) unpack(sums int64) (low, high uint8) {
	half, lowSum := int32(1)<<(k.shift-1), int32(sums)
	highSum := int32((sums - int64(lowSum)) >> 32)
	return clampByte((lowSum + half) >> k.shift), clampByte((highSum + half) >> k.shift)
}

// vertical resamples the columns of m, whose first row is row top of the input.
func (k kernel) vertical(m *Image, top int) *Image {
	out, sums := newImage(Size{len(k.taps), m.Width}), make([]int32, 3*m.Width)
	half := int32(1) << (k.shift - 1)
	for y, t := range k.taps {
		clear(sums)
		for i, w := range t.weights {
			for x, v := range m.row(t.first - top + i)[:len(sums)] {
				sums[x] += w * int32(v)
			}
		}
		target := out.row(y)[:len(sums)]
		for x, sum := range sums {
			target[x] = clampByte((sum + half) >> k.shift)
		}
	}
	return out
}
