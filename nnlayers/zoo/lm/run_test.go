package lm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/tensor"
)

func textFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "text.txt")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func verses(count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, "the %s sees a naïve 猫 %d\n", []string{"cat", "dog", "owl"}[n%3], n%7)
	}
	return text.String()
}

func start(t *testing.T, c Config) *Run {
	t.Helper()
	c.Embed, c.Hidden, c.Layers = cmp.Or(c.Embed, 8), cmp.Or(c.Hidden, 12), cmp.Or(c.Layers, 2)
	run, err := Start(t.TempDir(), c, tensor.CPU)
	expect.NoError(t, err)
	return run
}

func checkpointOf(t *testing.T, run *Run) []byte {
	data, err := os.ReadFile(filepath.Join(run.Folder(), checkpointFile))
	expect.NoError(t, err)
	return data
}

func TestResumedRunEndsWithTheSameBits(t *testing.T) {
	data := textFile(t, verses(400))
	for _, model := range []string{"lstm", "qrnn", "gpt"} {
		t.Run(model, func(t *testing.T) {
			config := Config{Data: data, Model: model, Seed: 5, Steps: 10}
			// A run with a lucky past stalls at the end of its first epoch, and goes on averaging.
			past := []float64{0, 9, 9, 9, 9, 9}
			whole, broken := start(t, config), start(t, config)
			whole.progress.ValidLosses, broken.progress.ValidLosses = past, past
			expect.NoError(t, whole.Train(t.Context(), func(Report) {}))
			if (whole.averaged != nil) != (model != "gpt") {
				t.Error("averaging does not follow the recipe")
			}
			for err := ErrInterrupted; err != nil; {
				ctx, interrupt := context.WithCancel(t.Context())
				if err = broken.Train(ctx, func(Report) { interrupt() }); !errors.Is(err, ErrInterrupted) {
					expect.NoError(t, err)
				}
				interrupt()
				if broken.Steps() == config.Steps && broken.progress.Position == whole.progress.Position {
					break
				}
				tensor.Seed(99)
				resumed, failed := Resume(broken.Folder(), Config{}, tensor.CPU)
				expect.NoError(t, failed)
				broken = resumed
			}
			if !bytes.Equal(checkpointOf(t, whole), checkpointOf(t, broken)) {
				t.Error("the checkpoints differ")
			}
		})
	}
}

func TestEachModelLearnsAndGenerates(t *testing.T) {
	data := textFile(t, verses(400))
	for _, model := range []string{"lstm", "qrnn", "gpt"} {
		run := start(t, Config{Data: data, Model: model, Embed: 32, Hidden: 32, Layers: 1, Epochs: 20})
		expect.NoError(t, run.Train(t.Context(), func(Report) {}))
		// Without context no model gets below 2.3, the entropy of the words; that of the characters is higher.
		if losses := run.progress.ValidLosses; len(losses) != 20 || slices.Min(losses) > 2 {
			t.Errorf("%s: validation losses %v", model, losses)
		}
		opened, err := Open(run.Folder(), tensor.CPU)
		expect.NoError(t, err)
		pieces := 0
		for _, err := range opened.Generate("the cat", 2*gptContext, Sampler{Temperature: 1, TopK: 3}) {
			expect.NoError(t, err)
			pieces++
		}
		if pieces != 2*gptContext {
			t.Errorf("%s gave %d pieces", model, pieces)
		}
	}
}

func TestLossThatIsNotFiniteSparesTheCheckpoint(t *testing.T) {
	run := start(t, Config{Data: textFile(t, verses(400)), Epochs: 3})
	var good []byte
	err := run.Train(t.Context(), func(r Report) {
		if r.Epochs == 1 && good == nil {
			good = checkpointOf(t, run)
			run.model.(*awdlstm.Model).Decoder.Bias.Stored().Detach().Fill(math.NaN())
		}
	})
	if !errors.Is(err, ErrNotFinite) || !bytes.Equal(good, checkpointOf(t, run)) {
		t.Errorf("got %v, or the checkpoint changed", err)
	}
}

func TestResumeRefusesAnotherRun(t *testing.T) {
	run := start(t, Config{Data: textFile(t, verses(400))})
	for phrase, config := range map[string]Config{
		"has embed 8": {Embed: 9}, "corpus is not the one": {Data: textFile(t, verses(401))},
	} {
		if _, err := Resume(run.Folder(), config, tensor.CPU); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}

func TestResumedCopyDoesNotOverwriteTheRunBesideIt(t *testing.T) {
	data := textFile(t, verses(400))
	copied, other := start(t, Config{Data: data, Steps: 1}), start(t, Config{Data: data, Seed: 1})
	path, before := filepath.Join(other.Folder(), "best.safetensors"), checkpointOf(t, other)
	expect.NoError(t, os.WriteFile(path, checkpointOf(t, copied), 0o600))
	run, err := Resume(path, Config{}, tensor.CPU)
	expect.NoError(t, err)
	err = run.Train(t.Context(), func(Report) {})
	if err == nil || !strings.Contains(err.Error(), "already holds a run") || !bytes.Equal(checkpointOf(t, other), before) {
		t.Errorf("got %v, or the other run's checkpoint changed", err)
	}
	expect.NoError(t, run.SaveIn(t.TempDir()))
	expect.NoError(t, run.Train(t.Context(), func(Report) {}))
}

func TestModelLeftInEvalModeTrainsAllTheSame(t *testing.T) {
	config := Config{Data: textFile(t, verses(400)), Steps: 1}
	plain, looked := start(t, config), start(t, config)
	module.Eval(looked.Model())
	expect.NoError(t, errors.Join(plain.Train(t.Context(), func(Report) {}), looked.Train(t.Context(), func(Report) {})))
	if !bytes.Equal(checkpointOf(t, plain), checkpointOf(t, looked)) {
		t.Error("the checkpoints differ")
	}
}

func TestTextAsPeopleSaveItReadsTheSame(t *testing.T) {
	clean := verses(30)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, characters := range []bool{false, true} {
		variants := []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), "\n" + clean + "\n\n", string(wide)}
		if !characters {
			variants = append(variants, strings.ReplaceAll(clean, "\n", " \n \t\n"))
		}
		want, err := readCorpus(textFile(t, clean), &vocabulary{Characters: characters})
		expect.NoError(t, err)
		for i, variant := range variants {
			got, err := readCorpus(textFile(t, variant), &vocabulary{Characters: characters})
			if expect.NoError(t, err); got.fingerprint() != want.fingerprint() {
				t.Errorf("variant %d reads differently, with characters %v", i, characters)
			}
		}
	}
}

func TestFullRecipeHasThePapersSize(t *testing.T) {
	count := 0
	for _, p := range module.Parameters(awdlstm.New(awdlstm.LSTMConfig(10000))) {
		count += p.Stored().Numel()
	}
	if count != 24_221_600 {
		t.Errorf("%d parameters", count)
	}
}

// The fixture was saved by the first version of the format, and must open for good.
func TestFirstFormatStillOpens(t *testing.T) {
	run, err := Open("testdata/version1", tensor.CPU)
	expect.NoError(t, err)
	if run.Steps() != 3 || run.states[1] == (nnlayers.State{}) || run.vocabulary.Tokens[1] != "cat" {
		t.Errorf("got %+v", run.progress)
	}
}

func TestLongHistoryIsThinnedToMeans(t *testing.T) {
	var run Run
	for ; run.progress.Steps < 2*maxPoints+2; run.progress.Steps++ {
		run.progress.addTrainLoss(run.progress.Steps, float64(run.progress.Steps))
	}
	steps, losses := run.TrainLosses()
	if last := maxPoints / 2; len(steps) != last+1 || steps[0] != 4 || losses[0] != 1.5 || steps[last] != 2002 || losses[last] != 2000.5 {
		t.Errorf("got %v at %v", losses, steps)
	}
}
