package heads_test

import (
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var (
	_ heads.Classifier = (*heads.SequenceClassifier)(nil)

	// maskedFolders hold one model of each family.
	maskedFolders = []string{
		"testdata/bert-masked", "testdata/distilbert-masked", "testdata/xlm-roberta-masked",
		"testdata/mpnet-masked", "testdata/modernbert-masked",
	}
)

func load[M module.Module](t *testing.T, folder string, options ...pretrained.Option) M {
	t.Helper()
	model, err := pretrained.Load[M](t.Context(), folder, options...)
	expect.NoError(t, err)
	return model
}

func saved(t *testing.T, model module.Module) string {
	t.Helper()
	folder := t.TempDir()
	expect.NoError(t, pretrained.Save(folder, model, nil))
	return folder
}

func row(values ...int64) *tensor.Tensor { return tensor.FromSlice(values, 1, len(values)) }

func same(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	if !got.AllClose(want, 1e-5, 1e-5) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func TestPaddingOnEitherSideChangesNothing(t *testing.T) {
	text, padded, mask := row(5, 6, 7), row(9, 9, 5, 6, 7, 9), row(0, 0, 1, 1, 1, 0)
	for _, folder := range maskedFolders {
		body := load[*heads.MaskedLM](t, folder).Body
		same(t, folder, body.Forward(padded, mask, nil).Slice(1, 2, 5), body.Forward(text, nil, nil))

		classifier := heads.NewSequenceClassifier(body.(heads.Summarizer), []string{"a", "b"})
		module.Eval(classifier)
		same(t, folder, classifier.Forward(padded, mask, nil), classifier.Forward(text, nil, nil))

		answerer := heads.NewQuestionAnswerer(body)
		module.Eval(answerer)
		at := func(position int64) *tensor.Tensor { return tensor.FromSlice([]int64{position}, 1) }
		same(t, folder, answerer.Loss(padded, mask, nil, at(3), at(5)),
			answerer.Loss(text, nil, nil, at(1), at(3)))
	}
}

// checkFresh holds that a new head keeps the body, gives every parameter a gradient, and is saved.
func checkFresh[M module.Module](t *testing.T, loss func(M) *tensor.Tensor, labels ...string) {
	for _, folder := range append(maskedFolders, "../bert/testdata/bert") {
		model := load[M](t, folder, pretrained.NewHead(labels...))
		body := load[heads.Encoder](t, folder)
		same(t, folder, load[heads.Encoder](t, saved(t, model)).Forward(row(5, 6), nil, nil),
			body.Forward(row(5, 6), nil, nil))
		same(t, folder, loss(load[M](t, saved(t, model))), loss(model))
		module.Train(model)
		expect.NoError(t, grad.Backward(loss(model)))
		for key, p := range module.Parameters(model) {
			if p.Grad() == nil || p.Stored().IsNaN().Any().Item() != 0 {
				t.Errorf("%s: %s of a %T does not train", folder, key, model)
			}
		}
	}
}

func TestEachHeadStartsFreshOnEachFamily(t *testing.T) {
	ids, one := row(5, 6, 7), tensor.FromSlice([]int64{1}, 1)
	checkFresh(t, func(m *heads.SequenceClassifier) *tensor.Tensor {
		return m.Loss(ids, nil, nil, one)
	}, "a", "b", "c")
	checkFresh(t, func(m *heads.TokenClassifier) *tensor.Tensor {
		return m.Loss(ids, nil, nil, row(0, 1, heads.Ignored))
	}, "a", "b")
	checkFresh(t, func(m *heads.QuestionAnswerer) *tensor.Tensor {
		return m.Loss(ids, nil, nil, one, one)
	})
	checkFresh(t, func(m *heads.MaskedLM) *tensor.Tensor { return m.Loss(ids, nil, nil, ids) })
}

func TestNewClassifierKeepsThePooler(t *testing.T) {
	const folder = "../bert/testdata/bert"
	classifier := load[*heads.SequenceClassifier](t, folder, pretrained.NewHead("a", "b"))
	body, ids := load[*bert.Model](t, folder), row(5, 6)
	same(t, "pooled", classifier.Body.Summarize(ids, nil, nil), body.Pool(body.Forward(ids, nil, nil)))
}

func TestClassesAreSaved(t *testing.T) {
	model := load[*heads.SequenceClassifier](t, "testdata/roberta-multilabel")
	model.Labels[1] = "renamed"
	got := load[heads.Classifier](t, saved(t, model)).Classes()
	if !slices.Equal(got.Labels, []string{"a", "renamed", "c"}) || got.Problem != heads.MultiLabel {
		t.Errorf("the classes are %+v", got)
	}
}

func TestClassifierSavedOverAnEmbeddingModelLoadsAsAClassifier(t *testing.T) {
	folder := saved(t, load[module.Module](t, "../sentence/testdata/dense"))
	classifier := load[*heads.SequenceClassifier](t, folder, pretrained.NewHead("a", "b"))
	expect.NoError(t, pretrained.Save(folder, classifier, nil))
	if model, ok := load[module.Module](t, folder).(heads.Classifier); !ok {
		t.Errorf("it is a %T", model)
	}
}

func TestScores(t *testing.T) {
	logits, two := tensor.FromSlice([]float32{0, float32(math.Log(3))}, 1, 2), []string{"a", "b"}
	for problem, want := range map[heads.Problem][]float32{
		"": {0.25, 0.75}, heads.MultiLabel: {0.5, 0.75}, heads.Regression: {0, float32(math.Log(3))},
	} {
		classes := heads.Classes{Labels: two, Problem: problem}
		same(t, string(problem), classes.Scores(logits), tensor.FromSlice(want, 1, 2))
	}
	expect.Values(t, heads.Classes{Labels: two[:1]}.Scores(tensor.Zeros(1, 1)), 0.5)
}

func TestLossRefusesWhatWouldTrainWrongly(t *testing.T) {
	two := heads.Classes{Labels: []string{"a", "b"}}
	expect.Refused(t, "float targets need a Problem", func() {
		two.Loss(tensor.Zeros(1, 2), tensor.Ones(1, 2))
	})
	one := heads.Classes{Labels: []string{"a"}, Problem: heads.SingleLabel}
	expect.Refused(t, "a choice among one label", func() { one.Loss(tensor.Zeros(1, 1), row(0)) })
}

func TestBatchWithNoTargetHasNoLoss(t *testing.T) {
	model := load[*heads.MaskedLM](t, "testdata/bert-masked")
	loss := model.Loss(row(5, 6), row(1, 0), nil, row(heads.Ignored, 6))
	expect.Values(t, loss, 0)
	expect.NoError(t, grad.Backward(loss))
}

func TestDecoderStaysTiedUnlessItsCopyDiffers(t *testing.T) {
	model := load[*heads.MaskedLM](t, "testdata/bert-masked")
	if model.Head.Out.Weight != model.Body.Words().Weight {
		t.Fatal("the decoder is not tied")
	}
	folder := saved(t, model)
	weights, err := state.Read(folder)
	expect.NoError(t, err)
	weights["cls.predictions.decoder.weight"] = tensor.Zeros(20, 8)
	weights["cls.predictions.decoder.bias"] = tensor.Ones(20)
	expect.NoError(t, state.Write(folder+"/model.safetensors", weights))
	for range 2 { // the second time, from what Save wrote
		model = load[*heads.MaskedLM](t, folder)
		same(t, "logits", model.Forward(row(5), nil, nil), tensor.Ones(1, 1, 20))
		folder = saved(t, model)
	}
}
