//go:build cuda

package cuda_test

import (
	"os"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/tensor"
)

const vocabulary = 37

// A learner is a small model with all its dropouts on, and how to train it.
type learner struct {
	model     module.Module
	optimizer *optim.Optimizer
	// loss takes tokens and the ones that follow them, both [length, batch].
	loss func(tokens, next *tensor.Tensor) *tensor.Tensor
}

var learners = map[string]func() learner{
	"AWD-LSTM":    func() learner { return recurrentLearner(awdlstm.LSTMConfig(vocabulary)) },
	"QRNN":        func() learner { return recurrentLearner(awdlstm.QRNNConfig(vocabulary)) },
	"transformer": transformerLearner,
}

func recurrentLearner(config awdlstm.Config) learner {
	config.Embed, config.Hidden, config.Layers = 24, 40, 2
	model := awdlstm.New(config)
	var states []nnlayers.State
	return learner{model, optim.NewSGD(model, 3, optim.WeightDecay(1.2e-6)), func(tokens, next *tensor.Tensor) *tensor.Tensor {
		result := model.Forward(tokens, states)
		states = result.States
		return result.Logits.Flatten(0, 1).CrossEntropy(next.Reshape(-1)).Add(result.Penalty)
	}}
}

func transformerLearner() learner {
	model := gpt2.New(gpt2.Config{Vocab: vocabulary, Context: 16, Width: 32, Heads: 4, Layers: 2, Dropout: 0.1})
	return learner{model, optim.NewAdamW(model, 3e-3), func(tokens, next *tensor.Tensor) *tensor.Tensor {
		return model.Forward(tokens.T()).Flatten(0, 1).CrossEntropy(next.T().Reshape(-1))
	}}
}

// A run trains a learner on counting to ten, which it soon picks up.
type run struct {
	learner
	device  tensor.Device
	compute tensor.DType
	batches *tensor.Generator
}

func newRun(t *testing.T, newLearner func() learner, device tensor.Device) *run {
	tensor.Seed(11)
	r := &run{learner: newLearner(), device: device, batches: tensor.NewGenerator(12)}
	expect.NoError(t, module.ToDevice(r.model, device))
	return r
}

// step returns the loss without reading it.
func (r *run) step(t *testing.T) (loss *tensor.Tensor) {
	f := tensor.Factory{DType: tensor.Int64, Generator: r.batches}
	text := f.RandInt(vocabulary, 1, 6).Add(f.Arange(0, 13, 1).Unsqueeze(1)).RemainderScalar(11).ToDevice(r.device)
	r.optimizer.ZeroGrad()
	pass := func(in ...*tensor.Tensor) error {
		loss = grad.Keep(r.loss(in[0].Slice(0, 0, -1), in[0].Slice(0, 1, tensor.End)))
		return grad.Backward(loss)
	}
	expect.NoError(t, grad.Scope(func(in ...*tensor.Tensor) error {
		if r.compute != tensor.Float32 {
			return grad.Autocast(r.compute, pass, in...)
		}
		return pass(in...)
	}, text))
	optim.ClipGradNorm(r.model, 0.25)
	expect.NoError(t, r.optimizer.Step())
	return loss.Detach()
}

func (r *run) losses(t *testing.T, steps int) *tensor.Tensor {
	losses := make([]*tensor.Tensor, steps)
	for i := range losses {
		losses[i] = r.step(t)
	}
	return tensor.Stack(0, losses...)
}

func TestModelsTrainWithTheCPUsLosses(t *testing.T) {
	for name, newLearner := range learners {
		t.Run(name, func(t *testing.T) {
			const steps = 30
			got, want := newRun(t, newLearner, openGPU(t)).losses(t, steps), newRun(t, newLearner, tensor.CPU).losses(t, steps)
			wantNear(t, "the losses", got, want, 1e-4)
			if first, last := got.At(0).Item(), got.At(-1).Item(); !(last < 0.9*first) {
				t.Errorf("the loss went from %v to %v", first, last)
			}
			wantNear(t, "a second run", newRun(t, newLearner, openGPU(t)).losses(t, 3), got.Narrow(0, 0, 3), 0)
		})
	}
}

func TestMixedPrecision(t *testing.T) {
	for name, newLearner := range learners {
		t.Run(name, func(t *testing.T) {
			const steps = 8
			mixed := newRun(t, newLearner, openGPU(t))
			mixed.compute = tensor.BFloat16
			got, want := mixed.losses(t, steps), newRun(t, newLearner, openGPU(t)).losses(t, steps)
			wantNear(t, "the losses", got, want, 1e-2)
			if got.Eq(want).All().Item() == 1 {
				t.Error("nothing was computed in bfloat16")
			}
			for key, p := range module.Parameters(mixed.model) {
				if p.Stored().DType() != tensor.Float32 || p.Grad().DType() != tensor.Float32 {
					t.Errorf("%s or its gradient is no longer float32", key)
				}
			}
		})
	}
}

// standInCounter returns a counter of test/cudasim/driver.h, and skips the test on a real driver.
func standInCounter(t *testing.T, name string) func() uint64 {
	driver, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	expect.NoError(t, err)
	if _, err := purego.Dlsym(driver, name); err != nil {
		t.Skip("only the stand-in driver counts calls")
	}
	var counter func() uint64
	purego.RegisterLibFunc(&counter, driver, name)
	return counter
}

func TestStepWaitsOnceToCheckItsGradients(t *testing.T) {
	if os.Getenv("STRUT_CUDA_UNCACHED") == "1" {
		t.Skip("without its cache the allocator waits before it frees")
	}
	waits, launches := standInCounter(t, "cudasim_waits"), standInCounter(t, "cudasim_launches")
	for name, newLearner := range learners {
		r := newRun(t, newLearner, openGPU(t))
		waitsBefore, launchesBefore := waits(), launches()
		losses := r.losses(t, 3)
		if n := waits() - waitsBefore; n != 3 {
			t.Errorf("%s: three steps waited %d times", name, n)
		}
		t.Logf("%s: %d launches in a step", name, (launches()-launchesBefore)/3)
		losses.Sum().Item()
		if n := waits() - waitsBefore - 3; n != 1 {
			t.Errorf("%s: reading a value waited %d times", name, n)
		}
	}
}
