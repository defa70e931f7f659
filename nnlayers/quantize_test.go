package nnlayers_test

import (
	"math"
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
)

// mixed uses its matrices in every way that could go wrong once they are quantized.
type mixed struct {
	module.Base
	Words, Places *nn.Embedding
	Attend        *nn.MultiheadAttention
	Own           *grad.Parameter
	Normed        *nn.Linear
	Sliced        *nn.Linear
	Narrow        *nn.Linear
	Ragged        *nn.Linear
	Head          *nn.Linear
}

func newMixed(seed uint64, options ...nn.Option) *mixed {
	f := tensor.Factory{Generator: tensor.NewGenerator(seed)}
	options = append(options, nn.WithFactory(f))
	m := &mixed{
		Words: nn.NewEmbedding(40, 32, options...), Places: nn.NewEmbedding(8, 32, options...),
		Attend: nn.NewMultiheadAttention(32, 2, options...), Own: grad.NewParameter(f.Randn(32, 32).DivScalar(6)),
		Normed: nn.NewLinear(32, 32, nn.WithFactory(f)), Sliced: nn.NewLinear(32, 64, options...),
		Narrow: nn.NewLinear(32, 10, options...), Ragged: nn.NewLinear(10, 32, options...),
	}
	m.Head = &nn.Linear{Weight: m.Words.Weight}
	m.Normed.Weight.Parametrize(nn.NewWeightNorm(m.Normed.Weight))
	return module.Register(m)
}

func (m *mixed) Forward(ids *tensor.Tensor) *tensor.Tensor {
	x := m.Words.Forward(ids).Add(m.Places.Weight.Value().Narrow(0, 0, ids.Size(0)))
	x = x.Add(m.Attend.Forward(x, x, x, nn.Attend{}))
	x = x.Add(m.Attend.Forward(x, x.Tanh(), x.Tanh(), nn.Attend{}))
	x = x.Add(m.Normed.Forward(x.MatMul(m.Own.Value())))
	x = x.Add(x.MatMul(m.Sliced.Weight.Value().Narrow(0, 32, 32)))
	return m.Head.Forward(x.Add(m.Ragged.Forward(m.Narrow.Forward(x))))
}

func (m *mixed) outputs() *tensor.Tensor { return m.Forward(tensor.FromSlice([]int{3, 1, 4, 15, 9})) }

func quantizedMixed(seed uint64, encoding tensor.Encoding) *mixed {
	m := newMixed(seed)
	expect.Must(module.Quantize(m, encoding))
	return m
}

func wantWithin(t *testing.T, got, want *tensor.Tensor, share float64) {
	t.Helper()
	size := func(x *tensor.Tensor) float64 { return math.Sqrt(x.Mul(x).Sum().Item()) }
	if off := size(got.Sub(want)) / size(want); !(off <= share) {
		t.Errorf("the outputs are off by %.3g of their size, more than %g", off, share)
	}
}

func TestQuantizeLeavesAModelWorking(t *testing.T) {
	blocks := "words.weight attend.in_proj_weight attend.out_proj.weight sliced.weight narrow.weight"
	for encoding, c := range map[tensor.Encoding]struct {
		keys  string
		share float64
	}{
		tensor.Q8_0: {blocks, 0.02}, tensor.Q4_0: {blocks, 0.2}, tensor.Int8Rows: {blocks + " ragged.weight", 0.02},
	} {
		m := newMixed(1)
		want := m.outputs()
		if keys := expect.Must(module.Quantize(m, encoding)); strings.Join(keys, " ") != c.keys {
			t.Errorf("%v: quantized %q", encoding, keys)
		}
		wantWithin(t, m.outputs(), want, c.share)
		twin := module.Clone(m)
		wantWithin(t, twin.outputs(), m.outputs(), 0)
		expect.NoError(t, module.To(twin, tensor.Float64))
		wantWithin(t, twin.outputs().To(tensor.Float32), want, c.share)
		if twin.Head.Weight != twin.Words.Weight || twin.Head.Weight.Stored().Encoding() != encoding {
			t.Errorf("the clone's head is %v", twin.Head.Weight)
		}
		if summary := module.Summary(m); !strings.Contains(summary, "stored as "+encoding.String()) {
			t.Error(summary)
		}
		expect.Refused(t, "read-only", func() { m.Narrow.Weight.Value().Detach().Zero() })
	}
}

func TestQuantizeRefusals(t *testing.T) {
	m := newMixed(1)
	if keys := expect.Must(module.Quantize(module.Clone(m), tensor.Q8_0, "attend", "head.weight")); len(keys) != 2 {
		t.Errorf("quantized %q", keys)
	}
	fails := func(m module.Module, encoding tensor.Encoding, except ...string) error {
		_, err := module.Quantize(m, encoding, except...)
		return err
	}
	expect.Error(t, fails(m, tensor.Q8_0, "atend"), "atend")
	expect.Error(t, fails(m, tensor.Q4_K), "q4_k")
	expect.Error(t, fails(m.Ragged, tensor.Q4_0), "nothing to quantize", "32")
	m.Narrow.Weight.Stored().Detach().Select(0, 0).Fill(math.NaN())
	expect.Error(t, fails(m, tensor.Q8_0), "narrow.weight", "nothing was changed")
	if m.Words.Weight.Stored().Encoding() != tensor.Dense {
		t.Error("a failure left a weight quantized")
	}
}

func TestQuantizedWeightsDoNotTrain(t *testing.T) {
	m := quantizedMixed(1, tensor.Q8_0)
	expect.ErrorIs(t, grad.Backward(m.outputs().Sum()), tensor.ErrEncoded, "Freeze")
	expect.ErrorIs(t, grad.Backward(m.Sliced.Weight.Value().Sum()), tensor.ErrEncoded)
	expect.NoError(t, module.Dequantize(m))
	expect.NoError(t, grad.Backward(m.outputs().Sum()))
	if m.Words.Weight.Grad() == nil {
		t.Error("a dequantized weight got no gradient")
	}
}

func TestQuantizedModelsSaveAndLoad(t *testing.T) {
	for _, name := range []string{"m.safetensors", "m.safetensors.index.json", "m.gguf"} {
		m, path := quantizedMixed(1, tensor.Q4_0), filepath.Join(t.TempDir(), name)
		expect.NoError(t, state.Save(path, m))
		for _, into := range []*mixed{newMixed(2), newMixed(2, nn.Uninitialized()), quantizedMixed(2, tensor.Q8_0)} {
			expect.NoError(t, state.Load(path, into))
			wantWithin(t, into.outputs(), m.outputs(), 0)
		}
	}
	m, dense, path := quantizedMixed(1, tensor.Int8Rows), newMixed(2), filepath.Join(t.TempDir(), "m.pt")
	expect.NoError(t, state.LoadDict(expect.Must(state.Snapshot(m)), dense))
	wantWithin(t, dense.outputs(), m.outputs(), 0)
	expect.NoError(t, state.Save(path, m))
	dense = newMixed(2)
	expect.NoError(t, state.Load(path, dense))
	expect.NoError(t, module.Dequantize(m))
	wantWithin(t, dense.outputs(), m.outputs(), 0)
}

func TestLoadingQuantizes(t *testing.T) {
	want, path := quantizedMixed(1, tensor.Q8_0).outputs(), filepath.Join(t.TempDir(), "m.safetensors")
	expect.NoError(t, state.Save(path, newMixed(1)))
	copying := state.Transform(func(_ string, t *tensor.Tensor) *tensor.Tensor { return t.Clone() })
	for _, more := range [][]state.LoadOption{nil, {copying}} {
		m := newMixed(2, nn.Uninitialized())
		expect.NoError(t, state.Load(path, m, append(more, state.Quantized(tensor.Q8_0))...))
		wantWithin(t, m.outputs(), want, 0)
	}
	m := quantizedMixed(2, tensor.Q8_0)
	expect.Error(t, state.Load(path, m), "quantized as q8_0", "ConvertDTypes")
	expect.NoError(t, state.Load(path, m, state.ConvertDTypes()))
	wantWithin(t, m.outputs(), want, 0)
}

func TestLoRAOnQuantizedWeights(t *testing.T) {
	folder := t.TempDir()
	base, adapters := filepath.Join(folder, "base.safetensors"), filepath.Join(folder, "lora.safetensors")
	plain := func(seed uint64) *mixed { // a file with a parametrization would not count as a base
		m := newMixed(seed)
		expect.NoError(t, module.Unparametrize(m, "normed"))
		return m
	}
	expect.NoError(t, state.Save(base, plain(1)))
	build := func() (*mixed, state.Checkpoint, *optim.Optimizer) {
		m := plain(2)
		expect.NoError(t, state.Load(base, m))
		expect.Must(module.Quantize(m, tensor.Q4_0))
		expect.NoError(t, nn.AddLoRA(m, 4, []string{"narrow.weight", "out_proj.weight", "words.weight"}))
		adam := optim.NewAdam(m, 0.02)
		return m, state.Checkpoint{Model: m, Parts: map[string]state.Part{"adam": adam}}, adam
	}
	m, checkpoint, adam := build()
	var losses []float64
	for range 10 {
		adam.ZeroGrad()
		y := m.outputs()
		loss := y.Mul(y).Mean()
		expect.NoError(t, grad.Backward(loss))
		expect.NoError(t, adam.Step())
		losses = append(losses, loss.Item())
	}
	if losses[9] > 0.8*losses[0] {
		t.Errorf("the losses are %v", losses)
	}
	want := m.outputs()

	expect.NoError(t, state.Save(adapters, m, nn.OnlyAdapters(m)))
	if saved := expect.Must(state.Read(adapters)); saved["narrow.weight"] != nil || saved["sliced.weight"] != nil {
		t.Error("the adapters' file has the base")
	}
	other, _, _ := build()
	expect.NoError(t, state.Load(adapters, other, nn.OnlyAdapters(other)))
	wantWithin(t, other.outputs(), want, 0)

	path := filepath.Join(folder, "checkpoint.safetensors")
	expect.NoError(t, checkpoint.Save(path))
	other, checkpoint, _ = build()
	expect.NoError(t, checkpoint.Restore(path))
	wantWithin(t, other.outputs(), want, 0)

	expect.NoError(t, module.Merge(m, ""))
	wantWithin(t, m.outputs(), want, 0.03)
	encodings := []tensor.Encoding{m.Narrow.Weight.Stored().Encoding(), m.Sliced.Weight.Stored().Encoding()}
	if !slices.Equal(encodings, []tensor.Encoding{tensor.Dense, tensor.Q4_0}) {
		t.Errorf("after merging, the encodings are %v", encodings)
	}
}

func TestAverageOfAdaptersOnQuantizedWeights(t *testing.T) {
	for _, encoding := range []tensor.Encoding{tensor.Q4_0, tensor.F16} {
		build := func(seed uint64) (*mixed, *optim.EMA[*mixed], state.Checkpoint) {
			m := quantizedMixed(seed, encoding)
			expect.NoError(t, nn.AddLoRA(m, 4, []string{"narrow.weight"}))
			ema := optim.NewEMA(m, 0) // so that it is the latest model
			return m, ema, state.Checkpoint{Model: m, Parts: map[string]state.Part{"ema": ema}}
		}
		m, ema, checkpoint := build(1)
		follows := func() {
			t.Helper()
			expect.NoError(t, ema.Update())
			wantWithin(t, ema.Model().outputs(), m.outputs(), 1e-5)
		}
		expect.NoError(t, grad.Backward(m.outputs().Sum()))
		expect.NoError(t, optim.NewAdam(m, 0.02).Step())
		follows()

		path := filepath.Join(t.TempDir(), "checkpoint.safetensors")
		expect.NoError(t, checkpoint.Save(path))
		_, resumed, checkpoint := build(2)
		expect.NoError(t, checkpoint.Restore(path))
		wantWithin(t, resumed.Model().outputs(), ema.Model().outputs(), 1e-5)

		expect.Must(module.Quantize(m, tensor.Q8_0))
		follows()
		expect.NoError(t, module.Dequantize(m))
		follows()
	}
}
