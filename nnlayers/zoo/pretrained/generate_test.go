package pretrained_test

import (
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

// scripted predicts the tokens of its script, whatever it is given.
type scripted struct {
	pretrained.LanguageModel
	script []int64
}

func (s *scripted) Step(*tensor.Tensor, *nnlayers.KVCache) *tensor.Tensor {
	next := s.script[:1]
	s.script = s.script[1:]
	return tensor.FromSlice(next).OneHot(320).To(tensor.Float32)
}

func TestGenerateYieldsWholeCharacters(t *testing.T) {
	model, tokenizer := load[pretrained.LanguageModel](t, tiny("gpt2")), loadTokenizer(t, tiny("gpt2"))
	script := tokenizer.Encode("𝄞€<|endoftext|>never")
	for count, want := range map[int][]string{0: nil, 4: {"𝄞"}, 6: {"𝄞", "\ufffd"}, 20: {"𝄞", "€"}} {
		var got []string
		for piece, err := range pretrained.Generate(&scripted{model, script}, tokenizer, "", count, lm.Sampler{}) {
			expect.NoError(t, err)
			got = append(got, piece)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d tokens: got %q, want %q", count, got, want)
		}
	}
}

func TestCompleteStopsEachRowAtItsStopString(t *testing.T) {
	model, tokenizer := load[pretrained.LanguageModel](t, tiny("gpt2")), loadTokenizer(t, tiny("gpt2"))
	// The rows take turns until the first has stopped.
	var script []int64
	for _, letter := range "axbyczwcv" {
		script = append(script, tokenizer.Encode(string(letter))...)
	}
	prompts, settings := []string{"", "A longer one"}, generation.Settings{MaxNew: 6, Stop: []string{"bc"}}
	got := make([]string, 2)
	for piece, err := range pretrained.Complete(t.Context(), &scripted{model, script}, tokenizer, prompts, settings) {
		expect.NoError(t, err)
		got[piece.Row] += piece.Text
	}
	if want := []string{"a", "xyzwcv"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLongPromptEqualsOnePass(t *testing.T) {
	model := load[pretrained.LanguageModel](t, tiny("llama"))
	prompt := tensor.ToSlice[int64](tensor.Factory{DType: tensor.Int64, Generator: tensor.NewGenerator(1)}.RandInt(320, 390))
	all := append(prompt, greedy(t, model, prompt, 10)...)
	want := tensor.ToSlice[int64](model.Forward(tensor.FromSlice(all, 1, 400)).ArgMax(2))[389:399]
	if !slices.Equal(all[390:], want) {
		t.Errorf("got %v, want %v", all[390:], want)
	}
}

func TestGenerateRefusesBeforeAnyToken(t *testing.T) {
	model := load[pretrained.LanguageModel](t, tiny("gpt2"))
	first := func(prompt []int64, count int, sampler lm.Sampler) error {
		for _, err := range pretrained.GenerateIDs(model, prompt, count, sampler) {
			return err
		}
		return nil
	}
	checkError(t, first(make([]int64, 81), 1, lm.Sampler{}), "the prompt has 81 tokens, and the model's context holds 80")
	checkError(t, first(make([]int64, 70), 11, lm.Sampler{}), "at most 10 new ones")
	checkError(t, first(nil, 1, lm.Sampler{}), "no tokens")
	checkError(t, first([]int64{1}, 1, lm.Sampler{Temperature: -1}), "cannot be negative")
	checkError(t, first([]int64{999}, 1, lm.Sampler{}), "999")
}

// bareStep has a Step that leaves dropout on, as a user's own may.
type bareStep struct {
	*gpt2.Model
	Noise *nnlayers.Dropout
}

func (m bareStep) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	return m.Model.Step(ids, cache).Add(m.Noise.Forward(ids.OnesLike().
		To(tensor.Float32).Narrow(1, 0, 1).Expand(-1, m.Config.Vocab).MulScalar(100)))
}

func TestTrainingModeChangesNoText(t *testing.T) {
	model := load[*gpt2.Model](t, tiny("gpt2"))
	greedy := func(model pretrained.LanguageModel) (ids []int64) {
		for id, err := range pretrained.GenerateIDs(model, []int64{1, 2}, 12, lm.Sampler{}) {
			expect.NoError(t, err)
			ids = append(ids, id)
		}
		return ids
	}
	want := greedy(model)
	module.Train(model)
	for _, m := range []pretrained.LanguageModel{model, bareStep{model, nnlayers.NewDropout(0.5)}} {
		if got := greedy(m); !slices.Equal(got, want) || !model.Training() {
			t.Errorf("%T: got %v, want %v and training mode left on", m, got, want)
		}
	}
}
