package nnlayers_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/tensorcmp"
)

// A tuning is a model with a body (0), a batch norm (1) and a head (2), on its way to a file of
// adapters.
type tuning struct {
	*testing.T
	model *nn.Sequential
}

// newTuning builds the same model each time, and then loads the base at path unless that is empty.
func newTuning(t *testing.T, path string) *tuning {
	f := nn.WithFactory(tensor.Factory{Generator: tensor.NewGenerator(1)})
	model := nn.NewSequential(nn.NewLinear(4, 3, f), nn.NewBatchNorm1d(3), nn.NewLinear(3, 2, f))
	expect.NoError(t, nn.Constant(0.5).Apply(model.Layers[0].(*nn.Linear).Bias))
	if path != "" {
		expect.NoError(t, state.Load(path, model))
	}
	return &tuning{t, model}
}

func (u *tuning) head() *nn.Linear { return u.model.Layers[2].(*nn.Linear) }

func (u *tuning) adapt() { expect.NoError(u.T, nn.AddLoRA(u.model, 2, []string{"0.weight"})) }

func (u *tuning) train(parts ...module.Module) {
	for _, part := range parts {
		module.Unfreeze(part)
	}
	optimizer := optim.NewSGD(u.model, 0.1)
	expect.NoError(u.T,
		grad.Backward(u.model.Forward(tensor.Randn(5, 4)).MSELoss(tensor.Randn(5, 2))))
	expect.NoError(u.T, optimizer.Step())
	optimizer.ZeroGrad()
	for _, part := range parts {
		module.Freeze(part)
	}
}

func (u *tuning) snapshot(options ...state.Option) state.Dict {
	dict, err := state.Snapshot(u.model, options...)
	expect.NoError(u.T, err)
	return dict
}

func TestAdaptersKeepWhatElseWasTrained(t *testing.T) {
	basePath := filepath.Join(t.TempDir(), "base.safetensors")
	pretrained := newTuning(t, "")
	pretrained.train()
	expect.NoError(t, state.Save(basePath, pretrained.model))

	for name, tune := range map[string]func(u *tuning, fresh func() *tuning){
		"still trainable": func(u *tuning, _ func() *tuning) {
			u.adapt()
			module.Unfreeze(u.head())
			u.train()
		},
		"frozen again": func(u *tuning, _ func() *tuning) { u.adapt(); u.train(u.head()) },
		"before the adapters": func(u *tuning, _ func() *tuning) {
			module.Freeze(u.model.Layers[0])
			module.Freeze(u.model.Layers[1])
			u.train(u.head())
			u.adapt()
		},
		"set by hand": func(u *tuning, _ func() *tuning) {
			u.adapt()
			expect.NoError(u.T, u.head().Weight.Set(tensor.Randn(2, 3)))
		},
		"cloned and moved": func(u *tuning, _ func() *tuning) {
			u.adapt()
			u.train(u.head())
			u.model = module.Clone(u.model)
			expect.NoError(u.T, module.To(u.model, tensor.Float64))
			expect.NoError(u.T, module.To(u.model, tensor.Float32))
		},
		"rolled back to the best": func(u *tuning, _ func() *tuning) {
			u.adapt()
			u.train(u.head())
			best := u.snapshot()
			u.train(u.head())
			expect.NoError(u.T, state.LoadDict(best, u.model))
		},
		"resumed": func(u *tuning, fresh func() *tuning) {
			u.adapt()
			u.train(u.head())
			path := filepath.Join(u.TempDir(), "run.safetensors")
			expect.NoError(u.T, state.Checkpoint{Model: u.model}.Save(path))
			u.model = fresh().model
			expect.NoError(u.T, state.Checkpoint{Model: u.model}.Restore(path))
		},
		"loaded from adapters": func(u *tuning, fresh func() *tuning) {
			u.adapt()
			u.train(u.head())
			adapters := u.snapshot(nn.OnlyAdapters(u.model))
			u.model = fresh().model
			expect.NoError(u.T, state.LoadDict(adapters, u.model, nn.OnlyAdapters(u.model)))
		},
	} {
		for base, path := range map[string]string{"built": "", "loaded": basePath} {
			t.Run(name+"/"+base, func(t *testing.T) {
				fresh := func() *tuning { u := newTuning(t, path); u.adapt(); return u }
				tuned, again := newTuning(t, path), fresh()
				tune(tuned, fresh)
				file := filepath.Join(t.TempDir(), "adapters.safetensors")
				expect.NoError(t, state.Save(file, tuned.model, nn.OnlyAdapters(tuned.model)))
				expect.NoError(t, state.Load(file, again.model, nn.OnlyAdapters(again.model)))
				if diff := tensorcmp.Diff(tuned.snapshot(), again.snapshot()); diff != "" {
					t.Error(diff)
				}
				saved, err := state.Read(file)
				expect.NoError(t, err)
				for _, key := range []string{"0.weight", "0.bias", "1.weight"} {
					if saved[key] != nil {
						t.Errorf("the file holds %s, which never changed", key)
					}
				}
			})
		}
	}

	t.Run("a new head that never trained", func(t *testing.T) {
		u := newTuning(t, basePath)
		u.model.Layers[2] = nn.NewLinear(3, 2)
		u.adapt()
		got := strings.Join(slices.Sorted(maps.Keys(u.snapshot(nn.OnlyAdapters(u.model)))), " ")
		if want := "0.weight.lora_a 0.weight.lora_b 0.weight.lora_scale 2.bias 2.weight"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestAdaptersWithNoPlaceAreRefused(t *testing.T) {
	tuned, headless := newTuning(t, ""), newTuning(t, "")
	tuned.adapt()
	tuned.train(tuned.head())
	headless.model.Layers = headless.model.Layers[:2]
	headless.adapt()
	err := state.LoadDict(tuned.snapshot(nn.OnlyAdapters(tuned.model)), headless.model,
		nn.OnlyAdapters(headless.model))
	if err == nil || !strings.Contains(err.Error(), `"2.weight"`) {
		t.Errorf("got %v", err)
	}
}

// The first release wrote these files. They hold no head, and have the dtype of their model.
func TestAdaptersOfTheFirstReleaseLoad(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.BFloat16} {
		u, path := newTuning(t, ""), "testdata/adapters-"+dtype.String()+".safetensors"
		u.adapt()
		module.Unfreeze(u.head())
		expect.NoError(t, state.Load(path, u.model, nn.OnlyAdapters(u.model)))
		wantClose(t, path, u.snapshot()["0.weight.lora_b"], tensor.Full(0.25, 3, 2))
	}
}

func TestNoRunningStatsHoldsAfterALoad(t *testing.T) {
	tracking, x := nn.NewBatchNorm1d(3), tensor.Randn(5, 3)
	want := tracking.Forward(x)
	dict, err := state.Snapshot(tracking)
	expect.NoError(t, err)
	norm := nn.NewBatchNorm1d(3, nn.NoRunningStats())
	expect.NoError(t, state.LoadDict(dict, norm))
	module.Eval(norm)
	wantClose(t, "in eval mode", norm.Forward(x), want)
}
