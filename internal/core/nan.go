package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// ErrNaN is the cause when an op under a NaN mark produces one.
var ErrNaN = errors.New("NaN")

// HasNaN reports whether any element of t is NaN. It waits for the device, and does not look
// into a quantized t.
func HasNaN(t *Tensor) bool {
	if t == nil || !t.dtype.Is(prim.Differentiable) || t.layout.Numel == 0 || t.Encoding() != prim.Dense {
		return false
	}
	backend, values := t.Backend(), t.View().Pairs()
	unequal := New(backend, prim.Bool, values.RowMajor(), nil)
	defer unequal.storage.Release()
	backend.Binary(prim.Ne, unequal.View(), values, values)
	found := New(backend, prim.Bool, prim.RowMajor(1), nil).View()
	backend.Reduce(prim.Max, found, unequal.View().With(prim.RowMajor(values.Numel)))
	var answer [1]byte
	if err := backend.Download(answer[:], found); err != nil {
		Fail(err, t)
	}
	return answer[0] != 0
}

// NaNMark makes ops, and their derivatives, check their results for NaN.
func NaNMark() *Mark {
	mark := ObserverMark(refuseNaN)
	mark.checksDerivatives = true
	return mark
}

// ChecksNaN reports whether n's op ran under a NaN mark.
func (n *Node) ChecksNaN() bool { return n.Site != nil && n.Site.pcs != nil }

// refuseNaN fails if a result of call holds a NaN, and says whether the op made it.
func refuseNaN(call Call) {
	for _, out := range call.Outputs {
		if !call.computes(out) || !HasNaN(out) {
			continue
		}
		verb := "produced"
		if slices.ContainsFunc(call.Inputs, func(input *Tensor) bool { return input != out && HasNaN(input) }) {
			verb = "was given"
		}
		Fail(fmt.Errorf("%v %s a %w", here(), verb, ErrNaN), call.Inputs...)
	}
}
