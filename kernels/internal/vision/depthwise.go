package vision

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A depthwise convolution has one filter for each channel, so it is elementwise along the channels.

// A tapRun is what one tap of the window joins in one row of the output: n pixels of y and of x,
// from these offsets.
type tapRun struct{ tap, y, x, n int }

// eachTapRun visits the runs of the rows [lo, hi) of y, counted through all images.
func eachTapRun(y, x Images, w prim.Window, lo, hi int, visit func(tapRun)) {
	for line := lo; line < hi; line++ {
		image, row := line/y.Height, line%y.Height
		top, bottom := w.Taps(0, row, x.Height)
		for column := range w.Size[1] {
			run := reading(w, 1, column, x.Width, span{0, y.Width})
			for i := top; i < bottom && run.n > 0; i++ {
				from := (image*x.Height+w.At(0, row, i))*x.Width + w.At(1, run.first, column)
				visit(tapRun{
					i*w.Size[1] + column, (line*y.Width + run.first) * y.Pitch,
					from * x.Pitch, run.n,
				})
			}
		}
	}
}

// byTap returns depthwise filters as [Taps, channels].
func (f Filters) byTap() *parallel.Scratch {
	taps := parallel.Borrow(len(f.Data))
	simd.Transpose(taps.Data, f.Out, f.Data, f.Taps, f.Out, f.Taps)
	return taps
}

func depthwiseOutput(y, x Images, f Filters, bias []float32, finish *finisher, w prim.Window) {
	taps, n := f.byTap(), y.Channels
	defer taps.Return()
	parallel.For(y.Count*y.Height, grain/(y.Width*n*f.Taps), func(lo, hi int) {
		rows := y.Data[lo*y.Width*n : hi*y.Width*n]
		clear(rows)
		for at := 0; bias != nil && at < len(rows); at += n {
			copy(rows[at:], bias)
		}
		eachTapRun(y, x, w, lo, hi, func(r tapRun) {
			addProducts(&y.Data[r.y], n, &x.Data[r.x], w.Stride[1]*n, &taps.Data[r.tap*n], 0, r.n, n)
		})
		finish.apply(&y, span{lo * y.Width, (hi - lo) * y.Width}, span{0, n})
	})
}

func depthwiseInputGrad(x, y Images, f Filters, w prim.Window) {
	taps, n := f.byTap(), y.Channels
	defer taps.Return()
	size := x.Height * x.Width * n
	parallel.For(x.Count, grain/size, func(lo, hi int) {
		clear(x.Data[lo*size : hi*size])
		eachTapRun(y, x, w, lo*y.Height, hi*y.Height, func(r tapRun) {
			addProducts(&x.Data[r.x], w.Stride[1]*n, &y.Data[r.y], n, &taps.Data[r.tap*n], 0, r.n, n)
		})
	})
}

func depthwiseWeightGrad(f Filters, x, y Images, w prim.Window) {
	n, size, lines := y.Channels, len(f.Data), y.Count*y.Height
	perPart := parallel.Chunks(max(momentRows, f.Taps), y.Width)
	parts := parallel.Borrow(parallel.Chunks(lines, perPart) * size)
	defer parts.Return()
	parallel.For(lines, perPart, func(lo, hi int) {
		sums := parts.Data[lo/perPart*size:][:size]
		clear(sums)
		eachTapRun(y, x, w, lo, hi, func(r tapRun) {
			addProducts(&sums[r.tap*n], 0, &x.Data[r.x], w.Stride[1]*n, &y.Data[r.y], n, r.n, n)
		})
	})
	addParts(parts.Data[:size], parts.Data[size:])
	simd.Transpose(f.Data, f.Taps, parts.Data, n, f.Taps, n)
}
