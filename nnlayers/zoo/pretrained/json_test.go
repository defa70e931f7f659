package pretrained_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
)

func TestJSONErrorsGiveTheFileAndLine(t *testing.T) {
	const wrongType, badSyntax = `"wrong"`, "wrong"
	for _, c := range []struct{ model, file, changes string }{
		{"gpt2", "config.json", `{"n_embd": "wrong"}`},
		{"gpt2", "config.json", `{"architectures": "wrong"}`},
		{"gpt2", "generation_config.json", `{"eos_token_id": "wrong"}`},
		{"gpt2", "tokenizer_config.json", `{"add_prefix_space": "wrong"}`},
		{"gpt2", "tokenizer.json", `{"added_tokens": [{"id": "wrong"}]}`},
		{"gpt2", "tokenizer.json", `{"model": {"type": "BPE", "vocab": {"a": 0, "b": "wrong"}}}`},
		{"resnet18", "config.json", `{"model_args": {"in_chans": "wrong"}}`},
	} {
		for _, mistake := range []string{wrongType, badSyntax} {
			folder := edited(t, c.model, c.file, c.changes)
			path := filepath.Join(folder, c.file)
			text, err := os.ReadFile(path)
			expect.NoError(t, err)
			before, after, _ := bytes.Cut(text, []byte(wrongType))
			expect.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "%s%s%s", before, mistake, after), 0o666))

			_, err = pretrained.LoadTokenizer(t.Context(), folder)
			err = cmp.Or(loadError(t, folder), err)
			checkError(t, err, c.file+": ")
			checkError(t, err, fmt.Sprintf("line %d: ", 1+bytes.Count(before, []byte("\n"))))
		}
	}
}
