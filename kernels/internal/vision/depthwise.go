package vision

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A depthwise convolution has one filter for each channel, so it is elementwise along the channels.
// With several filters for each, it works on a copy of the input in which the channels repeat.

// withChannels returns undefined images like m in scratch, or m itself if it has n channels.
func (m Images) withChannels(n int) (_ Images, scratch *parallel.Scratch) {
	if m.Channels == n {
		return m, parallel.Borrow(0)
	}
	scratch = parallel.Borrow(m.pixels() * n)
	m.Data, m.Channels, m.Pitch = scratch.Data, n, n
	return m, scratch
}

// eachRepeat visits parts of x and of its copy, which has each of their values so many times.
func eachRepeat(x, repeated Images, visit func(once, repeats []float32, times int)) {
	if times := repeated.Channels / x.Channels; times > 1 {
		parallel.For(len(x.Data), grain/4/times, func(lo, hi int) {
			visit(x.Data[lo:hi], repeated.Data[lo*times:hi*times], times)
		})
	}
}

// repeatedTo returns m with n channels.
func (m Images) repeatedTo(n int) (Images, *parallel.Scratch) {
	repeated, scratch := m.withChannels(n)
	eachRepeat(m, repeated, func(once, repeats []float32, times int) {
		simd.RepeatEach(repeats, once, times)
	})
	return repeated, scratch
}

func addRepeats(sums, repeats []float32, times int) {
	clear(sums)
	for first := range times {
		for i := range sums {
			sums[i] += repeats[first+i*times]
		}
	}
}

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
	x, scratch := x.repeatedTo(y.Channels)
	defer scratch.Return()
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

func depthwiseInputGrad(dx, y Images, f Filters, w prim.Window) {
	x, scratch := dx.withChannels(y.Channels)
	defer scratch.Return()
	taps, n := f.byTap(), y.Channels
	defer taps.Return()
	size := x.Height * x.Width * n
	parallel.For(x.Count, grain/size, func(lo, hi int) {
		clear(x.Data[lo*size : hi*size])
		eachTapRun(y, x, w, lo*y.Height, hi*y.Height, func(r tapRun) {
			addProducts(&x.Data[r.x], w.Stride[1]*n, &y.Data[r.y], n, &taps.Data[r.tap*n], 0, r.n, n)
		})
	})
	eachRepeat(dx, x, addRepeats)
}

func depthwiseWeightGrad(f Filters, x, y Images, w prim.Window) {
	x, scratch := x.repeatedTo(y.Channels)
	defer scratch.Return()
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
