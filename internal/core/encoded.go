package core

import (
	"errors"
	"fmt"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// ErrEncoded is the cause when an op that needs single elements gets a tensor that
// is stored in blocks.
var ErrEncoded = errors.New("the tensor is stored in blocks")

// NewOn returns a row-major tensor on memory that holds it in an encoding. Whatever that is,
// the tensor has its logical shape and dtype.
func NewOn(backend kernels.Backend, memory *prim.Memory, encoding prim.Encoding, dtype prim.DType, shape ...int) *Tensor {
	layout := prim.RowMajor(shape...)
	bytes, fits := encoding.Bytes(dtype, layout)
	switch {
	case !fits || encoding != prim.Dense && !dtype.IsFloat():
		Fail(fmt.Errorf("%v%v cannot be stored as %v, which needs floating-point rows of whole blocks", dtype, shape, encoding))
	case bytes > memory.Bytes:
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
