package images

import (
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/strut/strut/tensor"
)

// A Preprocessing makes a model's input from an image: it resizes, crops the centre and
// normalizes. A step whose fields are zero is left out.
type Preprocessing struct {
	Resize       Size // resizes to this size, or
	ShortestEdge int  // resizes the shorter side to this length, keeping the proportions
	Filter       Filter
	Crop         Size // pads with black if the image is smaller
	// A value v from 0 to 255 becomes (v*Scale - Mean) / Std. A zero Scale means 1/255.
	Scale     float64
	Mean, Std [3]float64
	// Timm rounds as timm does, which resizes with Pillow and centres a crop to the even
	// pixel. Otherwise the rounding is that of transformers, which resizes with torchvision.
	Timm bool
}

// OutputSize is the size of every result, or zero if that depends on the image.
func (p Preprocessing) OutputSize() Size {
	if p.Crop != (Size{}) {
		return p.Crop
	}
	return p.Resize
}

func (p Preprocessing) resizes() bool { return p.Resize != Size{} || p.ShortestEdge != 0 }

func (p Preprocessing) check() error {
	edge := Size{p.ShortestEdge, p.ShortestEdge}
	for _, size := range []Size{p.Resize, p.Crop, edge} {
		if err := size.check(); err != nil && size != (Size{}) {
			return err
		}
	}
	switch {
	case p.Resize != Size{} && p.ShortestEdge != 0:
		return errors.New("both Resize and ShortestEdge are set; choose one")
	case p.Std != [3]float64{} && !(min(p.Std[0], p.Std[1], p.Std[2]) > 0):
		return fmt.Errorf("the standard deviations %v must be positive", p.Std)
	case p.resizes():
		return p.Filter.check()
	}
	return nil
}

func (p Preprocessing) withDefaults() Preprocessing {
	if p.Scale == 0 {
		p.Scale = 1.0 / 255
	}
	if p.Std == [3]float64{} {
		p.Std = [3]float64{1, 1, 1}
	}
	return p
}

// Tensor gives the float32 batch [len(images), 3, height, width], on the CPU.
func (p Preprocessing) Tensor(images ...*Image) (*tensor.Tensor, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	fitted := make([]*Image, len(images))
	for i, m := range images {
		var err error
		if fitted[i], err = p.fit(m); err != nil {
			return nil, err
		}
	}
	return p.stack(fitted, func(i int) string { return fmt.Sprint("image ", i) })
}

// fit resizes and crops.
func (p Preprocessing) fit(m *Image) (*Image, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	size := m.Size
	if p.ShortestEdge != 0 {
		shorter := min(m.Width, m.Height)
		size = Size{p.ShortestEdge * m.Height / shorter, p.ShortestEdge * m.Width / shorter}
	} else if p.resizes() {
		size = p.Resize
	}
	if err := size.check(); err != nil {
		return nil, fmt.Errorf("resizing %d x %d: %w", m.Width, m.Height, err)
	}
	keep := image.Rect(0, 0, size.Width, size.Height)
	if p.Crop != (Size{}) {
		corner := image.Pt(p.margin(size.Width-p.Crop.Width), p.margin(size.Height-p.Crop.Height))
		keep = image.Rect(0, 0, p.Crop.Width, p.Crop.Height).Add(corner)
	}
	if size == m.Size {
		return m.crop(keep), nil
	}
	return resampler{p.Filter, p.Timm}.resize(m, size, keep), nil
}

// margin is how many of the spare pixels come before a centred crop.
func (p Preprocessing) margin(spare int) int {
	if p.Timm && spare > 0 {
		return int(math.RoundToEven(float64(spare) / 2))
	}
	return spare / 2
}

// stack normalizes images of one size into a batch.
func (p Preprocessing) stack(images []*Image, name func(int) string) (*tensor.Tensor, error) {
	if len(images) == 0 {
		return nil, errors.New("a batch needs at least one image")
	}
	size := images[0].Size
	for i, m := range images {
		if m.Size != size {
			return nil, fmt.Errorf("%s is %d x %d but %s is %d x %d; a batch needs Resize or Crop",
				name(0), size.Width, size.Height, name(i), m.Width, m.Height)
		}
	}
	p = p.withDefaults()
	var normalized [3][256]float32
	for c := range normalized {
		for v := range 256 {
			normalized[c][v] = float32((float64(v)*p.Scale - p.Mean[c]) / p.Std[c])
		}
	}
	area := size.Width * size.Height
	values := make([]float32, len(images)*3*area)
	for i, m := range images {
		for c := range 3 {
			channel := values[(3*i+c)*area:][:area]
			for j := range channel {
				channel[j] = normalized[c][m.Pix[3*j+c]]
			}
		}
	}
	return tensor.FromSlice(values, len(images), 3, size.Height, size.Width), nil
}
