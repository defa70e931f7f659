package nnlayers_test

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A servedModel begins with a layer whose weight is large enough to be packed.
type servedModel struct {
	*nnlayers.Sequential
	weight *grad.Parameter
	x      *tensor.Tensor `nn:"ignore"`
}

func servedConv(options ...nnlayers.Option) servedModel {
	conv, norm := nnlayers.NewConv2d(16, 32, 3, options...), nnlayers.NewBatchNorm2d(32)
	m := servedModel{nnlayers.NewSequential(conv, norm, nnlayers.NewReLU()), conv.Weight, tensor.Randn(2, 16, 9, 9)}
	_ = m.Forward(m.x) // moves the running statistics
	module.Eval(m.Sequential)
	return m //strutvet:ignore it only holds a model
}

func (m servedModel) isPacked() bool { return inner.Of(m.weight.Stored()).Storage().Packed() }

func (m servedModel) serveUntilPacked(t *testing.T) (y *tensor.Tensor) {
	t.Helper()
	for range 100 {
		if y = grad.Infer(m.Forward, m.x); m.isPacked() {
			return y
		}
	}
	t.Fatal("the weight was never packed")
	return nil
}

// layerByLayer records a graph, so nothing is fused or packed.
func (m servedModel) layerByLayer() *tensor.Tensor {
	y := m.x
	for _, layer := range m.Layers {
		y = layer.Forward(y)
	}
	return y
}

func wantSameBits(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	if !got.Equal(want.Detach()) {
		t.Errorf("%s differs by up to %g", what, got.Sub(want).Abs().Amax().Item())
	}
}

var servedModels = map[string]func() servedModel{
	"winograd":   func() servedModel { return servedConv(nnlayers.Padding(1)) },
	"reflecting": func() servedModel { return servedConv(nnlayers.Padding(1), nnlayers.PaddingMode(tensor.PadReflect)) },
	"direct":     func() servedModel { return servedConv(nnlayers.Stride(2)) },
}

func TestPackedWeightIsNeverStale(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.safetensors")
	for name, build := range servedModels {
		expect.NoError(t, state.Save(file, build().Sequential))
		var early *tensor.Tensor // a view from before the packing
		for how, change := range map[string]func(m servedModel){
			"Set":    func(m servedModel) { expect.NoError(t, m.weight.Set(tensor.Randn(m.weight.Stored().Shape()...))) },
			"Detach": func(m servedModel) { m.weight.Stored().Detach().MulScalarInPlace(2) },
			"a view": func(servedModel) { early.Fill(1) },
			"Load":   func(m servedModel) { expect.NoError(t, state.Load(file, m.Sequential)) },
			"a dtype": func(m servedModel) {
				expect.NoError(t, module.To(m.Sequential, tensor.BFloat16))
				expect.NoError(t, module.To(m.Sequential, tensor.Float32))
			},
			"a step": func(m servedModel) {
				expect.NoError(t, grad.Backward(m.Forward(m.x).Sum()))
				m.serveUntilPacked(t)
				expect.NoError(t, optim.NewSGD(m.Sequential, 0.01).Step())
			},
		} {
			m := build()
			early = m.weight.Stored().Detach().Select(0, 3)
			want := m.layerByLayer()
			wantSameBits(t, name+", packed", m.serveUntilPacked(t), want)
			change(m)
			next, repacked := grad.Infer(m.Forward, m.x), m.serveUntilPacked(t)
			wantDifferent(t, name+" after "+how, next, want.Detach())
			wantSameBits(t, name+" after "+how, next, m.layerByLayer())
			wantSameBits(t, name+" packed again after "+how, repacked, next)
		}
	}
}

func TestTrainingWithEvaluationSoonStopsPacking(t *testing.T) {
	m, packings := servedConv(), 0
	for range 10 {
		for range 12 {
			_ = grad.Infer(m.Forward, m.x)
		}
		if m.isPacked() {
			packings++
		}
		for range 5 {
			if _ = m.Forward(m.x); m.isPacked() {
				t.Fatal("a pass with a graph left the weight packed")
			}
		}
	}
	if packings != 2 {
		t.Errorf("the weight was packed %d times, not twice", packings)
	}
}

func TestServingWhileOthersReadTheWeight(t *testing.T) {
	for name, build := range servedModels {
		m := build()
		want, values := m.layerByLayer(), m.weight.Stored().Detach().Clone()
		var group sync.WaitGroup
		for reader := range 4 {
			group.Go(func() {
				for round := range 20 {
					wantSameBits(t, name, grad.Infer(m.Forward, m.x), want)
					if reader == 0 && round%8 == 3 {
						wantSameBits(t, "the weight", m.weight.Stored().Detach(), values)
					}
				}
			})
		}
		group.Wait()
	}
}

func TestFusionStepsAsideForHooks(t *testing.T) {
	for name, build := range servedModels {
		for _, path := range []string{"0", "1", "2"} {
			m := build()
			stop := expect.Must(module.ChangeOutput(m.Sequential, path, (*tensor.Tensor).Neg))
			wantSameBits(t, name+" with a hook at "+path, grad.Infer(m.Forward, m.x), m.layerByLayer())
			expect.NoError(t, stop())
		}
	}
}

func TestFusedNormThatTrainsUsesTheBatch(t *testing.T) {
	m := servedConv()
	module.Train(m.Sequential)
	grad.Without(func(...*tensor.Tensor) { wantSameBits(t, "the result", m.Forward(m.x), m.layerByLayer()) })
}

func TestLinearThenHasTheBitsOfSeparateLayers(t *testing.T) {
	activations := []nnlayers.Layer{nil, nnlayers.NewGELU(), nnlayers.NewMish(), nnlayers.NewPReLU(1)}
	for _, encoding := range []tensor.Encoding{tensor.Dense, tensor.Q8_0, tensor.Int8Rows, tensor.BF16} {
		linear := nnlayers.NewLinear(640, 50)
		linear.Weight = grad.NewParameter(linear.Weight.Stored().Detach().Clone().Quantize(encoding))
		for i, rows := range []int{1, 3, 16, 16, 200, 200, 7, 1} {
			x, then := tensor.Randn(rows, 640), nnlayers.Then{Activation: activations[(i+i/4)%4]}
			if i%2 == 1 {
				then.Residual = tensor.Randn(50, rows).T()
			}
			forward := func(x *tensor.Tensor) *tensor.Tensor { return linear.ForwardThen(x, then) }
			wantSameBits(t, encoding.String(), grad.Infer(forward, x), forward(x))
		}
	}
}
