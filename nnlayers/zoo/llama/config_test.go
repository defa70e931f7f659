package llama_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// edited returns a copy of a tiny model, with changes to config.json and no generation_config.json.
func edited(t *testing.T, name, changes string) (folder string) {
	folder = t.TempDir()
	expect.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", name))))
	expect.NoError(t, os.Remove(filepath.Join(folder, generation.ConfigFile)))
	data, err := os.ReadFile(filepath.Join(folder, "config.json"))
	expect.NoError(t, err)
	var settings map[string]json.RawMessage
	expect.NoError(t, json.Unmarshal(data, &settings))
	expect.NoError(t, json.Unmarshal([]byte(changes), &settings))
	data, err = json.Marshal(settings)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "config.json"), data, 0o666))
	return folder
}

func checkSameLogits(t *testing.T, folder, name string) {
	t.Helper()
	ids := tensor.Factory{DType: tensor.Int64}.Arange(0, 24, 1).Unsqueeze(0)
	if !suite.Load(t, folder).Forward(ids).Equal(suite.Load(t, "testdata/"+name).Forward(ids)) {
		t.Errorf("the logits differ from those of %s", name)
	}
}

func TestOtherSpellings(t *testing.T) {
	for _, c := range [][2]string{
		{"dynamic", `{"rope_parameters": null, "rope_theta": 100, "rope_scaling": {"type": "dynamic", "factor": 4}}`},
		{"dynamic", `{"rope_scaling": {}, "rope_theta": 7, "sliding_window": 2}`},
		{"mistral", `{"attention_bias": true, "layer_types": ["sliding_attention", "sliding_attention"]}`},
		{"qwen2", `{"layer_types": null, "rope_parameters": null, "rope_theta": 100,
			"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 16}}`},
		{"qwen3", `{"layer_types": null, "sliding_window": 2, "max_window_layers": 0}`},
		{"gemma3", `{"layer_types": null, "sliding_window_pattern": 2, "rope_parameters": null, "rope_theta": 100,
			"rope_local_base_freq": 20, "rope_scaling": {"rope_type": "linear", "factor": 2}}`},
		{"phi3", `{"rope_parameters": null, "rope_theta": 100, "partial_rotary_factor": 0.75,
			"rope_scaling": {"type": "su", "short_factor": [1, 1.25, 1.5], "long_factor": [2, 3, 4]}}`},
	} {
		checkSameLogits(t, edited(t, c[0], c[1]), c[0])
	}
}

func TestRefusedSettings(t *testing.T) {
	for _, c := range [][3]string{
		{"gemma3", `{"use_bidirectional_attention": true}`, "use_bidirectional_attention"},
		{"gemma3", `{"layer_types": ["full_attention"]}`, "for each of 2 layers"},
		{"qwen2", `{"layer_types": ["full_attention", "linear_attention"]}`, "linear_attention"},
		{"qwen2", `{"use_sliding_window": false}`, "no sliding_window"},
		{"qwen3", `{"partial_rotary_factor": 0.5}`, "partial_rotary_factor"},
		{"phi3", `{"rope_scaling": {"type": "longrope", "short_factor": [1]}}`, "lacks some of its factors"},
	} {
		_, err := pretrained.Load[*llama.Model](t.Context(), edited(t, c[0], c[1]))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestTextModelOfAMultimodalGemma(t *testing.T) {
	const uncapped = `{"final_logit_softcapping": null}`
	plain := edited(t, "gemma3", uncapped)
	text, err := os.ReadFile(filepath.Join(plain, "config.json"))
	expect.NoError(t, err)
	for _, prefix := range []string{"language_model.model.", "model.language_model."} {
		weights, err := state.Read(plain, state.Rename(func(key string) string {
			return prefix + strings.TrimPrefix(key, "model.")
		}))
		expect.NoError(t, err)
		weights["vision_tower.head.weight"] = tensor.Ones(2)
		folder, config := t.TempDir(), `{"model_type": "gemma3", "text_config": `+string(text)+"}"
		expect.NoError(t, state.Write(filepath.Join(folder, "model.safetensors"), weights))
		expect.NoError(t, os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o666))
		ids := tensor.FromSlice([]int64{1, 2, 3, 4, 5, 6}, 1, 6)
		if !suite.Load(t, folder).Forward(ids).Equal(suite.Load(t, plain).Forward(ids)) {
			t.Errorf("with keys under %s, the logits differ", prefix)
		}
	}
}

func TestOlderGenerationSettingsSurviveASave(t *testing.T) {
	model := suite.Load(t, edited(t, "mistral", `{"num_beams": 4, "early_stopping": "never", "top_k": null,
		"do_sample": true, "top_p": 0.9, "stop_strings": "x", "eos_token_id": [2, 5], "typical_p": 0.5}`))
	folder := t.TempDir()
	expect.NoError(t, pretrained.Save(folder, model, nil))
	got, err := generation.SettingsOf(suite.Load(t, folder))
	if err == nil || !strings.Contains(err.Error(), "config.json: typical_p is 0.5") {
		t.Errorf("got %v, want typical_p refused", err)
	}
	want := generation.Settings{
		Sampler: generation.Sampler{Temperature: 1, TopK: 50, TopP: 0.9}, Start: new(int64(1)),
		Beams: 4, EarlyStopping: generation.WhenImpossible, Stop: []string{"x"}, Ends: []int64{2, 5},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPaddingAnywhereChangesNoLogit(t *testing.T) {
	model := suite.Load(t, "testdata/gemma3")
	ids := tensor.FromSlice([]int64{-1, 5, -1, 6, 7, 8, 9, -1, 3, 3, 3, 3, 3, 3, 3, 3}, 2, 8)
	mask := ids.Gt(tensor.Scalar(int64(3)))
	want := model.Forward(ids.MaskedSelect(mask).Unsqueeze(0)).At(0)
	if got := model.ForwardPadded(ids, mask).At(0).Slice(0, 3, 7); !got.AllClose(want.Slice(0, 1, 5), 1e-5, 1e-5) {
		t.Errorf("got %v, want the last rows of %v", got, want)
	}
	chosen := ids.Gt(tensor.Scalar(int64(7)))
	if got := model.ForwardAt(ids, mask, chosen); !got.AllClose(want.Slice(0, 3, 5), 1e-5, 1e-5) {
		t.Errorf("got %v, want the last two rows of %v", got, want)
	}
}

func TestWindowHidesOlderTokensInALongText(t *testing.T) {
	c := llama.Config{Family: "mistral", Vocab: 9, Context: 600, Width: 8, Hidden: 8, Layers: 1, Heads: 2, Window: 5}
	tensor.Seed(1)
	model, ids := llama.New(c), tensor.RandInt(9, 1, 600)
	all := model.Forward(ids)
	for _, end := range []int{5, 6, 256, 257, 260, 513, 600} {
		want := model.Forward(ids.Slice(1, end-5, end)).At(0, -1)
		if got := all.At(0, end-1); !got.AllClose(want, 1e-4, 1e-6) {
			t.Errorf("after %d tokens: got %v, want %v", end, got, want)
		}
	}
}

func TestSixteenBitsStayClose(t *testing.T) {
	ids, half := tensor.FromSlice([]int64{4, 5, 6, 7, 8, 9}, 1, 6), tensor.Factory{DType: tensor.Float16}
	for _, folder := range []string{"testdata/gemma3", "testdata/phi3"} {
		model, err := pretrained.Load[*llama.Model](t.Context(), folder, pretrained.WithFactory(half))
		expect.NoError(t, err)
		got, want := model.Forward(ids), suite.Load(t, folder).Forward(ids)
		if got.DType() != tensor.Float16 || !got.To(tensor.Float32).AllClose(want, 0, 0.05) {
			t.Errorf("%s: got %v, want %v", folder, got, want)
		}
	}
}

func TestGemmasRopeScalingAmendsItsParameters(t *testing.T) {
	model := suite.Load(t, edited(t, "gemma3", `{"rope_scaling": {"factor": 2}, "rope_parameters":
		{"full_attention": {"rope_type": "linear", "factor": 8, "rope_theta": 500}}}`))
	want := llama.Rope{Base: 500, Scaling: "linear", Factor: 2}
	if got := model.(*llama.Model).Config.Rope; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
