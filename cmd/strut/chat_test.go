package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/t5"
)

func generate(t *testing.T, input, model string, flags ...string) string {
	t.Helper()
	var out, errs strings.Builder
	args := append([]string{"generate", "--model", model, "--tokens=8"}, flags...)
	if run(args, console{in: strings.NewReader(input), out: &out, err: &errs}) != 0 {
		t.Fatal(&errs)
	}
	return out.String()
}

// tinyWith returns a copy of the tiny Llama that has one other file.
func tinyWith(t *testing.T, file, content string) string {
	folder := t.TempDir()
	expect.NoError(t, os.CopyFS(folder, os.DirFS(tinyModels+"llama")))
	expect.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o666))
	return folder
}

func TestChatAppliesTheTemplate(t *testing.T) {
	model := tinyWith(t, "chat_template.jinja", `{% for m in messages %}{{ m.content }}.{% endfor %}`+
		`{% if messages | length > 4 %}{{ raise_exception(messages | map(attribute='role') | join(' ')) }}{% endif %}`)
	flags := []string{"--chat", "--temperature=0", "--system", "Be kind"}
	first := generate(t, "", model, append(flags, "--prompt", "hi")...)
	if other := generate(t, "", model, "--chat", "--temperature=0", "--prompt", "Be kind.hi"); other != first {
		t.Errorf("one text gave %q and %q", first, other)
	}
	if both := generate(t, "hi\r\n\nmore", model, flags...); !strings.HasPrefix(both, first) || both == first {
		t.Errorf("two turns gave %q, and the first alone %q", both, first)
	}
	var out strings.Builder
	c := console{in: strings.NewReader("a\nb\nc\n"), out: &out, err: &out}
	run([]string{"generate", "--model", model, "--chat", "--tokens=1"}, c)
	if !strings.Contains(out.String(), "user assistant user assistant user") {
		t.Errorf("three turns gave %q", &out)
	}
	checkCommand(t, []string{"generate", "--model", tinyModels + "gpt2", "--chat"}, 1, "no chat template")
	if utf16 := generate(t, "\xff\xfeh\x00i\x00\n\x00", model, flags...); utf16 != first {
		t.Errorf("in UTF-16 the first turn gave %q, not %q", utf16, first)
	}
	c.in = strings.NewReader("caf\xe9\n")
	if run([]string{"generate", "--model", model, "--chat"}, c) != 1 || !strings.Contains(out.String(), "not UTF-8") {
		t.Errorf("Latin-1 gave %q", &out)
	}
	checkCommand(t, []string{"generate", "--model", model, "--system", "x"}, 1, "needs --chat")
}

func TestFlagsReplaceTheModelsSettings(t *testing.T) {
	greedy := []string{"--prompt", "one", "--temperature=0"}
	plain := generate(t, "", tinyModels+"llama", greedy...)
	repeating := tinyWith(t, "generation_config.json", `{"repetition_penalty": 0.01}`)
	if got := generate(t, "", repeating, greedy...); got == plain {
		t.Errorf("the model's penalty left the text as %q", got)
	}
	if got := generate(t, "", repeating, append(greedy, "--repetition-penalty=1")...); got != plain {
		t.Errorf("with no penalty got %q, want %q", got, plain)
	}
	if got := generate(t, "", tinyModels+"llama", "--prompt", "one", "--top-p=1e-9"); got != plain {
		t.Errorf("with a tiny top-p got %q, want %q", got, plain)
	}
}

func TestGenerateTakesEncoderDecoders(t *testing.T) {
	model, err := pretrained.Load[*t5.Model](t.Context(), "../../nnlayers/zoo/seq2seq/testdata/text-t5")
	expect.NoError(t, err)
	folder := t.TempDir()
	expect.NoError(t, pretrained.Save(folder, model, nil))
	words := `{"model": {"type": "WordLevel", "unk_token": "input", "vocab": {"input": 39`
	for id := range 39 {
		words += fmt.Sprintf(`, "w%d": %d`, id, id)
	}
	words += "}}}"
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "tokenizer.json"), []byte(words), 0o666))
	config := []byte(`{"tokenizer_class": "PreTrainedTokenizerFast"}`)
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), config, 0o666))
	flags := []string{"--prompt", "input", "--min-tokens=8"}
	text := generate(t, "", folder, flags...)
	if !strings.HasPrefix(text, "w") || text != generate(t, "", folder, append(flags, "--temperature=0")...) {
		t.Errorf("got %q, want the greedy answer without the input", text)
	}
	checkCommand(t, []string{"generate", "--model", folder}, 1, "needs its input")
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	pieces := func(yield func(string, error) bool) { _ = yield("\x1b", nil) && yield("[2J\u009b\r\n\té", nil) }
	expect.NoError(t, stream(&out, "\a", pieces))
	if want := `\a\x1b[2J\u009b\r` + "\n\té\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
