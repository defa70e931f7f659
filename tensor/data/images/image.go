// Package images turns JPEG, PNG and WebP files into the tensors that a model expects.
//
// [Open] reads a file, a [Preprocessing] resizes and normalizes it as the model was
// trained, and [OpenFolder] with [Dataset] makes batches for training. Nothing here changes
// an image that it is given, and all of it is safe from several goroutines.
package images

import (
	"fmt"
	"image"
	"image/color"
)

// MaxPixels is the largest image that is decoded or made by resizing.
const MaxPixels = 1 << 27

// A Size is in pixels.
type Size struct {
	Height int `json:"height"`
	Width  int `json:"width"`
}

func (s Size) check() error {
	switch {
	case s.Width < 1 || s.Height < 1:
		return fmt.Errorf("an image of %d x %d has no pixels", s.Width, s.Height)
	case s.Width > MaxPixels/s.Height:
		return fmt.Errorf("an image of %d x %d is past the limit of %d pixels",
			s.Width, s.Height, MaxPixels)
	}
	return nil
}

// An Image has 8-bit red, green and blue values. It is an [image.Image].
type Image struct {
	Size
	Pix []uint8 // [Height, Width, 3]
}

func newImage(s Size) *Image { return &Image{s, make([]uint8, 3*s.Width*s.Height)} }

func (m *Image) row(y int) []uint8 { return m.Pix[3*m.Width*y:][:3*m.Width] }

func (m *Image) pixel(x, y int) *[3]uint8 { return (*[3]uint8)(m.Pix[3*(y*m.Width+x):]) }

// ColorModel implements [image.Image].
func (m *Image) ColorModel() color.Model { return color.RGBAModel }

// Bounds implements [image.Image].
func (m *Image) Bounds() image.Rectangle { return image.Rect(0, 0, m.Width, m.Height) }

// At implements [image.Image].
func (m *Image) At(x, y int) color.Color {
	if !image.Pt(x, y).In(m.Bounds()) {
		return color.RGBA{}
	}
	p := m.pixel(x, y)
	return color.RGBA{p[0], p[1], p[2], 255}
}

// crop copies the part inside r, which is black where it lies outside the image.
func (m *Image) crop(r image.Rectangle) *Image {
	out, inside := newImage(Size{r.Dy(), r.Dx()}), r.Intersect(m.Bounds())
	for y := inside.Min.Y; y < inside.Max.Y; y++ {
		copy(out.row(y - r.Min.Y)[3*(inside.Min.X-r.Min.X):], m.row(y)[3*inside.Min.X:3*inside.Max.X])
	}
	return out
}

// An orientation says how to rearrange an image: first the flips, then the transposition.
type orientation struct{ flipX, flipY, transpose bool }

func (m *Image) oriented(o orientation) *Image {
	if o == (orientation{}) {
		return m
	}
	out := newImage(m.Size)
	if o.transpose {
		out.Width, out.Height = m.Height, m.Width
	}
	for y := range m.Height {
		for x := range m.Width {
			toX, toY := x, y
			if o.flipX {
				toX = m.Width - 1 - x
			}
			if o.flipY {
				toY = m.Height - 1 - y
			}
			if o.transpose {
				toX, toY = toY, toX
			}
			*out.pixel(toX, toY) = *m.pixel(x, y)
		}
	}
	return out
}

// FromImage converts an image to RGB as Pillow does: alpha is dropped, not blended with a
// background. Of 16-bit values the high byte is kept.
func FromImage(source image.Image) *Image {
	bounds := source.Bounds()
	var at func(x, y int) [3]uint8
	switch s := source.(type) {
	case *Image:
		return s
	case *image.NRGBA:
		at = func(x, y int) [3]uint8 { return [3]uint8(s.Pix[s.PixOffset(x, y):]) }
	case *image.Gray:
		at = func(x, y int) [3]uint8 { v := s.Pix[s.PixOffset(x, y)]; return [3]uint8{v, v, v} }
	case *image.RGBA:
		at = func(x, y int) [3]uint8 {
			if p := s.Pix[s.PixOffset(x, y):]; p[3] == 255 {
				return [3]uint8(p)
			}
			return withoutAlpha(s.At(x, y))
		}
	case *image.CMYK:
		at = func(x, y int) [3]uint8 { return fromInks(s.CMYKAt(x, y)) }
	default:
		at = func(x, y int) [3]uint8 { return withoutAlpha(s.At(x, y)) }
	}
	out := newImage(Size{bounds.Dy(), bounds.Dx()})
	for y := range out.Height {
		for x := range out.Width {
			*out.pixel(x, y) = at(bounds.Min.X+x, bounds.Min.Y+y)
		}
	}
	return out
}

func withoutAlpha(c color.Color) [3]uint8 {
	if wide, ok := c.(color.NRGBA64); ok { // converting would lose a transparent pixel's colour
		return [3]uint8{uint8(wide.R >> 8), uint8(wide.G >> 8), uint8(wide.B >> 8)}
	}
	p := color.NRGBAModel.Convert(c).(color.NRGBA)
	return [3]uint8{p.R, p.G, p.B}
}

func fromInks(c color.CMYK) (rgb [3]uint8) {
	white := 255 - int(c.K)
	for i, ink := range [3]uint8{c.C, c.M, c.Y} {
		rgb[i] = uint8(white - (int(ink)*white+127)/255)
	}
	return rgb
}

func clampByte(v int32) uint8 { return uint8(min(max(v, 0), 255)) }
