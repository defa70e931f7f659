package generation_test

import (
	"context"
	"errors"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/tensor"
)

type settings = generation.Settings

// decoder returns a model whose choices depend on the whole prompt, through a sliding and a full layer.
func decoder(c llama.Config) *llama.Model {
	c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads = 30, 700, 8, 8, 2, 2
	f := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}
	model := llama.New(c, nnlayers.WithFactory(f))
	for _, p := range module.Parameters(model) {
		p.Stored().Detach().CopyFrom(f.Randn(p.Stored().Shape()...))
	}
	module.Eval(model)
	return model
}

var windowed = llama.Config{
	Family: "qwen2", Window: 20, LayerTypes: []string{"sliding_attention", "full_attention"},
}

func prompt(length int) []int64 {
	f := tensor.Factory{DType: tensor.Int64, Generator: tensor.NewGenerator(uint64(length))}
	return tensor.ToSlice[int64](f.RandInt(30, length))
}

func collect(t *testing.T, tokens iter.Seq2[generation.Token, error]) [][]int64 {
	t.Helper()
	texts, err := generation.Collect(tokens)
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

// watched is a user's own model: it has the methods of a Decoder and no others.
type watched struct {
	generation.Decoder
	onStep func(ids *tensor.Tensor)
}

func (w watched) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	w.onStep(ids)
	return w.Decoder.Step(ids, cache)
}

func TestEachPromptOfABatchGetsItsOwnTokens(t *testing.T) {
	model := decoder(windowed)
	prompts := [][]int64{prompt(1), prompt(530), prompt(19), prompt(270)}
	for _, s := range []settings{{MaxNew: 8, Ends: []int64{3, 4, 5}}, {MaxNew: 5, Beams: 3, Ends: []int64{6}}} {
		var want [][]int64
		for _, p := range prompts {
			want = append(want, collect(t, generation.Continue(t.Context(), model, [][]int64{p}, s))...)
		}
		for _, m := range []generation.Decoder{model, &watched{model, func(*tensor.Tensor) {}}} {
			if got := collect(t, generation.Continue(t.Context(), m, prompts, s)); !reflect.DeepEqual(got, want) {
				t.Errorf("%T with %d beams: got %v, want %v", m, s.Beams, got, want)
			}
		}
	}
}

func TestAPromptInPiecesEqualsOnePass(t *testing.T) {
	long := llama.Rope{Scaling: "longrope", OriginalContext: 300, Short: []float64{1, 1}, Long: []float64{3, 5}}
	for _, c := range []llama.Config{windowed, {Family: "phi3", Rope: long}} {
		model := decoder(c)
		session := generation.NewSession(model)
		for _, length := range []int{298, 400, 600, 100} {
			s := settings{MaxNew: 4, Filter: func(_ int, ids []int64, scores []float32) {
				want := model.Forward(tensor.FromSlice(ids, 1, len(ids))).At(0, -1).To(tensor.Float32)
				if !tensor.FromSlice(scores).AllClose(want, 1e-5, 1e-5) {
					t.Errorf("%s after %d tokens: got %v, want %v", c.Family, len(ids), scores, want)
				}
			}}
			collect(t, session.Continue(t.Context(), prompt(600)[:length], s))
		}
	}
}

func TestSessionReadsOnlyWhatIsNew(t *testing.T) {
	model, read := decoder(windowed), 0
	session := generation.NewSession(&watched{model, func(ids *tensor.Tensor) { read += ids.Size(1) }})
	turn := func(ids []int64, s settings, wantRead int) []int64 {
		t.Helper()
		read = 0
		got := collect(t, session.Continue(t.Context(), ids, s))[0]
		want := collect(t, generation.Continue(t.Context(), model, [][]int64{ids}, s))[0]
		if !slices.Equal(got, want) || read != wantRead {
			t.Errorf("read %d tokens for %v, want %d for %v", read, got, wantRead, want)
		}
		return slices.Concat(ids, got)
	}
	text := turn(prompt(40), settings{MaxNew: 3}, 40+2)
	text = turn(append(text, 1, 2), settings{MaxNew: 3, Beams: 2}, 1+2+2)
	turn(text[:30], settings{MaxNew: 1}, 1)
	text[10] = (text[10] + 1) % 30
	turn(text[:30], settings{MaxNew: 1}, 20)
}

func TestCancellingStopsWithinOnePiece(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model, steps := decoder(windowed), 0
	session := generation.NewSession(&watched{model, func(*tensor.Tensor) { steps++; cancel() }})
	_, err := generation.Collect(session.Continue(ctx, prompt(600), settings{MaxNew: 2}))
	if !errors.Is(err, context.Canceled) || steps != 1 {
		t.Fatalf("got %v after %d steps", err, steps)
	}
	got := collect(t, session.Continue(t.Context(), prompt(600), settings{MaxNew: 2}))
	want := collect(t, generation.Continue(t.Context(), model, [][]int64{prompt(600)}, settings{MaxNew: 2}))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("after cancelling, the session gave %v, want %v", got, want)
	}
}

func TestForcedTokensAndTheFilter(t *testing.T) {
	for _, s := range []settings{{}, {Beams: 3}, {Beams: 3, Sampler: generation.Sampler{Temperature: 2}}} {
		s.MaxNew, s.ForceFirst, s.ForceLast, s.SuppressFirst = 3, new(int64(7)), []int64{9}, []int64{7}
		s.Filter = func(row int, ids []int64, scores []float32) {
			if len(ids) == 2 {
				scores[20+row] = 1000
			}
		}
		got := collect(t, generation.Continue(t.Context(), decoder(windowed), [][]int64{{0}, {1}}, s))
		if want := [][]int64{{7, 20, 9}, {7, 21, 9}}; !reflect.DeepEqual(got, want) {
			t.Errorf("%d beams: got %v, want %v", s.Beams, got, want)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	fill := func(value float64) func(int, []int64, []float32) {
		return func(_ int, _ []int64, scores []float32) {
			copy(scores, slices.Repeat([]float32{float32(value)}, len(scores)))
		}
	}
	for _, c := range []struct {
		settings
		want string
	}{
		{settings{MaxNew: -1}, "cannot be negative"},
		{settings{MaxNew: 699}, "row 1: the prompt has 2 tokens and the model's context holds 700"},
		{settings{MaxLength: 2}, "MaxLength allows 2"},
		{settings{Sampler: generation.Sampler{TopP: 2}}, "between 0 and 1"},
		{settings{Stop: []string{"."}}, "need a tokenizer"},
		{settings{ForceFirst: new(int64(30))}, "the forced token 30"},
		{settings{Filter: fill(math.NaN())}, "is NaN"},
		{settings{Filter: fill(math.Inf(-1))}, "ban every token"},
		{settings{Filter: fill(math.Inf(-1)), Beams: 2}, "ban every token"},
	} {
		tokens := generation.Continue(t.Context(), decoder(windowed), [][]int64{{1}, {1, 2}}, c.settings)
		if got, err := generation.Collect(tokens); got != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v and %v, want %q", got, err, c.want)
		}
	}
}
