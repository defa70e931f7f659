package pretrained_test

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

func TestPlainVocabularyIsSavedOverAnotherTokenizer(t *testing.T) {
	source, out := t.TempDir(), t.TempDir()
	expect.NoError(t, os.CopyFS(source, fstest.MapFS{
		"vocab.txt":             {Data: []byte("[UNK]\n[CLS]\n[SEP]\n[PAD]\na\nb\n")},
		"tokenizer_config.json": {Data: []byte(`{"truncation_side": "left"}`)},
	}))
	expect.NoError(t, os.CopyFS(out, os.DirFS(tiny("bert"))))
	expect.NoError(t, pretrained.Save(out, load[*bert.Model](t, tiny("bert")), loadTokenizer(t, source)))

	ids, _ := loadTokenizer(t, out).EncodeBatch([]string{"a a b", "A"}, 4)
	if got, want := tensor.ToSlice[int64](ids), []int64{1, 4, 5, 2, 1, 4, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTokenizerWithoutIDsLeavesTheModelsOwn(t *testing.T) {
	source, out := t.TempDir(), t.TempDir()
	expect.NoError(t, os.CopyFS(source, fstest.MapFS{"vocab.txt": {Data: []byte("[UNK]\n[CLS]\n[SEP]\n")}}))
	model := load[*llama.Model](t, tiny("llama"))
	expect.NoError(t, pretrained.Save(out, model, loadTokenizer(t, source)))
	const end = "eos_token_id"
	got, want := load[*llama.Model](t, out).KeptSettings[end], model.KeptSettings[end]
	if string(got) != string(want) || want == nil {
		t.Errorf("%s is %s, want %s", end, got, want)
	}
}
