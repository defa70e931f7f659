package tensor_test

import (
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/linalg"
	"github.com/strut/strut/tensor/losses"
)

func TestFusedLossesAndDistancesHaveTwoDerivatives(t *testing.T) {
	f, none := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}, tensor.ReduceNone
	signs, classes := f.Randn(3, 4).Sign(), tensor.FromSlice([]int{1, 1, 3, 2, -1, 0, 0, 3, -1, 0, 0, 0}, 3, 4)
	for name, fn := range map[string]func(a, b *tensor.Tensor) *tensor.Tensor{
		"CDist":            func(a, b *tensor.Tensor) *tensor.Tensor { return linalg.CDist(a, b, 1) },
		"PairwiseDistance": func(a, b *tensor.Tensor) *tensor.Tensor { return a.PairwiseDistance(b, 2, 0.1) },
		"MarginRanking": func(a, b *tensor.Tensor) *tensor.Tensor {
			return losses.MarginRanking(a, b, signs, 0.3, none)
		},
		"CosineEmbedding": func(a, b *tensor.Tensor) *tensor.Tensor {
			return losses.CosineEmbedding(a, b, signs.Select(1, 0), -0.9, none)
		},
		"MultiLabelMargin": func(a, b *tensor.Tensor) *tensor.Tensor {
			return losses.MultiLabelMargin(a.Mul(b), classes, none)
		},
		"CTC": func(a, b *tensor.Tensor) *tensor.Tensor {
			steps := tensor.Cat(0, a, b, a, b).View(6, 2, 4).LogSoftmax(2)
			return losses.CTC(steps, tensor.FromSlice([]int{1, 1, 3, 2, 3}), []int{6, 4}, []int{3, 2},
				losses.CTCOptions{Reduction: none})
		},
	} {
		// The square makes the second derivative depend on the first.
		squared := func(in ...*tensor.Tensor) *tensor.Tensor { return fn(in[0], in[1]).Square() }
		t.Run(name, func(t *testing.T) {
			a, b := f.Randn(3, 4), f.Randn(3, 4)
			expect.NoError(t, grad.Check(squared, a, b))
			expect.NoError(t, grad.CheckSecondOrder(squared, a, b))
		})
	}
}

// The CPU runs one routine for each of these formulas.
func TestShortcutsEqualTheirSteps(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		f := tensor.Factory{DType: dtype, Generator: tensor.NewGenerator(1)}
		x, y := f.Randn(2500).MulScalar(2), f.Randn(2500)
		miss, special := x.Sub(y), tensor.Cat(0, x, f.Full(math.NaN(), 1), f.Full(math.Inf(-1), 1))
		slope, lowest := miss.Clamp(-0.5, 0.5), -math.MaxFloat32
		if dtype == tensor.Float64 {
			lowest = -math.MaxFloat64
		}
		for name, pair := range map[string][2]*tensor.Tensor{
			"LeakyReLU": {x.LeakyReLU(0.3), tensor.Where(x.GtScalar(0), x, x.MulScalar(0.3))},
			"Lerp":      {x.LerpScalar(y, 0.3), x.Add(y.Sub(x).MulScalar(0.3))},
			"NaNToNum":  {special.NaNToNum(5), special.NaNToNumWith(5, 0, lowest)},
			"Huber": {
				x.HuberLossWith(y, 0.5, tensor.ReduceNone), slope.Mul(miss.Sub(slope.MulScalar(0.5))),
			},
		} {
			if !pair[0].Equal(pair[1]) {
				t.Errorf("%s differs from its steps in %v", name, dtype)
			}
		}
	}
}
