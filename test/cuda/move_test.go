//go:build cuda

package cuda_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A tree has members of every kind that a move could miss.
type tree struct {
	module.Base
	First  *nnlayers.Linear
	nested map[string][]struct{ layer *nnlayers.Linear }
	tied   *grad.Parameter
	Shift  *tensor.Tensor `nn:"buffer"`
	same   *tensor.Tensor `nn:"buffer,transient"`
	stray  *tensor.Tensor
}

func newTree(seed uint64) *tree {
	tensor.Seed(seed)
	first, shift := nnlayers.NewLinear(4, 4), tensor.Randn(4)
	return module.Register(&tree{
		First: first, tied: first.Weight, Shift: shift, same: shift, stray: tensor.Ones(4),
		nested: map[string][]struct{ layer *nnlayers.Linear }{"deep": {{nnlayers.NewLinear(4, 4)}}},
	})
}

func (m *tree) loss() *tensor.Tensor {
	x := m.Shift.Factory().Linspace(-1, 1, 8).View(2, 4)
	x = m.nested["deep"][0].layer.Forward(m.First.Forward(x).Tanh())
	return x.MatMul(m.tied.Value()).Add(m.same).Square().Mean()
}

func (m *tree) step(t *testing.T, optimizer *optim.Optimizer) {
	t.Helper()
	optimizer.ZeroGrad()
	expect.NoError(t, grad.Backward(m.loss()))
	expect.NoError(t, optimizer.Step())
}

func TestTreeArrivesWhole(t *testing.T) {
	gpu, m := openGPU(t), newTree(1)
	want := m.loss()
	expect.NoError(t, grad.Backward(want))
	wantGrad := m.tied.Grad().Clone()

	for _, device := range []tensor.Device{gpu, tensor.CPU} {
		expect.NoError(t, module.ToDevice(m, device))
		deep := m.nested["deep"][0].layer
		for i, p := range []*grad.Parameter{m.First.Weight, m.First.Bias, deep.Weight, deep.Bias} {
			if p.Value().Device() != device || p.Grad().Device() != device || !p.Value().IsLeaf() {
				t.Errorf("parameter %d did not arrive on %v as a leaf with its gradient", i, device)
			}
		}
		if m.tied != m.First.Weight || m.same != m.Shift || m.same.Device() != device {
			t.Errorf("a tie broke on the way to %v", device)
		}
		wantNear(t, "the loss", m.loss(), want, 1e-5)
		wantNear(t, "the gradient", m.tied.Grad(), wantGrad, 0)
	}
}

func TestTensorLeftBehindIsNamed(t *testing.T) {
	m := newTree(1)
	expect.NoError(t, module.ToDevice(m, openGPU(t)))
	err := module.Explain(m, tensor.Try(func() { m.Shift.Mul(m.stray) }))
	expect.Error(t, err, "Mul", "on cuda:0", "on cpu", "stray")
}

func TestOptimizerStateFollowsAMove(t *testing.T) {
	gpu, moved, stayed := openGPU(t), newTree(1), newTree(1)
	movedAdam, stayedAdam := optim.NewAdam(moved, 0.05), optim.NewAdam(stayed, 0.05)
	for _, device := range []tensor.Device{tensor.CPU, gpu, gpu, tensor.CPU, gpu} {
		expect.NoError(t, module.ToDevice(moved, device))
		moved.step(t, movedAdam)
		stayed.step(t, stayedAdam)
	}
	wantNear(t, "the weight", moved.tied.Value(), stayed.tied.Value(), 1e-5)

	dict, err := movedAdam.StateDict()
	expect.NoError(t, err)
	moments := 0
	for key, value := range dict {
		if strings.Contains(key, "exp_avg") && value.Device() == gpu {
			moments++
		}
	}
	if moments != 8 {
		t.Errorf("%d of 8 moments are on the GPU", moments)
	}
}

func TestFilesCrossDevices(t *testing.T) {
	gpu := openGPU(t)
	for _, devices := range [][2]tensor.Device{{gpu, tensor.CPU}, {tensor.CPU, gpu}} {
		for _, name := range []string{
			"weights.safetensors", "weights.safetensors.index.json", "weights.pt", "weights.npz", "weights.gguf",
		} {
			saved, loaded, path := newTree(1), newTree(2), filepath.Join(t.TempDir(), name)
			expect.NoError(t, module.ToDevice(saved, devices[0]))
			expect.NoError(t, module.ToDevice(loaded, devices[1]))
			expect.NoError(t, state.Save(path, saved))
			expect.NoError(t, state.Load(path, loaded))
			if device := loaded.loss().Device(); device != devices[1] {
				t.Errorf("loading %s moved the model to %v", name, device)
			}
			wantNear(t, name, loaded.tied.Value(), saved.tied.Value(), 0)
			wantNear(t, "the loss after "+name, loaded.loss(), saved.loss(), 1e-5)
		}
	}
}

func TestCheckpointResumesOnAnotherDevice(t *testing.T) {
	gpu := openGPU(t)
	for _, devices := range [][2]tensor.Device{{gpu, tensor.CPU}, {tensor.CPU, gpu}} {
		first, second, path := newTree(1), newTree(2), filepath.Join(t.TempDir(), "run.safetensors")
		expect.NoError(t, module.ToDevice(first, devices[0]))
		expect.NoError(t, module.ToDevice(second, devices[1]))
		firstAdam, secondAdam := optim.NewAdam(first, 0.05), optim.NewAdam(second, 0.05)
		first.step(t, firstAdam)
		expect.NoError(t, state.Checkpoint{Model: first, Parts: map[string]state.Part{"adam": firstAdam}}.Save(path))
		expect.NoError(t, state.Checkpoint{Model: second, Parts: map[string]state.Part{"adam": secondAdam}}.Restore(path))
		first.step(t, firstAdam)
		second.step(t, secondAdam)
		wantNear(t, "the weight", second.tied.Value(), first.tied.Value(), 1e-5)
	}
}
