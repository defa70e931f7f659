package expect

import (
	"io"
	"math"
	"testing"

	"github.com/strut/strut/tensor"
)

// recorder notes a failure instead of reporting it.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }
func (r *recorder) Fatalf(string, ...any) { r.failed = true }
func (r *recorder) Fatal(...any)          { r.failed = true }

func TestAssertionsCanFail(t *testing.T) {
	tol, ones := Tolerance{Absolute: 0.1, Relative: 0.1}, tensor.Ones(2)
	apart := func(got, want float64) func(testing.TB) {
		return func(t testing.TB) { CloseSlices(t, "", []float64{got}, []float64{want}, tol) }
	}
	for name, assertion := range map[string]func(testing.TB){
		"an error":      func(t testing.TB) { NoError(t, io.EOF) },
		"no error":      func(t testing.TB) { Error(t, nil) },
		"other words":   func(t testing.TB) { Error(t, io.EOF, "EOF", "shape") },
		"another cause": func(t testing.TB) { ErrorIs(t, io.EOF, io.ErrClosedPipe) },
		"no panic":      func(t testing.TB) { Refused(t, "", func() {}) },
		"other values":  func(t testing.TB) { Values(t, ones, 1, 2) },
		"another shape": func(t testing.TB) { Close(t, "", ones, tensor.Ones(1, 2), tol) },
		"no tensor":     func(t testing.TB) { Close(t, "", nil, ones, tol) },
		"absolute":      apart(0.11, 0),
		"relative":      apart(111, 100),
		"infinity":      apart(1, math.Inf(1)),
		"one NaN":       apart(math.NaN(), 1),
		"two NaNs":      apart(math.NaN(), math.NaN()),
	} {
		r := &recorder{TB: t}
		if assertion(r); !r.failed {
			t.Errorf("%s: the assertion passed", name)
		}
	}
}
