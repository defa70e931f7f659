package tensor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/losses"
	"github.com/strut/strut/tensor/spatial"
)

// With CreateGraph the gradient is that of the composition, which other devices run. The kernel has
// one path for few channels and one for many, and works on blocks of points.
func TestGridSampleEqualsItsComposition(t *testing.T) {
	f := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}
	for n := range 2 * 3 * 3 * 2 {
		channels, o := 2+7*(n%2), spatial.SampleOptions{
			Mode: spatial.SampleMode(n / 2 % 3), Edge: spatial.Edge(n / 6 % 3), AlignCorners: n >= 18,
		}
		inputs := []*tensor.Tensor{f.Randn(2, channels, 3, 4).RequireGrad(), f.Randn(2, 2, 70, 2).RequireGrad()}
		y := spatial.GridSample(inputs[0], inputs[1], o)
		g := f.Randn(y.Shape()...)
		fused, err := grad.Of([]*tensor.Tensor{y}, inputs, grad.OutputGrads(g), grad.Retain())
		expect.NoError(t, err)
		composed, err := grad.Of([]*tensor.Tensor{y}, inputs, grad.OutputGrads(g), grad.CreateGraph())
		expect.NoError(t, err)
		linear := composed[0].Mul(inputs[0]).Sum() // y is linear in the images
		if !fused[0].AllClose(composed[0], 0, 1e-10) || !fused[1].AllClose(composed[1], 0, 1e-10) ||
			!y.Mul(g).Sum().AllClose(linear, 0, 1e-9) {
			t.Errorf("%+v differs for %d channels", o, channels)
		}
		lost := spatial.GridSample(inputs[0], f.Full(math.NaN(), 2, 1, 1, 2), o)
		if lost.IsNaN().All().Item() == 0 {
			t.Errorf("%+v hides a NaN coordinate: %v", o, lost)
		}
	}
}

func TestSpatialFunctionsAndLossesNameTheirMisuse(t *testing.T) {
	images, x, mean := tensor.Ones(1, 2, 4, 4), tensor.Ones(2, 3), tensor.ReduceMean
	ids := func(values ...int) *tensor.Tensor { return tensor.FromSlice(values) }
	ctc := func(targets *tensor.Tensor, steps, length int) {
		losses.CTC(x, targets, []int{steps}, []int{length}, losses.CTCOptions{})
	}
	for message, misuse := range map[string]func(){
		"strut: GridSample(":    func() { spatial.GridSample(images, images, spatial.SampleOptions{}) },
		"square of the factor":  func() { spatial.PixelShuffle(images, 2) },
		"channels·4, 9]":        func() { spatial.Fold(x, 4, 4, []int{2}, spatial.PatchOptions{}) },
		"spans 5 does not fit":  func() { spatial.Unfold(images, []int{5}, spatial.PatchOptions{}) },
		"index 9 is out":        func() { spatial.MaxUnpool(tensor.Ones(1, 1), ids(9).View(1, 1), 2) },
		"only 1 and -1":         func() { losses.CosineEmbedding(x, x, ids(0, 1), 0, mean) },
		"needs shape [2 3]":     func() { losses.MarginRanking(x, x, ids(1, 1, 1), 0, mean) },
		"a variance is -1":      func() { losses.GaussianNLL(x, x, x.Neg(), losses.GaussianOptions{}) },
		"and not the blank":     func() { ctc(ids(1, 0), 2, 2) },
		"lengths from 0 to 2":   func() { ctc(ids(1), 3, 1) },
		"call LogSoftmax on":    func() { ctc(ids(1), 2, 1) },
		"leave 1 targets over":  func() { ctc(ids(1, 2), 2, 1) },
		"offsets must rise":     func() { x.EmbeddingBag(ids(0, 1), tensor.EmbeddingBagOptions{Offsets: ids(1)}) },
		"index 2 is out":        func() { x.EmbeddingBag(ids(2).View(1, 1), tensor.EmbeddingBagOptions{}) },
		"for logits call":       func() { x.Neg().BinaryCrossEntropy(x) },
		"ScaleFactor, not both": func() { images.Interpolate([]int{2}, tensor.InterpolateOptions{ScaleFactor: []float64{2}}) },
	} {
		expect.Refused(t, message, misuse)
	}
}

// Long rows are converted by the kernel itself, and long windows are searched in vectors.
func TestLongRowsAndWindows(t *testing.T) {
	f := tensor.Factory{Generator: tensor.NewGenerator(1)}
	table, ids := f.Randn(6, 40).To(tensor.BFloat16), f.RandInt(6, 3, 4)
	bags := table.EmbeddingBag(ids, tensor.EmbeddingBagOptions{Mode: tensor.BagSum})
	expectClose(t, "bags", bags, table.Embedding(ids).Sum(1))

	x := f.Randn(2, 3, 100)
	thirds := func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].AdaptiveAvgPool1d(3) }
	if !thirds(x).Select(2, 1).AllClose(x.Slice(2, 33, 67).Mean(2), 0, 1e-6) {
		t.Errorf("the mean of the middle third is %v", thirds(x).Select(2, 1))
	}
	expect.NoError(t, grad.Check(thirds, x.At(0).Narrow(0, 0, 2).To(tensor.Float64)))
	x.At(1, 1, 50).Fill(math.NaN())
	for _, size := range []int{1, 2, 9, 40} {
		o := tensor.MaxPoolOptions{Stride: []int{3}, Padding: []int{size / 2}}
		want, _ := x.MaxPoolWithIndices([]int{size}, o)
		expectClose(t, fmt.Sprint("windows of ", size), x.MaxPool1d([]int{size}, o).NaNToNum(9), want.NaNToNum(9))
	}
}

func TestBilinearWithFewAndManyOutputs(t *testing.T) {
	for _, out := range []int{1, 5} {
		f := doubles(9)
		a, b, weight, bias := f.Randn(2, 3), f.Randn(2, 4), f.Randn(out, 3, 4), f.Randn(out)
		expectClose(t, "the products",
			a.Bilinear(b, weight, bias), tensor.Einsum("ni,kij,nj->nk", a, weight, b).Add(bias))
	}
}

func TestSmallBinaryCrossEntropiesArePrecise(t *testing.T) {
	sure, right := vectorOf[float32](0x1p-30, 1-0x1p-23), vectorOf[float32](0, 1)
	terms := sure.BinaryCrossEntropyWith(right, tensor.BinaryLossOptions{Reduction: tensor.ReduceNone})
	expectClose(t, "the terms", terms.MulScalar(0x1p30), vectorOf[float32](1, 128))
}
