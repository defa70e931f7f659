package pretrained_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func checkWithin(t *testing.T, what string, got, want *tensor.Tensor, share float64) {
	t.Helper()
	size := func(x *tensor.Tensor) float64 { return math.Sqrt(x.Mul(x).Sum().Item()) }
	off := size(got.Sub(want)) / size(want)
	if t.Logf("%s: off by %.2g", what, off); !(off <= share) {
		t.Errorf("%s: the logits are off by %.3g of their size, more than %g", what, off, share)
	}
}

func logitsOf(model pretrained.LanguageModel) *tensor.Tensor {
	return model.Forward(tensor.FromSlice([]int{3, 1, 4, 15, 9, 2, 6, 5, 35}, 1, -1))
}

// livelyWeights make every part of a model show in its logits.
func livelyWeights[M module.Module](model M) M {
	f := tensor.Factory{Generator: tensor.NewGenerator(1)}
	for _, p := range module.Parameters(model) {
		p.Stored().Detach().AddInPlace(f.Randn(p.Stored().Shape()...).MulScalar(0.2))
	}
	module.Eval(model)
	return model
}

func smallLlama(c llama.Config) *llama.Model {
	c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads, c.KVHeads = 40, 16, 32, 32, 2, 4, 2
	return livelyWeights(llama.New(c))
}

func smallGPT2() *gpt2.Model {
	return livelyWeights(gpt2.New(gpt2.Config{Vocab: 40, Context: 16, Width: 32, Heads: 2, Layers: 1}))
}

func savedAs(t testing.TB, name string, model module.Module, tokenizer *pretrained.Tokenizer) string {
	path := filepath.Join(t.TempDir(), name)
	expect.NoError(t, pretrained.Save(path, model, tokenizer))
	return path
}

func TestDecodersComeBackFromGGUF(t *testing.T) {
	long := llama.Rope{Scaling: "longrope", Share: 0.5, OriginalContext: 4, Short: []float64{1, 2}, Long: []float64{3, 4}}
	for name, model := range map[string]pretrained.LanguageModel{
		"gpt2":    smallGPT2(),
		"mistral": smallLlama(llama.Config{Family: "mistral", Window: 12}),
		"llama3": smallLlama(llama.Config{AttentionBias: true, TiedHead: true,
			Rope: llama.Rope{Scaling: "llama3", Factor: 8, LowTurns: 1, HighTurns: 4}}),
		"qwen2": smallLlama(llama.Config{Family: "qwen2", Rope: llama.Rope{Scaling: "yarn", OriginalContext: 4, Gain: 2}}),
		"qwen3": smallLlama(llama.Config{Family: "qwen3", HeadWidth: 16}),
		"gemma3": smallLlama(llama.Config{Family: "gemma3_text", Window: 3, LogitCap: 2, SlidingRope: llama.Rope{Base: 20},
			LayerTypes: []string{"full_attention", "sliding_attention"}, Rope: llama.Rope{Scaling: "linear", Factor: 2}}),
		"phi3": smallLlama(llama.Config{Family: "phi3", Window: 5, Rope: long}),
	} {
		back := func(file string, options ...pretrained.Option) *tensor.Tensor {
			return logitsOf(load[pretrained.LanguageModel](t, savedAs(t, file, model, nil), options...))
		}
		checkWithin(t, name, back("dense.gguf"), logitsOf(model), 1e-5)
		fromFolder, fromGGUF := back("dense", pretrained.Quantized(tensor.Q4_0)), back("dense.gguf", pretrained.Quantized(tensor.Q4_0))
		expect.Must(module.Quantize(model, tensor.Q4_0))
		for _, got := range []*tensor.Tensor{fromFolder, back("quantized")} {
			checkWithin(t, name, got, logitsOf(model), 0)
		}
		for _, got := range []*tensor.Tensor{fromGGUF, back("quantized.gguf")} {
			checkWithin(t, name, got, logitsOf(model), 0.01) // rounded inputs magnify a last bit
		}
	}
}

func TestGPT2QuantizedInTheLayoutOfTransformers(t *testing.T) {
	model := smallGPT2()
	folder := savedAs(t, "gpt2", model, nil)
	weights := filepath.Join(folder, "model.safetensors")
	expect.NoError(t, state.Write(weights, expect.Must(state.Read(weights)), state.Quantized(tensor.Q8_0)))
	checkWithin(t, "gpt2", logitsOf(load[*gpt2.Model](t, folder)), logitsOf(model), 0.05)
}

func TestSixteenBitsStaySoInAFloat32Model(t *testing.T) {
	for dtype, encoding := range map[tensor.DType]tensor.Encoding{tensor.Float16: tensor.F16, tensor.BFloat16: tensor.BF16} {
		model := smallLlama(llama.Config{})
		expect.NoError(t, module.To(model, dtype))
		compact := load[*llama.Model](t, savedAs(t, "m.gguf", model, nil))
		if head := compact.LMHead.Weight.Stored(); head.Encoding() != encoding || head.DType() != tensor.Float32 {
			t.Errorf("the head is %v", head)
		}
		expect.NoError(t, module.To(model, tensor.Float32))
		checkWithin(t, "compact", logitsOf(compact), logitsOf(model), 0.02)
		checkWithin(t, "saved", logitsOf(load[*llama.Model](t, savedAs(t, "m", compact, nil))), logitsOf(model), 0)
	}
}

func TestTokenizersComeBackFromGGUF(t *testing.T) {
	const text = "The  keeper's 123 stairs, naïve 🙂\n"
	for _, name := range []string{"gpt2", "llama", "llama3"} {
		model, want := load[module.Module](t, tiny(name)), loadTokenizer(t, tiny(name))
		file := savedAs(t, "m.gguf", model, want)
		fromFile := loadTokenizer(t, file)
		for _, got := range []*pretrained.Tokenizer{fromFile, loadTokenizer(t, savedAs(t, "m", model, fromFile))} {
			if ids := want.Encode(text); !slices.Equal(got.Encode(text), ids) || got.Decode(ids) != want.Decode(ids) {
				t.Errorf("%s: got %v and %q, want %v", name, got.Encode(text), got.Decode(ids), ids)
			}
		}
	}
}

func TestAdapterOnAGGUFBase(t *testing.T) {
	for _, dense := range []module.Module{smallLlama(llama.Config{TiedHead: true}), smallGPT2()} {
		expect.Must(module.Quantize(dense, tensor.Q8_0))
		base, folder := savedAs(t, "base.gguf", dense, nil), t.TempDir()
		model := load[pretrained.LanguageModel](t, base)
		target := "q_proj.weight"
		if _, isGPT2 := model.(*gpt2.Model); isGPT2 {
			target = "c_attn.weight"
		}
		expect.NoError(t, nnlayers.AddLoRA(model, 2, []string{target}))
		expect.NoError(t, grad.Backward(logitsOf(model).Sum()))
		for _, p := range module.Parameters(model) {
			if p.Trainable() {
				p.Stored().Detach().SubInPlace(p.Grad())
			}
		}
		expect.NoError(t, pretrained.SaveAdapter(folder, model, base, nil))
		checkWithin(t, target, logitsOf(load[pretrained.LanguageModel](t, folder)), logitsOf(model), 0)
		expect.Error(t, pretrained.Save(base, model, nil), "has an adapter")
	}
}

func TestGGUFRefusesByName(t *testing.T) {
	base := expect.Must(state.Open(savedAs(t, "m.gguf", load[module.Module](t, tiny("llama3")), loadTokenizer(t, tiny("llama3")))))
	defer base.Close()
	changed := func(option state.SaveOption) string {
		path := filepath.Join(t.TempDir(), "m.gguf")
		expect.NoError(t, base.SaveAs(path, option))
		return path
	}
	for key, value := range map[string]state.Field{
		"general.architecture":          state.NewField("mamba"),
		"split.count":                   state.NewField[uint32](3),
		"llama.expert_count":            state.NewField[uint32](8),
		"llama.attention.causal":        state.NewField(false),
		"llama.attention.value_length":  state.NewField[uint32](3),
		"llama.attention.head_count_kv": state.NewListField([]int32{1, 2}),
		"llama.block_count":             state.NewField[uint32](0),
		"llama.rope.dimension_count":    state.NewField[uint32](2),
		"llama.rope.scaling.type":       state.NewField("spiral"),
		"tokenizer.ggml.model":          state.NewField("rwkv"),
		"tokenizer.ggml.pre":            state.NewField("novel"),
		"tokenizer.ggml.merges":         state.NewField(true),
	} {
		path := changed(state.WithFields(state.Fields{key: value}))
		_, err := pretrained.LoadTokenizer(t.Context(), path)
		if err == nil {
			err = loadError(t, path)
		}
		expect.Error(t, err, key)
	}
	odd := state.Rename(strings.NewReplacer("blk.0.ffn_up", "blk.0.ffn_up_exps").Replace)
	expect.Error(t, loadError(t, changed(odd)), "blk.0.ffn_up_exps.weight")
	expect.ErrorIs(t, loadError(t, filepath.Join(t.TempDir(), "absent.gguf")), os.ErrNotExist)

	path := filepath.Join(t.TempDir(), "m.gguf")
	expect.Error(t, pretrained.Save(path, smallLlama(llama.Config{Activation: "gelu"}), nil), "activation")
	expect.Error(t, pretrained.Save(path, load[module.Module](t, tiny("bert")), nil), "GGUF cannot hold a *bert.Model")
	expect.Error(t, pretrained.Save(path, smallGPT2(), loadTokenizer(t, tiny("bert"))), "this tokenizer")
}

func TestGGUFFromTheHub(t *testing.T) {
	model := smallGPT2()
	t.Chdir(t.TempDir())
	expect.NoError(t, pretrained.Save(tiny("llama"), model, nil))
	expect.NoError(t, pretrained.Save(tiny("llama/m.gguf"), model, nil))
	newHub(t, nil)
	checkWithin(t, "hub", logitsOf(load[*gpt2.Model](t, "tiny/llama/m.gguf")), logitsOf(model), 0)
	expect.ErrorIs(t, loadError(t, "tiny/llama/absent.gguf"), os.ErrNotExist, "absent.gguf")
}

// FuzzGGUFModel changes the header of a file, and leaves its weights.
func FuzzGGUFModel(f *testing.F) {
	var files [][]byte
	for i, name := range []string{"gpt2", "llama", "llama3"} {
		model := expect.Must(pretrained.Load[module.Module](f.Context(), tiny(name)))
		tokenizer := expect.Must(pretrained.LoadTokenizer(f.Context(), tiny(name)))
		files = append(files, expect.Must(os.ReadFile(savedAs(f, "m.gguf", model, tokenizer))))
		f.Add(uint8(i), uint16(bytes.Index(files[i], []byte("block_count"))+15), []byte{3})
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, change []byte) {
		data := slices.Clone(files[int(which)%len(files)])
		copy(data[int(at)%bytes.Index(data, []byte("token_embd")):], change)
		from := pretrained.FromFS(fstest.MapFS{"m.gguf": {Data: data}})
		if tokenizer, err := pretrained.LoadTokenizer(t.Context(), "m.gguf", from); err == nil {
			tokenizer.Decode(tokenizer.Encode("The keeper, 12 🙂"))
		}
		if model, err := pretrained.Load[pretrained.LanguageModel](t.Context(), "m.gguf", from); err == nil {
			model.Forward(tensor.FromSlice([]int{0}, 1, 1))
		}
	})
}
