package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"
)

const tinyModels = "../../nnlayers/zoo/pretrained/testdata/"

func TestGenerateFromPretrainedModels(t *testing.T) {
	for _, name := range []string{"gpt2", "llama"} {
		sample := func() string {
			var out, errs strings.Builder
			if run([]string{"generate", "--model", tinyModels + name, "--prompt", "café", "--tokens=20", "--seed=1"}, console{out: &out, err: &errs}) != 0 {
				t.Fatal(&errs)
			}
			return out.String()
		}
		if text := sample(); !strings.HasPrefix(text, "café") || text == "café\n" || !utf8.ValidString(text) || text != sample() {
			t.Errorf("%s wrote %q", name, text)
		}
	}
}

func TestGenerateRefusesPretrainedModels(t *testing.T) {
	hub := httptest.NewServer(http.NotFoundHandler())
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "0")
	checkCommand(t, []string{"generate", "--model", "nobody/nothing"}, 1, "has no such model")
	checkCommand(t, []string{"generate", "--model", tinyModels + "bert"}, 1, "not a pretrained.LanguageModel")
	checkCommand(t, []string{"generate", "--model", tinyModels + "gpt2", "--prompt", strings.Repeat("word ", 80)}, 1, "context holds 80")
}
