package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// fineTune runs j, and returns the held-out windows and their loss before merging.
func fineTune(t *testing.T, j job) (*tensor.Tensor, float64) {
	l, err := j.run(t.Context(), t.Output())
	expect.NoError(t, err)
	if !(l.after < l.before-0.1 && math.Abs(l.merged-l.after) < 1e-3) {
		t.Errorf("the validation losses are %+v", l)
	}
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), j.out)
	expect.NoError(t, err)
	_, validation, err := readWindows(j.text, tokenizer)
	expect.NoError(t, err)
	return validation, l.after
}

func TestTinyModelLearns(t *testing.T) {
	j := job{model: "../../nnlayers/zoo/pretrained/testdata/gpt2", text: filepath.Join(t.TempDir(), "input.txt"), out: t.TempDir(), steps: 20}
	expect.NoError(t, os.WriteFile(j.text, []byte(strings.Repeat("To be, or not to be.\n", 100)), 0o666))
	validation, want := fineTune(t, j)
	for _, folder := range []string{j.out, filepath.Join(j.out, "adapter")} {
		saved, err := pretrained.Load[*gpt2.Model](t.Context(), folder)
		expect.NoError(t, err)
		if got := validate(saved, validation); !(math.Abs(got-want) < 1e-3) {
			t.Errorf("the loss of %s is %v, want %v", folder, got, want)
		}
	}
}

func TestTransformersLoadsFineTunedGPT2(t *testing.T) {
	python, shared := os.Getenv("STRUT_PYTHON"), os.Getenv("STRUT_SHARED")
	if python == "" || shared == "" || os.Getenv("STRUT_HUB") != "1" {
		t.Skip("set STRUT_PYTHON, STRUT_SHARED and STRUT_HUB=1 to fine-tune GPT-2")
	}
	j := job{model: "openai-community/gpt2", text: filepath.Join(shared, "data", "shakespeare", "input.txt"), out: t.TempDir(), steps: 6}
	validation, want := fineTune(t, j)
	windows := filepath.Join(t.TempDir(), "windows.safetensors")
	expect.NoError(t, state.Write(windows, state.Dict{"windows": validation}))
	script := exec.Command(python, "testdata/loss.py", j.out, windows)
	script.Stderr = t.Output()
	output, err := script.Output()
	expect.NoError(t, err)
	got, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	expect.NoError(t, err)
	t.Logf("the loss is %.6f in transformers and %.6f in Strut", got, want)
	if !(math.Abs(got-want) < 1e-3) {
		t.Error("they differ by more than 1e-3")
	}
}
