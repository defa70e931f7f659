package tensor_test

import (
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// gradientAt returns the gradient of the sum of op at a copy of x.
func gradientAt(
	t *testing.T, x *tensor.Tensor, op func(x *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	t.Helper()
	x = x.Clone().RequireGrad()
	if err := grad.Backward(op(x).Sum()); err != nil {
		t.Fatal(err)
	}
	return x.Grad()
}

// The values are PyTorch 2.14's.
func TestClampIsFlatAtItsBounds(t *testing.T) {
	type T = *tensor.Tensor
	x := vectorOf(math.Inf(-1), 0, 0.5, 1, math.Inf(1), math.NaN())
	for name, c := range map[string]struct {
		op   func(x T) T
		want T
	}{
		"Clamp":        {func(x T) T { return x.Clamp(0, 1) }, vectorOf(0.0, 0, 1, 0, 0, 0)},
		"ClampInPlace": {func(x T) T { return x.Clone().ClampInPlace(0, 1) }, vectorOf(0.0, 0, 1, 0, 0, 0)},
		"equal bounds": {func(x T) T { return x.Clamp(1, 1) }, vectorOf(0.0, 0, 0, 0, 0, 0)},
		"ClampMin":     {func(x T) T { return x.ClampMin(0) }, vectorOf(0.0, 0, 1, 1, 1, 0)},
		"ClampMax":     {func(x T) T { return x.ClampMax(1) }, vectorOf(1.0, 1, 1, 0, 0, 0)},
	} {
		expectClose(t, name, gradientAt(t, x, c.op), c.want)
	}
}

func TestAtan2GradientSquaresWithoutOverflow(t *testing.T) {
	for _, y := range []*tensor.Tensor{vectorOf[uint8](200), vectorOf[int32](100000), tensor.Full(300, 1).To(tensor.Float16)} {
		x := tensor.Ones(1)
		if y.DType().IsFloat() {
			x = x.To(y.DType())
		}
		want := x.FullLike(-y.Item() / (1 + y.Item()*y.Item()))
		expectNear(t, y.DType().String(), gradientAt(t, x, y.Atan2).Div(want), tensor.Ones(1), 1e-3)
	}
}

func TestLerpScalarReachesBothEnds(t *testing.T) {
	start, end := vectorOf[float32](1e9, 3), vectorOf[float32](3, 1e9)
	expectClose(t, "a weight of 0", start.LerpScalar(end, 0), start)
	expectClose(t, "a weight of 1", start.LerpScalar(end, 1), end)
}

func TestSixteenBitsScaleByAWiderScalarTensor(t *testing.T) {
	x, count := tensor.Full(50000, 2).To(tensor.Float16), tensor.Scalar(100000) // beyond float16
	want := x.FullLike(0.5)
	expectClose(t, "Div", x.Div(count), want)
	expectClose(t, "Div of two scalars", x.At(0).Div(count), want.At(0))
	expectClose(t, "DivInPlace", x.Clone().DivInPlace(count), want)
	expectClose(t, "Mul", want.Mul(tensor.Full(1e5)), x)
	expectClose(t, "Mul from the left", tensor.Full(1e5).Mul(want), x)
	expectClose(t, "MulInPlace", want.Clone().MulInPlace(count), x)
	expectNear(t, "the gradient", gradientAt(t, x, func(x *tensor.Tensor) *tensor.Tensor { return x.Div(count) }), tensor.Full(1e-5, 2), 1e-7)
}

func TestRepeatedIndicesAddUpInSixteenBits(t *testing.T) {
	table, ids := tensor.Zeros(1, 2).To(tensor.BFloat16), tensor.Factory{DType: tensor.Int64}.Zeros(1000)
	ones, want := table.Factory().Ones(1000, 2), table.FullLike(1000) // one at a time, the sum would stop at 256
	expectClose(t, "an embedding's gradient", gradientAt(t, table, func(x *tensor.Tensor) *tensor.Tensor { return x.Embedding(ids) }), want)
	expectClose(t, "IndexAdd", table.IndexAdd(0, ids, ones), want)
	expectClose(t, "ScatterAdd", table.ScatterAdd(0, ids.Unsqueeze(1).Expand(-1, 2), ones), want)
}

func TestScatterObeysTheMarksOfItsIndex(t *testing.T) {
	x, source := tensor.Ones(3).RequireGrad(), tensor.Ones(1).RequireGrad()
	grad.Without(func(in ...*tensor.Tensor) {
		for name, out := range map[string]*tensor.Tensor{
			"Scatter": x.Scatter(0, in[0], source), "ScatterAdd": x.ScatterAdd(0, in[0], source), "IndexAdd": x.IndexAdd(0, in[0], source),
		} {
			if out.RequiresGrad() {
				t.Errorf("%s has a history, which lacks the write", name)
			}
		}
	}, vectorOf(1))
}

func TestEmptyOperandsStayInTheGraph(t *testing.T) {
	type T = *tensor.Tensor
	empty, none := tensor.Zeros(0), vectorOf[int64]()
	for name, op := range map[string]func(x T) T{
		"Cat":             func(x T) T { return tensor.Cat(1, tensor.Ones(2, 2), x) },
		"Cat of empties":  func(x T) T { return tensor.Cat(0, empty, x) },
		"IndexAdd":        func(x T) T { return tensor.Ones(2).IndexAdd(0, none, x) },
		"IndexAddInPlace": func(x T) T { return tensor.Ones(2).IndexAddInPlace(0, none, x) },
	} {
		expectClose(t, name, gradientAt(t, empty, op), empty)
	}
}

func TestScatterGivesNoGradientToAnOverwrittenSource(t *testing.T) {
	index := vectorOf(2, 0, 2, 1, 1, 1).Reshape(2, 3)
	got := gradientAt(t, tensor.Ones(2, 3), func(x *tensor.Tensor) *tensor.Tensor {
		return tensor.Zeros(2, 4).Scatter(1, index, x)
	})
	expectClose(t, "gradient", got, vectorOf[float32](0, 1, 1, 0, 0, 1).Reshape(2, 3))
}
