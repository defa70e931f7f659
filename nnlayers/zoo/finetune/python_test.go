package finetune

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// writeProbe saves an input and the logits of the model in folder, for Python to compare.
func writeProbe(t *testing.T, folder string) {
	loaded, err := pretrained.Load[module.Module](t.Context(), folder)
	expect.NoError(t, err)
	ids, pixels := tensor.FromSlice([]int64{1, 40, 90, 200, 7}, 1, -1), tensor.Randn(1, 3, 64, 64)
	probe := state.Dict{"input_ids": ids}
	switch model := loaded.(type) {
	case pretrained.LanguageModel:
		probe["logits"] = model.Forward(ids).Detach()
	case heads.Classifier:
		probe["logits"] = model.Forward(ids, nil, nil).Detach()
	case nnlayers.Layer:
		probe = state.Dict{"pixel_values": pixels, "logits": model.Forward(pixels).Detach()}
	}
	expect.NoError(t, state.Write(filepath.Join(folder, "probe.safetensors"), probe))
}

func TestTransformersLoadsTheResults(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" || os.Getenv("STRUT_HUB") != "1" {
		t.Skip("set STRUT_PYTHON and STRUT_HUB=1 to fine-tune published models")
	}
	pictures := Job{Model: "microsoft/resnet-50", Data: imageFolder(t, 10, 40), Out: t.TempDir()}
	pictures.Steps, pictures.Batch = 6, 4
	talk := newJob(t, "HuggingFaceTB/SmolLM2-135M-Instruct", "chats.jsonl", chats(10))
	talk.Settings = Settings{Steps: 4, Batch: 2}

	arguments := []string{"../peft/testdata/check.py"}
	for _, j := range []Job{pictures, talk, textJob(t), plainJob(t)} {
		r := finish(t, j)
		if r.Task == Adapter && !(*r.Perplexity < *r.PerplexityBefore) {
			t.Errorf("%s: the perplexity went from %v to %v", j.Model, *r.PerplexityBefore, *r.Perplexity)
		}
		writeProbe(t, j.Out)
		arguments = append(arguments, j.Out)
	}
	check := exec.Command(python, arguments...)
	check.Stdout, check.Stderr = t.Output(), t.Output()
	expect.NoError(t, check.Run())
}
