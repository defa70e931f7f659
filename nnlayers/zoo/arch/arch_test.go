package arch_test

import (
	"encoding/json"
	"maps"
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
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func refuses(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func folderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		expect.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666))
	}
	return folder
}

func keysIn(t *testing.T, folder string) []string {
	weights, err := state.Read(folder)
	expect.NoError(t, err)
	return slices.Sorted(maps.Keys(weights))
}

func TestOwnArchitectureLoadsAndSaves(t *testing.T) {
	own, table := pretrained.WithArchitectures(BagArchitecture), tensor.Randn(5, 64)
	theirs := folderWith(t, map[string]string{
		"config.json": `{"model_type": "bag", "vocab_size": 5, "language": "cy", "pad_token_id": 3,
			"stale": 1}`,
		"preprocessor_config.json": `{"lower": true}`,
	})
	expect.NoError(t, state.Write(filepath.Join(theirs, "model.safetensors"), state.Dict{"table.weight": table}))
	_, err := pretrained.Load[*Bag](t.Context(), theirs)
	refuses(t, err, `"bag" is not supported`)
	bag, err := pretrained.Load[*Bag](t.Context(), theirs, own)
	expect.NoError(t, err)
	if !bag.Words.Weight.Stored().Equal(table) {
		t.Error("the weights differ")
	}

	ours := t.TempDir()
	refuses(t, pretrained.Save(ours, bag, nil), "WithArchitectures")
	expect.NoError(t, pretrained.Save(ours, bag, nil, own))
	if keys := keysIn(t, ours); !slices.Equal(keys, []string{"table.weight"}) {
		t.Errorf("the keys are %v", keys)
	}
	data, err := os.ReadFile(filepath.Join(ours, "config.json"))
	expect.NoError(t, err)
	var got arch.Settings
	expect.NoError(t, json.Unmarshal(data, &got))
	want := arch.Settings{
		"model_type": "bag", "vocab_size": 5.0, "hidden_size": 64.0, "torch_dtype": "float32",
		"language": "cy", "pad_token_id": 3.0,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	kept, err := os.ReadFile(filepath.Join(ours, "preprocessor_config.json"))
	if string(kept) != `{"lower": true}` {
		t.Errorf("the kept file has %q: %v", kept, err)
	}

	bag.Config.Vocab++
	refuses(t, pretrained.Save(ours, bag, nil, own), "cannot describe this model")
}

func TestSettingsAreRefusedWithoutWeights(t *testing.T) {
	for setting, want := range map[string]string{
		`"vocab_size": 5, "pooling": "max"`:          `pooling is "max", and only "mean"`,
		`"vocab_size": 5, "quantization_config": {}`: "quantization_config is not supported",
		`"vocab_size": "five"`:                       "vocab_size",
		`"vocab_size": 5`:                            "none of model.safetensors",
	} {
		config := `{"model_type": "bag", ` + setting + "}"
		folder := folderWith(t, map[string]string{"config.json": config})
		own := pretrained.WithArchitectures(BagArchitecture)
		_, err := pretrained.Load[*Bag](t.Context(), folder, own)
		refuses(t, err, want)
	}
}

type backbone interface {
	module.Module
	Training() bool
}

// scorer is a head for any body. One of its layers is saved in a folder of its own.
type scorer struct {
	module.Base
	Body         backbone `nn:",inline"`
	Dense, Score *nnlayers.Linear
}

func newScorer(body backbone, labels int, options ...nnlayers.Option) *scorer {
	return module.Register(&scorer{
		Body:  body,
		Dense: nnlayers.NewLinear(4, 4, options...),
		Score: nnlayers.NewLinear(4, labels, options...),
	})
}

var scoring = arch.HeadOf[backbone, *scorer]{
	Chosen: arch.ForClass("ForScoring"),
	Build: func(body backbone, folder *arch.Folder, options ...nnlayers.Option) (*scorer, error) {
		var c struct{ Labels int }
		_, err := folder.ReadJSON("2_Score/config.json", &c)
		return newScorer(body, c.Labels, options...), err
	},
	Body: func(s *scorer) backbone { return s.Body },
	Fit: func(*scorer, *state.File) ([]state.LoadOption, error) {
		return []state.LoadOption{rename("cls.dense.", "dense.")}, nil
	},
	Describe: func(s *scorer, d *arch.Description) (err error) {
		d.Settings["architectures"] = []string{"AnyForScoring"}
		d.Weights = append(d.Weights, state.Rename(func(key string) string {
			if strings.HasPrefix(key, "dense.") {
				return "cls." + key
			}
			return key
		}))
		labels := s.Score.Weight.Stored().Size(0)
		d.Files["2_Score/config.json"], err = json.Marshal(arch.Settings{"labels": labels})
		return err
	},
	Parts: func(*scorer) []arch.Part { return []arch.Part{{Key: "score", Folder: "2_Score"}} },
}

func TestOneHeadServesSeveralArchitectures(t *testing.T) {
	bags, berts := BagArchitecture, bert.Architecture
	bags.Heads, berts.Heads = []arch.Head{scoring}, []arch.Head{scoring}
	own := pretrained.WithArchitectures(bags, berts)
	encoder := bert.New(bert.Config{Vocab: 9, Context: 8, Width: 4, Hidden: 4, Layers: 1, Heads: 2})
	encoder.Pooler = nil
	for _, body := range []backbone{NewBag(BagConfig{Vocab: 9, Width: 4}), encoder} {
		saved, folder := newScorer(body, 3), t.TempDir()
		expect.NoError(t, pretrained.Save(folder, saved, nil, own))
		keys := keysIn(t, folder)
		if !slices.Contains(keys, "cls.dense.bias") || slices.Contains(keys, "score.bias") {
			t.Errorf("the main file has %v", keys)
		}
		loaded, err := pretrained.Load[module.Module](t.Context(), folder, own)
		expect.NoError(t, err)
		got, err := state.Snapshot(loaded)
		expect.NoError(t, err)
		want, err := state.Snapshot(saved)
		expect.NoError(t, err)
		if !maps.EqualFunc(got, want, (*tensor.Tensor).Equal) || loaded.(*scorer).Body.Training() {
			t.Errorf("the head on a %T came back changed, or in training mode", body)
		}
		if body == backbone(encoder) { // asking for the body's type leaves the head out
			_, err = pretrained.Load[*bert.Model](t.Context(), folder, own)
			expect.NoError(t, err)
		}

		expect.NoError(t, pretrained.Save(folder, body, nil, own))
		_, err = pretrained.Load[*scorer](t.Context(), folder, own)
		refuses(t, err, "not a *arch_test.scorer")
	}
}

func TestArchitecturesShareAType(t *testing.T) {
	wide := BagArchitecture
	wide.Names, wide.Owns = []string{"wide"}, func(b *Bag) bool { return b.Config.Width > 8 }
	wide.Describe = func(b *Bag) (arch.Description, error) {
		return arch.Description{Config: b.Config, Settings: arch.Settings{"model_type": "wide"}}, nil
	}
	for width, want := range map[int]string{4: "table.weight", 16: "words.weight"} {
		folder, own := t.TempDir(), pretrained.WithArchitectures(wide, BagArchitecture)
		expect.NoError(t, pretrained.Save(folder, NewBag(BagConfig{Vocab: 2, Width: width}), nil, own))
		if got := keysIn(t, folder)[0]; got != want {
			t.Errorf("width %d: got %s, want %s", width, got, want)
		}
	}
}
