package vision

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A float64 convolution has one method for every shape. It works on row-major operands, in which
// each channel is a plane. For a band of rows it copies the planes, shifted by each tap, into a
// matrix of patches [in·taps, pixels], so vectors are full however few channels a group has.

// Planes are the row-major float64 images [Count, Channels, Height, Width].
type Planes struct {
	Data                           []float64
	Count, Channels, Height, Width int
}

// A Conv64 holds the operands of a convolution or of its gradients.
type Conv64 struct {
	Y, X   Planes
	Weight []float64 // [Y.Channels, X.Channels/Groups, Window.Size...]
	Groups int
	Window prim.Window
}

// A band is some rows of one image's output, in one group, with room for their patches.
type band struct {
	*Conv64
	image, group int
	rows         span
	patches      []float64
}

// Output computes Y. The bias may be nil.
func (c *Conv64) Output(bias []float64) {
	c.eachImageAndGroup(func(b band) {
		b.gather()
		p := gemm.Mixed{C: b.outputs(), A: b.filters(), B: b.patchMatrix()}
		if bias != nil {
			p.Residual = matrix64(bias[b.group*p.C.Rows:], p.C.Rows, 1, 1)
			p.Residual.Cols, p.Residual.ColStride = p.C.Cols, 0
		}
		p.Run()
	})
}

// InputGrad sets X to its gradient, given that of the output in Y.
func (c *Conv64) InputGrad() {
	clear(c.X.Data)
	c.eachImageAndGroup(func(b band) {
		gemm.Mixed{C: b.patchMatrix(), A: b.filters().T(), B: b.outputs()}.Run()
		b.eachRun(func(patch, plane []float64, step int) {
			if step == 1 {
				simd.Add(plane[:len(patch)], plane, patch)
				return
			}
			for i, v := range patch {
				plane[i*step] += v
			}
		})
	})
}

// WeightGrad sets Weight to its gradient, given that of the output in Y.
func (c *Conv64) WeightGrad() {
	clear(c.Weight)
	parallel.For(c.Groups, 1, func(group, _ int) {
		for image := range c.X.Count {
			c.eachBand(image, group, func(b band) {
				b.gather()
				gemm.Mixed{C: b.filters(), A: b.outputs(), B: b.patchMatrix().T(), Accumulate: true}.Run()
			})
		}
	})
}

func (c *Conv64) eachImageAndGroup(visit func(band)) {
	parallel.For(c.X.Count*c.Groups, 1, func(i, _ int) { c.eachBand(i/c.Groups, i%c.Groups, visit) })
}

func (c *Conv64) depth() int { return len(c.Weight) / c.Y.Channels }

func (c *Conv64) eachBand(image, group int, visit func(band)) {
	const patchDoubles = 1 << 15
	pixels := max(patchDoubles/c.depth(), leastPatches)
	rows := parallel.Chunks(c.Y.Height, max(c.Y.Height*c.Y.Width/pixels, 1))
	scratch := parallel.Borrow(2 * c.depth() * rows * c.Y.Width)
	defer scratch.Return()
	room := unsafe.Slice((*float64)(unsafe.Pointer(&scratch.Data[0])), len(scratch.Data)/2)
	for i := range parallel.Chunks(c.Y.Height, rows) {
		own := spanAt(i, rows, c.Y.Height)
		visit(band{c, image, group, own, room[:c.depth()*own.n*c.Y.Width]})
	}
}

func matrix64(data []float64, rows, cols, stride int) gemm.Operand {
	return gemm.Operand{
		Data: unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 8*len(data)), DType: prim.Float64,
		Rows: rows, Cols: cols, RowStride: stride, ColStride: 1,
	}
}

func (b *band) pixels() int { return b.rows.n * b.Y.Width }

func (b *band) patchMatrix() gemm.Operand {
	return matrix64(b.patches, b.depth(), b.pixels(), b.pixels())
}

func (b *band) filters() gemm.Operand {
	out := b.Y.Channels / b.Groups
	return matrix64(b.Weight[b.group*out*b.depth():], out, b.depth(), b.depth())
}

func (b *band) outputs() gemm.Operand {
	y, out := &b.Y, b.Y.Channels/b.Groups
	first := ((b.image*y.Channels+b.group*out)*y.Height + b.rows.first) * y.Width
	return matrix64(y.Data[first:], out, b.pixels(), y.Height*y.Width)
}

func (b *band) gather() {
	clear(b.patches)
	b.eachRun(func(patch, plane []float64, step int) {
		if step == 1 {
			copy(patch, plane)
			return
		}
		for i := range patch {
			patch[i] = plane[i*step]
		}
	})
}

// eachRun pairs each row of the patches that is no padding with where it starts in X.
func (b *band) eachRun(visit func(patch, plane []float64, step int)) {
	x, w, in := &b.X, b.Window, b.X.Channels/b.Groups
	taps, planeSize := w.Size[0]*w.Size[1], x.Height*x.Width
	planes := x.Data[(b.image*x.Channels+b.group*in)*planeSize:]
	for tap := range taps {
		down, across := tap/w.Size[1], tap%w.Size[1]
		rows := reading(w, 0, down, x.Height, b.rows)
		columns := reading(w, 1, across, x.Width, span{0, b.Y.Width})
		for channel := 0; channel < in && columns.n > 0; channel++ {
			to := (channel*taps+tap)*b.pixels() + (rows.first-b.rows.first)*b.Y.Width + columns.first
			from := channel*planeSize + w.At(0, rows.first, down)*x.Width + w.At(1, columns.first, across)
			for range rows.n {
				visit(b.patches[to:][:columns.n], planes[from:], w.Stride[1])
				to, from = to+b.Y.Width, from+w.Stride[0]*x.Width
			}
		}
	}
}

// reading returns those of the output positions at which a tap lies inside an axis of that size.
func reading(w prim.Window, axis, tap, size int, positions span) span {
	origin := w.At(axis, 0, tap)
	first := max(parallel.Chunks(-origin, w.Stride[axis]), positions.first)
	end := min(parallel.Chunks(size-origin, w.Stride[axis]), positions.first+positions.n)
	return span{first, max(end-first, 0)}
}
