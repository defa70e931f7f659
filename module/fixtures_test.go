package module_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type layer interface {
	Forward(*tensor.Tensor) *tensor.Tensor
}

// scale is the smallest layer: y = x·w.
type scale struct {
	module.Base
	W *grad.Parameter
}

func newScale() *scale { return module.Register(&scale{W: parameter(2, 3)}) }

func (s *scale) Forward(x *tensor.Tensor) *tensor.Tensor { return s.Observed(x.Mul(s.W.Value())) }

// holder makes a module of any one field, under the key "v".
type holder[T any] struct {
	module.Base
	V T
}

func hold[T any](v T) *holder[T] { return &holder[T]{V: v} } //strutvet:ignore some are meant to have faults

func vector(values ...float32) *tensor.Tensor { return tensor.FromSlice(values, len(values)) }

func parameter(values ...float32) *grad.Parameter { return grad.NewParameter(vector(values...)) }

// wantKeys takes the keys as one string with spaces between them.
func wantKeys[T any](t *testing.T, listing iter.Seq2[string, T], want string) {
	t.Helper()
	var keys []string
	for key := range listing {
		keys = append(keys, key)
	}
	if got := strings.Join(keys, " "); got != want {
		t.Errorf("got keys %q, want %q", got, want)
	}
}

func panicOf(fn func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("panic: %w", thrown.(error))
		}
	}()
	fn()
	return nil
}
