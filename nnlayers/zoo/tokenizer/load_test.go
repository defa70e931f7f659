package tokenizer_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
)

func TestRefusalsNameTheCause(t *testing.T) {
	const model = `"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}`
	for _, c := range [][3]string{
		{"tokenizer.json", `{"normalizer": {"type": "Nmt"}, ` + model + `}`, `normalizer "Nmt"`},
		{"tokenizer.json", `{"normalizer": {"type": "Precompiled"}, ` + model + `}`, "damaged"},
		{"tokenizer.json", `{"pre_tokenizer": {"type": "UnicodeScripts"}, ` + model + `}`, `"UnicodeScripts"`},
		{"tokenizer.json", `{"decoder": {"type": "CTC"}, ` + model + `}`, `decoder "CTC"`},
		{"tokenizer.json", `{"model": {"type": "BPE", "vocab": {"a": 0}, "dropout": 0.1}}`, "dropout"},
		{"tokenizer.json", `{"model": {"vocab": {"a": 0}, "merges": ["a a"]}}`, `lacks "aa"`},
		{"tokenizer.json", `{"model": {"type": "Other", "vocab": {"a": 0}}}`, `model "Other"`},
		{"tokenizer_config.json", `{"tokenizer_class": "CLIPTokenizer"}`, `"CLIPTokenizer"`},
		{"tokenizer_config.json", `{"padding_side": "up"}`, `"up"`},
		{"vocab.txt", "a\nb\n", `lacks "[UNK]"`},
		{"vocab.txt", "\xff\xfea\x00", "not UTF-8"},
	} {
		files := map[string]string{"vocab.txt": letters}
		files[c[0]] = c[1]
		if _, err := loadFiles(files); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want an error with %s", c[1], err, c[2])
		}
	}
}

func TestOtherLineEndsAndByteOrderMarks(t *testing.T) {
	for _, c := range [][2]string{
		{"bert-plain", "\r\n"}, {"bert-plain", "\r"}, {"gpt2-plain", "\r\n"}, {"gpt2-plain", "\r"},
	} {
		f := families()[c[0]]
		files := maps.Clone(f.Files)
		for file, text := range files {
			files[file] = "\uFEFF" + strings.ReplaceAll(text, "\n", c[1])
		}
		tok := expect.Must(loadFiles(files))
		for _, c := range f.Cases {
			c.check(t, tok)
		}
	}
}

func TestEmptyMergesAreRefused(t *testing.T) {
	_, err := loadFiles(map[string]string{"vocab.json": `{"a": 0}`, "merges.txt": ""})
	if err == nil || !strings.Contains(err.Error(), "merges.txt is empty") {
		t.Errorf("got %v", err)
	}
}

func TestChatTemplates(t *testing.T) {
	files := map[string]string{"vocab.txt": letters, "tokenizer_config.json": `{"chat_template": "x"}`}
	checkEqual(t, expect.Must(loadFiles(files)).ChatTemplates(), map[string]string{"default": "x"})
	files["tokenizer_config.json"] = `{"chat_template": [{"name": "rag", "template": "y"}]}`
	checkEqual(t, expect.Must(loadFiles(files)).ChatTemplates(), map[string]string{"rag": "y"})
	files["chat_template.jinja"], files["additional_chat_templates/tool_use.jinja"] = "z", "t"
	checkEqual(t, expect.Must(loadFiles(files)).ChatTemplates(), map[string]string{"default": "z", "tool_use": "t"})
}

func TestReplacementsCannotMultiplyATextWithoutLimit(t *testing.T) {
	load := func(part string, rule func(i int) string) error {
		var rules []string
		for i := range 40 {
			rules = append(rules, `{"type": "Replace", "pattern": `+rule(i)+`}`)
		}
		_, err := loadFiles(map[string]string{"tokenizer.json": fmt.Sprintf(
			`{"%s": {"type": "Sequence", "%[1]ss": [%s]}, "model": {"type": "BPE", "vocab": {"a": 0}}}`,
			part, strings.Join(rules, ","))})
		return err
	}
	for _, part := range []string{"normalizer", "decoder"} {
		for _, kind := range []string{"String", "Regex"} {
			doubling := func(int) string { return `{"` + kind + `": "a"}, "content": "aa"` }
			expect.Error(t, load(part, doubling), "times as long")
		}
		expect.NoError(t, load(part, func(i int) string {
			return fmt.Sprintf(`{"String": "%c"}, "content": " %[1]c "`, 'α'+i)
		}))
	}
}
