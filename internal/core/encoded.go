package core

import (
	"errors"
	"fmt"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// ErrEncoded is the cause when an op that needs single elements gets a tensor that
// is stored in blocks.
var ErrEncoded = errors.New("the tensor is quantized")

// NewOn returns a row-major tensor on memory that holds it in an encoding. Whatever that is,
// the tensor has its logical shape and dtype.
func NewOn(
	backend kernels.Backend, memory *prim.Memory, encoding prim.Encoding,
	dtype prim.DType, shape ...int,
) *Tensor {
	layout := prim.RowMajor(shape...)
	bytes := encodedBytes(encoding, dtype, layout)
	if bytes > memory.Bytes {
		Fail(fmt.Errorf("%v%v as %v needs %d bytes, not %d", dtype, shape, encoding, bytes, memory.Bytes))
	}
	storage := &Storage{backend: backend, bytes: bytes, encoding: encoding}
	storage.memory.Store(memory)
	return &Tensor{layout: layout, storage: storage, dtype: dtype}
}

// Encoding returns how t's elements lie in memory.
func (t *Tensor) Encoding() prim.Encoding { return t.storage.encoding }

// Bytes returns a Uint8 vector on all of t's storage, whatever its encoding.
func (t *Tensor) Bytes() prim.View {
	t.needMemory()
	return t.storage.asBytes()
}

// BlocksAsBytes returns a Uint8 vector on the memory of t if that is encoded, and else t.
func (t *Tensor) BlocksAsBytes() *Tensor {
	if t.Encoding() == prim.Dense {
		return t
	}
	return NewOn(t.Backend(), t.Bytes().Memory, prim.Dense, prim.Uint8, t.storage.bytes)
}

// NewEncoded returns a tensor with undefined blocks, which no scope releases.
func NewEncoded(
	backend kernels.Backend, encoding prim.Encoding, dtype prim.DType, shape ...int,
) *Tensor {
	memory := backend.Alloc(encodedBytes(encoding, dtype, prim.RowMajor(shape...)))
	return NewOn(backend, memory, encoding, dtype, shape...)
}

func encodedBytes(encoding prim.Encoding, dtype prim.DType, layout *prim.Layout) int {
	bytes, fits := encoding.Bytes(dtype, layout)
	if !fits || encoding != prim.Dense && !dtype.IsFloat() {
		Fail(fmt.Errorf("%v%v cannot be stored as %v, which needs floating-point rows of "+
			"whole blocks of %d", dtype, layout.Shape, encoding, encoding.Block()))
	}
	return bytes
}

// Blocks returns the encoded t as a kernel's operand.
func (t *Tensor) Blocks() prim.Blocks {
	t.needMemory()
	width := t.layout.Shape[len(t.layout.Shape)-1]
	rows := prim.RowMajor(t.layout.Numel/width, t.Encoding().RowBytes(width))
	view := prim.View{Layout: rows, Memory: t.storage.memory.Load(), DType: prim.Uint8}
	return prim.Blocks{View: view, Encoding: t.Encoding()}
}

// CopyBlocks returns the blocks of the encoded t in a new tensor of any floating-point dtype.
func (t *Tensor) CopyBlocks(backend kernels.Backend, dtype prim.DType) *Tensor {
	twin := NewEncoded(backend, t.Encoding(), dtype, t.layout.Shape...)
	if backend == t.Backend() {
		backend.Copy(twin.Bytes(), t.Bytes())
		return twin
	}
	staged := make([]byte, t.storage.bytes)
	if err := t.Backend().Download(staged, t.Bytes()); err != nil {
		Fail(err, t)
	}
	backend.Upload(twin.Bytes(), staged)
	return twin
}
