// Package cpu is the back end that computes on the processor's own cores.
//
// It splits work by the shapes and strides of the operands alone, so results have the same bits
// for any GOMAXPROCS. Its memory lies on the Go heap: a block that is never freed is collected,
// and a freed one is reused until it has sat idle through two collections.
package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// Backend is what other packages know as kernels.CPU.
var Backend backend

type backend struct{ prim.Seal }

func (backend) String() string     { return "cpu" }
func (backend) Synchronize() error { return nil }

func noKernel(what any) *prim.Error { return prim.NoKernel("cpu", what) }

// Grains are the elements that one core takes at a time: some microseconds of work.
const (
	cheapGrain  = 1 << 15 // an instruction or so for each vector of elements
	costlyGrain = 1 << 12 // a function, or scalar code, for each element
)

// start returns the address of v's first element.
func start(v prim.View) unsafe.Pointer {
	if v.Numel == 0 {
		return v.Memory.Host
	}
	return unsafe.Add(v.Memory.Host, v.Offset*v.DType.Size())
}

// address returns the address of the element that lies offset elements after v's first.
func address(v prim.View, offset int) unsafe.Pointer {
	return unsafe.Add(v.Memory.Host, (v.Offset+offset)*v.DType.Size())
}

func slice[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// elements returns v's memory from its first element to its last.
func elements[T any](v prim.View) []T { return slice[T](start(v), v.Span()) }

// borrow returns scratch memory as n elements of T.
func borrow[T any](n int) (*parallel.Scratch, []T) {
	scratch := parallel.Borrow((n*int(unsafe.Sizeof(*new(T))) + 3) / 4)
	return scratch, slice[T](pointer(scratch.Data), n)
}

// temporary returns undefined elements under a packed layout. The caller frees their Memory.
func (c backend) temporary(l *prim.Layout, dtype prim.DType) prim.View {
	return prim.View{Layout: l, Memory: c.Alloc(l.Numel * dtype.Size()), DType: dtype}
}

// float32Copy returns a temporary without gaps.
func (c backend) float32Copy(v prim.View) prim.View {
	copied := c.temporary(v.Packed(), prim.Float32)
	c.Copy(copied, v)
	return copied
}

// inFloat32 runs a kernel of one 16-bit source in float32, and rounds its result once.
func (c backend) inFloat32(dst, src prim.View, mode prim.WriteMode, kernel func(dst, src prim.View)) {
	src = c.float32Copy(src)
	defer c.Free(src.Memory)
	c.roundOnce(dst, mode, func(dst prim.View) { kernel(dst, src) })
}

// roundOnce has a kernel write to a float32 stand-in for the 16-bit dst.
func (c backend) roundOnce(dst prim.View, mode prim.WriteMode, kernel func(dst prim.View)) {
	wide := c.temporary(dst.Packed(), prim.Float32)
	defer c.Free(wide.Memory)
	if mode == prim.Accumulate {
		c.Copy(wide, dst)
	}
	kernel(wide)
	c.Copy(dst, wide)
}
