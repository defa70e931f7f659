//go:build cuda

// Package cublas binds the few calls of cuBLAS that the back end makes. The library
// is opened at run time, so a program starts without it. The caller keeps the
// device's context current, and never uses one Handle from two goroutines at once.
package cublas

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/prim"
)

// From cublas_api.h and library_types.h.
const (
	noReducedPrecisionSums = 16 // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
	compute32F             = 68
	compute64F             = 70
	computeTF32            = 77             // CUBLAS_COMPUTE_32F_FAST_TF32
	defaultAlgorithm       = math.MaxUint32 // CUBLAS_GEMM_DEFAULT, an int of -1
)

var dataTypes = map[prim.DType]uintptr{
	prim.Float32: 0, prim.Float64: 1, prim.Float16: 2, prim.BFloat16: 14,
}

func dataType(dtype prim.DType) uintptr {
	dataType, ok := dataTypes[dtype]
	if !ok {
		panic(prim.NoKernel("cuBLAS", dtype))
	}
	return dataType
}

// A Handle queues products on one stream.
type Handle struct {
	handle          uintptr
	stream          unsafe.Pointer
	light           light
	single, batched uintptr // the two products
	describe        func(status int32) string
	// cuBLAS reads alpha and beta during the call, in the type it computes in.
	scales32 [2]float32
	scales64 [2]float64
}

// Open takes the handle of the loaded cuBLAS.
func Open(library uintptr, stream unsafe.Pointer) (_ *Handle, err error) {
	var (
		h           = Handle{stream: stream}
		create      func(handle *uintptr) int32
		setStream   func(handle uintptr, stream unsafe.Pointer) int32
		setMathMode func(handle uintptr, mode int32) int32
	)
	purego.RegisterLibFunc(&create, library, "cublasCreate_v2")
	purego.RegisterLibFunc(&setStream, library, "cublasSetStream_v2")
	purego.RegisterLibFunc(&setMathMode, library, "cublasSetMathMode")
	purego.RegisterLibFunc(&h.describe, library, "cublasGetStatusString")
	if h.single, err = purego.Dlsym(library, "cublasGemmEx"); err != nil {
		return nil, err
	}
	if h.batched, err = purego.Dlsym(library, "cublasGemmStridedBatchedEx"); err != nil {
		return nil, err
	}
	if err := h.check(create(&h.handle)); err != nil {
		return nil, err
	}
	return &h, errors.Join(h.check(setStream(h.handle, stream)),
		h.check(setMathMode(h.handle, noReducedPrecisionSums)), h.openLight(library))
}

func (h *Handle) check(status int32) error {
	if status != 0 {
		return fmt.Errorf("cuBLAS: %s (status %d)", h.describe(status), status)
	}
	return nil
}

// Matrices is a batch of column-major matrices, or of their transposes.
type Matrices struct {
	Address         uint64
	Leading, Stride int // in elements: between columns, and between matrices
	Transposed      bool
}

func (m Matrices) operation() uintptr {
	if m.Transposed {
		return 1 // CUBLAS_OP_T
	}
	return 0
}

// A Product is C = A·B, or C += A·B, for A [M, K] and B [K, N]. C is not transposed.
type Product struct {
	A, B, C        Matrices
	M, N, K, Batch int
	// DType is that of A and B. Result is the same, or Float32 for 16 bits.
	DType, Result prim.DType
	Mode          prim.WriteMode
	// TF32 lets Float32 operands be rounded to 10 bits of mantissa.
	TF32 bool
}

func (p Product) computeType() uintptr {
	switch {
	case p.DType == prim.Float64:
		return compute64F
	case p.DType == prim.Float32 && p.TF32:
		return computeTF32
	}
	return compute32F
}

func (p Product) tooLarge() bool {
	return max(p.M, p.N, p.K, p.A.Leading, p.B.Leading, p.C.Leading) > math.MaxInt32
}

// scales returns alpha and beta, which hold until the next call.
func (h *Handle) scales(p Product) (alpha, beta unsafe.Pointer) {
	h.scales32, h.scales64 = [2]float32{1, 0}, [2]float64{1, 0}
	if p.Mode == prim.Accumulate {
		h.scales32[1], h.scales64[1] = 1, 1
	}
	if p.DType == prim.Float64 {
		return unsafe.Pointer(&h.scales64[0]), unsafe.Pointer(&h.scales64[1])
	}
	return unsafe.Pointer(&h.scales32[0]), unsafe.Pointer(&h.scales32[1])
}

// maxBatch stays below 65536, from where on cuBLAS has failed on GPUs of compute
// capability 7. A power of two keeps each part as aligned as the first.
const maxBatch = 1 << 15

// Multiply queues p. The 16-bit types are summed in float32.
func (h *Handle) Multiply(p Product) error {
	for left := p.Batch; left > 0; left -= maxBatch {
		p.Batch = min(left, maxBatch)
		if err := h.multiply(p); err != nil {
			return err
		}
		p.A.Address += uint64(maxBatch * p.A.Stride * p.DType.Size())
		p.B.Address += uint64(maxBatch * p.B.Stride * p.DType.Size())
		p.C.Address += uint64(maxBatch * p.C.Stride * p.Result.Size())
	}
	return nil
}

func (h *Handle) multiply(p Product) error {
	if p.tooLarge() {
		return errors.New("cuBLAS takes no dimension or row stride of 2³¹ or more")
	}
	alpha, beta := h.scales(p)
	operands, result := dataType(p.DType), dataType(p.Result)
	if p.Batch == 1 {
		status, _, _ := purego.SyscallN(h.single, h.handle,
			p.A.operation(), p.B.operation(), uintptr(p.M), uintptr(p.N), uintptr(p.K),
			uintptr(alpha), uintptr(p.A.Address), operands, uintptr(p.A.Leading),
			uintptr(p.B.Address), operands, uintptr(p.B.Leading),
			uintptr(beta), uintptr(p.C.Address), result, uintptr(p.C.Leading),
			p.computeType(), defaultAlgorithm)
		return h.check(int32(status))
	}
	status, _, _ := purego.SyscallN(h.batched, h.handle,
		p.A.operation(), p.B.operation(), uintptr(p.M), uintptr(p.N), uintptr(p.K),
		uintptr(alpha), uintptr(p.A.Address), operands, uintptr(p.A.Leading), uintptr(p.A.Stride),
		uintptr(p.B.Address), operands, uintptr(p.B.Leading), uintptr(p.B.Stride),
		uintptr(beta), uintptr(p.C.Address), result, uintptr(p.C.Leading), uintptr(p.C.Stride),
		uintptr(p.Batch), p.computeType(), defaultAlgorithm)
	return h.check(int32(status))
}
