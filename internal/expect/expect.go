// Package expect has the assertions that Strut's tests share.
package expect

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/tensor"
)

// NoError ends the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns value, and panics if err is not nil. It is for setting a test up.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Error ends the test if err is nil, and fails it for each phrase that the message lacks.
func Error(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", phrases)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error lacks %q: %v", phrase, err)
		}
	}
}

// ErrorIs is [Error] for an error that must also wrap cause, unless that is nil.
func ErrorIs(t testing.TB, err, cause error, phrases ...string) {
	t.Helper()
	if cause != nil && !errors.Is(err, cause) {
		t.Fatalf("got the error %v, want %v", err, cause)
	}
	Error(t, err, phrases...)
}

// Refused fails the test unless call panics with a *tensor.Error whose message has phrase.
func Refused(t testing.TB, phrase string, call func()) {
	t.Helper()
	err := tensor.Try(call)
	_, typed := errors.AsType[*tensor.Error](err)
	if !typed || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a *tensor.Error with %q", err, phrase)
	}
}

// Values fails the test unless got has exactly these elements, in any shape.
func Values(t testing.TB, got *tensor.Tensor, want ...float64) {
	t.Helper()
	if got == nil || !slices.Equal(tensor.ToSlice[float64](got), want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A Tolerance lets a value be off by Absolute, or by Relative times the wanted value if that is
// more. An infinity is close only to itself.
type Tolerance struct {
	Absolute, Relative float64
	EqualNaN           bool // a NaN is close to a NaN; otherwise it is close to nothing
}

func (tol Tolerance) allows(got, want float64) bool {
	switch {
	case math.IsNaN(want):
		return tol.EqualNaN && math.IsNaN(got)
	case math.IsInf(want, 0):
		return got == want
	}
	return math.Abs(got-want) <= max(tol.Absolute, tol.Relative*math.Abs(want))
}

// Close fails the test unless got has the shape of want, and each element is within tol.
func Close(t testing.TB, what string, got, want *tensor.Tensor, tol Tolerance) {
	t.Helper()
	if got == nil || !slices.Equal(got.Shape(), want.Shape()) {
		t.Errorf("%s: got %v, want the shape %v", what, got, want.Shape())
		return
	}
	CloseSlices(t, what, tensor.ToSlice[float64](got), tensor.ToSlice[float64](want), tol)
}

// CloseSlices is [Close] for slices.
func CloseSlices(t testing.TB, what string, got, want []float64, tol Tolerance) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
		return
	}
	for i := range want {
		if !tol.allows(got[i], want[i]) {
			t.Errorf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
			return
		}
	}
}
