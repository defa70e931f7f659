//go:build cuda

package kernels_cuda

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

var (
	floats    = prim.DTypes(prim.Floats)
	allDTypes = prim.DTypes(prim.Ordered)
	summable  = append(slices.Clone(floats), prim.Int64)

	tolerances = [prim.DTypeCount]float64{
		prim.Float32: 4e-6, prim.Float64: 1e-13, prim.Float16: 1e-3, prim.BFloat16: 8e-3,
	}
)

// takenBy returns the dtypes that an op takes.
func takenBy(takes func(prim.DType) bool) []prim.DType {
	return slices.DeleteFunc(prim.DTypes(), func(d prim.DType) bool { return !takes(d) })
}

// A trial runs kernels on both back ends, over random layouts, and compares them.
type trial struct {
	*testing.T
	*rand.Rand
	gpu *device
	// slack scales the tolerance of floats. Zero asks for equal values.
	slack float64
}

func newTrial(t *testing.T) *trial {
	gpu, err := Open(0)
	if err != nil {
		t.Fatalf(`%v; "make test-cuda" runs these tests without a GPU`, err)
	}
	return &trial{t, rand.New(rand.NewPCG(1, 2)), gpu.(*device), 1}
}

// shape returns up to four dimensions, now and then empty, and often one that is long.
func (r *trial) shape(minRank int) []int {
	shape := make([]int, minRank+r.IntN(5-minRank))
	for d := range shape {
		shape[d] = []int{1, 2, 3, 4, 5, 8}[r.IntN(6)] * min(r.IntN(40), 1)
	}
	if len(shape) > 0 && r.IntN(2) == 0 {
		shape[r.IntN(len(shape))] = []int{16, 33, 64, 130}[r.IntN(4)]
	}
	return shape
}

// dense returns a contiguous layout at some offset.
func (r *trial) dense(shape ...int) *prim.Layout {
	return prim.NewLayout(shape, prim.RowMajor(shape...).Strides, []int{0, 0, 1, 4}[r.IntN(4)])
}

// strided returns a layout that does not overlap itself.
func (r *trial) strided(shape ...int) *prim.Layout {
	if r.IntN(3) == 0 {
		return r.dense(shape...)
	}
	strides, stride := make([]int, len(shape)), 1+r.IntN(5)/4
	for _, d := range r.Perm(len(shape)) {
		strides[d] = stride
		stride *= max(shape[d], 1) + r.IntN(4)/3
	}
	return prim.NewLayout(shape, strides, r.IntN(2)*r.IntN(6))
}

// source returns a layout that may be broadcast too.
func (r *trial) source(shape ...int) *prim.Layout {
	l := r.strided(shape...)
	if len(shape) > 0 && r.IntN(4) == 0 {
		l.Strides[r.IntN(len(shape))] = 0
	}
	return prim.NewLayout(shape, l.Strides, l.Offset)
}

// whole views all the memory that a layout reaches, gaps included.
func whole(v prim.View) prim.View { return v.With(prim.RowMajor(v.Offset + v.Span())) }

func (r *trial) filledBy(l *prim.Layout, dtype prim.DType, next func() float64) prim.View {
	wide := prim.View{Layout: prim.RowMajor(l.Offset + l.Span()), DType: prim.Float64}
	var bytes []byte
	for range wide.Numel {
		bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(next()))
	}
	wide.Memory = kernels.CPU.Alloc(len(bytes))
	kernels.CPU.Upload(wide, bytes)
	v := prim.View{Layout: l, Memory: kernels.CPU.Alloc(wide.Numel * dtype.Size()), DType: dtype}
	kernels.CPU.Copy(whole(v), wide)
	return v
}

// filled returns small values that are exact in dtype, so that sums are too.
func (r *trial) filled(l *prim.Layout, dtype prim.DType) prim.View {
	return r.filledBy(l, dtype, func() float64 { return r.small(dtype) })
}

func (r *trial) small(dtype prim.DType) float64 {
	switch {
	case dtype.IsFloat():
		return float64(r.IntN(65)-32) / 8
	case dtype == prim.Bool:
		return float64(r.IntN(2))
	case dtype == prim.Uint8:
		return float64(r.IntN(256))
	}
	return float64(r.IntN(13) - 6)
}

// wild is filled with NaN, infinities and a negative zero among floats.
func (r *trial) wild(l *prim.Layout, dtype prim.DType) prim.View {
	return r.filledBy(l, dtype, func() float64 {
		if dtype.IsFloat() && r.IntN(30) == 0 {
			return []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[r.IntN(4)]
		}
		return r.small(dtype)
	})
}

func (r *trial) indices(l *prim.Layout, size int) prim.View {
	return r.filledBy(l, prim.Int64, func() float64 { return float64(r.IntN(size)) })
}

func (r *trial) bytes(from kernels.Backend, v prim.View) []byte {
	r.Helper()
	bytes := make([]byte, v.Numel*v.DType.Size())
	if err := from.Download(bytes, v); err != nil {
		r.Fatal(err)
	}
	return bytes
}

// moved returns a copy of v's whole memory on another back end.
func (r *trial) moved(v prim.View, from, to kernels.Backend) prim.View {
	r.Helper()
	if !v.Present() {
		return v
	}
	bytes := r.bytes(from, whole(v))
	v.Memory = to.Alloc(len(bytes))
	to.Upload(whole(v), bytes)
	return v
}

func (r *trial) values(v prim.View) []float64 {
	wide := prim.View{
		Layout: prim.RowMajor(v.Shape...),
		Memory: kernels.CPU.Alloc(8 * v.Numel), DType: prim.Float64,
	}
	kernels.CPU.Copy(wide, v)
	values := make([]float64, v.Numel)
	if _, err := binary.Decode(r.bytes(kernels.CPU, wide), binary.LittleEndian, values); err != nil {
		r.Fatal(err)
	}
	return values
}

// compare runs kernel on both back ends. All the memory of every view must then agree.
func (r *trial) compare(what any, kernel func(b kernels.Backend, v []prim.View), views ...prim.View) {
	r.Helper()
	onGPU := make([]prim.View, len(views))
	for n, v := range views {
		onGPU[n] = r.moved(v, kernels.CPU, r.gpu)
	}
	kernel(kernels.CPU, views)
	kernel(r.gpu, onGPU)
	for n, v := range views {
		if !v.Present() {
			continue
		}
		back := whole(r.moved(onGPU[n], r.gpu, kernels.CPU))
		r.gpu.Free(onGPU[n].Memory)
		got, want := r.values(back), r.values(whole(v))
		for i := range want {
			if !near(got[i], want[i], r.slack*tolerances[v.DType]) {
				for _, v := range slices.DeleteFunc(views, func(v prim.View) bool { return !v.Present() }) {
					r.Logf("%v %+v", v.DType, *v.Layout)
				}
				r.Fatalf("%v: operand %d has %v at %d, and the CPU %v", what, n, got[i], i, want[i])
			}
		}
		if !v.DType.IsFloat() &&
			!slices.Equal(r.bytes(kernels.CPU, back), r.bytes(kernels.CPU, whole(v))) {
			r.Fatalf("%v: the bits of operand %d differ from the CPU's", what, n)
		}
	}
}

func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) ||
		!math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func resized(shape []int, dim, size int) []int {
	shape = slices.Clone(shape)
	shape[dim] = size
	return shape
}
