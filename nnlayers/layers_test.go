package nnlayers_test

import (
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// A chain with one of nearly everything, from ids [2, 16] to [2, 3].
func everyLayer() *nn.Sequential {
	return nn.NewSequential(
		nn.NewEmbedding(5, 4), nn.NewLockedDropout(0.1),
		nn.NewTransformerEncoder(4, 2, 1, nn.FeedForward(4), nn.FinalNorm()),
		nn.NewRMSNorm(4), nn.NewConv1d(16, 4, 1), nn.NewMaxPool1d(1), nn.NewBatchNorm1d(4),
		nn.NewUnflatten(2, 2, 2),
		nn.NewConvTranspose2d(4, 4, 2, nn.Stride(2)), nn.NewPixelShuffle(2), nn.NewConv2d(1, 4, 3),
		nn.NewGroupNorm(2, 4),
		nn.NewPReLU(4), nn.NewChannelDropout(0.1), nn.NewUpsample(2), nn.NewAvgPool2d(2),
		nn.NewAdaptiveAvgPool2d(1, 1),
		nn.NewFlatten(), nn.NewDropout(0.1), nn.NewIdentity(), nn.NewLinear(4, 3),
		nn.NewLayerNorm(3), nn.NewTanh(),
	)
}

func TestEveryLayerCanBeObservedAndEveryParameterLearns(t *testing.T) {
	model := everyLayer()
	var paths []string
	for path := range module.Modules(model) {
		paths = append(paths, path)
	}
	var y *tensor.Tensor
	outputs, err := module.Observe(model, func() {
		y = model.Forward(tensor.RandInt(5, 2, 16))
	}, paths...)
	expect.NoError(t, err)
	wantClose(t, "the last layer", outputs["22"][0], y)
	if unreached := module.Unreached(model, y.Sum()); len(unreached) > 0 {
		t.Errorf("no gradient reaches %v", unreached)
	}
	if summary := module.Summary(model); !strings.Contains(summary, "Tanh") {
		t.Errorf("the summary does not name the activation:\n%s", summary)
	}
}

func TestEveryLayerRunsInSixteenBitsAndUnderMixedPrecision(t *testing.T) {
	tensor.Seed(1)
	model, ids := everyLayer(), tensor.RandInt(5, 2, 16)
	module.Eval(model)
	want := model.Forward(ids)
	compare := func(in ...*tensor.Tensor) error {
		got := model.Forward(in[0]).To(tensor.Float32)
		if !got.AllClose(want, 0, 0.05) {
			t.Errorf("got %v, want %v", got, want)
		}
		return grad.Backward(got.Sum())
	}
	expect.NoError(t, grad.Autocast(tensor.Float16, compare, ids))
	expect.NoError(t, module.To(model, tensor.Float16))
	expect.NoError(t, compare(ids))
}

func TestBatchNormRefusesOneValuePerChannelBeforeCounting(t *testing.T) {
	norm := nn.NewBatchNorm1d(3)
	expect.Refused(t, "more than one value per channel", func() {
		norm.Forward(tensor.Randn(1, 3))
	})
	wantClose(t, "mean", norm.RunningMean, tensor.Zeros(3))
	wantClose(t, "count", norm.NumBatchesTracked, tensor.Scalar(0))
}

func TestPaddingRowStartsAtZero(t *testing.T) {
	wantClose(t, "row", nn.NewEmbedding(4, 3, nn.PaddingIndex(-1)).Weight.Value().At(3),
		tensor.Zeros(3))
}

func TestLossWeightsMoveWithTheLossAndLeaveTheOriginal(t *testing.T) {
	weight := tensor.FromSlice([]float32{1, 3})
	loss := nn.NewNLLLoss(nn.LossWeight(weight), nn.Reduce(tensor.ReduceSum))
	expect.NoError(t, module.To(loss, tensor.Float64))
	double := tensor.Factory{DType: tensor.Float64}
	wantClose(t, "loss", loss.Forward(double.Full(-1, 2, 2), tensor.FromSlice([]int{0, 1})),
		double.Full(4))
	if weight.DType() != tensor.Float32 {
		t.Errorf("the caller's weight became %v", weight.DType())
	}
}
