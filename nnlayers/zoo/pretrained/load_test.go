package pretrained_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func checkError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// edited copies a tiny model and overwrites settings in one of its JSON files, which also gets a byte-order mark and CRLF.
func edited(t *testing.T, name, file, changes string) (folder string) {
	folder = t.TempDir()
	expect.NoError(t, os.CopyFS(folder, os.DirFS(tiny(name))))
	data, err := os.ReadFile(filepath.Join(folder, file))
	expect.NoError(t, err)
	var settings map[string]json.RawMessage
	expect.NoError(t, json.Unmarshal(data, &settings))
	expect.NoError(t, json.Unmarshal([]byte(changes), &settings))
	data, err = json.MarshalIndent(settings, "", " ")
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(filepath.Join(folder, file), append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...), 0o666))
	return folder
}

func TestUnsupportedConfigurations(t *testing.T) {
	for _, c := range [][3]string{
		{"llama", `{"rope_scaling": {"type": "spiral", "factor": 4}}`, `rope scaling "spiral" is not supported`},
		{"llama", `{"rope_parameters": {"rope_type": "dynamic"}}`, "lacks some of its factors"},
		{"llama", `{"rope_parameters": {"rope_type": "llama3", "factor": 8}}`, "lacks some of its factors"},
		{"llama", `{"rope_parameters": {"type": "spiral", "factor": 4}}`, `rope scaling "spiral" is not supported`},
		{"llama", `{"is_causal": false}`, "is_causal is false"},
		{"gpt2", `{"is_causal": false}`, "is_causal is false"},
		{"llama", `{"hidden_act": "xielu"}`, `"xielu" is not supported`},
		{"llama", `{"quantization_config": {"bits": 4}}`, "quantization_config is not supported"},
		{"llama", `{"num_key_value_heads": 3}`, "heads that the key-value heads divide"},
		{"llama", `{"num_attention_heads": 0}`, "positive sizes"},
		{"llama", `{"head_dim": 4000000000}`, "wider than the limit"},
		{"llama", `{"tie_word_embeddings": false}`, "lm_head.weight"},
		{"llama", `{"model_type": "mamba"}`, `"mamba" is not supported`},
		{"gpt2", `{"n_layer": 1000000000}`, "more than the limit"},
		{"gpt2", `{"n_layer": 1}`, "h.1."},
		{"gpt2", `{"vocab_size": 1000000000}`, "wte.weight"},
		{"gpt2", `{"n_embd": "wide"}`, "n_embd"},
		{"gpt2", `{"add_cross_attention": true}`, "add_cross_attention is true"},
		{"bert", `{"position_embedding_type": "relative_key"}`, "position_embedding_type"},
		{"bert", `{"is_decoder": true}`, "is_decoder"},
		{"resnet18", `{"architecture": "resnet18d"}`, `"resnet18d" is not supported`},
		{"resnet18", `{"model_args": {"output_stride": 8}}`, "output_stride"},
		{"resnet18", `{"global_pool": "max"}`, "global_pool"},
	} {
		_, err := pretrained.Load[module.Module](t.Context(), edited(t, c[0], "config.json", c[1]))
		checkError(t, err, c[2])
	}
	_, err := pretrained.Load[*gpt2.Model](t.Context(), tiny("bert"))
	checkError(t, err, "it is a *bert.Model, not a *gpt2.Model")
}

func TestUnsupportedTokenizers(t *testing.T) {
	for _, c := range [][3]string{
		{"gpt2", `{"post_processor": {"type": "Other"}}`, `"Other" is not supported`},
		{"gpt2", `{"model": {"vocab": {"x": 2000000000}}}`, "far outside"},
	} {
		_, err := pretrained.LoadTokenizer(t.Context(), edited(t, c[0], "tokenizer.json", c[1]))
		checkError(t, err, c[2])
	}
	_, err := pretrained.LoadTokenizer(t.Context(), tiny("resnet18"))
	checkError(t, err, "tokenizer.json")
}

// SmolLM2's files are like this.
func TestGPT2ClassOverridesTheSplitting(t *testing.T) {
	folder := edited(t, "gpt2", "tokenizer.json", `{"pre_tokenizer": {"type": "Sequence",
		"pretokenizers": [{"type": "Split", "pattern": {"Regex": "."}}, {"type": "ByteLevel"}]}}`)
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), []byte(`{"tokenizer_class": "GPT2Tokenizer"}`), 0o666))
	readRecording(t, tiny("gpt2")).checkTexts(t, loadTokenizer(t, folder))
}

func TestBERTClassOverridesTheCase(t *testing.T) {
	folder := edited(t, "bert", "tokenizer.json", `{"normalizer": {"type": "BertNormalizer", "clean_text": true, "strip_accents": false}}`)
	const config = `{"tokenizer_class": "BertTokenizer", "do_lower_case": true, "strip_accents": true, "tokenize_chinese_chars": true}`
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), []byte(config), 0o666))
	readRecording(t, tiny("bert")).checkTexts(t, loadTokenizer(t, folder))
}

func TestOlderRopeSettings(t *testing.T) {
	checkMatches(t, edited(t, "llama3", "config.json", `{"rope_parameters": null, "rope_theta": 500, "rope_scaling": {"rope_type": "llama3",
		"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 64}}`), tiny("llama3"))

	plain := load[*llama.Model](t, tiny("llama")).Decoder.Rotary.Frequencies
	linear := edited(t, "llama", "config.json", `{"rope_parameters": null, "rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 4}}`)
	for i, got := range load[*llama.Model](t, linear).Decoder.Rotary.Frequencies {
		if got != plain[i]/4 {
			t.Errorf("frequency %d is %v, want a quarter of %v", i, got, plain[i])
		}
	}
}

func TestOtherSpellingsOfSettings(t *testing.T) {
	checkMatches(t, edited(t, "llama3", "config.json", `{"rope_scaling": {}}`), tiny("llama3"))
	checkMatches(t, edited(t, "llama", "config.json", `{"attention_dropout": 0E-01, "partial_rotary_factor": 1.00}`), tiny("llama"))
	heads := load[*gpt2.Model](t, tiny("gpt2")).Config.Heads
	checkMatches(t, edited(t, "gpt2", "config.json", fmt.Sprintf(`{"n_head": 1, "num_attention_heads": %d}`, heads)), tiny("gpt2"))
}

func TestBERTFromPretraining(t *testing.T) {
	folder := edited(t, "bert", "config.json", "{}")
	weights, err := state.Read(folder, state.AddPrefix("bert"),
		state.Rename(strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta").Replace))
	expect.NoError(t, err)
	maps.DeleteFunc(weights, func(key string, _ *tensor.Tensor) bool { return strings.Contains(key, "pooler") })
	weights["cls.predictions.bias"], weights["bert.embeddings.position_ids"] = tensor.Zeros(250), tensor.Zeros(1, 64)
	expect.NoError(t, os.Remove(filepath.Join(folder, "model.safetensors")))
	expect.NoError(t, state.Write(filepath.Join(folder, "pytorch_model.bin"), weights))

	model, want := load[*bert.Model](t, folder), readRecording(t, tiny("bert"))
	states := model.Forward(want.tensors["ids"], want.tensors["ids"].NeScalar(0).To(tensor.Int64), nil)
	want.checkTensor(t, "states", states)
	checkError(t, tensor.Try(func() { model.Pool(states) }), "no pooler")
	expect.NoError(t, pretrained.Save(t.TempDir(), model, nil))
}

func TestLoadDrawsNoWeights(t *testing.T) {
	tensor.Seed(1)
	want := tensor.Randn(3)
	tensor.Seed(1)
	load[module.Module](t, tiny("llama"))
	load[module.Module](t, tiny("resnet18"))
	if !tensor.Randn(3).Equal(want) {
		t.Error("loading used the default generator")
	}
}

func TestLoadInAnotherDType(t *testing.T) {
	model := load[*llama.Model](t, tiny("llama"), pretrained.WithFactory(tensor.Factory{DType: tensor.Float64}))
	want := readRecording(t, tiny("llama"))
	ids := loadTokenizer(t, tiny("llama")).Encode(want.Prompt)
	logits := model.Forward(tensor.FromSlice(ids, 1, len(ids)))
	if logits.DType() != tensor.Float64 {
		t.Errorf("the logits are %v", logits.DType())
	}
	want.checkTensor(t, "logits", logits)
}

func TestEveryLoadedWeightLearns(t *testing.T) {
	ids := tensor.RandInt(250, 2, 5)
	decoder, encoder := load[*llama.Model](t, tiny("llama3")), load[*bert.Model](t, tiny("bert"))
	module.Train(encoder)
	for model, output := range map[module.Module]*tensor.Tensor{
		decoder: decoder.Forward(ids), encoder: encoder.Pool(encoder.Forward(ids, ids.OnesLike(), nil)),
	} {
		expect.NoError(t, grad.Backward(output.Square().Sum()))
		for key, p := range module.Parameters(model) {
			if p.Grad() == nil {
				t.Errorf("%T: %s has no gradient", model, key)
			}
		}
	}
}

func TestSaveFollowsANewClassifier(t *testing.T) {
	model, folder := load[*resnet.Model](t, tiny("resnet50")), t.TempDir()
	model.FC = nnlayers.NewLinear(64, 3)
	expect.NoError(t, pretrained.Save(folder, model, nil))
	if images := tensor.Randn(1, 3, 32, 32); !load[*resnet.Model](t, folder).Forward(images).Equal(model.Forward(images)) {
		t.Error("the saved model differs")
	}
}

func TestSaveKeepsThePreprocessing(t *testing.T) {
	changes := `{"pretrained_cfg": {"mean": [0.5, 0.4, 0.3], "std": [1, 2, 3], "input_size": [3, 160, 160], "crop_pct": 0.9}}`
	folder := t.TempDir()
	expect.NoError(t, pretrained.Save(folder, load[*resnet.Model](t, edited(t, "resnet18", "config.json", changes)), nil))
	want := resnet.Preprocessing{Mean: []float64{0.5, 0.4, 0.3}, Std: []float64{1, 2, 3}, Size: []int{3, 160, 160}, Crop: 0.9}
	if got := load[*resnet.Model](t, folder).Preprocessing; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGPT2FollowsEachDropout(t *testing.T) {
	ids := tensor.FromSlice([]int64{3, 4, 5, 6, 7, 8}, 1, 6)
	for changes, drops := range map[string]bool{
		`{"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}`:   false,
		`{"resid_pdrop": 0, "embd_pdrop": 0.5, "attn_pdrop": 0}`: true,
		`{"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0.5}`: true,
	} {
		tensor.Seed(1)
		folder := t.TempDir()
		expect.NoError(t, pretrained.Save(folder, load[*gpt2.Model](t, edited(t, "gpt2", "config.json", changes)), nil))
		model := load[*gpt2.Model](t, folder)
		inEval := model.Forward(ids)
		module.Train(model)
		if got := !model.Forward(ids).Equal(inEval); got != drops {
			t.Errorf("%s: drops is %v", changes, got)
		}
	}
}

func TestUntiedHeadIsNotDropped(t *testing.T) {
	model, path := load[*gpt2.Model](t, tiny("gpt2")), filepath.Join(t.TempDir(), "model.safetensors")
	options := gpt2.ToHuggingFace()
	expect.NoError(t, state.Save(path, model, options...))
	model.LMHead = nnlayers.NewLinear(model.Config.Width, model.Config.Vocab, nnlayers.NoBias())
	checkError(t, state.Save(path, model, options...), "the head differs from the embedding")
}

func TestSaveKeepsPermissions(t *testing.T) {
	model, tokenizer, folder := load[*gpt2.Model](t, tiny("gpt2")), loadTokenizer(t, tiny("gpt2")), t.TempDir()
	expect.NoError(t, pretrained.Save(folder, model, tokenizer))
	paths, err := filepath.Glob(filepath.Join(folder, "*"))
	expect.NoError(t, err)
	for _, path := range paths {
		expect.NoError(t, os.Chmod(path, 0o600))
	}
	private, err := os.Stat(paths[0])
	expect.NoError(t, err)
	expect.NoError(t, pretrained.Save(folder, model, tokenizer))
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || info.Mode() != private.Mode() {
			t.Errorf("%s lost the mode %v: %v", path, private.Mode(), err)
		}
	}
}

func TestSaveRefusesWhatWouldNotLoad(t *testing.T) {
	adapted, pruned := load[*llama.Model](t, tiny("llama")), load[*gpt2.Model](t, tiny("gpt2"))
	expect.NoError(t, nnlayers.AddLoRA(adapted, 2, []string{"q_proj.weight"}))
	pruned.Blocks = pruned.Blocks[:1]
	folder := filepath.Join(t.TempDir(), "new")
	checkError(t, pretrained.Save(folder, adapted, nil), "call module.Merge first")
	checkError(t, pretrained.Save(folder, pruned, nil), "cannot describe this model")
	stretched := load[*llama.Model](t, tiny("llama"))
	stretched.Decoder.Rotary.Frequencies[0] /= 2
	checkError(t, pretrained.Save(folder, stretched, nil), "rotary frequencies")
	checkError(t, pretrained.Save(folder, nnlayers.NewLinear(1, 1), nil), "use state.Save")
	if _, err := os.Stat(folder); err == nil {
		t.Error("a refused save made its folder")
	}
}
