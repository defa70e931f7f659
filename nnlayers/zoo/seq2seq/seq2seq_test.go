package seq2seq_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bart"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/t5"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var writers = zootest.Suite[seq2seq.TextModel]{Folders: "text-*", Run: run}

var classifiers = zootest.Suite[heads.Classifier]{
	Folders: "classifier-*",
	Run: func(_ *testing.T, m heads.Classifier, in state.Dict) state.Dict {
		return state.Dict{"logits": m.Forward(in["ids"], in["mask"], nil)}
	},
}

func run(t *testing.T, m seq2seq.TextModel, in state.Dict) state.Dict {
	ids, mask, labels := in["ids"], in["mask"], in["labels"]
	outputs := state.Dict{
		"logits": m.Decode(seq2seq.ShiftRight(m, labels), m.Encode(ids, mask), nil),
		"loss":   seq2seq.Loss(m, ids, mask, labels),
	}
	var sources [][]int64
	for row := range ids.Size(0) {
		length := int(mask.Select(0, row).Sum().Item())
		sources = append(sources, tensor.ToSlice[int64](ids.Select(0, row))[:length])
	}
	s, err := generation.SettingsOf(m)
	expect.NoError(t, err)
	s.MaxNew, s.MinLength = 12, 4
	for name, beams := range map[string]int{"greedy": 1, "beams": s.Beams} {
		s.Beams = beams
		texts, err := generation.Collect(seq2seq.Generate(t.Context(), m, sources, s))
		expect.NoError(t, err)
		for row, text := range texts {
			outputs[fmt.Sprint(name, row)] = tensor.FromSlice(text)
		}
	}
	return outputs
}

func TestTinyModels(t *testing.T) {
	writers.Tiny(t)
	classifiers.Tiny(t)
}

func TestPythonLoadsSavedModels(t *testing.T) {
	writers.Python(t)
	classifiers.Python(t)
}

func TestHubModels(t *testing.T) {
	const name = "google-t5/t5-small"
	writers.Hub(t, name)
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), name)
	expect.NoError(t, err)
	model, text := writers.Load(t, name), ""
	settings, err := generation.SettingsOf(model)
	expect.NoError(t, err)
	sources := []string{"translate English to German: The house is wonderful."}
	for piece, err := range pretrained.Respond(t.Context(), model, tokenizer, sources, settings) {
		expect.NoError(t, err)
		text += piece.Text
	}
	if text != "Das Haus ist wunderbar." {
		t.Errorf("got %q", text)
	}
}

func TestRowsThatEndEarlyLeaveTheOthersAsTheyAreAlone(t *testing.T) {
	sources := [][]int64{{5, 6, 7, 2}, {9, 2}, {11, 30, 12, 13, 14, 2}, {8, 8, 2}}
	for _, name := range []string{"text-t5", "text-bart"} {
		m := writers.Load(t, "testdata/"+name)
		for _, beams := range []int{1, 3} {
			settings := func(first int) generation.Settings {
				stop := func(row int, written []int64) bool { return len(written) > 2+(first+row)*5%7 }
				return generation.Settings{MaxNew: 12, Beams: beams, NoRepeat: 1, StopWhen: stop}
			}
			together, err := generation.Collect(seq2seq.Generate(t.Context(), m, sources, settings(0)))
			expect.NoError(t, err)
			var group errgroup.Group
			for row := range sources {
				group.Go(func() error {
					alone, err := generation.Collect(
						seq2seq.Generate(t.Context(), m, sources[row:row+1], settings(row)))
					if err == nil && !slices.Equal(alone[0], together[row]) {
						t.Errorf("%s, %d beams: %v alone, %v in a batch", name, beams, alone[0], together[row])
					}
					return err
				})
			}
			expect.NoError(t, group.Wait())
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	m := writers.Load(t, "testdata/text-bart")
	generate := func(ctx context.Context, source ...int64) error {
		sources := [][]int64{{4}, source}
		_, err := generation.Collect(seq2seq.Generate(ctx, m, sources, generation.Settings{}))
		return err
	}
	expect.Error(t, generate(t.Context()), "source 1 has no tokens")
	expect.Error(t, generate(t.Context(), make([]int64, 73)...), "73 tokens", "at most 72")
	expect.Error(t, generate(t.Context(), 40), "40")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expect.ErrorIs(t, generate(cancelled, 4), context.Canceled)
	module.Train(m)
	expect.NoError(t, generate(t.Context(), 4))

	ids := tensor.FromSlice([]int64{4, 5, 6, 7}, 2, 2)
	oneRow := ids.Narrow(0, 0, 1)
	expect.Refused(t, "2 texts, and there are 1", func() { seq2seq.Loss(m, oneRow, nil, ids) })
	classifier := classifiers.Load(t, "testdata/classifier-bart")
	expect.Refused(t, "needs the end token", func() { classifier.Forward(ids, nil, nil) })
}

func TestEachDropoutActsInTrainingAlone(t *testing.T) {
	small := t5.Small()
	small.Vocab, small.Width, small.Hidden, small.Layers = 10, 8, 8, 1
	models := []seq2seq.Model{t5.New(small)}
	for i := range 5 {
		c := writers.Load(t, "testdata/text-bart").(*bart.Model).Config
		var rates [5]float64
		rates[i] = 0.5
		c.Dropout, c.AttentionDropout, c.ActivationDropout, c.Std = rates[0], rates[1], rates[2], 0.5
		c.EncoderLayerDrop, c.DecoderLayerDrop = rates[3], rates[4]
		models = append(models, bart.New(c))
	}
	ids := tensor.FromSlice([]int64{4, 5, 6, 7}, 1, 4)
	for i, m := range models {
		losses := func() int {
			seen := map[float64]bool{}
			for range 30 {
				seen[seq2seq.Loss(m, ids, nil, ids).Item()] = true
			}
			return len(seen)
		}
		inTraining := losses()
		if module.Eval(m); inTraining == 1 || losses() != 1 {
			t.Errorf("model %d has %d losses in training, and %d in eval mode", i, inTraining, losses())
		}
	}
}

func TestBARTTakesANewHead(t *testing.T) {
	m, err := pretrained.Load[heads.Classifier](t.Context(), "testdata/text-bart",
		pretrained.NewHead("no", "yes"))
	expect.NoError(t, err)
	folder, ids := t.TempDir(), tensor.FromSlice([]int64{4, 5, 2}, 1, 3)
	expect.NoError(t, pretrained.Save(folder, m, nil))
	if got := classifiers.Load(t, folder).Forward(ids, nil, nil); !got.Equal(m.Forward(ids, nil, nil)) {
		t.Errorf("the saved classifier gives %v", got)
	}
}
