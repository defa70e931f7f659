package test

import (
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/distributions"
)

// The reference cases hold densities, entropies and divergences. Samples differ from PyTorch's.

func doubles(values ...float64) *tensor.Tensor { return tensor.FromSlice(values) }

type sampled interface {
	Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor
	LogProb(x *tensor.Tensor) *tensor.Tensor
	Entropy() *tensor.Tensor
}

func TestSamplesFollowTheirDensity(t *testing.T) {
	for name, d := range map[string]sampled{
		"normal":      distributions.NewNormal(doubles(1, -2), doubles(0.5)),
		"categorical": distributions.CategoricalFromLogits(doubles(0, 1, math.Inf(-1), 3, 1, 2).Reshape(2, 3)),
		"Bernoulli":   distributions.BernoulliFromProbs(doubles(0, 0.2, 1)),
		"beta":        distributions.NewBeta(doubles(0.6, 2, 50), doubles(0.7, 5, 3)),
		"multivariate": distributions.NewMultivariateNormal(
			doubles(1, 2, 3, 4).Reshape(2, 2), doubles(2, -1, -1, 1).Reshape(2, 2)),
	} {
		x := d.Sample(tensor.NewGenerator(1), 2, 4000)
		surprise := d.LogProb(x).Mean(0, 1).Neg()
		expect.Close(t, name, surprise, d.Entropy(), expect.Tolerance{Absolute: 0.03})
	}
}

func TestReparametrizedSamplesGiveTheGradientOfTheMean(t *testing.T) {
	a, b := doubles(0.3, 2, 40).RequireGrad(), doubles(0.5, 5, 3).RequireGrad()
	beta, normal := distributions.NewBeta(a, b), distributions.NewNormal(a, b)
	stream := tensor.NewGenerator(1)
	for name, means := range map[string][2]*tensor.Tensor{
		"beta":   {beta.RSample(stream, 4000).Mean(0), beta.Mean()},
		"normal": {normal.RSample(stream, 40000).Square().Mean(0), normal.Variance().Add(a.Square())},
	} {
		of := func(mean *tensor.Tensor) *tensor.Tensor {
			inputs := []*tensor.Tensor{a, b}
			return tensor.Cat(0, expect.Must(grad.Of([]*tensor.Tensor{mean.Sum()}, inputs, grad.Retain()))...)
		}
		expect.Close(t, name, of(means[0]), of(means[1]), expect.Tolerance{Relative: 0.1})
	}
	if beta.Sample(stream).RequiresGrad() || normal.Sample(stream).RequiresGrad() {
		t.Error("Sample has a history")
	}
	_, err := grad.Hessian(func(a *tensor.Tensor) *tensor.Tensor {
		return distributions.NewBeta(a, b).RSample(stream).Sum()
	}, a)
	expect.Error(t, err, "BetaSample")
}

func TestExtremeBetasStayInside(t *testing.T) {
	a := tensor.FromSlice([]float32{1e-3, 1e-3, 1e4}).RequireGrad()
	d := distributions.NewBeta(a, a.Roll(1, 0))
	x := d.RSample(tensor.NewGenerator(1), 200)
	expect.NoError(t, grad.Backward(x.Sum()))
	expect.Values(t, tensor.Cat(0, d.LogProb(x).Sum(0), a.Grad()).IsFinite().All(), 1)
}

func TestDistributionsRefuseWhatIsOutOfRange(t *testing.T) {
	one, square := doubles(1, 1), doubles(1, 0.5, 0, 1).Reshape(2, 2)
	for phrase, call := range map[string]func(){
		"positive and finite, and one is -1": func() { distributions.NewNormal(one, doubles(1, -1)) },
		"one is NaN":                         func() { distributions.CategoricalFromLogits(doubles(math.NaN(), 0)) },
		"as logits may be":                   func() { distributions.CategoricalFromProbs(doubles(2, -1)) },
		"between 0 and 1":                    func() { distributions.NewBeta(one, one).LogProb(doubles(2)) },
		"not symmetric":                      func() { distributions.NewMultivariateNormal(one, square) },
		"above the scale's diagonal":         func() { distributions.MultivariateNormalFromScale(one, square) },
		"positions in the last dimension": func() {
			distributions.CategoricalFromProbs(one).LogProb(tensor.Scalar(-1))
		},
	} {
		expect.Refused(t, phrase, call)
	}
}
