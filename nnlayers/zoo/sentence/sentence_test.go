package sentence_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/tensor"
)

func TestPaddingOnEitherSideChangesNoPooling(t *testing.T) {
	model := suite.Load(t, "testdata/poolings")
	ids := tensor.FromSlice([]int64{9, 9, 5, 6, 7, 8, 9}, 1, 7)
	got := model.ForwardPrompted(ids, ids.NeScalar(9), nil, 2)
	if want := model.ForwardPrompted(ids.Slice(1, 2, 6), nil, nil, 2); !got.AllClose(want, 1e-5, 1e-5) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestSettingsAreSaved(t *testing.T) {
	model, folder := suite.Load(t, "testdata/poolings"), t.TempDir()
	if text := model.Text; text.Prompts[text.DefaultPrompt] != "q: " || !text.SkipPrompt {
		t.Fatalf("the settings are %+v", text)
	}
	model.Text.LowerCase, model.Text.MaxTokens, model.Similarity = true, 5, "dot"
	expect.NoError(t, pretrained.Save(folder, model, nil))
	if got := suite.Load(t, folder); !reflect.DeepEqual(got.Text, model.Text) || got.Similarity != "dot" {
		t.Errorf("got %+v and %q, want %+v", got.Text, got.Similarity, model.Text)
	}
}

func TestPlainEncoderPoolsByMean(t *testing.T) {
	const plain = "../bert/testdata/bert"
	model, err := pretrained.Load[*sentence.Model](t.Context(), plain, pretrained.NewHead())
	expect.NoError(t, err)
	ids := tensor.FromSlice([]int64{5, 6, 7}, 1, 3)
	if !model.Forward(ids, nil, nil).AllClose(model.Body.Forward(ids, nil, nil).Mean(1), 1e-5, 1e-5) {
		t.Error("the vector is not the mean of the states")
	}
}

func TestRefusalsComeBeforeTheWeights(t *testing.T) {
	const start = `[{"type": "sentence_transformers.models.Transformer"},
		{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"},`
	for _, c := range []struct{ file, content, phrase string }{
		{"modules.json", start + `{"type": "sentence_transformers.models.LSTM"}]`, "LSTM"},
		{"modules.json", start + `{"type": "sentence_transformers.Dense", "path": "../x"}]`, "inside"},
		{"modules.json", start + `{"type": "sentence_transformers.Dense", "path": "x"}]`, "no x/config"},
		{"1_Pooling/config.json", `{"pooling_mode": "median"}`, "median"},
		{"2_Dense/config.json", `{"in_features": 3, "out_features": 6}`, "in_features is 3"},
		{"2_Dense/config.json", `{"in_features": 8, "activation_function": "my.Tanh"}`, "my.Tanh"},
		{"2_Dense/config.json", `{"module_input_name": "token_embeddings"}`, "module_input_name"},
		{"sentence_bert_config.json", `{"query_length": 8}`, "query_length"},
	} {
		folder := t.TempDir()
		expect.NoError(t, os.CopyFS(folder, os.DirFS("testdata/dense")))
		expect.NoError(t, os.Remove(filepath.Join(folder, "model.safetensors")))
		expect.NoError(t, os.WriteFile(filepath.Join(folder, c.file), []byte(c.content), 0o600))
		_, err := pretrained.Load[*sentence.Model](t.Context(), folder)
		expect.Error(t, err, c.phrase)
	}
}
