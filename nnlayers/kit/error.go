package kit

import (
	"fmt"

	"github.com/strut/strut/tensor"
)

// Fail panics with a *tensor.Error that names op and describes x, which may be nil.
func Fail(op string, x *tensor.Tensor, format string, args ...any) {
	err := &tensor.Error{Op: op, Err: fmt.Errorf(format, args...)}
	if x != nil {
		err.Operands = []tensor.Operand{
			{Shape: x.Shape(), DType: x.DType().String(), Device: x.Device().String()},
		}
	}
	panic(err)
}

// Need fails unless ok. Its arguments are built on every call, so a Forward should test the
// condition itself and call [Fail].
func Need(ok bool, op, format string, args ...any) {
	if !ok {
		Fail(op, nil, format, args...)
	}
}

// NeedPositive fails unless every size is above zero.
func NeedPositive(op string, sizes ...int) {
	for _, size := range sizes {
		Need(size > 0, op, "the sizes %v must be positive", sizes)
	}
}

// NeedProbability fails unless p is between 0 and 1.
func NeedProbability(op string, p float64) {
	Need(0 <= p && p <= 1, op, "the probability %v is not between 0 and 1", p)
}
