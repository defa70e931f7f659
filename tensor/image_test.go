package tensor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

type imageOp struct {
	name   string
	shapes [][]int
	apply  func(in ...*tensor.Tensor) *tensor.Tensor
}

var imageOps = []imageOp{
	{"Conv1d", [][]int{{4, 7}, {2, 2, 2}, {2}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].Conv1d(in[1], in[2],
			tensor.ConvOptions{Groups: 2, Dilation: []int{3}, SamePadding: true})
	}},
	{"Conv2d", [][]int{{2, 2, 4, 3}, {3, 2, 3, 2}, {3}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].Conv2d(in[1], in[2],
			tensor.ConvOptions{Stride: []int{2, 1}, Padding: []int{1, 0}})
	}},
	{"ConvTranspose2d", [][]int{{1, 2, 2, 3}, {2, 2, 2, 2}, {4}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].ConvTranspose2d(in[1], in[2], tensor.ConvTransposeOptions{
			Stride: []int{2, 1}, Padding: []int{1},
			Dilation: []int{1, 2}, OutputPadding: []int{1}, Groups: 2,
		})
	}},
	{"MaxPool2d", [][]int{{2, 4, 5}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].MaxPool2d([]int{3, 2},
			tensor.MaxPoolOptions{Stride: []int{2}, Padding: []int{1}, CeilMode: true})
	}},
	{"AvgPool2d", [][]int{{1, 2, 4, 5}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].AvgPool2d([]int{3},
			tensor.AvgPoolOptions{Stride: []int{2}, Padding: []int{1}, CeilMode: true})
	}},
	{"AdaptiveAvgPool2d", [][]int{{1, 2, 5, 3}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].AdaptiveAvgPool2d(3, 2)
	}},
	{"Interpolate", [][]int{{1, 2, 3, 4}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].Interpolate([]int{5, 3}, tensor.InterpolateOptions{Mode: tensor.Bicubic})
	}},
	{"BatchNorm", [][]int{{3, 2, 4}, {2}, {2}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].BatchNorm(in[1], in[2], tensor.BatchNormOptions{Training: true})
	}},
	{"BatchNorm in eval mode", [][]int{{3, 2}, {2}, {2}}, func(in ...*tensor.Tensor) *tensor.Tensor {
		return in[0].BatchNorm(in[1], in[2], tensor.BatchNormOptions{
			RunningMean: in[1].FullLike(0.5), RunningVar: in[1].FullLike(3),
		})
	}},
}

// inputs are the same in every dtype, and distinct, so that no maximum is tied.
func (op imageOp) inputs(dtype tensor.DType) (in []*tensor.Tensor) {
	for i, shape := range op.shapes {
		values := make([]float64, tensor.Zeros(shape...).Numel())
		for j := range values {
			values[j] = float64((j+3*i)*37%101-50) / 64
		}
		in = append(in, tensor.FromSlice(values, shape...).To(dtype).RequireGrad())
	}
	return in
}

// derivatives returns op's output, and the first and second derivatives of a function of it.
func (op imageOp) derivatives(t *testing.T, dtype tensor.DType) []*tensor.Tensor {
	in := op.inputs(dtype)
	y := op.apply(in...)
	of := func(loss *tensor.Tensor, option grad.Option) []*tensor.Tensor {
		grads, err := grad.Of([]*tensor.Tensor{loss}, in, option)
		if err != nil {
			t.Fatal(err)
		}
		return grads
	}
	loss := y.Sin().Sum()
	return slices.Concat([]*tensor.Tensor{y}, of(loss, grad.Retain()),
		of(of(loss, grad.CreateGraph())[0].Sin().Sum(), grad.Retain()))
}

func needNear(t *testing.T, got *tensor.Tensor, want []float64, tolerance float64) {
	t.Helper()
	values := tensor.ToSlice[float64](got.Detach().To(tensor.Float64))
	if !slices.EqualFunc(values, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*(1+math.Abs(b)) }) {
		t.Errorf("got %v, want %v", values, want)
	}
}

func TestImageOpsAgreeWithFloat64AndFiniteDifferences(t *testing.T) {
	for _, op := range imageOps {
		t.Run(op.name, func(t *testing.T) {
			if err := grad.Check(op.apply, op.inputs(tensor.Float64)...); err != nil {
				t.Error(err)
			}
			if err := grad.CheckSecondOrder(op.apply, op.inputs(tensor.Float64)...); err != nil {
				t.Error(err)
			}
			want := op.derivatives(t, tensor.Float64)
			for dtype, tolerance := range map[tensor.DType]float64{tensor.Float32: 1e-5, tensor.Float16: 2e-2} {
				for i, got := range op.derivatives(t, dtype) {
					if got.DType() != dtype {
						t.Errorf("result %d is %v, want %v", i, got.DType(), dtype)
					}
					needNear(t, got, tensor.ToSlice[float64](want[i].Detach()), tolerance)
				}
			}
		})
	}
}

func TestBatchNormOfManyPixels(t *testing.T) {
	op := imageOps[slices.IndexFunc(imageOps, func(op imageOp) bool {
		return op.name == "BatchNorm"
	})]
	op.shapes = [][]int{{3, 37, 19, 17}, {37}, {37}}
	want := op.derivatives(t, tensor.Float64)
	for i, got := range op.derivatives(t, tensor.Float32)[:4] {
		needNear(t, got, tensor.ToSlice[float64](want[i].Detach()), 1e-4)
	}
}

func TestImageOpsTakeEmptyBatches(t *testing.T) {
	for _, op := range imageOps {
		if op.name == "Conv1d" || op.name == "MaxPool2d" {
			op.shapes = slices.Concat([][]int{append([]int{1}, op.shapes[0]...)}, op.shapes[1:])
		}
		in := op.inputs(tensor.Float32)
		y := op.apply(append([]*tensor.Tensor{in[0].Narrow(0, 0, 0)}, in[1:]...)...)
		if err := grad.Backward(y.Sum()); err != nil || y.Numel() != 0 {
			t.Fatalf("%s gave shape %v and error %v", op.name, y.Shape(), err)
		}
		for _, input := range in {
			needNear(t, input.Grad(), make([]float64, input.Numel()), 0)
		}
	}
}

func TestInterpolateKeepsChannelsLast(t *testing.T) {
	x, options := tensor.Arange(0, 24, 1).View(1, 2, 4, 3).Permute(0, 3, 1, 2), tensor.InterpolateOptions{Mode: tensor.Bilinear}
	y := x.Interpolate([]int{5, 3}, options)
	needNear(t, y, tensor.ToSlice[float64](x.Clone().Interpolate([]int{5, 3}, options).To(tensor.Float64)), 0)
	if y.Strides()[1] != 1 {
		t.Errorf("the strides are %v", y.Strides())
	}
}

func TestBatchNormMovesStatisticsOnce(t *testing.T) {
	o := tensor.BatchNormOptions{
		Training: true, RunningMean: tensor.Zeros(1), RunningVar: tensor.Ones(1),
	}
	norm := func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].BatchNorm(nil, nil, o) }
	if err := tensor.Try(func() { norm(tensor.Ones(1, 1, 1, 1)) }); err == nil || !strings.Contains(err.Error(), "more than one value") {
		t.Errorf("one value per channel gave %v", err)
	}
	if err := grad.Backward(grad.Checkpoint(norm, tensor.FromSlice([]float32{1, 5}, 2, 1).RequireGrad()).Sum()); err != nil {
		t.Fatal(err)
	}
	needNear(t, tensor.Cat(0, o.RunningMean, o.RunningVar), []float64{0.3, 1.7}, 1e-6)
}

func TestConvUnderAutocast(t *testing.T) {
	weight := tensor.Ones(2, 1, 2, 2).RequireGrad()
	err := grad.Autocast(tensor.BFloat16, func(in ...*tensor.Tensor) error {
		y := in[0].Conv2d(weight, nil, tensor.ConvOptions{})
		normalized := y.BatchNorm(tensor.Ones(2), nil, tensor.BatchNormOptions{Training: true})
		if y.DType() != tensor.BFloat16 || normalized.DType() != tensor.Float32 {
			t.Errorf("the convolution is %v and the norm %v", y.DType(), normalized.DType())
		}
		return grad.Backward(y.Sum())
	}, tensor.Ones(1, 1, 3, 3))
	if err != nil || weight.Grad().DType() != tensor.Float32 {
		t.Fatal(err, weight.Grad())
	}
	needNear(t, weight.Grad(), slices.Repeat([]float64{4}, 8), 0)
}

func TestImageOpsRefuseBadArguments(t *testing.T) {
	x, weight := tensor.Ones(1, 4, 5, 5), tensor.Ones(6, 4, 3, 3)
	conv := func(o tensor.ConvOptions) func() { return func() { x.Conv2d(weight, nil, o) } }
	for cause, call := range map[string]func(){
		"the input has 4 channels":   conv(tensor.ConvOptions{Groups: 2}),
		"do not split into 4 groups": conv(tensor.ConvOptions{Groups: 4}),
		"the stride [0] must be":     conv(tensor.ConvOptions{Stride: []int{0}}),
		"the padding [-1] must be":   conv(tensor.ConvOptions{Padding: []int{-1}}),
		"or one for each of 2":       conv(tensor.ConvOptions{Stride: []int{1, 1, 1}}),
		"spans 7 does not fit":       conv(tensor.ConvOptions{Dilation: []int{3}}),
		"SamePadding needs":          conv(tensor.ConvOptions{Stride: []int{2}, SamePadding: true}),
		"too many elements":          conv(tensor.ConvOptions{Padding: []int{math.MaxInt32}}),
		"out of memory": conv(tensor.ConvOptions{
			Padding: []int{1 << 23}, Stride: []int{1 << 23},
		}),
		"the bias needs shape [6]": func() {
			x.Conv2d(weight, tensor.Ones(4), tensor.ConvOptions{})
		},
		"one floating-point dtype": func() {
			x.To(tensor.Float64).Conv2d(weight, nil, tensor.ConvOptions{})
		},
		"needs images": func() {
			tensor.Ones(5, 5).Conv2d(weight, nil, tensor.ConvOptions{})
		},
		"needs an input [batch": func() { x.Conv1d(weight, nil, tensor.ConvOptions{}) },
		"use Reshape": func() {
			x.Conv2d(weight, nil, tensor.ConvOptions{}).View(1, -1)
		},
		"less than the stride": func() {
			x.ConvTranspose2d(weight.Transpose(0, 1), nil,
				tensor.ConvTransposeOptions{OutputPadding: []int{1}})
		},
		"more than half": func() {
			x.MaxPool2d([]int{2}, tensor.MaxPoolOptions{Padding: []int{2}})
		},
		"the size of the window": func() { x.AvgPool2d(nil, tensor.AvgPoolOptions{}) },
		"0×1 must be positive":   func() { x.AdaptiveAvgPool2d(0, 1) },
		"AlignCorners needs": func() {
			x.Interpolate([]int{2}, tensor.InterpolateOptions{AlignCorners: true})
		},
		"RunningMean and RunningVar": func() { x.BatchNorm(nil, nil, tensor.BatchNormOptions{}) },
		"the weight needs shape [4]": func() {
			x.BatchNorm(tensor.Ones(5), nil, tensor.BatchNormOptions{Training: true})
		},
	} {
		if err := tensor.Try(call); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func ExampleTensor_Conv2d() {
	images, filters := tensor.Randn(8, 3, 32, 32), tensor.Randn(16, 3, 3, 3)
	features := images.Conv2d(filters, nil, tensor.ConvOptions{Padding: []int{1}}).ReLU().MaxPool2d([]int{2}, tensor.MaxPoolOptions{})
	fmt.Println(features.Shape(), features.Flatten(1, -1).Shape())
	// Output: [8 16 16 16] [8 4096]
}

func TestConvolutionKeepsNaNAndInfinityInTheirWindows(t *testing.T) {
	weight, options := tensor.Ones(16, 16, 3, 3), tensor.ConvOptions{Padding: []int{1}}
	for place := range 7 * 7 {
		x := tensor.Ones(1, 16, 7, 7)
		x.At(0, place%16, place/7, place%7).Fill([]float64{math.NaN(), math.Inf(1)}[place%2])
		want := x.To(tensor.Float64).Conv2d(weight.To(tensor.Float64), nil, options)
		transposed := x.ConvTranspose2d(weight, nil, tensor.ConvTransposeOptions{Padding: []int{1}})
		for _, got := range []*tensor.Tensor{x.Conv2d(weight, nil, options), transposed} {
			if !got.IsNaN().Equal(want.IsNaN()) || !got.IsInf().Equal(want.IsInf()) {
				t.Fatalf("pixel %d spoils other outputs than in float64:\n%v", place, got.At(0, 0))
			}
		}
	}
}
