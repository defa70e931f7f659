//go:build cuda

package cublas

import (
	"cmp"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/prim"
)

// This file adds a bias as the product is written, which only cuBLASLt offers.

// From cublasLt.h and cublas_api.h.
const (
	// Attributes of an operation.
	transposeA  = 3
	transposeB  = 4
	epilogue    = 7
	biasPointer = 8
	// Attributes of a preference.
	maxWorkspace     = 1
	reductionSchemes = 3
	alignmentOfA     = 5 // then those of B, C and D

	biasEpilogue = 4
	// computeTypeSums lets the parts of a split sum meet only in float32, in a step of their own.
	computeTypeSums = 2
	notSupported    = 15
)

const (
	// operandAlignment is all that the fastest kernels need. It is promised for every product, so
	// that the choice of a kernel, and with it the rounding, does not depend on addresses.
	operandAlignment = 16
	// workspaceAlignment and workspaceLimit are NVIDIA's demand and its advice for an H100.
	workspaceAlignment = 256
	workspaceLimit     = 32 << 20
	// maxPlans bounds the cache of a program whose shapes keep changing.
	maxPlans = 1024
	// oldestLight is the release for CUDA 12.1. The one before fails on two million rows, and on
	// 16-bit slices of wider matrices, and the patches of a convolution can be both.
	oldestLight = 120100
)

// light is cuBLASLt, or zero if that is too old. Its calls all return a status.
type light struct {
	handle, preference uintptr
	plans              map[planKey]*plan

	multiply, setAttribute uintptr // called for each product, so without reflection
	newOperation           func(operation *uintptr, compute, scale uintptr) int32
	newLayout              func(layout *uintptr, dataType uintptr, rows, columns, leading int) int32
	dropOperation          func(operation uintptr) int32
	dropLayout             func(layout uintptr) int32
	choose                 func(handle, operation, a, b, c, d, preference uintptr,
		wanted int32, choice *choice, found *int32) int32
}

// choice is cublasLtMatmulHeuristicResult_t.
type choice struct {
	algorithm [8]uint64
	workspace int
	state     int32
	_         [5]int32
}

// A planKey is a product without its addresses.
type planKey struct {
	Product
	biasAlignment uint64
}

// A plan is the descriptors of a product and the algorithm for it, if there is one.
type plan struct {
	operation, a, b, c uintptr
	choice
	usable bool
}

func (h *Handle) openLight(library uintptr) (err error) {
	var (
		l                     = &h.light
		version               func() int
		create, newPreference func(*uintptr) int32
		prefer                func(of uintptr, attribute int32, value unsafe.Pointer, size int) int32
	)
	if purego.RegisterLibFunc(&version, library, "cublasLtGetVersion"); version() < oldestLight {
		return nil
	}
	if l.multiply, err = purego.Dlsym(library, "cublasLtMatmul"); err != nil {
		return err
	}
	if l.setAttribute, err = purego.Dlsym(library, "cublasLtMatmulDescSetAttribute"); err != nil {
		return err
	}
	purego.RegisterLibFunc(&create, library, "cublasLtCreate")
	purego.RegisterLibFunc(&newPreference, library, "cublasLtMatmulPreferenceCreate")
	purego.RegisterLibFunc(&prefer, library, "cublasLtMatmulPreferenceSetAttribute")
	purego.RegisterLibFunc(&l.newOperation, library, "cublasLtMatmulDescCreate")
	purego.RegisterLibFunc(&l.newLayout, library, "cublasLtMatrixLayoutCreate")
	purego.RegisterLibFunc(&l.dropOperation, library, "cublasLtMatmulDescDestroy")
	purego.RegisterLibFunc(&l.dropLayout, library, "cublasLtMatrixLayoutDestroy")
	purego.RegisterLibFunc(&l.choose, library, "cublasLtMatmulAlgoGetHeuristic")

	l.plans = map[planKey]*plan{}
	if err := h.check(cmp.Or(create(&l.handle), newPreference(&l.preference))); err != nil {
		return err
	}
	status := cmp.Or(
		prefer(l.preference, maxWorkspace, unsafe.Pointer(new(uint64(workspaceLimit))), 8),
		prefer(l.preference, reductionSchemes, unsafe.Pointer(new(uint32(computeTypeSums))), 4))
	for operand := range int32(4) {
		alignment := unsafe.Pointer(new(uint32(operandAlignment)))
		status = cmp.Or(status, prefer(l.preference, alignmentOfA+operand, alignment, 4))
	}
	return h.check(status)
}

// MultiplyWithBias queues p, a batch of one, with the vector [M] at bias added to each column. If
// cuBLASLt has no algorithm for that, it queues nothing and reports false. It may call scratch
// for memory that lasts until the product has run.
func (h *Handle) MultiplyWithBias(
	p Product, bias uint64, scratch func(bytes int) uint64,
) (queued bool, err error) {
	aligned := (p.A.Address|p.B.Address|p.C.Address|bias)%operandAlignment == 0
	if h.light.handle == 0 || !aligned || p.tooLarge() {
		return false, nil
	}
	plan, err := h.planFor(p, bias)
	if err != nil || !plan.usable {
		return false, err
	}
	var workspace uint64
	if plan.workspace > 0 {
		workspace = scratch(plan.workspace + workspaceAlignment)
		workspace += -workspace % workspaceAlignment
	}
	if err := h.check(set(&h.light, plan.operation, biasPointer, bias)); err != nil {
		return false, err
	}
	alpha, beta := h.scales(p)
	status, _, _ := purego.SyscallN(h.light.multiply, h.light.handle, plan.operation,
		uintptr(alpha), uintptr(p.A.Address), plan.a, uintptr(p.B.Address), plan.b,
		uintptr(beta), uintptr(p.C.Address), plan.c, uintptr(p.C.Address), plan.c,
		uintptr(unsafe.Pointer(&plan.algorithm)), uintptr(workspace), uintptr(plan.workspace),
		uintptr(h.stream))
	if int32(status) == notSupported { // the heuristic has been known to promise too much
		plan.usable = false
		return false, nil
	}
	return true, h.check(int32(status))
}

func set[T uint32 | uint64](l *light, operation, attribute uintptr, value T) int32 {
	status, _, _ := purego.SyscallN(l.setAttribute, operation, attribute,
		uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value))
	return int32(status)
}

func (h *Handle) planFor(p Product, bias uint64) (*plan, error) {
	l := &h.light
	for _, m := range []*Matrices{&p.A, &p.B, &p.C} {
		m.Address, m.Stride = 0, 0
	}
	// The heuristic looks at how the bias is aligned.
	key := planKey{p, min(bias&-bias, workspaceAlignment)}
	if known := l.plans[key]; known != nil {
		return known, nil
	}
	if len(l.plans) == maxPlans {
		if err := h.check(l.dropPlans()); err != nil {
			return nil, err
		}
	}
	made, err := h.newPlan(p, bias)
	if err == nil {
		l.plans[key] = made
	}
	return made, err
}

func (h *Handle) newPlan(p Product, bias uint64) (*plan, error) {
	l, made := &h.light, new(plan)
	layout := func(layout *uintptr, m Matrices, dtype prim.DType, rows, columns int) int32 {
		if m.Transposed {
			rows, columns = columns, rows
		}
		return l.newLayout(layout, dataType(dtype), rows, columns, m.Leading)
	}
	if err := h.check(cmp.Or(
		l.newOperation(&made.operation, p.computeType(), dataType(p.DType.Compute())),
		layout(&made.a, p.A, p.DType, p.M, p.K),
		layout(&made.b, p.B, p.DType, p.K, p.N),
		layout(&made.c, p.C, p.Result, p.M, p.N),
	)); err != nil {
		return nil, err
	}
	if err := h.check(cmp.Or(
		set(l, made.operation, transposeA, uint32(p.A.operation())),
		set(l, made.operation, transposeB, uint32(p.B.operation())),
		set(l, made.operation, epilogue, uint32(biasEpilogue)),
		set(l, made.operation, biasPointer, bias),
	)); err != nil {
		return nil, err
	}
	// Whatever the heuristic refuses is left to cuBLAS, which reports what is truly wrong.
	var found int32
	status := l.choose(l.handle, made.operation, made.a, made.b, made.c, made.c, l.preference,
		1, &made.choice, &found)
	made.usable = status == 0 && found > 0 && made.state == 0
	return made, nil
}

// dropPlans need not wait for the device: a product has read its descriptors once it is queued.
func (l *light) dropPlans() (status int32) {
	for _, p := range l.plans {
		status = cmp.Or(status, l.dropOperation(p.operation),
			l.dropLayout(p.a), l.dropLayout(p.b), l.dropLayout(p.c))
	}
	clear(l.plans)
	return status
}
