package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/vision"
)

var (
	_ prim.ConvKernels      = Backend
	_ prim.MaxPoolKernels   = Backend
	_ prim.BatchNormKernels = Backend
)

// A relayout gives a kernel its operands in the layouts that it needs, through copies
// where they have others, or 16 bits.
type relayout struct {
	backend
	copies []relaid
}

type relaid struct {
	copy prim.View
	dst  prim.View // absent for a source
}

// finish copies results to their destinations, and frees the copies.
func (r *relayout) finish() {
	for _, c := range r.copies {
		if c.dst.Present() {
			r.Copy(c.dst, c.copy)
		}
		r.Free(c.copy.Memory)
	}
}

// role says whether a kernel reads an operand or writes it.
type role bool

const source, destination role = false, true

// floats returns the elements of v, which may be absent, in the order of the layout for its shape.
func (r *relayout) floats(v prim.View, as role, layout func(shape ...int) *prim.Layout) []float32 {
	if !v.Present() {
		return nil
	}
	return elements[float32](r.view(v, as, layout(v.Shape...), prim.Float32))
}

// doubles is floats for a row-major float64 operand.
func (r *relayout) doubles(v prim.View, as role) []float64 {
	if !v.Present() {
		return nil
	}
	return elements[float64](r.view(v, as, v.RowMajor(), prim.Float64))
}

func (r *relayout) view(v prim.View, as role, l *prim.Layout, dtype prim.DType) prim.View {
	if v.DType == dtype && v.Equal(l.At(v.Offset)) {
		return v
	}
	c := relaid{copy: r.temporary(l, dtype)}
	if as == destination {
		c.dst = v
	} else {
		r.Copy(c.copy, v)
	}
	r.copies = append(r.copies, c)
	return c.copy
}

func (r *relayout) vector(v prim.View, as role) []float32 { return r.floats(v, as, prim.RowMajor) }
func (r *relayout) pixels(v prim.View, as role) []float32 {
	return r.floats(v, as, prim.ChannelsLast)
}

func (r *relayout) images(v prim.View, as role) vision.Images {
	s := v.Shape
	return vision.Images{
		Data: r.pixels(v, as), Count: s[0], Channels: s[1], Height: s[2], Width: s[3], Pitch: s[1],
	}
}

func filtersOf(shape []int) vision.Filters {
	return vision.Filters{Out: shape[0], In: shape[1], Taps: shape[2] * shape[3]}
}

func (r *relayout) filters(v prim.View, as role) vision.Filters {
	f := filtersOf(v.Shape)
	if v.Strides[1] != 1 || v.Contiguous {
		f.Data, f.InStride, f.TapStride = r.vector(v, as), f.Taps, 1
	} else {
		f.Data, f.InStride, f.TapStride = r.pixels(v, as), 1, f.In
	}
	return f
}

func (r *relayout) norm(n prim.BatchNorm) vision.Norm {
	return vision.Norm{
		Mean: r.vector(n.Mean, source), Variance: r.vector(n.Variance, source),
		Weight: r.vector(n.Weight, source), Bias: r.vector(n.Bias, source),
		Eps: n.Eps, FromBatch: n.FromBatch,
	}
}

func (backend) MaxPool(y, x prim.View, window prim.Window) {
	var r relayout
	vision.MaxPool(r.images(y, destination), r.images(x, source), window)
	r.finish()
}

func (backend) MaxPoolGrad(dx, dy, x prim.View, window prim.Window) {
	var r relayout
	vision.MaxPoolGrad(r.images(dx, destination), r.images(dy, source), r.images(x, source), window)
	r.finish()
}

func (backend) ChannelMoments(mean, variance, x prim.View) {
	var r relayout
	vision.Moments(elements[float32](mean), elements[float32](variance), r.pixels(x, source))
	r.finish()
}

func (backend) BatchNorm(y, x prim.View, norm prim.BatchNorm) {
	var r relayout
	r.norm(norm).Apply(r.pixels(y, destination), r.pixels(x, source))
	r.finish()
}

func (backend) BatchNormGrad(dx, dweight, dbias, dy, x prim.View, norm prim.BatchNorm) {
	var r relayout
	r.norm(norm).Gradients(r.pixels(dx, destination), r.vector(dweight, destination), r.vector(dbias, destination),
		r.pixels(dy, source), r.pixels(x, source))
	r.finish()
}
