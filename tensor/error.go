package tensor

import (
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// Error is what a misused op panics with. Its fields are
//
//	Op       string    // as in "MatMul"
//	Operands []Operand // what the op was given
//	Err      error     // the cause, which Unwrap returns
type Error = prim.Error

// Operand describes a tensor in an [Error]. Its fields are
//
//	Shape         []int
//	DType, Device string
type Operand = prim.Operand

// Causes of an [Error] that a program may want to tell apart with errors.Is.
var (
	// ErrMixedDevices says that an op's operands are on different devices.
	ErrMixedDevices = core.ErrMixedDevices
	// ErrInPlace says that a tensor may not be changed in place.
	ErrInPlace = core.ErrInPlace
	// ErrReleased says that a tensor was used after its grad.Scope ended.
	ErrReleased = core.ErrReleased
	// ErrUninitialized says that a tensor from Factory.Uninitialized was used before
	// it was given values.
	ErrUninitialized = core.ErrUninitialized
	// ErrEncoded says that a quantized tensor was given to an op that cannot read it.
	ErrEncoded = core.ErrEncoded
	// ErrOutOfMemory says that a device has no room for a tensor, even after a collection.
	// The program can go on.
	ErrOutOfMemory = prim.ErrOutOfMemory
)

// Try calls fn and returns the [*Error] that it panics with, if any. Every other
// panic goes on.
func Try(fn func()) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *Error:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	fn()
	return nil
}

// failf panics under the name of the op that was called from outside this package.
func failf(operands []*Tensor, format string, args ...any) {
	core.Fail(fmt.Errorf(format, args...), unwrap(operands)...)
}

func (t *Tensor) failf(format string, args ...any) { failf([]*Tensor{t}, format, args...) }

// check panics with a kernel's error.
func check(err error, operands ...*Tensor) {
	if err != nil {
		core.Fail(err, unwrap(operands)...)
	}
}

// needDifferentiable is needFloat for an op that takes complex numbers too.
func (t *Tensor) needDifferentiable() {
	if !t.isComplex() {
		t.needFloat()
	}
}

func (t *Tensor) needFloat() {
	if !t.DType().IsFloat() {
		t.needReal()
		t.failf("needs a floating-point tensor; convert it with To")
	}
}

func (t *Tensor) needRankAtLeast(rank int) {
	if t.Rank() < rank {
		t.failf("needs at least %d dimensions", rank)
	}
}

// needCoefficients checks an optional operand of the floating-point t. Float32 and the
// 16-bit types may mix.
func (t *Tensor) needCoefficients(name string, c *Tensor, shape []int) {
	switch {
	case c == nil:
	case !slices.Equal(c.shape(), shape):
		failf([]*Tensor{t, c}, "the %s needs shape %v", name, slices.Clone(shape))
	case !c.DType().IsFloat() || (c.DType() == Float64) != (t.DType() == Float64):
		failf([]*Tensor{t, c},
			"the %s needs the input's dtype; convert with To, or a model with module.To", name)
	}
}

func needProbability(p float64) {
	if !(p >= 0 && p <= 1) {
		failf(nil, "the probability %v is not between 0 and 1", p)
	}
}
