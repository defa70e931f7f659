package prim

import (
	"fmt"
	"strings"
)

// Error is what a misused op or a failing device panics with. Users know it as
// tensor.Error.
type Error struct {
	Op       string
	Operands []Operand
	Err      error
}

// Operand describes one tensor that an op was given.
type Operand struct {
	Shape         []int
	DType, Device string
}

func (o Operand) String() string { return fmt.Sprintf("%s%v on %s", o.DType, o.Shape, o.Device) }

func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString("strut: " + e.Op)
	separator := "("
	for _, operand := range e.Operands {
		text.WriteString(separator + operand.String())
		separator = ", "
	}
	if len(e.Operands) > 0 {
		text.WriteString(")")
	}
	return text.String() + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// IndexError reports an index outside [0, size).
func IndexError(index int64, size int) error {
	return fmt.Errorf("index %d is out of range for a dimension of size %d", index, size)
}

// NoKernel is what a back end panics with when it meets an op or a dtype that it does not know.
func NoKernel(backend string, what any) *Error {
	return &Error{Op: backend, Err: fmt.Errorf("there is no kernel for %v", what)}
}
