package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
)

// A trial makes random operands for one case of a property test.
type trial struct {
	*testing.T
	*rand.Rand
	seed int
}

func forTrials(t *testing.T, count int, body func(r trial)) {
	for seed := range count {
		body(trial{t, rand.New(rand.NewPCG(uint64(seed), 1)), seed})
	}
}

func pick[T any](r trial, choices ...T) T { return choices[r.IntN(len(choices))] }

var (
	floatTypes = []prim.DType{
		prim.Float32, prim.Float32, prim.Float32, prim.Float64, prim.Float16, prim.BFloat16,
	}
	allTypes = append(prim.DTypes(prim.Ordered), prim.Float32, prim.Float32) // more often, since it has more paths
)

// dtypeFor picks a dtype that an op takes.
func (r trial) dtypeFor(takes func(prim.DType) bool) prim.DType {
	return pick(r, slices.DeleteFunc(slices.Clone(allTypes), func(d prim.DType) bool {
		return !takes(d)
	})...)
}

// shape is mostly small, and now and then large enough for several cores and blocks.
func (r trial) shape(minRank int) []int {
	if r.IntN(25) == 0 {
		return slices.Clone(pick(r, []int{40001}, []int{130, 300}, []int{4500, 9}, []int{3, 5000}, []int{3, 70, 5, 37}))
	}
	shape := make([]int, minRank+r.IntN(5-minRank))
	for d := range shape {
		shape[d] = pick(r, 1, 1, 2, 3, 4, 5, 9, 1+r.IntN(3), r.IntN(4))
	}
	if len(shape) > 0 && len(shape) < 4 && r.IntN(3) == 0 {
		shape[r.IntN(len(shape))] = 8 + r.IntN(140)
	}
	return shape
}

// filled backs a layout with random values, gaps and margins included. Floats are
// exact in every dtype.
func (r trial) filled(l *prim.Layout, dtype prim.DType) prim.View {
	all := prim.RowMajor(l.Offset + l.Span() + 3)
	v := prim.View{Layout: all, Memory: Backend.Alloc(all.Numel * dtype.Size()), DType: dtype}
	for i := range all.Numel {
		switch {
		case dtype.IsFloat():
			store(v, i, float64(r.IntN(257)-128)/32)
		case dtype == prim.Bool:
			store(v, i, float64(r.IntN(2)))
		default:
			store(v, i, float64(r.IntN(13)-6))
		}
	}
	return v.With(l)
}

func (r trial) contiguous(shape []int, dtype prim.DType) prim.View {
	l := prim.RowMajor(shape...)
	return r.filled(prim.NewLayout(l.Shape, l.Strides, r.IntN(3)), dtype)
}

// strided is contiguous, permuted, or permuted with gaps.
func (r trial) strided(shape []int, dtype prim.DType) prim.View {
	kind := r.IntN(3)
	if kind == 0 {
		return r.contiguous(shape, dtype)
	}
	strides, stride := make([]int, len(shape)), 1
	for _, d := range r.Perm(len(shape)) {
		if kind == 2 {
			stride += r.IntN(2)
		}
		strides[d] = stride
		stride *= max(shape[d], 1)
	}
	return r.filled(prim.NewLayout(shape, strides, r.IntN(3)), dtype)
}

// source is strided and may be broadcast.
func (r trial) source(shape []int, dtype prim.DType) prim.View {
	if r.IntN(3) > 0 {
		return r.strided(shape, dtype)
	}
	v := r.strided(r.collapse(shape), dtype)
	return v.With(v.Broadcast(shape))
}

func (r trial) collapse(shape []int) []int {
	shape = slices.Clone(shape)
	for d := range shape {
		shape[d] = pick(r, 1, shape[d])
	}
	return shape
}

// spoil sometimes plants special values in a floating-point v.
func (r trial) spoil(v prim.View, values ...float64) prim.View {
	if v.DType.IsFloat() && v.Numel > 0 && r.IntN(3) == 0 {
		for range 3 {
			store(v, v.Offset+r.IntN(v.Span()), pick(r, values...))
		}
	}
	return v
}

func load(v prim.View, at int) float64 {
	switch p := v.Memory.Host; v.DType {
	case prim.Float32:
		return float64(*element[float32](p, at))
	case prim.Float64:
		return *element[float64](p, at)
	case prim.Float16:
		return float64(element[half.Float16](p, at).Float32())
	case prim.BFloat16:
		return float64(element[half.BFloat16](p, at).Float32())
	case prim.Int64:
		return float64(*element[int64](p, at))
	case prim.Int32:
		return float64(*element[int32](p, at))
	case prim.Int16:
		return float64(*element[int16](p, at))
	case prim.Int8:
		return float64(*element[int8](p, at))
	case prim.Uint8, prim.Bool:
		return float64(*element[uint8](p, at))
	}
	panic("the tests cannot load " + v.DType.String())
}

func store(v prim.View, at int, value float64) {
	switch p := v.Memory.Host; v.DType {
	case prim.Float32:
		*element[float32](p, at) = float32(value)
	case prim.Float64:
		*element[float64](p, at) = value
	case prim.Float16:
		*element[half.Float16](p, at) = half.NewFloat16(float32(value))
	case prim.BFloat16:
		*element[half.BFloat16](p, at) = half.NewBFloat16(float32(value))
	case prim.Int64:
		*element[int64](p, at) = int64(value)
	case prim.Int32:
		*element[int32](p, at) = int32(int64(value))
	case prim.Int16:
		*element[int16](p, at) = int16(int64(value))
	case prim.Int8, prim.Uint8:
		*element[uint8](p, at) = uint8(int64(value))
	case prim.Bool:
		*element[bool](p, at) = value != 0
	default:
		panic("the tests cannot store " + v.DType.String())
	}
}

func place(v prim.View, index []int) int {
	at := v.Offset
	for d, i := range index {
		at += i * v.Strides[d]
	}
	return at
}

func get(v prim.View, index ...int) float64 { return load(v, place(v, index)) }

func with(index []int, dim, value int) []int {
	index = slices.Clone(index)
	index[dim] = value
	return index
}

func eachIndex(shape []int, visit func(index []int)) {
	index := make([]int, len(shape))
	for range prim.RowMajor(shape...).Numel {
		visit(index)
		for d := len(shape) - 1; d >= 0; d-- {
			if index[d]++; index[d] < shape[d] {
				break
			}
			index[d] = 0
		}
	}
}

var tolerances = [prim.DTypeCount]float64{
	prim.Float32: 2e-6, prim.Float64: 1e-13, prim.Float16: 1e-3, prim.BFloat16: 8e-3,
}

// expect works out dst by want, then runs the kernel and compares, and checks that nothing around
// dst changed. slack scales the tolerance.
func (r trial) expect(dst prim.View, slack float64, want func(index []int) float64, kernel func()) {
	r.Helper()
	size := dst.Offset + dst.Span() + 3
	wanted := prim.View{
		Layout: dst.Layout, Memory: Backend.Alloc(size * dst.DType.Size()), DType: dst.DType,
	}
	copy(slice[byte](wanted.Memory.Host, size*dst.DType.Size()),
		slice[byte](dst.Memory.Host, size*dst.DType.Size()))
	eachIndex(dst.Shape, func(index []int) { store(wanted, place(dst, index), want(index)) })
	kernel()
	for at := range size {
		got, want := load(dst, at), load(wanted, at)
		near := !math.IsInf(want, 0) &&
			math.Abs(got-want) <= slack*tolerances[dst.DType]*(1+math.Abs(want))
		if got != want && !near && (!math.IsNaN(got) || !math.IsNaN(want)) {
			r.Fatalf("seed %d: %v %+v holds %v at %d, want %v",
				r.seed, dst.DType, *dst.Layout, got, at, want)
		}
	}
}
