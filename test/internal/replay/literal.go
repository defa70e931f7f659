package replay

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/tensor"
)

// A literal is a tensor as a case spells it.
type literal struct {
	DType string
	Shape []int
	Data  []any
}

func dtypeNamed(name string) tensor.DType {
	dtype, err := tensor.ParseDType(name)
	if err != nil {
		giveUp("%w", err)
	}
	return dtype
}

// tensor returns a leaf on the CPU that is no view and fills its storage.
func (l literal) tensor() *tensor.Tensor {
	dtype := dtypeNamed(l.DType)
	if dtype.IsComplex() {
		pairs := tensor.FromSlice(each(l.Data, asFloat)).Reshape(len(l.Data)/2, 2)
		return pairs.ViewAsComplex().To(dtype).Reshape(l.Shape...).Detach()
	}
	if dtype.IsFloat() {
		return tensor.FromSlice(each(l.Data, asFloat)).To(dtype).Reshape(l.Shape...).Detach()
	}
	return tensor.FromSlice(each(l.Data, asInt64)).To(dtype).Reshape(l.Shape...).Detach()
}

// check compares in plain Go, so that no fault in an op can hide itself.
func (s step) check(got *tensor.Tensor) error {
	switch {
	case got.DType() != dtypeNamed(s.DType) || !slices.Equal(got.Shape(), s.Shape):
		return fmt.Errorf("%s is %v%v, want %s%v", s.Input, got.DType(), got.Shape(), s.DType, s.Shape)
	case s.RequiresGrad != nil && got.RequiresGrad() != *s.RequiresGrad:
		return fmt.Errorf("%s has RequiresGrad %v, want the opposite", s.Input, got.RequiresGrad())
	case !got.DType().IsFloat() && !got.DType().IsComplex():
		return compare(s.Input, tensor.ToSlice[int64](got), each(s.Data, asInt64), func(v, want int64) bool { return v == want })
	}
	return compare(s.Input, numbersOf(got), each(s.Data, asFloat), func(v, want float64) bool {
		if math.IsNaN(want) || math.IsInf(want, 0) {
			return v == want || math.IsNaN(v) && math.IsNaN(want)
		}
		return math.Abs(v-want) <= s.Atol+s.Rtol*math.Abs(want)
	})
}

// numbersOf returns the elements of a floating-point t, or their parts in turn.
func numbersOf(t *tensor.Tensor) (numbers []float64) {
	if !t.DType().IsComplex() {
		return tensor.ToSlice[float64](t)
	}
	for _, z := range tensor.ToSlice[complex128](t) {
		numbers = append(numbers, real(z), imag(z))
	}
	return numbers
}

func compare[T constraints.Integer | constraints.Float](name string, got, want []T, agree func(got, want T) bool) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d numbers, want %d", name, len(got), len(want))
	}
	for i := range want {
		if !agree(got[i], want[i]) {
			return fmt.Errorf("element %d of %d in %s is %v, want %v", i, len(want), name, got[i], want[i])
		}
	}
	return nil
}
