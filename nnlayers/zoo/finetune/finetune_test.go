package finetune

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

func finish(t *testing.T, j Job) Result {
	t.Helper()
	result, err := Run(t.Context(), j)
	expect.NoError(t, err)
	return result
}

func refuse(t *testing.T, j Job, phrases ...string) {
	t.Helper()
	_, err := Run(t.Context(), j)
	expect.Error(t, err, phrases...)
}

func interrupt(t *testing.T, j Job, step int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.Progress = func(p Progress) {
		if p.Step == step {
			cancel()
		}
	}
	result, err := Run(ctx, j)
	expect.ErrorIs(t, err, ErrInterrupted)
	if result.Steps != step {
		t.Fatalf("stopped at step %d, want %d", result.Steps, step)
	}
}

func weightsIn(t *testing.T, folder string) []byte {
	paths, err := filepath.Glob(filepath.Join(folder, "*.safetensors"))
	expect.NoError(t, err)
	weights, err := os.ReadFile(paths[0])
	expect.NoError(t, err)
	return weights
}

func TestEachTaskLearnsAndResumesExactly(t *testing.T) {
	for name, newJob := range jobs {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			r := finish(t, j)
			if r.Task == Adapter && !(*r.Perplexity < 0.95**r.PerplexityBefore) {
				t.Errorf("the perplexity went from %v to %v", *r.PerplexityBefore, *r.Perplexity)
			} else if r.Task != Adapter && !(*r.Accuracy > 0.9 && *r.MacroF1 > 0.9) {
				t.Errorf("the accuracy is %v, and the macro F1 %v", *r.Accuracy, *r.MacroF1)
			}
			_, err := pretrained.Load[module.Module](t.Context(), j.Out)
			expect.NoError(t, err)

			whole := weightsIn(t, j.Out)
			j.Out = t.TempDir()
			for _, step := range []int{1, 8, j.Steps} {
				interrupt(t, j, step)
			}
			resumed := finish(t, j)
			if !bytes.Equal(weightsIn(t, j.Out), whole) {
				t.Error("the resumed run has other weights")
			}
			j.Progress = func(Progress) { t.Error("a finished run trained again") }
			if again := finish(t, j); again.Seconds != resumed.Seconds {
				t.Errorf("a finished run reports %+v, and before %+v", again, resumed)
			}
		})
	}
}

func TestSavedClassifierNamesItsLabels(t *testing.T) {
	j := textJob(t)
	finish(t, j)
	model, err := pretrained.Load[heads.Classifier](t.Context(), j.Out)
	expect.NoError(t, err)
	words, err := pretrained.LoadTokenizer(t.Context(), j.Out)
	expect.NoError(t, err)
	ids, mask := words.EncodeBatch([]string{"t t t t 7", "a a a a 50"}, 64)
	best, labels := tensor.ToSlice[int64](model.Forward(ids, mask, nil).ArgMax(1)), model.Classes().Labels
	if labels[best[0]] != "t" || labels[best[1]] != "a" {
		t.Errorf("the guesses are %v of %q", best, labels)
	}
}

func TestSpecialTokensInALabelledTextAreTextAsInPrediction(t *testing.T) {
	j := newJob(t, tinyModels+"bert", "a.csv", "text,label\na [SEP] e,x\na [ sep ] e,y\n")
	j.Columns.Text, j.Columns.Label = "text", "label"
	p, err := j.plan(t.Context())
	expect.NoError(t, err)
	if p.examples[0].exact != p.examples[1].exact {
		t.Error("training reads [SEP] as a token, which tasks.Classifier does not")
	}
}

func TestAFinishedRunWithoutItsWeightsIsNoSuccess(t *testing.T) {
	j := textJob(t)
	j.Steps = 1
	finish(t, j)
	expect.NoError(t, os.Remove(filepath.Join(j.Out, "model.safetensors")))
	refuse(t, j, "weights are gone")
}

func TestAnAdapterGoesOnTraining(t *testing.T) {
	j := chatJob(t)
	first := finish(t, j)
	j.Model, j.Out = j.Out, t.TempDir()
	second := finish(t, j)
	expect.CloseSlices(t, "the saved adapter's perplexity",
		[]float64{*second.PerplexityBefore}, []float64{*first.Perplexity}, expect.Tolerance{Relative: 1e-5})
	expect.NoError(t, os.RemoveAll(j.Model)) // the second stands on the base alone
	_, err := pretrained.Load[pretrained.LanguageModel](t.Context(), j.Out)
	expect.NoError(t, err)
}

func TestOnlyAnswersCount(t *testing.T) {
	j := chatJob(t)
	words, err := pretrained.LoadTokenizer(t.Context(), j.Model)
	expect.NoError(t, err)
	const completion = `{"prompt": "Is it ready?", "completion": " Aye, captain."}`
	for _, content := range []string{chats(1), completion} {
		write(t, j.Data, content)
		sequences, err := j.readSequences(words, 400)
		expect.NoError(t, err)
		learnt := words.Decode(tensor.ToSlice[int64](sequenceBatch(sequences, []int{0}).targets))
		if strings.TrimSpace(learnt) != "Aye, captain.<|endoftext|>" {
			t.Errorf("of %s it learns %q", content, learnt)
		}
	}
}

func TestWindowsLoseNoToken(t *testing.T) {
	ids := []int64{0, 1, 2, 3, 4, 5, 6, 7}
	for length := 2; length < 10; length++ {
		var targets []int64
		for _, s := range windows(ids, length) {
			targets = append(targets, s.targets()...)
		}
		if !slices.Equal(targets, ids[1:]) {
			t.Errorf("windows of %d predict %v", length, targets)
		}
	}
}

func TestAnotherJobIsRefused(t *testing.T) {
	j := textJob(t)
	refuseOthers := func() {
		for cause, change := range map[string]func(*Job){
			"rate 0.01, not 0.02":  func(j *Job) { j.Rate = 0.02 },
			"hold-out at its defa": func(j *Job) { j.HoldOut = new(0.0) },
			"the model":            func(j *Job) { j.Model = tinyModels + "gpt2" },
			"other data": func(j *Job) {
				j.Data = newJob(t, "", "data.csv", "text,label\na a,a\ne e,e\n").Data
			},
		} {
			other := j
			change(&other)
			refuse(t, other, cause)
		}
	}
	interrupt(t, j, 2)
	refuseOthers()
	finish(t, j)
	refuseOthers()

	j = chatJob(t)
	interrupt(t, j, 2)
	model, err := pretrained.Load[module.Module](t.Context(), j.Model)
	expect.NoError(t, err)
	for _, p := range module.Parameters(model) {
		expect.NoError(t, p.Set(p.Stored().Detach().MulScalar(2)))
	}
	expect.NoError(t, pretrained.Save(j.Model, model, nil))
	write(t, filepath.Join(j.Model, "chat_template.jinja"), chatTemplate)
	refuse(t, j, "another version")
}

func TestTheFolderIsGuarded(t *testing.T) {
	j := textJob(t)
	notes := write(t, filepath.Join(j.Out, "notes.txt"), "mine")
	config := write(t, filepath.Join(j.Out, "config.json"), "mine")
	refuse(t, j, "already holds config.json")
	expect.NoError(t, os.Remove(config))

	second := j
	j.Progress = func(p Progress) {
		if p.Step == 1 {
			refuse(t, second, "in use by another run")
			write(t, config, "mine")
		}
	}
	refuse(t, j, "already holds config.json")
	expect.NoError(t, os.Remove(config))
	j.Progress = func(Progress) { t.Error("the training was lost") }
	finish(t, j)
	if text, err := os.ReadFile(notes); err != nil || string(text) != "mine" {
		t.Errorf("the user's file has %q, %v", text, err)
	}
}

func TestLongInputsAreCutOnlyOnRequest(t *testing.T) {
	for _, j := range []Job{textJob(t), chatJob(t)} {
		j.Steps, j.MaxLength = 1, map[string]int{".csv": 7, ".jsonl": 28}[filepath.Ext(j.Data)]
		refuse(t, j, "line ", "--truncate")
		var notes string
		j.Truncate, j.Note = true, func(text string) { notes += text }
		finish(t, j)
		if !strings.Contains(notes, "Examples cut to") {
			t.Errorf("the notes are %q", notes)
		}
	}
}

func TestBadInput(t *testing.T) {
	bert, gpt2, chatModel := tinyModels+"bert", tinyModels+"gpt2", chatJob(t).Model
	scores := "text,label\n"
	for i := range 12 {
		scores += fmt.Sprintf("text number %d,0.%d5\n", i, i)
	}
	for _, c := range []struct{ model, file, content, cause string }{
		{bert, "a.csv", scores, "a label of their own"},
		{bert, "a.csv", "text,label\nhello there,x\nbye now,x\n", "class"},
		{bert, "a.csv", "text,label\nhello there,x\nbye now,\n", "a.csv:3"},
		{gpt2, "a.csv", "text,label\nhello there,x\nbye now,y\n", "would ignore the labels"},
		{gpt2, "a.txt", " \n", "no text"},
		{gpt2, "a.txt", "caf\xe9 au lait", "not UTF-8"},
		{gpt2, "a.jsonl", chats(2), "no chat template"},
		{chatModel, "a.jsonl", chats(1) + `{"messages": [{"role": "user", "content": "Hi"}]}`, "line 2"},
		{imageJob(t).Model, "a.csv", "text,label\nhello there,x\nbye now,y\n", "needs a text encoder"},
	} {
		refuse(t, newJob(t, c.model, c.file, c.content), c.cause)
	}
	for cause, change := range map[string]func(*Job){
		"not both":             func(j *Job) { j.Epochs = 1 },
		"hold-out is a share":  func(j *Job) { j.HoldOut = new(10.0) },
		"rank is for":          func(j *Job) { j.Rank = 4 },
		"diverged":             func(j *Job) { j.Rate = 1e30 },
		"needs a vision model": func(j *Job) { j.Model = bert },
		"part of the data":     func(j *Job) { j.Out = filepath.Join(j.Data, "out") },
		"broken.png":           func(j *Job) { write(t, filepath.Join(j.Data, "red", "broken.png"), "no") },
	} {
		j := imageJob(t)
		change(&j)
		refuse(t, j, cause)
	}
}
