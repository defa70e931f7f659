package tensor_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/tensorcmp"
)

func vectorOf[T tensor.Element](values ...T) *tensor.Tensor { return tensor.FromSlice(values) }

func expectClose(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	if diff := tensorcmp.Diff(want, got, tensorcmp.Close()); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

func TestPrinting(t *testing.T) {
	for want, x := range map[string]*tensor.Tensor{
		"<nil>":                               nil,
		"tensor(2)":                           tensor.Full(2),
		"tensor([], shape=[2 0])":             tensor.Zeros(2, 0),
		"tensor([ 1.5000, -2.0000])":          vectorOf[float32](1.5, -2),
		"tensor([1.0000e-06, 1.0000e+00])":    vectorOf[float32](1e-6, 1),
		"tensor([1], requires grad)":          tensor.Ones(1).RequireGrad(),
		"tensor([ true, false], dtype=bool)":  vectorOf(true, false),
		"tensor([ NaN, -Inf], dtype=float64)": vectorOf(math.NaN(), math.Inf(-1)),

		"tensor([9007199254740993], dtype=int64)":                         vectorOf[int64](1<<53 + 1),
		"tensor([[0, 2],\n        [1, 3]])":                               tensor.Arange(0, 4, 1).Reshape(2, 2).T(),
		"tensor([[[0]],\n\n        [[1]]])":                               tensor.Arange(0, 2, 1).Reshape(2, 1, 1),
		"tensor([   0,    1,    2, ..., 1997, 1998, 1999], shape=[2000])": tensor.Arange(0, 2000, 1),
	} {
		if got := x.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	if lines := strings.Count(tensor.Zeros().Expand(1<<20, 1<<20).String(), "\n"); lines != 6 {
		t.Errorf("a huge tensor takes %d line breaks", lines)
	}
}

func roundTrip[T tensor.Element](t *testing.T, dtype tensor.DType, values ...T) {
	original := slices.Clone(values)
	x := tensor.FromSlice(values, -1, 1)
	clear(values)
	clear(tensor.ToSlice[T](x))
	if got := tensor.ToSlice[T](x); x.DType() != dtype || !slices.Equal(got, original) {
		t.Errorf("%v came back as %v %v", original, x.DType(), got)
	}
	if s := tensor.Scalar(original[0]); s.Rank() != 0 || s.Base() != nil || tensor.ToSlice[T](s)[0] != original[0] {
		t.Errorf("Scalar(%v) = %v", original[0], s)
	}
}

func TestSlicesAreCopiedExactly(t *testing.T) {
	roundTrip[float32](t, tensor.Float32, math.MaxFloat32, math.SmallestNonzeroFloat32)
	roundTrip(t, tensor.Float64, math.Pi, math.Inf(-1))
	roundTrip[int64](t, tensor.Int64, math.MaxInt64, math.MinInt64)
	roundTrip(t, tensor.Int64, math.MaxInt, -1)
	roundTrip[int32](t, tensor.Int32, math.MinInt32, 7)
	roundTrip[uint8](t, tensor.Uint8, 255, 0)
	roundTrip(t, tensor.Bool, true, false)
	if got := tensor.ToSlice[int](tensor.FromSlice([]float64{-1.9, 2.9, 3, 4}, 2, 2).T()); !slices.Equal(got, []int{-1, 3, 2, 4}) {
		t.Errorf("a transposed matrix as ints is %v", got)
	}
	expect.Refused(t, "3 elements do not make shape [2 2]", func() {
		tensor.FromSlice([]int{1, 2, 3}, 2, 2)
	})
	expect.Refused(t, "exactly one element", func() { tensor.Zeros(2).Item() })
}

func TestBytesRoundTrip(t *testing.T) {
	for dtype := range tensor.DType(prim.DTypeCount) {
		x := tensor.Arange(0, 6, 1).Reshape(2, 3).To(dtype).T()
		var file bytes.Buffer
		if n, err := x.WriteTo(&file); err != nil || int(n) != 6*dtype.Size() {
			t.Fatalf("%v: wrote %d bytes: %v", dtype, n, err)
		}
		if _, err := x.Factory().Read(bytes.NewReader(file.Bytes()[1:]), 3, 2); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%v: a short read gives %v", dtype, err)
		}
		back, err := x.Factory().Read(&file, 3, 2)
		if err != nil {
			t.Fatal(err)
		}
		expectClose(t, dtype.String(), back, x)
	}
}

func TestGonumMatrices(t *testing.T) {
	whole := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
	corner := whole.Slice(1, 3, 0, 2).T()
	x := tensor.FromMatrix(corner)
	expectClose(t, "a transposed slice", x, tensor.FromSlice([]float64{4, 7, 5, 8}, 2, 2))
	if back := tensor.ToMatrix(x.T().To(tensor.Float32)); !mat.Equal(back.T(), corner) {
		t.Errorf("came back as %v", mat.Formatted(back))
	}
	if x.Zero(); whole.At(1, 0) != 4 {
		t.Error("the tensor shares the matrix's memory")
	}
	expect.Refused(t, "two dimensions", func() { tensor.ToMatrix(tensor.Zeros(3)) })
}

func TestConstructors(t *testing.T) {
	expectClose(t, "Arange", tensor.Arange(1, -1, -0.5), vectorOf[float32](1, 0.5, 0, -0.5))
	expectClose(t, "Linspace", tensor.Linspace(0, 1, 3), vectorOf[float32](0, 0.5, 1))
	expectClose(t, "Eye", tensor.Eye(2), vectorOf[float32](1, 0, 0, 1).Reshape(2, 2))
	expect.Refused(t, "do not lead", func() { tensor.Arange(0, 1, -1) })
	expect.Refused(t, "does not fit in uint8", func() {
		tensor.Factory{DType: tensor.Uint8}.Full(256)
	})
}

func TestScalarsDoNotWrapOrLosePrecision(t *testing.T) {
	pixels := vectorOf[uint8](44, 200)
	expectClose(t, "300 is not 44", pixels.EqScalar(300), vectorOf(false, false))
	expectClose(t, "nothing is above 300", pixels.ClampMax(300), pixels)
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16} {
		x := tensor.Factory{DType: dtype}.Full(0.1, 1)
		expectClose(t, "0.1 in "+dtype.String(),
			tensor.Cat(0, x.EqScalar(0.1), x.LeScalar(0.1),
				x.GeScalar(0.1), x.LtScalar(0.1), x.GtScalar(0.1)),
			vectorOf(true, true, true, false, false))
	}
}

func TestEqualAndAllClose(t *testing.T) {
	x, inf, nan := vectorOf(1.0, 2), vectorOf(math.Inf(1)), vectorOf(math.NaN())
	for i, same := range []bool{
		x.Equal(vectorOf(1, 2)), !x.Equal(x.Unsqueeze(0)), !x.Equal(nil), !nan.Equal(nan), !x.Equal(x.Flip(0)),
		x.AllClose(x.AddScalar(0.01), 0, 0.02), !x.AllClose(x.AddScalar(0.01), 0.001, 0), !x.AllClose(x.Unsqueeze(0), 1, 1),
		inf.AllClose(inf, 0, 0), !vectorOf(1.0).AllClose(inf, 1, 1), !nan.AllClose(nan, 1, 1),
	} {
		if !same {
			t.Errorf("comparison %d is wrong", i)
		}
	}
}

func TestErrorNamesTheOpThatWasCalled(t *testing.T) {
	err := tensor.Try(func() { tensor.Zeros(2, 3).Lerp(tensor.Zeros(4), tensor.Zeros()) })
	if want := "strut: Lerp(float32[4] on cpu, float32[2 3] on cpu): the shapes do not broadcast"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	expect.Refused(t, "strut: AvgPool2d(", func() {
		tensor.Zeros(1, 2, 2).AvgPool2d(nil, tensor.AvgPoolOptions{})
	})
	expect.Refused(t, "strut: Pad(", func() { tensor.Zeros(2).Pad(-3, 0) })
	expect.Refused(t, "strut: Sum: a tensor is nil", func() {
		tensor.Zeros(2).RequireGrad().Grad().Sum()
	})
	defer func() {
		if recover() != "other" {
			t.Error("Try swallowed a foreign panic")
		}
	}()
	t.Error(tensor.Try(func() { panic("other") }))
}
