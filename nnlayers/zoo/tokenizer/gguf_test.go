package tokenizer_test

import (
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

func TestFamiliesGoThroughGGUF(t *testing.T) {
	const text = "Once,  the keeper's 12 lamps\n\n  went out: naïve 🙂"
	for _, name := range []string{"qwen2", "llama3", "llama2", "llama2-no-prefix", "phi3", "mistral", "gemma3"} {
		want := load(name)
		fields, err := want.GGUF(want.Size() + 3)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got, ids := expect.Must(tokenizer.LoadGGUF(fields)), want.Encode(text)
		checkEqual(t, got.Encode(text), ids)
		checkEqual(t, got.DecodeText(ids), want.DecodeText(ids))
	}
	for _, name := range []string{"t5", "bpe-affixes"} {
		_, err := load(name).GGUF(load(name).Size())
		expect.Error(t, err, "GGUF cannot hold")
	}
}
