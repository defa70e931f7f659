package pretrained_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var tinyModels = []string{"gpt2", "llama", "llama3", "bert", "resnet18", "resnet50"}

func tiny(name string) string { return filepath.Join("testdata", name) }

func TestTinyModelsMatch(t *testing.T) {
	for _, name := range tinyModels {
		t.Run(name, func(t *testing.T) { checkMatches(t, tiny(name), tiny(name)) })
	}
}

func TestSavedModelsMatch(t *testing.T) {
	for _, name := range tinyModels {
		t.Run(name, func(t *testing.T) { checkMatches(t, resaved(t, name), tiny(name)) })
	}
}

func TestPythonLoadsSavedModels(t *testing.T) {
	var folders []string
	for _, name := range tinyModels {
		folders = append(folders, resaved(t, name))
	}
	for i, recording := range record(t, folders...) {
		t.Run(tinyModels[i], func(t *testing.T) { checkMatches(t, tiny(tinyModels[i]), recording) })
	}
}

func TestHubModelsMatch(t *testing.T) {
	if os.Getenv("STRUT_HUB") != "1" {
		t.Skip("set STRUT_HUB=1 to download 900 MB of models")
	}
	names := []string{
		"openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k", "HuggingFaceTB/SmolLM2-135M-Instruct",
	}
	for _, name := range names { // before Python does, so that the downloads are Strut's and Python shares its cache
		_ = load[module.Module](t, name)
	}
	for i, recording := range record(t, names...) {
		t.Run(names[i], func(t *testing.T) { checkMatches(t, names[i], recording) })
	}
}

// record runs the models in Python, and returns a folder of outputs for each.
func record(t *testing.T, names ...string) (recordings []string) {
	python, folder := os.Getenv("STRUT_PYTHON"), t.TempDir()
	if python == "" {
		t.Skip("set STRUT_PYTHON to a Python with transformers and timm")
	}
	if output, err := exec.Command(python, append([]string{"testdata/record.py", "outputs", folder}, names...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i := range names {
		recordings = append(recordings, filepath.Join(folder, strconv.Itoa(i)))
	}
	return recordings
}

func load[M module.Module](t *testing.T, name string, options ...pretrained.Option) M {
	t.Helper()
	model, err := pretrained.Load[M](t.Context(), name, append([]pretrained.Option{pretrained.Progress(io.Discard)}, options...)...)
	expect.NoError(t, err)
	return model
}

func loadTokenizer(t *testing.T, name string) *pretrained.Tokenizer {
	t.Helper()
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), name, pretrained.Progress(io.Discard))
	expect.NoError(t, err)
	return tokenizer
}

func resaved(t *testing.T, name string) (folder string) {
	folder, model := filepath.Join(t.TempDir(), "new"), load[module.Module](t, tiny(name))
	var tokenizer *pretrained.Tokenizer
	if _, isImages := model.(*resnet.Model); !isImages {
		tokenizer = loadTokenizer(t, tiny(name))
	}
	expect.NoError(t, pretrained.Save(folder, model, tokenizer))
	return folder
}

// A recording is what testdata/record.py writes.
type recording struct {
	tensors state.Dict
	Texts   []struct {
		Text, Decoded string
		IDs           []int64
	}
	Prompt    string
	Greedy    []int64
	Sentences []string
	Limit     int
}

func readRecording(t *testing.T, folder string) (r recording) {
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(data, &r))
	r.tensors, err = state.Read(filepath.Join(folder, "expected.safetensors"))
	expect.NoError(t, err)
	return r
}

func checkMatches(t *testing.T, name, folder string) {
	want := readRecording(t, folder)
	switch model := load[module.Module](t, name).(type) {
	case *resnet.Model:
		want.checkTensor(t, "logits", grad.Infer(model.Forward, want.tensors["images"]))
	case *bert.Model:
		want.checkEncoder(t, model, loadTokenizer(t, name))
	case *sentence.Model:
		want.checkEncoder(t, load[*bert.Model](t, name), loadTokenizer(t, name))
	default:
		want.checkDecoder(t, model.(pretrained.LanguageModel), loadTokenizer(t, name))
	}
}

func (r recording) checkTensor(t *testing.T, key string, got *tensor.Tensor) {
	t.Helper()
	want := r.tensors[key]
	if !slices.Equal(got.Shape(), want.Shape()) {
		t.Fatalf("%s: shape %v, want %v", key, got.Shape(), want.Shape())
	}
	largest := got.Sub(want).Abs().Amax().Item()
	t.Logf("%s: the largest difference is %.2g, in values up to %.3g", key, largest, want.Abs().Amax().Item())
	if !(largest <= 1e-3) {
		t.Errorf("%s differs by more than 1e-3", key)
	}
}

func (r recording) checkTexts(t *testing.T, tokenizer *pretrained.Tokenizer) {
	wrong := 0
	for _, want := range r.Texts {
		ids, decoded := tokenizer.Encode(want.Text), tokenizer.Decode(want.IDs)
		if !slices.Equal(ids, want.IDs) || decoded != want.Decoded {
			if wrong++; wrong <= 5 {
				t.Errorf("%q:\n got %v %q\nwant %v %q", want.Text, ids, decoded, want.IDs, want.Decoded)
			}
		}
	}
	if wrong > 0 || len(r.Texts) == 0 {
		t.Errorf("%d of %d texts differ", wrong, len(r.Texts))
	}
}

func (r recording) checkDecoder(t *testing.T, model pretrained.LanguageModel, tokenizer *pretrained.Tokenizer) {
	r.checkTexts(t, tokenizer)
	ids := tokenizer.Encode(r.Prompt)
	r.checkTensor(t, "logits", grad.Infer(model.Forward, tensor.FromSlice(ids, 1, len(ids))))
	if got := greedy(t, model, ids, 50); !slices.Equal(got, r.Greedy) {
		t.Errorf("greedy tokens:\n got %v\nwant %v", got, r.Greedy)
	}
}

func greedy(t *testing.T, model pretrained.LanguageModel, prompt []int64, count int) (ids []int64) {
	for id, err := range pretrained.GenerateIDs(model, prompt, count, lm.Sampler{}) {
		expect.NoError(t, err)
		ids = append(ids, id)
	}
	return ids
}

func (r recording) checkEncoder(t *testing.T, model *bert.Model, tokenizer *pretrained.Tokenizer) {
	r.checkTexts(t, tokenizer)
	ids, mask := tokenizer.EncodeBatch(r.Sentences, r.Limit)
	r.checkTensor(t, "ids", ids)
	states := model.Forward(ids, mask, nil)
	r.checkTensor(t, "states", states)
	r.checkTensor(t, "pooled", model.Pool(states))
	r.checkTensor(t, "embeddings", bert.MeanPool(states, mask).Normalize(1))
	pair, types := tokenizer.EncodePair(r.Sentences[0], r.Sentences[1])
	r.checkTensor(t, "pair", model.Forward(tensor.FromSlice(pair, 1, len(pair)), nil, tensor.FromSlice(types, 1, len(types))))
}
