package tensorcmp

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/tensor"
)

// Diff returns "" if want and got match, and else one line for each difference.
// Where cmp.Diff prints both tensors, rounded, it gives the elements that are
// furthest apart. Without options it compares as [Exact] does; with any, include
// one of this package's. The text is for people, and may change.
func Diff[T any](want, got T, options ...cmp.Option) string {
	if len(options) == 0 {
		options = []cmp.Option{Exact()}
	}
	var r reporter
	cmp.Equal(want, got, cmp.Options(options), cmp.Reporter(&r))
	return strings.Join(r.lines, "\n")
}

type reporter struct {
	path  cmp.Path
	lines []string
}

func (r *reporter) PushStep(step cmp.PathStep) { r.path = append(r.path, step) }
func (r *reporter) PopStep()                   { r.path = r.path[:len(r.path)-1] }

func (r *reporter) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	line := explain(r.path.Last().Values())
	if where := r.path[1:].GoString(); where != "" {
		line = where + ": " + line
	}
	r.lines = append(r.lines, line)
}

func explain(want, got reflect.Value) string {
	a, b := tensorIn(want), tensorIn(got)
	switch {
	case !want.IsValid():
		return "unexpected " + describe(got)
	case !got.IsValid():
		return "missing " + describe(want)
	case !alike(a, b):
		return fmt.Sprintf("want %s, got %s", describe(want), describe(got))
	case a.DType().IsComplex():
		return "as real and imaginary parts, " + explainFloats(a.ViewAsReal(), b.ViewAsReal())
	case a.DType().IsFloat():
		return explainFloats(a, b)
	}
	wanted, given := tensor.ToSlice[int64](a), tensor.ToSlice[int64](b)
	count, first := 0, 0
	for i, v := range slices.Backward(wanted) {
		if v != given[i] {
			count, first = count+1, i
		}
	}
	if count == 0 {
		return "the elements are equal, but an option rejects the tensors"
	}
	return fmt.Sprintf("%d of %d elements differ, first at %v: want %d, got %d",
		count, len(wanted), coordinates(first, a.Shape()), wanted[first], given[first])
}

func explainFloats(a, b *tensor.Tensor) string {
	want, got := tensor.ToSlice[float64](a), tensor.ToSlice[float64](b)
	var count, worst, worstRelative int
	var largest, largestRelative float64
	for i := range want {
		d := distance(want[i], got[i])
		if d > 0 {
			count++
		}
		if d > largest {
			worst, largest = i, d
		}
		if relative := d / max(math.Abs(want[i]), math.Abs(got[i])); relative > largestRelative {
			worstRelative, largestRelative = i, relative
		}
	}
	if count == 0 {
		return "the elements are equal, but an option rejects the tensors"
	}
	bits := 8 * max(a.DType().Size(), 4)
	element := func(i int) string {
		return fmt.Sprintf("at %v: want %s, got %s", coordinates(i, a.Shape()),
			strconv.FormatFloat(want[i], 'g', -1, bits), strconv.FormatFloat(got[i], 'g', -1, bits))
	}
	text := fmt.Sprintf("%d of %d elements differ, most %s", count, len(want), element(worst))
	if largestRelative > 0 && worstRelative != worst {
		text += "; most for its size " + element(worstRelative)
	}
	return text
}

func tensorIn(v reflect.Value) *tensor.Tensor {
	if !v.IsValid() || !v.CanInterface() {
		return nil
	}
	t, _ := reflect.TypeAssert[*tensor.Tensor](v)
	return t
}

func describe(v reflect.Value) string {
	if t := tensorIn(v); t != nil {
		return fmt.Sprint(t.DType(), t.Shape())
	}
	if v.Kind() == reflect.String {
		return strconv.Quote(v.String())
	}
	return fmt.Sprint(v)
}

func coordinates(index int, shape []int) []int {
	at := make([]int, len(shape))
	for d, size := range slices.Backward(shape) {
		at[d], index = index%size, index/size
	}
	return at
}
