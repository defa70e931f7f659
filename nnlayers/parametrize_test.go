package nnlayers_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// stacked returns a model for inputs [batch, 2, 3] with every parametrization, and two of one kind.
func stacked(t *testing.T) *nn.Sequential {
	conv, linear := nn.NewConv1d(2, 4, 3), nn.NewLinear(4, 3)
	model := nn.NewSequential(conv, nn.NewFlatten(), linear)
	expect.NoError(t, nn.AddLoRA(model, 2, []string{"weight"}, nn.Alpha(6)))
	expect.NoError(t, module.Parametrize(model, "0.weight", nn.NewWeightDrop(0.5)))
	expect.NoError(t, module.Parametrize(model, "0.weight", nn.NewWeightNorm(conv.Weight)))
	expect.NoError(t, module.Parametrize(model, "0.bias", nn.NewSpectralNorm(conv.Bias)))
	expect.NoError(t, module.Parametrize(model, "2.weight", nn.NewLoRA(linear.Weight, 1)))
	return model
}

func disturbTrainable(t *testing.T, m module.Module) {
	for _, p := range module.Parameters(m) {
		if p.Trainable() {
			expect.NoError(t, nn.Uniform(0.2, 1).Apply(p))
		}
	}
}

func TestParametrizedModelSavesLoadsClonesMovesAndMerges(t *testing.T) {
	tensor.Seed(1)
	model, x, path := stacked(t), tensor.Randn(5, 2, 3), filepath.Join(t.TempDir(), "m.safetensors")
	const keys = "0.weight 0.weight.lora_a 0.weight.lora_b 0.weight.lora_scale 0.weight.g 0.bias 0.bias.u 0.bias.v " +
		"2.weight 2.weight.lora_a 2.weight.lora_b 2.weight.lora_scale 2.weight.1.lora_a 2.weight.1.lora_b 2.weight.1.lora_scale 2.bias"
	if got := keysOf(t, model); got != keys {
		t.Errorf("the keys are %s", got)
	}
	disturbTrainable(t, model)
	module.Eval(model)
	want := model.Forward(x)

	loaded := stacked(t)
	module.Eval(loaded)
	expect.NoError(t, state.Save(path, model))
	expect.NoError(t, state.Load(path, loaded))
	wantClose(t, "loaded", loaded.Forward(x), want)

	moved := module.Clone(model)
	expect.NoError(t, module.To(moved, tensor.Float64))
	wantClose(t, "cloned and moved", moved.Forward(x.To(tensor.Float64)).To(tensor.Float32), want)

	module.Train(model) // merging must not bake a dropout mask in
	expect.NoError(t, module.Merge(model, ""))
	wantClose(t, "merged", model.Forward(x), want)
	if got := keysOf(t, model); got != "0.weight 0.bias 2.weight 2.bias" {
		t.Errorf("after merging the keys are %s", got)
	}
}

func TestAdaptersSaveAndLoadAlone(t *testing.T) {
	base, x, path := nn.NewSequential(nn.NewLinear(4, 4), nn.NewLinear(4, 2)), tensor.Randn(3, 4),
		filepath.Join(t.TempDir(), "a.safetensors")
	adapted := func(alpha float64, targets ...string) *nn.Sequential {
		model := module.Clone(base)
		expect.NoError(t, nn.AddLoRA(model, 2, targets, nn.Alpha(alpha)))
		wantClose(t, "a new LoRA", model.Forward(x), base.Forward(x))
		return model
	}
	tuned, other := adapted(8, "weight"), adapted(1, "weight")
	disturbTrainable(t, tuned)
	wantDifferent(t, "tuned and base", tuned.Forward(x), base.Forward(x))
	expect.NoError(t, state.Save(path, tuned, nn.OnlyAdapters(tuned)))
	if saved, err := state.Read(path); err != nil || len(saved) != 6 || saved["0.weight"] != nil {
		t.Errorf("saved %v, %v", saved, err)
	}
	expect.NoError(t, state.Load(path, other, nn.OnlyAdapters(other)))
	wantClose(t, "loaded into a model with another alpha", other.Forward(x), tuned.Forward(x))

	fewer := adapted(8, "0.weight")
	if err := state.Load(path, fewer,
		nn.OnlyAdapters(fewer)); err == nil || !strings.Contains(err.Error(), "1.weight.lora_a") {
		t.Errorf("loading into a model that lacks an adapter: %v", err)
	}
	expect.Refused(t, "the model has no adapters", func() { nn.OnlyAdapters(base) })
}

func TestAddLoRAFailsWithoutATrace(t *testing.T) {
	model := nn.NewSequential(nn.NewLinear(2, 2))
	for message, targets := range map[string][]string{
		`no parameter's key ends in "eight"`: {"weight", "eight"},
		`cannot add LoRA to "0.bias"`:        {"weight", "bias"},
		"no target":                          nil,
	} {
		if err := nn.AddLoRA(model, 1, targets); err == nil || !strings.Contains(err.Error(),
			message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	if keys := keysOf(t,
		model); keys != "0.weight 0.bias" || !model.Layers[0].(*nn.Linear).Weight.Trainable() {
		t.Errorf("the model has changed: %s", keys)
	}
}

func TestLoRANeverBuildsTheFullUpdateOrItsGradient(t *testing.T) {
	const width, fullSize = 2200, 2200 * 2200 * 4
	layer, x := nn.NewLinear(width, width, nn.WeightInit(nn.Constant(1))),
		tensor.Randn(2, width).RequireGrad()
	expect.NoError(t, nn.AddLoRA(layer, 2, []string{"weight"}))
	expect.NoError(t, nn.AddLoRA(layer, 3, []string{"weight"}))
	if bytes := allocated(func() {
		expect.NoError(t, grad.Backward(layer.Forward(x).Sum()))
	}); bytes > fullSize/4 {
		t.Errorf("a step took %d bytes; the weight has %d", bytes, fullSize)
	}
	for key, p := range module.Parameters(layer) {
		if learns := p.Grad() != nil; learns != strings.Contains(key, "lora") {
			t.Errorf("%s has a gradient: %v", key, learns)
		}
	}
	if bytes := allocated(func() { layer.Weight.Value() }); bytes < fullSize {
		t.Errorf("the measure misses a full update: %d bytes", bytes)
	}
}

func TestLoRATermHasTheValueAndGradientsOfTheFullUpdate(t *testing.T) {
	tensor.Seed(1)
	layer, x := nn.NewLinear(5, 3), tensor.Randn(2, 4, 5)
	expect.NoError(t, nn.AddLoRA(layer, 2, []string{"weight"}, nn.Alpha(5)))
	disturbTrainable(t, layer)
	lora := layer.Weight.Parametrizations()[0].(*nn.LoRA)
	full := layer.Weight.Stored().Add(lora.B.Value().MatMul(lora.A.Value()).MulScalar(2.5))
	wantClose(t, "value", layer.Weight.Value(), full)
	factors := []*tensor.Tensor{lora.A.Stored(), lora.B.Stored()}
	got, err := grad.Of([]*tensor.Tensor{layer.Forward(x).Square().Sum()}, factors)
	expect.NoError(t, err)
	want, err := grad.Of([]*tensor.Tensor{x.Linear(full, layer.Bias.Value()).Square().Sum()},
		factors)
	expect.NoError(t, err)
	wantClose(t, "gradient of A", got[0], want[0])
	wantClose(t, "gradient of B", got[1], want[1])
}

func TestWeightNormStartsUnchangedAndSetsTheLengths(t *testing.T) {
	p := grad.NewParameter(tensor.Factory{DType: tensor.Float64}.Randn(2, 3, 4))
	norm := nn.NewWeightNorm(p, nn.Dim(-2))
	p.Parametrize(norm)
	wantClose(t, "at first", p.Value(), p.Stored())
	expect.NoError(t, nn.Constant(2).Apply(norm.G))
	wantClose(t, "squared lengths", p.Value().Square().Sum(0, 2).To(tensor.Float32),
		tensor.Full(4, 3))
	expect.NoError(t, grad.Check(func(in ...*tensor.Tensor) *tensor.Tensor {
		return norm.Apply(in[0])
	}, p.Stored().Detach().Clone().RequireGrad()))
	expect.Refused(t, "has no direction", func() {
		nn.NewWeightNorm(nn.NewEmbedding(3, 2, nn.PaddingIndex(0)).Weight)
	})
}

func TestWeightNormDoesNotThawAFrozenLayer(t *testing.T) {
	layer := nn.NewLinear(2, 2)
	if module.Freeze(layer); nn.NewWeightNorm(layer.Weight).G.Trainable() {
		t.Error("the lengths of a frozen weight train")
	}
	if expect.NoError(t,
		nn.AddLoRA(layer, 1, []string{"weight"})); !nn.NewWeightNorm(layer.Weight).G.Trainable() {
		t.Error("the lengths of a weight that a LoRA trains are frozen")
	}
}

func TestSpectralNormFollowsTheWeightOnlyWhileTraining(t *testing.T) {
	tensor.Seed(1)
	layer := nn.NewLinear(3, 2)
	expect.NoError(t, layer.Weight.Set(tensor.FromSlice([]float32{4, 0, 0, 0, 2, 0}, 2, 3)))
	norm := nn.NewSpectralNorm(layer.Weight)
	expect.NoError(t, module.Parametrize(layer, "weight", norm))
	wantClose(t, "at first", layer.Weight.Value(), layer.Weight.Stored().DivScalar(4))

	expect.NoError(t, layer.Weight.Set(tensor.FromSlice([]float32{1, 2, 2, 1, 2, 2}, 2, 3)))
	module.Eval(layer)
	before := norm.U.Clone()
	layer.Weight.Value()
	wantClose(t, "u in eval mode", norm.U, before)
	module.Train(layer)
	// Two passes before one backward, as a GAN's discriminator makes.
	expect.NoError(t,
		grad.Backward(layer.Forward(tensor.Randn(3)).Sub(layer.Forward(tensor.Randn(3))).Sum()))
	wantClose(t, "after training passes", layer.Weight.Value(),
		layer.Weight.Stored().DivScalar(3*math.Sqrt2))
}
