package vision

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// inside returns where in x the first tap of an output pixel lies that is no padding, and how many
// such taps there are.
func inside(x Images, w prim.Window, image, row, column int) (offset, rows, columns int) {
	top, bottom := w.Taps(0, row, x.Height)
	left, right := w.Taps(1, column, x.Width)
	if top == bottom || left == right {
		return 0, 0, 0
	}
	return ((image*x.Height+w.At(0, row, top))*x.Width + w.At(1, column, left)) * x.Pitch, bottom - top, right - left
}

// MaxPool sets y to the largest value in each window of x.
func MaxPool(y, x Images, w prim.Window) {
	rowStride, columnStride := w.Dilation[0]*x.Width*x.Pitch, w.Dilation[1]*x.Pitch
	parallel.For(y.Count*y.Height, grain/(y.Width*y.Channels*w.Size[0]*w.Size[1]), func(lo, hi int) {
		for line := lo; line < hi; line++ {
			image, row := line/y.Height, line%y.Height
			for column := range y.Width {
				at, rows, columns := inside(x, w, image, row, column)
				windowMax(&y.pixel(image, row, column)[0], &x.Data[at],
					rows, rowStride, columns, columnStride, x.Channels)
			}
		}
	})
}

// MaxPoolGrad finds each window's winner again, which costs less than storing it.
func MaxPoolGrad(dx, dy, x Images, w prim.Window) {
	rowStride, columnStride := w.Dilation[0]*x.Width*x.Pitch, w.Dilation[1]*x.Pitch
	// Windows overlap, so a core takes whole images.
	parallel.For(x.Count, grain/(x.Height*x.Width*x.Channels), func(lo, hi int) {
		for image := lo; image < hi; image++ {
			clear(dx.pixel(image, 0, 0)[:dx.Height*dx.Width*dx.Pitch])
			for row := range dy.Height {
				for column := range dy.Width {
					at, rows, columns := inside(x, w, image, row, column)
					windowMaxGrad(&dx.Data[at], &dy.pixel(image, row, column)[0],
						&x.Data[at], rows, rowStride, columns, columnStride, x.Channels)
				}
			}
		}
	})
}
