package tasks

import (
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// An Answer is passage[Start:End], so the offsets are in bytes. It is zero if the passage is blank.
type Answer struct {
	Text  string  `json:"answer"`
	Start int     `json:"start"`
	End   int     `json:"end"`
	Score float64 `json:"score"` // the probability of its start times that of its end
}

// An Answerer finds answers in passages. It reads a long passage in windows, and never cuts a text.
type Answerer struct {
	Reading
	// MaxAnswerTokens bounds an answer before it is widened to whole words. Loading sets it to 15.
	MaxAnswerTokens int

	model *heads.QuestionAnswerer
}

// LoadAnswerer loads a model for extractive question answering.
func LoadAnswerer(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Answerer, error) {
	return load(ctx, source{name, options}, newAnswerer)
}

func newAnswerer(ctx context.Context, s source, m *heads.QuestionAnswerer) (*Answerer, error) {
	r, err := s.reading(ctx, m, m.Body.MaxLength())
	if err != nil {
		return nil, err
	}
	return &Answerer{Reading: r, MaxAnswerTokens: 15, model: m}, nil
}

// Answer returns the likeliest answer for each pair of a question and a passage. If the passage
// holds none, its score is low.
func (a *Answerer) Answer(ctx context.Context, pairs []Pair) ([]Answer, error) {
	if a.MaxAnswerTokens < 1 {
		return nil, fmt.Errorf("MaxAnswerTokens is %d, and must be at least 1", a.MaxAnswerTokens)
	}
	windows, err := eachInput(ctx, pairs, a.cover)
	if err != nil {
		return nil, err
	}
	logits, err := a.runGroups(ctx, windows, func(ids, mask, types *tensor.Tensor) *tensor.Tensor {
		start, end := a.model.Forward(ids, mask, types)
		return tensor.Stack(2, start, end)
	})
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(pairs))
	for i, pair := range pairs {
		answers[i] = a.best(pair.Second, windows[i], logits[i])
	}
	return answers, nil
}

// usualWindow is the length on which models for SQuAD are trained.
const usualWindow = 384

func (a *Answerer) cover(p Pair) ([]tokenizer.Encoding, error) {
	if err := checkUTF8(p.First, p.Second); err != nil {
		return nil, err
	}
	options := tokenizer.Options{Untrusted: !a.TrustSpecialTokens}
	question, err := a.tokenizer.Tokenize(tokenizer.Pair(p.First, ""), options)
	if err != nil {
		return nil, err
	}
	taken := len(question.IDs)
	if taken >= a.MaxTokens {
		return nil, fmt.Errorf("the question has %d tokens, and the limit with the passage is %d; "+
			"it comes first in the pair, and is never cut", taken, a.MaxTokens)
	}
	limit := min(a.MaxTokens, max(usualWindow, 2*taken))
	return a.windows(tokenizer.Pair(p.First, p.Second), tokenizer.OnlySecond, limit, overlap(limit-taken))
}

// best takes the logits [length, 2] of each window.
func (a *Answerer) best(passage string, windows []tokenizer.Encoding, logits [][]float32) Answer {
	var first, last int // words
	score := -1.0
	for w, e := range windows {
		tokens := tokensOf(e, 1)
		starts, ends := shares(e, tokens, logits[w]), shares(e, tokens, logits[w][1:])
		for i := range tokens {
			for j := i; j < len(tokens) && j-i < a.MaxAnswerTokens; j++ {
				if p := starts[i] * ends[j]; p > score {
					first, last, score = e.Words[tokens[i]], e.Words[tokens[j]], p
				}
			}
		}
	}
	if score < 0 {
		return Answer{}
	}
	s := tokenizer.Span{Start: len(passage)}
	for _, e := range windows { // a word may go on in another window
		for _, i := range tokensOf(e, 1) {
			if first <= e.Words[i] && e.Words[i] <= last {
				s.Start, s.End = min(s.Start, e.Offsets[i].Start), max(s.End, e.Offsets[i].End)
			}
		}
	}
	s = trimmed(passage, s)
	return Answer{passage[s.Start:s.End], s.Start, s.End, score}
}

// shares returns the probabilities of the tokens, whose logits are every other value. They compete
// with the opening token, at which a model points when it finds no answer.
func shares(e tokenizer.Encoding, tokens []int, logits []float32) []float64 {
	if len(tokens) == 0 {
		return nil
	}
	candidates := convert(tokens, func(i int) float32 { return logits[2*i] })
	if e.Special[0] {
		candidates = append(candidates, logits[0])
	}
	return softmax(candidates)[:len(tokens)]
}
