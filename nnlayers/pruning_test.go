package nnlayers_test

import (
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func square(values ...float32) *tensor.Tensor { return tensor.FromSlice(values, 2, 2) }

func linearOf(t *testing.T, values ...float32) *nn.Linear {
	l := nn.NewLinear(2, 2, nn.NoBias())
	expect.NoError(t, l.Weight.Set(square(values...)))
	return l
}

func TestPruneTakesItsShareOfWhatIsLeft(t *testing.T) {
	l := linearOf(t, -4, 1, 3, -2)
	expect.NoError(t, nn.Prune(l, 0.5, []string{"weight"}))
	wantClose(t, "once", l.Weight.Value(), square(-4, 0, 3, 0))
	expect.NoError(t, nn.Prune(l, 0.5, []string{"weight"}))
	wantClose(t, "twice", l.Weight.Value(), square(-4, 0, 0, 0))
	expect.NoError(t, grad.Backward(l.Forward(tensor.Ones(2)).Sum()))
	wantClose(t, "the gradient", l.Weight.Grad(), square(1, 0, 0, 0))
	expect.NoError(t, module.Merge(l, ""))
	wantClose(t, "merged", l.Weight.Stored(), square(-4, 0, 0, 0))
}

func TestPruneOptions(t *testing.T) {
	for name, c := range map[string]struct {
		option        nn.Option
		first, second *tensor.Tensor
	}{
		"together": {nn.PruneTogether(), square(0, 0, 0, 9), square(5, 6, 7, 0)},
		"columns":  {nn.PruneSlices(1), square(0, 2, 0, 9), square(5, 0, 7, 0)},
		"largest":  {nn.PruneBy((*tensor.Tensor).Neg), square(1, 2, 0, 0), square(5, 0, 0, 4)},
	} {
		first, second := linearOf(t, 1, 2, 3, 9), linearOf(t, 5, 6, 7, 4)
		expect.NoError(t, nn.Prune(nn.NewSequential(first, second), 0.5, []string{"weight"}, c.option))
		wantClose(t, name, first.Weight.Value(), c.first)
		wantClose(t, name, second.Weight.Value(), c.second)
	}
}

func TestPyTorchsPrunedKeysLoadByRenaming(t *testing.T) {
	l := linearOf(t, 1, 1, 1, 1)
	expect.NoError(t, nn.Prune(l, 0, []string{"weight"}))
	saved := state.Dict{"weight_orig": square(1, 2, 3, 4), "weight_mask": square(0, 1, 1, 0)}
	rename := state.Rename(strings.NewReplacer("_orig", "", "_mask", ".mask").Replace)
	expect.NoError(t, state.LoadDict(saved, l, rename))
	wantClose(t, "the weight", l.Weight.Value(), square(0, 2, 3, 0))
}
