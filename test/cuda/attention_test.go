//go:build cuda

package cuda_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/tensor"
)

// inChildWith reports whether this process has the setting. If not, it runs the test in one
// that has, since the stand-in reads its settings as it starts.
func inChildWith(t *testing.T, name, value string) bool {
	if os.Getenv(name) == value {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), name+"="+value)
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("with %s=%s: %v\n%s", name, value, err, output)
	}
	return false
}

// kernelsOf returns how often work launches each kernel, and skips the test on a real driver.
func kernelsOf(t *testing.T, work func()) (launches map[string]int) {
	standInCounter(t, "cudasim_launches")
	driver, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	expect.NoError(t, err)
	var takeTally func() string
	purego.RegisterLibFunc(&takeTally, driver, "cudasim_take_tally")
	takeTally()
	work()
	expect.NoError(t, json.Unmarshal([]byte(takeTally()), &launches))
	delete(launches, "allocation")
	return launches
}

func wantKernels(t *testing.T, what string, got, want map[string]int) {
	t.Helper()
	for name, count := range want {
		if got[name] != count {
			t.Errorf("%s launched %v, want %d of %s", what, got, count, name)
		}
	}
}

// causalPass returns work that runs attention forward and backward on a packed projection.
func causalPass(t *testing.T, length int) func() []*tensor.Tensor {
	f := tensor.Factory{Device: openGPU(t), DType: tensor.BFloat16}
	qkv, outGrad := f.Randn(2, length, 3, 1, 64), f.Randn(2, 1, length, 64)
	var in []*tensor.Tensor
	for n := range 3 {
		in = append(in, qkv.Select(2, n).Transpose(1, 2).Detach().RequireGrad())
	}
	return func() []*tensor.Tensor {
		out := in[0].AttentionWith(in[1], in[2], tensor.AttentionOptions{
			Causal: tensor.CausalTopLeft, Dropout: 0.1, Stream: tensor.NewGenerator(1),
		})
		grads, err := grad.Of([]*tensor.Tensor{out}, in, grad.OutputGrads(outGrad))
		expect.NoError(t, err)
		return append(grads, out)
	}
}

func TestAttentionIn16BitsTakesThreeLaunches(t *testing.T) {
	pass := causalPass(t, 20)
	got := kernelsOf(t, func() { pass() })
	want := map[string]int{"attend_64": 1, "query_grad_64": 1, "key_value_grad_64": 1}
	if !maps.Equal(got, want) {
		t.Errorf("launched %v, want %v", got, want)
	}
}

func TestAttentionRepeatsExactly(t *testing.T) {
	pass := causalPass(t, 130)
	first := pass()
	for n, again := range pass() {
		wantNear(t, fmt.Sprint("result ", n), again, first[n], 0)
	}
}

func TestAttentionNeedsMemoryLinearInTheLength(t *testing.T) {
	standInCounter(t, "cudasim_launches") // skips on a GPU, where a sanitizer would take too long
	if !inChildWith(t, "CUDASIM_IDLE", "1") {
		return
	}
	const length = 1 << 16 // the weights alone would take 16 GiB
	causalPass(t, length)()
	const operands = 8 * length * 2 * 64 * 2 // four, and their gradients
	if peak := openGPU(t).MemoryStats().PeakInUse; peak < operands || peak > operands+operands/8 {
		t.Errorf("the peak is %d bytes, of which the operands take %d", peak, operands)
	}
}

func TestAttentionIsWidenedBeforeAmpere(t *testing.T) {
	if !inChildWith(t, "CUDASIM_CAPABILITY", "7") {
		return
	}
	tensor.Seed(1)
	wantLikeCPU(t, "Attention", func(in []*tensor.Tensor) *tensor.Tensor {
		return in[0].Attention(in[1], in[2])
	}, tensor.Randn(2, 9, 8), tensor.Randn(2, 17, 8), tensor.Randn(2, 17, 8))
	pass := causalPass(t, 20)
	wantKernels(t, "bfloat16", kernelsOf(t, func() { pass() }),
		map[string]int{"attend_f32": 1, "query_grad_f32": 1, "key_value_grad_f32": 1})
}

// The gradients compute the scores again, and must find the largest to the last bit.
func TestAttentionWithHugeScores(t *testing.T) {
	tensor.Seed(2)
	for _, queries := range []int{2, 20} { // with the keys split, and not
		q, k := tensor.Randn(queries, 24).MulScalar(1e4), tensor.Randn(600/queries, 24).MulScalar(1e4)
		wantLikeCPU(t, fmt.Sprint(queries, " queries"), func(in []*tensor.Tensor) *tensor.Tensor {
			return in[0].Attention(in[1], in[2])
		}, q, k, tensor.Randn(600/queries, 8))
	}
}

// Values far from zero leave the rounded result too coarse to give the mean of the gradients.
func TestAttentionWithValuesFarFromZero(t *testing.T) {
	tensor.Seed(3)
	wantLikeCPU(t, "Attention", func(in []*tensor.Tensor) *tensor.Tensor {
		return in[0].Attention(in[1], in[2])
	}, tensor.Randn(20, 16), tensor.Randn(40, 16).AddScalar(1), tensor.Randn(40, 16).AddScalar(100))
}

func TestAutocastReachesTensorCores(t *testing.T) {
	mixed := newRun(t, transformerLearner, openGPU(t))
	mixed.compute = tensor.BFloat16
	wantKernels(t, "a step of two layers", kernelsOf(t, func() { mixed.step(t) }),
		map[string]int{"attend_64": 2, "query_grad_64": 2, "key_value_grad_64": 2})
}

func TestDecodersSplitTheirCache(t *testing.T) {
	type decoder interface {
		module.Module
		Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor
	}
	tensor.Seed(4)
	const prompt = 260
	ids := tensor.RandInt(vocabulary, 1, prompt+1)
	for name, model := range map[string]decoder{
		"GPT-2": gpt2.New(gpt2.Config{Vocab: vocabulary, Context: 300, Width: 8, Heads: 1, Layers: 1}),
		"Llama": llama.New(llama.Config{
			Vocab: vocabulary, Context: 300, Width: 16, Hidden: 8, Layers: 1, Heads: 2, KVHeads: 1,
		}),
	} {
		module.Eval(model)
		want := model.Step(ids, new(nnlayers.KVCache))
		ids := ids.ToDevice(openGPU(t))
		expect.NoError(t, module.ToDevice(model, ids.Device()))
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.BFloat16} {
			expect.NoError(t, module.To(model, dtype))
			what, cache := fmt.Sprint(name, " in ", dtype), new(nnlayers.KVCache)
			model.Step(ids.Narrow(1, 0, prompt), cache)
			launches := kernelsOf(t, func() {
				wantNear(t, what, model.Step(ids.Narrow(1, prompt, 1), cache), want, tolerances[dtype])
			})
			attend := "attend_few_f32"
			if dtype == tensor.BFloat16 {
				attend = "attend_64"
			}
			wantKernels(t, what, launches, map[string]int{attend: 1, "merge_" + dtype.String(): 1})
		}
	}
}
