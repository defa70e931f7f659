package peft_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/peft"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const bases, probeFile = "../pretrained/testdata/", "probe.safetensors"

// recorded has the base of each adapter that testdata/record.py made with PEFT.
var recorded = map[string]string{
	"transposed": "gpt2", "patterns": "llama", "embedding": "gpt2", "head": "llama", "classifier": "bert",
}

func load(t *testing.T, folder string) module.Module {
	t.Helper()
	model, err := pretrained.Load[module.Module](t.Context(), folder)
	expect.NoError(t, err)
	return model
}

func logits(model module.Module, ids *tensor.Tensor) *tensor.Tensor {
	if classifier, ok := model.(heads.Classifier); ok {
		return classifier.Forward(ids, nil, nil).Detach()
	}
	return model.(pretrained.LanguageModel).Forward(ids).Detach()
}

func probeOf(t *testing.T, name string) state.Dict {
	probe, err := state.Read(filepath.Join("testdata", name, probeFile))
	expect.NoError(t, err)
	return probe
}

func matches(model module.Module, probe state.Dict) bool {
	return logits(model, probe["input_ids"]).Sub(probe["logits"]).Abs().Amax().Item() < 1e-4
}

func saved(t *testing.T, name string, model module.Module, base string, probe state.Dict) string {
	folder := filepath.Join(t.TempDir(), name)
	expect.NoError(t, pretrained.SaveAdapter(folder, model, base, nil))
	expect.NoError(t, state.Write(filepath.Join(folder, probeFile), probe))
	if !matches(load(t, folder), probe) {
		t.Errorf("%s gives other logits after a save", name)
	}
	return folder
}

// savedFolders saves each recorded adapter again, and some that Strut made.
func savedFolders(t *testing.T) (folders []string) {
	for name, base := range recorded {
		model := load(t, filepath.Join("testdata", name))
		folders = append(folders, saved(t, name, model, bases+base, probeOf(t, name)))
	}
	model := load(t, bases+"gpt2")
	expect.NoError(t, nnlayers.AddLoRA(model, 2, []string{"wte.weight"}))
	expect.NoError(t, nnlayers.AddLoRA(model, 3, []string{"c_proj.weight"}, nnlayers.Alpha(1)))
	folders = append(folders, saved(t, "tied", model, bases+"gpt2", trained(t, model)))

	for _, family := range []string{"roberta", "distilbert"} {
		base := t.TempDir() // a whole classifier, whose head stays frozen
		model, err := pretrained.Load[heads.Classifier](t.Context(), "../bert/testdata/"+family,
			pretrained.NewHead("a", "b", "c"))
		expect.NoError(t, err)
		expect.NoError(t, pretrained.Save(base, model, nil))
		adapted := load(t, base)
		expect.NoError(t, nnlayers.AddLoRA(adapted, 2, []string{"query.weight"}))
		folders = append(folders, saved(t, family, adapted, base, trained(t, adapted)))
	}
	return folders
}

// trained changes all that can train, and returns a probe of the result.
func trained(t *testing.T, model module.Module) state.Dict {
	for _, p := range module.Parameters(model) {
		if p.Trainable() {
			expect.NoError(t, p.Set(tensor.Randn(p.Stored().Shape()...).MulScalar(0.1)))
		}
	}
	ids := tensor.FromSlice([]int64{5, 9, 7}, 1, 3)
	return state.Dict{"input_ids": ids, "logits": logits(model, ids)}
}

func TestAdaptersOfPEFT(t *testing.T) {
	for name := range recorded {
		folder := filepath.Join("testdata", name)
		model, probe := load(t, folder), probeOf(t, name)
		if !matches(model, probe) {
			t.Errorf("%s gives other logits than in PEFT", name)
		}
		expect.NoError(t, module.Merge(model, ""))
		merged := t.TempDir()
		words, err := pretrained.LoadTokenizer(t.Context(), folder) // the base's
		expect.NoError(t, err)
		expect.NoError(t, pretrained.Save(merged, model, words))
		if !matches(load(t, merged), probe) {
			t.Errorf("%s gives other logits once merged", name)
		}
	}
}

func TestSavedAdaptersLoadAgain(t *testing.T) { savedFolders(t) }

func TestPythonLoadsAdapters(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" {
		t.Skip("set STRUT_PYTHON to have PEFT load the adapters")
	}
	check := exec.Command(python, append([]string{"testdata/check.py"}, savedFolders(t)...)...)
	check.Stdout, check.Stderr = t.Output(), t.Output()
	expect.NoError(t, check.Run())
}

func TestDropoutActsOnlyOnTheUpdateInTraining(t *testing.T) {
	layer, x := nnlayers.NewLinear(64, 4), tensor.Ones(2, 64)
	before := layer.Forward(x)
	expect.NoError(t, nnlayers.AddLoRA(layer, 2, []string{"weight"}, nnlayers.LoRADropout(1)))
	expect.NoError(t, layer.Weight.Parametrizations()[0].(*nnlayers.LoRA).B.Set(tensor.Ones(4, 2)))
	training := layer.Forward(x)
	module.Eval(layer)
	if !training.Equal(before) || layer.Forward(x).Equal(before) {
		t.Error("a dropout of 1 must remove the update in training, and only there")
	}
}

// changed returns a copy of a recorded adapter with other settings.
func changed(t *testing.T, settings string) string {
	folder := t.TempDir()
	expect.NoError(t, os.CopyFS(folder, os.DirFS("testdata/patterns")))
	path := filepath.Join(folder, peft.ConfigFile)
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	var config, changes map[string]json.RawMessage
	expect.NoError(t, json.Unmarshal(text, &config))
	expect.NoError(t, json.Unmarshal([]byte("{"+settings+"}"), &changes))
	maps.Copy(config, changes)
	text, err = json.Marshal(config)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(path, text, 0o666))
	return folder
}

func TestRefusals(t *testing.T) {
	for settings, cause := range map[string]string{
		`"use_dora": true`:                                    "use_dora",
		`"peft_type": "IA3"`:                                  "peft_type",
		`"init_lora_weights": "pissa"`:                        "init_lora_weights",
		`"lora_bias": true`:                                   "lora_bias",
		`"layer_replication": [[0, 1]]`:                       "layer_replication",
		`"later_config": {"on": 1}`:                           "later_config",
		`"lora_dropout": 2`:                                   "lora_dropout",
		`"r": 1000000000`:                                     "a rank of 1000000000",
		`"rank_pattern": {"(": 1}`:                            `the pattern "("`,
		`"base_model_name_or_path": null`:                     "no base_model_name_or_path",
		`"base_model_name_or_path": "./no/such/folder"`:       "the adapter's base",
		`"base_model_name_or_path": "` + bases + `gpt2` + `"`: "no place for",
	} {
		_, err := pretrained.Load[module.Module](t.Context(), changed(t, settings))
		expect.Error(t, err, cause)
	}
}

func TestModelsAndAdaptersDoNotShareAFolder(t *testing.T) {
	plain, folder := load(t, bases+"llama"), t.TempDir()
	expect.Error(t, pretrained.SaveAdapter(folder, plain, bases+"llama", nil), "no adapter")
	expect.Error(t, pretrained.Save(changed(t, ""), plain, nil), peft.ConfigFile)
	expect.NoError(t, pretrained.Save(folder, plain, nil))
	adapted := load(t, "testdata/patterns")
	expect.Error(t, pretrained.SaveAdapter(folder, adapted, bases+"llama", nil), "config.json")
}
