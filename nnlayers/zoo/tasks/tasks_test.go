package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/images"
)

var tiny = pretrained.FromFS(os.DirFS("testdata"))

func apart[T any](a, b T) float64 {
	return distance(decode[any](must(json.Marshal(a))), decode[any](must(json.Marshal(b))))
}

func TestResultsDoNotDependOnTheBatchOrTheGoroutine(t *testing.T) {
	texts := []string{"a b c", "", "an owl [MASK] it", "a fox ran up a hill, to a den", "[MASK] b", "ab"}
	for _, name := range []string{"classifier", "entities", "masked", "t5"} {
		p := must(LoadPredictor(t.Context(), name, tiny))
		together := must(p.Predict(t.Context(), texts))
		var group sync.WaitGroup
		for i := range texts {
			group.Go(func() {
				if alone := must(p.Predict(t.Context(), texts[i:i+1]))[0]; apart(alone, together[i]) > 1e-5 {
					t.Errorf("%s, %q: %v alone and %v in a batch", name, texts[i], alone, together[i])
				}
			})
		}
		group.Wait()
		if none := must(p.Predict(t.Context(), nil)); len(none) != 0 {
			t.Errorf("%s: no inputs gave %v", name, none)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := p.Predict(cancelled, texts)
		expect.ErrorIs(t, err, context.Canceled)
		_, err = p.Predict(t.Context(), []string{"[MASK]", "caf\xe9"})
		expect.ErrorIs(t, err, ErrNotUTF8, "inputs[1]")
	}
}

func TestBatchesHoldEachInputOnceWithinTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lengths := convert(make([]int, 300), func(int) int { return 1 + random.IntN(120) })
	all := batches(lengths, 100)
	for _, batch := range all {
		if longest := slices.Max(pick(lengths, batch)); len(batch) > 1 && len(batch)*longest > 100 {
			t.Errorf("a batch has the lengths %v", pick(lengths, batch))
		}
	}
	indexes := slices.Sorted(slices.Values(slices.Concat(all...)))
	if len(indexes) != 300 || len(slices.Compact(indexes)) != 300 || len(all) == 300 {
		t.Errorf("%d batches hold %v", len(all), indexes)
	}
}

func TestLongTextsAreCutOnlyOnRequest(t *testing.T) {
	ctx, long := t.Context(), strings.Repeat("a ", 46)+strings.Repeat("b ", 5000)
	e := must(LoadEmbedder(ctx, "masked", tiny))
	for _, e.Prompt = range []string{"", "a "} {
		e.Truncate = false
		_, err := e.Embed(ctx, []string{"a", long})
		expect.Error(t, err, "inputs[1]", "the limit is 48", "Truncate")
		e.Truncate = true
		if v := must(e.Embed(ctx, []string{long, long[:92-len(e.Prompt)]})); apart(v[0], v[1]) > 1e-5 {
			t.Errorf("cut: %v, and its start: %v", v[0], v[1])
		}
	}
	_, err := must(LoadClassifier(ctx, "reranker", tiny)).Rerank(ctx, "a", []string{long})
	if cause, ok := errors.AsType[*LengthError](err); !ok || *cause != (LengthError{5050, 48}) {
		t.Errorf("got %v", err)
	}
	_, err = must(LoadAnswerer(ctx, "answers", tiny)).Answer(ctx, []Pair{{long, "a"}})
	expect.Error(t, err, "the question has 5049 tokens")
	f := must(LoadFiller(ctx, "masked", tiny))
	f.Truncate = true
	_, err = f.Fill(ctx, []string{long + "[MASK]"})
	expect.Error(t, err, "48 tokens that the model reads need one [MASK]")
}

func TestSpecialTokensInATextAreText(t *testing.T) {
	ctx := t.Context()
	p := must(LoadPredictor(ctx, "masked", tiny))
	for _, rest := range []string{" a", " [MASK]"} {
		for _, trust := range []bool{false, true} {
			p.Reading.TrustSpecialTokens = trust
			got := must(p.Predict(ctx, []string{"[SEP]" + rest, "[ sep ]" + rest}))
			if same := apart(got[0], got[1]) < 1e-5; same == trust {
				t.Errorf("with trust %v: %v", trust, got)
			}
		}
	}
}

func TestTypesReachTheModelOnlyIfTheTokenizerListsThem(t *testing.T) {
	ctx, passages := t.Context(), []string{"c d e"}
	c := must(LoadClassifier(ctx, "reranker", tiny))
	ids, _ := c.tokenizer.EncodePair("a b", passages[0])
	untyped := c.model.Forward(tensor.FromSlice(ids, 1, -1), nil, nil).Sigmoid().Item()
	for config, listed := range map[string]bool{
		`{}`:                                   true,
		`{"model_input_names": ["input_ids"]}`: false,
		`{"tokenizer_class": "DistilBertTokenizerFast"}`:                                    false,
		`{"tokenizer_class": "PreTrainedTokenizerFast"}`:                                    false,
		`{"tokenizer_class": "TokenizersBackend", "model_input_names": ["token_type_ids"]}`: true,
	} {
		folder := t.TempDir()
		expect.NoError(t, os.CopyFS(folder, os.DirFS("testdata/reranker")))
		expect.NoError(t, os.WriteFile(folder+"/tokenizer_config.json", []byte(config), 0o666))
		got := must(must(LoadClassifier(ctx, folder)).Rerank(ctx, "a b", passages))[0]
		if same := math.Abs(got-untyped) < 1e-6; same == listed {
			t.Errorf("with %s the score is %v, and without types %v", config, got, untyped)
		}
	}
}

func TestPromptsFollowTheUse(t *testing.T) {
	ctx, texts := t.Context(), []string{"a b"}
	e := must(LoadEmbedder(ctx, "../sentence/testdata/poolings"))
	query, document := must(e.EmbedQueries(ctx, texts)), must(e.EmbedDocuments(ctx, texts))
	byDefault := must(e.Embed(ctx, texts))
	e.Prompt = ""
	bare := must(e.Embed(ctx, texts))
	if apart(query, byDefault) != 0 || apart(document, bare) != 0 || apart(query, bare) < 1e-3 {
		t.Errorf("query %v, document %v, default %v, bare %v", query, document, byDefault, bare)
	}
}

func TestWindowsLabelEachWordOnce(t *testing.T) {
	f := must(LoadEntityFinder(t.Context(), "entities", tiny))
	f.model.Labels = []string{"B-X", "B-X", "B-X", "B-X", "B-X"} // each word is an entity
	words := strings.Fields(strings.Repeat("a Zoë hippopotamus up ", 30))
	for f.MaxTokens = 3; f.MaxTokens <= 48; f.MaxTokens += 5 {
		entities := must(f.Find(t.Context(), []string{strings.Join(words, "  ")}))[0]
		if got := convert(entities, func(e Entity) string { return e.Text }); !slices.Equal(got, words) {
			t.Errorf("windows of %d tokens gave %q", f.MaxTokens, got)
		}
	}
}

func TestEntitiesFollowTheirMarks(t *testing.T) {
	const text = "a b c d e f g h"
	var words []word
	for i, label := range strings.Fields("B-P I-P B-P E-P S-P O NOUN NOUN") {
		words = append(words, word{tokenizer.Span{Start: max(2*i-1, 0), End: 2*i + 1}, Label{label, float64(i)}})
	}
	want := []Entity{
		{"P", "a b", 0, 3, 0.5}, {"P", "c d", 4, 7, 2.5}, {"P", "e", 8, 9, 4}, {"NOUN", "g h", 12, 15, 6.5},
	}
	if got := entitiesOf(text, words); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestABlankPassageHasNoAnswer(t *testing.T) {
	a := must(LoadAnswerer(t.Context(), "answers", tiny))
	got := must(a.Answer(t.Context(), []Pair{{"who?", ""}, {"", " "}}))
	if !slices.Equal(got, make([]Answer, 2)) {
		t.Errorf("got %v", got)
	}
}

func TestAPromptNearTheEndOfTheContextShortensOnlyItsOwnText(t *testing.T) {
	ctx := t.Context()
	g := must(LoadGenerator(ctx, "../pretrained/testdata/gpt2"))
	g.Settings.MaxNew, g.Settings.Ends, g.Truncate = 6, nil, true
	steps := make([]int, 3)
	g.Settings.Filter = func(input int, _ []int64, _ []float32) { steps[input]++ }
	written := must(g.Generate(ctx, []string{"a", strings.Repeat("word ", 200), "a b"}))
	if !slices.Equal(steps, []int{6, 1, 6}) || !written[0].Unfinished || !written[1].Unfinished {
		t.Errorf("%v new tokens gave %v", steps, written)
	}
}

func TestImagesInMemoryAndInFiles(t *testing.T) {
	ctx, paths := t.Context(), []string{"testdata/wide.png", "testdata/tall.png"}
	pictures := convert(paths, func(path string) image.Image { return must(images.Open(path)) })
	want := must(must(LoadImageEmbedder(ctx, "vit-classifier", tiny)).EmbedFiles(ctx, paths))
	precise := pretrained.WithFactory(tensor.Factory{DType: tensor.Float64})
	e := must(LoadImageEmbedder(ctx, "vit-classifier", tiny, precise))
	if got := must(e.Embed(ctx, pictures)); apart(got, want) > 1e-4 {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err := must(LoadImageClassifier(ctx, "vit-classifier", tiny)).Classify(ctx, append(pictures, nil))
	expect.Error(t, err, "inputs[2]", "no pixels")
}

func TestTranscribeSpellsWhatWhisperHears(t *testing.T) {
	files := fstest.MapFS{}
	for _, name := range []string{"config.json", "generation_config.json", "preprocessor_config.json", "model.safetensors"} {
		files[name] = &fstest.MapFile{Data: must(os.ReadFile("../whisper/testdata/english/" + name))}
	}
	for _, name := range []string{"tokenizer.json", "tokenizer_config.json"} {
		files[name] = &fstest.MapFile{Data: must(os.ReadFile("testdata/masked/" + name))}
	}
	ctx := t.Context()
	w := must(LoadTranscriber(ctx, ".", pretrained.FromFS(files)))
	samples := make([]float32, w.Rate()*3) // three of this model's windows
	for i := range samples {
		samples[i] = float32(math.Sin(float64(i*i) / 1e5))
	}
	want := strings.TrimSpace(w.tokenizer.DecodeText(must(w.model.Transcribe(ctx, samples, w.Options)).IDs()))
	if got := must(w.Transcribe(ctx, samples)); got.Text != want || want == "" {
		t.Errorf("got %q, want %q", got.Text, want)
	}
	_, err := w.Transcribe(ctx, nil)
	expect.Error(t, err, "no samples")
	_, err = w.TranscribeFiles(ctx, []string{"testdata/wide.png"})
	expect.Error(t, err, "inputs[0]", "wide.png")
}

func TestMisuseIsRefused(t *testing.T) {
	ctx, texts := t.Context(), []string{"a"}
	c := must(LoadClassifier(ctx, "classifier", tiny))
	_, err := c.Rerank(ctx, "a", texts)
	expect.Error(t, err, "a reranker has one label")
	_, err = c.ZeroShot(ctx, texts, Choices{Labels: texts, Template: "It is %s."})
	expect.Error(t, err, "has no {}")
	_, err = must(LoadClassifier(ctx, "reranker", tiny)).ZeroShot(ctx, texts, Choices{Labels: texts})
	expect.Error(t, err, "entailment")
	_, err = LoadEmbedder(ctx, "vit", tiny)
	expect.Error(t, err, "does not embed texts")
	for _, p := range module.Parameters(c.model) {
		expect.NoError(t, p.Set(p.Stored().Detach().FullLike(math.NaN())))
	}
	_, err = c.Classify(ctx, texts)
	expect.ErrorIs(t, err, errNotFinite)
}

func TestCosine(t *testing.T) {
	if got := Cosine([]float32{3, 4}, []float32{-2, 0}); got != -0.6 || Cosine([]float32{0}, []float32{1}) != 0 {
		t.Errorf("got %v", got)
	}
}
