package arch_test

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// rewritten saves model, and lets edit change the saved weights.
func rewritten(
	t *testing.T, model module.Module, edit func(state.Dict), options ...pretrained.Option,
) (folder string) {
	folder = t.TempDir()
	expect.NoError(t, pretrained.Save(folder, model, nil, options...))
	weights, err := state.Read(folder)
	expect.NoError(t, err)
	edit(weights)
	expect.NoError(t, state.Write(filepath.Join(folder, "model.safetensors"), weights))
	return folder
}

func renaming(rename func(string) string) func(state.Dict) {
	return func(weights state.Dict) {
		old := maps.Clone(weights)
		clear(weights)
		for key, w := range old {
			weights[rename(key)] = w
		}
	}
}

func adding(key string) func(state.Dict) {
	return func(weights state.Dict) { weights[key] = tensor.Zeros(8) }
}

func tiedLlama() *llama.Model {
	return llama.New(llama.Config{
		Vocab: 5, Context: 8, Width: 8, Hidden: 4, Layers: 1, Heads: 1, TiedHead: true,
	})
}

func TestOtherKeysLoadAsInTransformers(t *testing.T) {
	model, ids := tiedLlama(), tensor.FromSlice([]int64{1, 4, 2}, 1, 3)
	const words = "model.embed_tokens.weight"
	for name, edit := range map[string]func(state.Dict){
		"no prefix":    renaming(func(key string) string { return strings.TrimPrefix(key, "model.") }),
		"two prefixes": renaming(func(key string) string { return "model." + key }),
		"old names":    renaming(strings.NewReplacer("norm.weight", "norm.gamma").Replace),
		"only head":    renaming(strings.NewReplacer(words, "lm_head.weight").Replace),
		"equal copies": func(w state.Dict) { w["lm_head.weight"] = w[words].Clone() },
		"positions":    adding("model.position_ids"),
		"rotary table": adding("model.layers.0.self_attn.rotary_emb.cos_cached"),
		"another head": adding("v_head.summary.weight"),
	} {
		t.Run(name, func(t *testing.T) {
			loaded, err := pretrained.Load[*llama.Model](t.Context(), rewritten(t, model, edit))
			expect.NoError(t, err)
			if !loaded.Forward(ids).Equal(model.Forward(ids)) {
				t.Error("the outputs differ")
			}
			if loaded.LMHead.Weight != loaded.Decoder.Tokens.Weight {
				t.Error("the head is no longer tied")
			}
		})
	}
}

func TestKeysOfAnotherModelAreRefused(t *testing.T) {
	for _, key := range []string{
		"model.layers.1.input_layernorm.weight", "model.layers.0.self_attn.q_proj.bias",
		"model.norm.bias",
	} {
		_, err := pretrained.Load[*llama.Model](t.Context(), rewritten(t, tiedLlama(), adding(key)))
		expect.Error(t, err, "Unexpected", key)
	}
	lacking := rewritten(t, tiedLlama(), func(w state.Dict) { delete(w, "model.norm.weight") })
	_, err := pretrained.Load[*llama.Model](t.Context(), lacking)
	expect.Error(t, err, "Missing", "model.norm.weight")
}

func TestTiedCopiesThatDifferAreBothKept(t *testing.T) {
	model, head := tiedLlama(), tensor.Randn(5, 8)
	folder := rewritten(t, model, func(w state.Dict) { w["lm_head.weight"] = head })
	for range 2 { // the second time, from what Save wrote
		loaded, err := pretrained.Load[*llama.Model](t.Context(), folder)
		expect.NoError(t, err)
		words := loaded.Decoder.Tokens.Weight.Stored()
		if !loaded.LMHead.Weight.Stored().Equal(head) ||
			!words.Equal(model.Decoder.Tokens.Weight.Stored()) {
			t.Error("one of the matrices was lost")
		}
		expect.NoError(t, pretrained.Save(folder, loaded, nil))
	}
}

func TestSaveRemovesAnEarlierModelsSettings(t *testing.T) {
	folder := folderWith(t, map[string]string{"generation_config.json": "{}", "notes.txt": "mine"})
	expect.NoError(t, pretrained.Save(folder, tiedLlama(), nil))
	if old, _ := os.ReadFile(filepath.Join(folder, "generation_config.json")); string(old) == "{}" {
		t.Error("the earlier generation_config.json is still there")
	}
	_, err := os.Stat(filepath.Join(folder, "notes.txt"))
	expect.NoError(t, err)
}

// labelling is the bag with a head that has 100 scores for each label, enough to measure them.
func labelling() pretrained.Option {
	head, bags := scoring, BagArchitecture
	head.Parts = nil
	head.Build = func(body backbone, f *arch.Folder, options ...nnlayers.Option) (*scorer, error) {
		var c struct {
			Labels map[int]string `json:"id2label"`
		}
		err := f.Decode(&c, nil)
		return newScorer(body, max(100*len(c.Labels), 1), options...), err
	}
	head.Describe = func(_ *scorer, d *arch.Description) error {
		d.Settings["architectures"] = []string{"AnyForScoring"}
		d.Settings["id2label"] = map[int]string{0: "no", 1: "yes"}
		return nil
	}
	bags.Heads = []arch.Head{head}
	return pretrained.WithArchitectures(bags)
}

func TestNewHead(t *testing.T) {
	tensor.Seed(1)
	bag, own := NewBag(BagConfig{Vocab: 9, Width: 4}), labelling()
	plain := rewritten(t, bag, func(state.Dict) {}, own)
	_, err := pretrained.Load[*scorer](t.Context(), plain, own)
	expect.Error(t, err, "pass pretrained.NewHead")

	wide := pretrained.Override(arch.Settings{"initializer_range": 0.5})
	first, err := pretrained.Load[*scorer](t.Context(), plain, own, wide, pretrained.NewHead("a", "b"))
	expect.NoError(t, err)
	if !first.Body.(*Bag).Words.Weight.Stored().Equal(bag.Words.Weight.Stored()) {
		t.Error("the body changed")
	}
	spread := math.Sqrt(first.Score.Weight.Stored().Square().Mean().Item())
	if math.Abs(spread-0.5) > 0.05 || first.Score.Bias.Stored().Abs().Sum().Item() != 0 {
		t.Errorf("the new weights spread by %g, and the bias is %v", spread, first.Score.Bias)
	}

	tuned := rewritten(t, first, func(state.Dict) {}, own)
	for _, labels := range [][]string{{"c", "d"}, {"c", "d", "e"}} {
		second, err := pretrained.Load[*scorer](t.Context(), tuned, own, pretrained.NewHead(labels...))
		expect.NoError(t, err)
		scores := second.Score.Weight.Stored()
		if scores.Size(0) != 100*len(labels) || scores.Equal(first.Score.Weight.Stored()) {
			t.Errorf("%v: the scoring layer is not new", labels)
		}
		if !second.Dense.Weight.Stored().Equal(first.Dense.Weight.Stored()) {
			t.Errorf("%v: the head's inner layer was not kept", labels)
		}
	}
}

func TestNewHeadDrawsAnAbsentPooler(t *testing.T) {
	body := bert.New(bert.Config{Vocab: 9, Context: 8, Width: 4, Hidden: 4, Layers: 1, Heads: 2})
	body.Pooler = nil
	folder := rewritten(t, body, func(state.Dict) {})
	model, err := pretrained.Load[heads.Classifier](t.Context(), folder, pretrained.NewHead("a", "b"))
	expect.NoError(t, err)
	_ = model.Forward(tensor.FromSlice([]int64{1, 2}, 1, 2), nil, nil)
	expect.NoError(t, pretrained.Save(folder, model, nil))
	model, err = pretrained.Load[heads.Classifier](t.Context(), folder)
	expect.NoError(t, err)
	if got := model.Classes().Labels; !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the labels are %q", got)
	}
}

func TestNewHeadRefuses(t *testing.T) {
	own := labelling()
	folder := rewritten(t, NewBag(BagConfig{Vocab: 9, Width: 4}), renaming(strings.ToUpper), own)
	for phrase, labels := range map[string][]string{
		"Missing from the file": {"a", "b"}, "given twice": {"a", "a"}, "needs its labels": nil,
	} {
		_, err := pretrained.Load[*scorer](t.Context(), folder, own, pretrained.NewHead(labels...))
		expect.Error(t, err, phrase)
	}
	_, err := pretrained.Load[*Bag](t.Context(), folder, own, pretrained.NewHead("a"))
	expect.Error(t, err, "has no labels")
}

func TestOverride(t *testing.T) {
	folder := rewritten(t, tiedLlama(), func(state.Dict) {})
	load := func(key string, value any) (*llama.Model, error) {
		override := pretrained.Override(arch.Settings{key: value})
		return pretrained.Load[*llama.Model](t.Context(), folder, override)
	}
	model, err := load("max_position_embeddings", 99)
	expect.NoError(t, err)
	if model.Context() != 99 {
		t.Errorf("the context is %d", model.Context())
	}
	model, err = load("rope_scaling", arch.Settings{"type": "linear", "factor": 2})
	expect.NoError(t, err)
	if model.Context() != 16 {
		t.Errorf("the stretched context is %d", model.Context())
	}
	_, err = load("max_positions", 99)
	expect.Error(t, err, `"max_positions" cannot be overridden`)
}
