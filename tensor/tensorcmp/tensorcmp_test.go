package tensorcmp_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/tensorcmp"
)

func vector[T tensor.Element](values ...T) *tensor.Tensor { return tensor.FromSlice(values) }

func TestOptionsAndDifferences(t *testing.T) {
	nan, inf, loose := math.NaN(), math.Inf(1), tensorcmp.Within(0.5, 0.5)
	square := tensor.Arange(0, 4, 1).Reshape(2, 2)
	for _, c := range []struct {
		want, got *tensor.Tensor
		option    cmp.Option
		diff      string
	}{
		{nil, nil, tensorcmp.Close(), ""},
		{vector(nan, inf), vector(nan, inf), tensorcmp.Exact(), ""},
		{square.T(), square.T().Clone().RequireGrad(), tensorcmp.Exact(), ""},
		{vector[float32](1), vector[float32](1.000001), tensorcmp.Close(), ""},
		{vector(1.0).To(tensor.BFloat16), vector(1.01).To(tensor.BFloat16), tensorcmp.Close(), ""},
		{vector(1.0), vector(1.000001), tensorcmp.Close(), "1 of 1 elements differ, most at [0]: want 1, got 1.000001"},
		{vector(1.0, inf), vector(1.0, 1e300), loose, "1 of 2 elements differ, most at [1]: want +Inf, got 1e+300"},
		{vector(1.0, 2), vector(1.0, nan), loose, "1 of 2 elements differ, most at [1]: want 2, got NaN"},
		{square, square.T(), tensorcmp.Exact(), "2 of 4 elements differ, most at [0 1]: want 1, got 2"},
		{vector(1e6, 1), vector(1e6+9, 2), tensorcmp.Close(),
			"2 of 2 elements differ, most at [0]: want 1e+06, got 1.000009e+06; most for its size at [1]: want 1, got 2"},
		{vector[int64](1 << 53), vector[int64](1<<53 + 1), loose,
			"1 of 1 elements differ, first at [0]: want 9007199254740992, got 9007199254740993"},
		{vector(1.0), vector[float32](1), loose, "want float64 [1], got float32 [1]"},
		{tensor.Zeros(0, 2), tensor.Zeros(2, 0), loose, "want float32 [0 2], got float32 [2 0]"},
		{square, nil, tensorcmp.Close(), "want float32 [2 2], got <nil>"},
	} {
		if diff := tensorcmp.Diff(c.want, c.got, c.option); diff != c.diff {
			t.Errorf("Diff(%v, %v) = %q, want %q", c.want, c.got, diff, c.diff)
		}
		if diff := cmp.Diff(c.got, c.want, c.option); (diff == "") != (c.diff == "") {
			t.Errorf("cmp.Diff(%v, %v) = %q", c.got, c.want, diff)
		}
	}
}

func TestDiffInsideOtherValues(t *testing.T) {
	type run struct {
		Name   string
		Losses []*tensor.Tensor
	}
	diff := tensorcmp.Diff(run{"a\n", []*tensor.Tensor{vector(1)}},
		run{"b", []*tensor.Tensor{vector(2)}})
	const want = `.Name: want "a\n", got "b"` + "\n.Losses[0]: 1 of 1 elements differ, first at [0]: want 1, got 2"
	if diff != want {
		t.Errorf("got\n%s\nwant\n%s", diff, want)
	}
}

func ExampleDiff() {
	want := map[string]*tensor.Tensor{
		"bias": tensor.Zeros(2), "gain": tensor.Ones(2), "weight": tensor.Eye(2),
	}
	got := map[string]*tensor.Tensor{
		"bias": tensor.Full(1e-6, 2), "scale": tensor.Ones(2), "weight": tensor.Ones(2, 2),
	}
	fmt.Println(tensorcmp.Diff(want, got, tensorcmp.Close()))
	// Output:
	// ["gain"]: missing float32 [2]
	// ["scale"]: unexpected float32 [2]
	// ["weight"]: 2 of 4 elements differ, most at [0 1]: want 0, got 1
}

func ExampleWithin() {
	a, b := tensor.Full(100, 3), tensor.Full(100.5, 3)
	fmt.Println(cmp.Equal(a, b, tensorcmp.Within(0.01, 0)),
		cmp.Equal(a, b, tensorcmp.Within(0, 0.01)))
	// Output: true false
}
