package images

import (
	"image"
	"image/color"

	"github.com/strut/strut/tensor/data/images/internal/jpeg"
)

// A plane is one component of an image. Each sample covers scaleX by scaleY pixels.
//
// Go repeats a sample over its pixels. libjpeg and libwebp, whose pixels models are trained
// on, blend it with its neighbours, which differs by tens of levels at a coloured edge.
type plane struct {
	Size
	samples        []uint8
	stride         int
	scaleX, scaleY int
}

func newPlane(of Size, samples []uint8, stride, scaleX, scaleY int) *plane {
	size := Size{(of.Height + scaleY - 1) / scaleY, (of.Width + scaleX - 1) / scaleX}
	return &plane{size, samples, stride, scaleX, scaleY}
}

func (p *plane) row(y int) []uint8 {
	return p.samples[min(max(y, 0), p.Height-1)*p.stride:][:p.Width]
}

// blendRow makes pixel row y. Along an axis of scale 2, a pixel is 3/4 of its own sample and
// 1/4 of the next nearest. The sums are in sixteenths; even and odd columns round apart.
func (p *plane) blendRow(out []uint8, y int, roundEven, roundOdd int32) {
	near := p.row(y / p.scaleY)
	far := near
	if p.scaleY == 2 {
		far = p.row(y/2 + y%2*2 - 1)
	}
	column := func(x int) int32 { return 3*int32(near[x]) + int32(far[x]) }
	if p.scaleX == 1 {
		for x := range out {
			out[x] = uint8((4*column(x) + roundEven) >> 4)
		}
		return
	}
	left, own := column(0), column(0)
	for x := range near {
		right := column(min(x+1, len(near)-1))
		out[2*x] = uint8((3*own + left + roundEven) >> 4)
		if 2*x+1 < len(out) {
			out[2*x+1] = uint8((3*own + right + roundOdd) >> 4)
		}
		left, own = own, right
	}
}

func (p *plane) jpegRow(out []uint8, y int) {
	switch wide := p.Width > 2; {
	case p.scaleX == 1 && p.scaleY == 1:
		copy(out, p.row(y))
	case p.scaleX == 2 && p.scaleY == 2 && wide:
		p.blendRow(out, y, 8, 7)
	case p.scaleX == 2 && p.scaleY == 1 && wide:
		p.blendRow(out, y, 4, 8)
	case p.scaleX == 1 && p.scaleY == 2:
		round := int32(4 + y%2*4)
		p.blendRow(out, y, round, round)
	default:
		samples := p.row(y / p.scaleY)
		for x := range out {
			out[x] = samples[x/p.scaleX]
		}
	}
}

// jpegColors converts a row of full-range BT.601 with libjpeg's rounding.
func jpegColors(out, luma, cb, cr []uint8) {
	const half = 1 << 15
	for x := range luma {
		y, u, v := int32(luma[x]), int32(cb[x])-128, int32(cr[x])-128
		p := (*[3]uint8)(out[3*x:])
		p[0] = clampByte(y + (91881*v+half)>>16)
		p[1] = clampByte(y + (-22554*u-46802*v+half)>>16)
		p[2] = clampByte(y + (116130*u+half)>>16)
	}
}

// webpColors converts a row of studio-range BT.601 with libwebp's rounding.
func webpColors(out, luma, cb, cr []uint8) {
	for x := range luma {
		y, u, v := int32(luma[x])*19077>>8, int32(cb[x]), int32(cr[x])
		p := (*[3]uint8)(out[3*x:])
		p[0] = clampByte((y + v*26149>>8 - 14234) >> 6)
		p[1] = clampByte((y - u*6419>>8 - v*13320>>8 + 8708) >> 6)
		p[2] = clampByte((y + u*33050>>8 - 17685) >> 6)
	}
}

func fromJPEG(m *jpeg.Image) *Image {
	out := newImage(Size{m.Height, m.Width})
	planes, rows := make([]*plane, len(m.Planes)), make([][]uint8, len(m.Planes))
	for i, p := range m.Planes {
		planes[i] = newPlane(out.Size, p.Samples, p.Stride, p.ScaleX, p.ScaleY)
		rows[i] = make([]uint8, m.Width)
	}
	for y := range m.Height {
		for i, p := range planes {
			p.jpegRow(rows[i], y)
		}
		target := out.row(y)
		if m.YCbCr {
			jpegColors(target, rows[0], rows[1], rows[2])
		} else {
			for c := range 3 {
				for x, v := range rows[c%len(rows)] { // grey has one row for all three
					target[3*x+c] = v
				}
			}
		}
		if len(rows) == 4 {
			addBlack(target, rows[3], m.YCbCr)
		}
	}
	return out
}

// addBlack turns a row of cyan, magenta and yellow into RGB. Adobe stores all four inks
// inverted, and inverts the three colours once more if it stores them as YCbCr.
func addBlack(row, black []uint8, ycbcr bool) {
	for x, k := range black {
		p := (*[3]uint8)(row[3*x:])
		if !ycbcr {
			*p = [3]uint8{^p[0], ^p[1], ^p[2]}
		}
		*p = fromInks(color.CMYK{C: p[0], M: p[1], Y: p[2], K: ^k})
	}
}

func fromLossyWebP(m *image.YCbCr) *Image {
	out := newImage(Size{m.Rect.Dy(), m.Rect.Dx()})
	blue, red := newPlane(out.Size, m.Cb, m.CStride, 2, 2), newPlane(out.Size, m.Cr, m.CStride, 2, 2)
	cb, cr := make([]uint8, out.Width), make([]uint8, out.Width)
	for y := range out.Height {
		blue.blendRow(cb, y, 8, 8)
		red.blendRow(cr, y, 8, 8)
		webpColors(out.row(y), m.Y[y*m.YStride:][:out.Width], cb, cr)
	}
	return out
}
