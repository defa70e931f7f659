package images

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
)

// An Augmentation changes each training image at random, in the order of its fields.
// A zero field does nothing. The names in brackets are torchvision's.
type Augmentation struct {
	// MinCropArea replaces the resizing and the centre crop: a part with at least this share
	// of the area is resized to the model's input (RandomResizedCrop, where it is 0.08).
	MinCropArea float64
	// Shift moves the image by up to so many pixels along each axis (RandomCrop's padding).
	Shift int
	// FlipHorizontal and FlipVertical each mirror half of the images.
	FlipHorizontal, FlipVertical bool
	// Rotation is the largest angle either way, in degrees (RandomRotation).
	Rotation float64
	// Brightness, Contrast and Saturation are scaled by up to this much more or less than 1,
	// and Hue is turned by up to this share of the circle, at most 0.5 (ColorJitter).
	Brightness, Contrast, Saturation, Hue float64
	// Erase is the chance that a rectangle is filled with the mean colour (RandomErasing).
	Erase float64
}

func (a Augmentation) check() error {
	within := func(name string, value, most float64) error {
		if value >= 0 && value <= most {
			return nil
		}
		return fmt.Errorf("the augmentation's %s is %v, not from 0 to %v", name, value, most)
	}
	return cmp.Or(
		within("MinCropArea", a.MinCropArea, 1), within("Shift", float64(a.Shift), 1<<16),
		within("Rotation", a.Rotation, 360), within("Brightness", a.Brightness, 255),
		within("Contrast", a.Contrast, 255), within("Saturation", a.Saturation, 255),
		within("Hue", a.Hue, 0.5), within("Erase", a.Erase, 1))
}

func (a Augmentation) apply(m *Image, p Preprocessing, random *rand.Rand) (*Image, error) {
	if a.MinCropArea > 0 {
		p.Resize, p.Filter = cmp.Or(p.OutputSize(), m.Size), cmp.Or(p.Filter, Bilinear)
		p.ShortestEdge, p.Crop = 0, Size{}
		part, ok := randomPart(m.Size, a.MinCropArea, 1, 4.0/3, random)
		if !ok { // a long image: take the middle, at 4 to 3
			w, h := min(m.Width, m.Height*4/3), min(m.Height, m.Width*4/3)
			part = image.Rect(0, 0, w, h).Add(image.Pt((m.Width-w)/2, (m.Height-h)/2))
		}
		m = m.crop(part)
	}
	m, err := p.fit(m) // a copy, which the steps below may write
	if err != nil {
		return nil, err
	}
	if a.Shift > 0 {
		offset := func() int { return random.IntN(2*a.Shift+1) - a.Shift }
		m = m.crop(m.Bounds().Add(image.Pt(offset(), offset())))
	}
	m = m.oriented(orientation{
		flipX: a.FlipHorizontal && random.IntN(2) == 0,
		flipY: a.FlipVertical && random.IntN(2) == 0,
	})
	if a.Rotation > 0 {
		m = m.rotated(uniform(random, -a.Rotation, a.Rotation))
	}
	a.jitter(m, random)
	if random.Float64() < a.Erase {
		part, _ := randomPart(m.Size, 0.02, 0.33, 3.3, random)
		m.fill(part, p.withDefaults())
	}
	return m, nil
}

func uniform(random *rand.Rand, low, high float64) float64 {
	return low + (high-low)*random.Float64()
}

// randomPart tries ten times to place a rectangle with a share of the area and a ratio of
// sides within the bounds.
func randomPart(
	s Size, minArea, maxArea, maxRatio float64, random *rand.Rand,
) (image.Rectangle, bool) {
	for range 10 {
		area := float64(s.Width*s.Height) * uniform(random, minArea, maxArea)
		ratio := math.Pow(maxRatio, uniform(random, -1, 1))
		w, h := int(math.Round(math.Sqrt(area*ratio))), int(math.Round(math.Sqrt(area/ratio)))
		if min(w, h) > 0 && w <= s.Width && h <= s.Height {
			corner := image.Pt(random.IntN(s.Width-w+1), random.IntN(s.Height-h+1))
			return image.Rect(0, 0, w, h).Add(corner), true
		}
	}
	return image.Rectangle{}, false
}

// fill paints part with the colour that p normalizes to zero.
func (m *Image) fill(part image.Rectangle, p Preprocessing) {
	for y := part.Min.Y; y < part.Max.Y; y++ {
		for x := part.Min.X; x < part.Max.X; x++ {
			for c, mean := range p.Mean {
				m.pixel(x, y)[c] = roundByte(mean / p.Scale)
			}
		}
	}
}

// rotated turns anticlockwise about the centre. It takes the nearest pixel, or black.
func (m *Image) rotated(degrees float64) *Image {
	out, bounds := newImage(m.Size), m.Bounds()
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	midX, midY := float64(m.Width)/2, float64(m.Height)/2
	for y := range m.Height {
		for x := range m.Width {
			dx, dy := float64(x)+0.5-midX, float64(y)+0.5-midY
			from := image.Pt(int(math.Floor(midX+dx*cos-dy*sin)), int(math.Floor(midY+dx*sin+dy*cos)))
			if from.In(bounds) {
				*out.pixel(x, y) = *m.pixel(from.X, from.Y)
			}
		}
	}
	return out
}

// jitter changes the colours in place, taking its four steps in a random order.
func (a Augmentation) jitter(m *Image, random *rand.Rand) {
	factor := func(spread float64) float64 { return uniform(random, max(0, 1-spread), 1+spread) }
	for _, step := range random.Perm(4) {
		switch {
		case step == 0 && a.Brightness > 0:
			m.scaleAbout(func([]uint8) float64 { return 0 }, factor(a.Brightness))
		case step == 1 && a.Contrast > 0:
			mean := m.meanGrey()
			m.scaleAbout(func([]uint8) float64 { return mean }, factor(a.Contrast))
		case step == 2 && a.Saturation > 0:
			m.scaleAbout(grey, factor(a.Saturation))
		case step == 3 && a.Hue > 0:
			m.turnHue(uniform(random, -a.Hue, a.Hue))
		}
	}
}

func grey(p []uint8) float64 {
	return 0.299*float64(p[0]) + 0.587*float64(p[1]) + 0.114*float64(p[2])
}

func (m *Image) meanGrey() float64 {
	sum := 0.0
	for i := 0; i < len(m.Pix); i += 3 {
		sum += grey(m.Pix[i:])
	}
	return sum / float64(m.Width*m.Height)
}

// scaleAbout multiplies each pixel's distance from a level of grey.
func (m *Image) scaleAbout(level func(pixel []uint8) float64, factor float64) {
	for i := 0; i < len(m.Pix); i += 3 {
		p := m.Pix[i : i+3]
		base := level(p)
		for c, v := range p {
			p[c] = roundByte(base + (float64(v)-base)*factor)
		}
	}
}

// turnHue adds a share of the circle to the hue of HSV, which is counted here in sixths.
func (m *Image) turnHue(share float64) {
	for i := 0; i < len(m.Pix); i += 3 {
		p := m.Pix[i : i+3]
		r, g, b := float64(p[0]), float64(p[1]), float64(p[2])
		value := max(r, g, b)
		chroma := value - min(r, g, b)
		var hue float64
		switch {
		case chroma == 0:
			continue
		case value == r:
			hue = (g - b) / chroma
		case value == g:
			hue = 2 + (b-r)/chroma
		default:
			hue = 4 + (r-g)/chroma
		}
		for c, phase := range [3]float64{5, 3, 1} {
			k := phase + hue + 6*share
			k -= 6 * math.Floor(k/6)
			p[c] = roundByte(value - chroma*max(0, min(k, 4-k, 1)))
		}
	}
}

func roundByte(v float64) uint8 { return clampByte(int32(v + 0.5)) }
