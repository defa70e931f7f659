package tensor

import (
	"io"
	"reflect"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// Element is a Go type that tensors convert from and to: a float, a complex number, a bool,
// or an integer that has a dtype. An int becomes Int64.
type Element interface {
	constraints.Float | constraints.Complex | int64 | int32 | int16 | int8 | int | uint8 | bool
}

// dtypeOf returns the dtype that has T's bits.
func dtypeOf[T Element]() DType {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Float32:
		return Float32
	case reflect.Float64:
		return Float64
	case reflect.Complex64:
		return Complex64
	case reflect.Complex128:
		return Complex128
	case reflect.Int64:
		return Int64
	case reflect.Int32:
		return Int32
	case reflect.Int16:
		return Int16
	case reflect.Int8:
		return Int8
	case reflect.Uint8:
		return Uint8
	case reflect.Bool:
		return Bool
	case reflect.Int:
		if strconv.IntSize == 32 {
			return Int32
		}
		return Int64
	}
	panic("strut: no dtype matches " + reflect.TypeFor[T]().String())
}

func bytesOf[T Element](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))),
		len(data)*dtypeOf[T]().Size())
}

// FromSlice copies row-major data into a CPU tensor of the matching dtype. With
// no sizes the result is a vector; one size may be -1. To copy a shape that may have
// no dimensions, Reshape the vector.
func FromSlice[T Element](data []T, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	t := Factory{DType: dtypeOf[T]()}.empty(resolveShape(shape, len(data), nil)...)
	kernels.CPU.Upload(t.operand(), bytesOf(data))
	t.finish("FromSlice")
	if _, isInt := any(data).([]int); isInt {
		return t.To(Int64)
	}
	return t
}

// Scalar returns a CPU tensor with no dimensions, of the dtype that matches T.
func Scalar[T Element](value T) *Tensor { return FromSlice([]T{value}).Select(0, 0).Detach() }

// uploaded returns row-major data as the result of an op on inputs.
func uploaded[T Element](data []T, shape []int, inputs ...*Tensor) *Tensor {
	out := result(dtypeOf[T](), rowMajor(shape), inputs...)
	out.backend().Upload(out.operand(), bytesOf(data))
	return out.finish("FromSlice")
}

// ToSlice copies the elements of t in row-major order, converted as by To.
func ToSlice[T Element](t *Tensor) []T {
	var data []T
	t.download(dtypeOf[T](), func() []byte {
		data = make([]T, t.Numel())
		return bytesOf(data)
	})
	t.core().Mode().Observe("ToSlice", nil, []*core.Tensor{t.core()}, nil)
	return data
}

// Item returns the value of a tensor with one element. It refuses an integer that
// a float64 would round; ToSlice[int64] reads those.
func (t *Tensor) Item() float64 {
	if t.Numel() != 1 {
		t.failf("needs exactly one element; use ToSlice for more")
	}
	if t.isComplex() {
		t.failf("a float64 cannot hold a complex number; use ToSlice[complex128]")
	}
	if t.DType() != Int64 {
		return ToSlice[float64](t)[0]
	}
	n := ToSlice[int64](t)[0]
	if v := float64(n); !Int64.holds(v) || int64(v) != n {
		t.failf("a float64 cannot hold %d; use ToSlice[int64]", n)
	}
	return float64(n)
}

// download copies the elements of t, as dtype, to where room says. A view is copied first, since
// that refuses a size for which make would end the process.
func (t *Tensor) download(dtype DType, room func() []byte) {
	if t.DType() != dtype || !t.IsContiguous() {
		t = t.copied(dtype, t.layout().RowMajor())
		defer release(t)
	}
	check(t.backend().Download(room(), t.operand()), t)
}

// hostBytes returns the memory of a contiguous CPU tensor. Every platform that
// Strut runs on is little-endian.
func (t *Tensor) hostBytes() []byte {
	v := t.operand()
	if v.Numel == 0 {
		return nil
	}
	size := v.DType.Size()
	return unsafe.Slice((*byte)(v.Memory.Host), (v.Offset+v.Numel)*size)[v.Offset*size:]
}

// Read returns a tensor of row-major, little-endian elements read from r.
func (f Factory) Read(r io.Reader, shape ...int) (t *Tensor, err error) {
	if thrown := Try(func() {
		t = Factory{DType: f.DType, mode: f.mode}.empty(shape...)
		if _, err = io.ReadFull(r, t.hostBytes()); err != nil {
			t = nil
			return
		}
		if f.DType == Bool { // kernels count on a bool's byte being 0 or 1
			raw := t.operand()
			raw.DType = prim.Uint8
			kernels.CPU.Copy(t.operand(), raw)
		}
		t = t.finish("FromSlice").ToDevice(f.Device)
	}); thrown != nil {
		return nil, thrown
	}
	return t, err
}

// WriteTo writes the elements of t to w, row-major and little-endian.
func (t *Tensor) WriteTo(w io.Writer) (int64, error) {
	var data []byte
	if err := Try(func() {
		data = t.Detach().ToDevice(CPU).Contiguous().hostBytes()
		t.core().Mode().Observe("ToSlice", nil, []*core.Tensor{t.core()}, nil)
	}); err != nil {
		return 0, err
	}
	n, err := w.Write(data)
	runtime.KeepAlive(t) // data may be the pages of a mapped file
	return int64(n), err
}
