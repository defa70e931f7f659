package nnlayers_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// wantMask checks for zeros and 1/(1-0.25) in the right shares, equal along the shared dimensions
// only.
func wantMask(t *testing.T, what string, mask *tensor.Tensor, shared ...int) {
	t.Helper()
	dropped := mask.EqScalar(0).To(tensor.Float32)
	wantClose(t, what, mask, dropped.SubScalar(1).DivScalar(-0.75))
	if share := dropped.Mean().Item(); math.Abs(share-0.25) > 0.1 {
		t.Errorf("%s: dropped a share of %v", what, share)
	}
	for dim := range mask.Rank() {
		constant := mask.Eq(mask.Narrow(dim, 0, 1)).All().Item() != 0
		if want := len(shared) > 0 && shared[0] == dim; constant != want {
			t.Errorf("%s: constant along dimension %d is %v", what, dim, constant)
		} else if want {
			shared = shared[1:]
		}
	}
}

func TestDropoutsShareTheirMasksAlongTheRightDimensions(t *testing.T) {
	tensor.Seed(1)
	x := tensor.Ones(16, 16, 8, 2)
	for name, c := range map[string]struct {
		layer  nn.Layer
		shared []int
	}{
		"elementwise": {nn.NewDropout(0.25), nil},
		"channel":     {nn.NewChannelDropout(0.25), []int{2, 3}},
		"locked":      {nn.NewLockedDropout(0.25), []int{0}},
		"batch first": {nn.NewLockedDropout(0.25, nn.BatchFirst()), []int{1}},
	} {
		first := c.layer.Forward(x)
		wantMask(t, name, first, c.shared...)
		wantDifferent(t, name+" in two passes", first, c.layer.Forward(x))
		if module.Eval(c.layer); c.layer.Forward(x) != x {
			t.Errorf("%s changes its input in eval mode", name)
		}
	}
	wantMask(t, "weight drop", nn.NewWeightDrop(0.25).Apply(x))
	wantMask(t, "variational weight drop",
		nn.NewVariationalWeightDrop(0.25).Apply(tensor.Ones(200, 3, 2)), 1, 2)
}

func TestEmbeddingDropoutDropsWordsForTheLookupOnly(t *testing.T) {
	tensor.Seed(1)
	e := nn.NewEmbedding(200, 3, nn.EmbeddingDropout(0.25), nn.WeightInit(nn.Constant(1)))
	ids := tensor.Factory{DType: tensor.Int64}.Arange(0, 200, 1).Expand(2, 200)
	rows := e.Forward(ids)
	wantMask(t, "rows", rows, 0, 2)
	wantClose(t, "table", e.Weight.Value(), tensor.Ones(200, 3))
	expect.NoError(t, grad.Backward(rows.Sum()))
	wantClose(t, "gradient", e.Weight.Grad(), rows.Sum(0))
	module.Eval(e)
	wantClose(t, "eval mode", e.Forward(ids), tensor.Ones(2, 200, 3))

	large := nn.NewEmbedding(3000, 1000, nn.EmbeddingDropout(0.25), nn.WeightInit(nn.Constant(1)))
	if bytes := allocated(func() { large.Forward(ids) }); bytes > 3000*1000*4/2 {
		t.Errorf("a lookup took %d bytes", bytes)
	}
}

func TestDroppedWeightCannotBecomeANewParameter(t *testing.T) {
	layer := nn.NewLinear(4, 4)
	drop := nn.NewDropout(0.5)
	expect.NoError(t, module.Parametrize(layer, "weight", nn.NewWeightDrop(0.5)))
	for _, setMode := range []func(module.Module){module.Train, module.Eval} {
		setMode(layer)
		setMode(drop)
		for _, dropped := range []*tensor.Tensor{drop.Forward(layer.Weight.Stored()),
			layer.Weight.Value()} {
			if err := tensor.Try(func() {
				grad.NewParameter(dropped)
			}); !errors.Is(err, grad.ErrCutsGradient) {
				t.Errorf("training %v: got %v", layer.Training(), err)
			}
		}
	}
}

func TestWeightDropTrainsTheStoredMatrixAlsoAfterEval(t *testing.T) {
	tensor.Seed(1)
	layer := nn.NewLinear(20, 20, nn.NoBias(), nn.WeightInit(nn.Constant(1)))
	expect.NoError(t, module.Parametrize(layer, "weight", nn.NewWeightDrop(0.25)))
	pass := func() *tensor.Tensor { // with these weights and inputs, the output is the mask
		module.ZeroGrad(layer)
		y := layer.Forward(tensor.Eye(20))
		expect.NoError(t, grad.Backward(y.Sum()))
		wantClose(t, "gradient", layer.Weight.Grad(), y.T())
		return y
	}
	before := pass()
	wantDifferent(t, "masks of two passes", before, pass())
	module.Eval(layer)
	wantClose(t, "eval mode", pass(), tensor.Ones(20, 20))
	module.Train(layer)
	after := pass()
	wantMask(t, "after eval mode", after)
	wantDifferent(t, "masks around eval mode", before, after)
}

func TestClonesDrawMasksOfTheirOwn(t *testing.T) {
	build := func() *nn.Dropout {
		tensor.Seed(1)
		return nn.NewDropout(0.5)
	}
	mask := func(d *nn.Dropout) string {
		return fmt.Sprint(tensor.ToSlice[float32](d.Forward(tensor.Ones(64))))
	}
	original := build()
	first, second := mask(module.Clone(original)), mask(module.Clone(original))
	own := mask(original)
	if first == second || first == own || second == own {
		t.Errorf("two of these masks are the same:\n%s\n%s\n%s", own, first, second)
	}
	if own != mask(build()) || first != mask(module.Clone(build())) {
		t.Error("the same seed gave other masks")
	}
}

func TestCheckpointRepeatsMasksAndUpdatesBuffersOnce(t *testing.T) {
	build := func() *nn.Sequential {
		tensor.Seed(1)
		embedding, linear := nn.NewEmbedding(9, 4, nn.EmbeddingDropout(0.3)), nn.NewLinear(4, 4)
		linear.Weight.Parametrize(nn.NewSpectralNorm(linear.Weight))
		linear.Weight.Parametrize(nn.NewVariationalWeightDrop(0.3))
		return nn.NewSequential(embedding, nn.NewLockedDropout(0.3), linear,
			nn.NewChannelDropout(0.3), nn.NewBatchNorm1d(3),
			nn.NewTransformerEncoderLayer(4, 2, nn.FeedForward(6), nn.WithDropout(0.3)))
	}
	plain, checkpointed, ids, weights := build(), build(), tensor.RandInt(9, 5, 3),
		tensor.Randn(5, 3, 4)
	expect.NoError(t, grad.Backward(plain.Forward(ids).Mul(weights).Sum()))
	y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		return checkpointed.Forward(in[0])
	}, ids)
	expect.NoError(t, grad.Backward(y.Mul(weights).Sum()))

	want, err := module.Entries(plain)
	expect.NoError(t, err)
	got, err := module.Entries(checkpointed)
	expect.NoError(t, err)
	for i, entry := range got {
		if wantClose(t, entry.Keys[0], entry.Tensor, want[i].Tensor); entry.Parameter != nil {
			wantClose(t, "gradient of "+entry.Keys[0], entry.Parameter.Grad(),
				want[i].Parameter.Grad())
		}
	}
}
