package test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
)

func TestAverageStartsFromWeightsLoadedBeforeItsFirstUpdate(t *testing.T) {
	constant := func(v float64) *nnlayers.Linear {
		return nnlayers.NewLinear(1, 1, nnlayers.WeightInit(nnlayers.Constant(v)))
	}
	model, path := constant(1), filepath.Join(t.TempDir(), "weights.safetensors")
	average := optim.NewEMA(model, 0.5)
	for _, step := range []struct{ loaded, want float64 }{{5, 5}, {7, 6}} {
		err := errors.Join(state.Save(path, constant(step.loaded)), state.Load(path, model), average.Update())
		if got := average.Model().Weight.Stored().Item(); err != nil || got != step.want {
			t.Errorf("after loading %v the average is %v, want %v: %v", step.loaded, got, step.want, err)
		}
	}
}
