package generation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

var banned = float32(math.Inf(-1))

// A text is a prompt and the tokens that follow it so far.
type text struct {
	ids     []int64
	row     int     // the prompt's place in the batch
	prompt  int     // its length
	longest int     // the length at which the text ends
	score   float64 // in a beam search, the log-probability of the new tokens
}

func (t text) written() []int64 { return t.ids[t.prompt:] }

func (s *Settings) ended(t text) bool {
	return len(t.ids) == t.longest || slices.Contains(s.Ends, t.ids[len(t.ids)-1]) ||
		s.StopWhen != nil && s.StopWhen(t.row, slices.Clip(t.written()))
}

// adjust changes the scores of the token that follows t, by each rule in transformers' order.
func (s *Settings) adjust(t text, scores []float32) error {
	if penalty := float32(cmp.Or(s.RepetitionPenalty, 1)); penalty != 1 {
		penalize(scores, t.ids, penalty)
	}
	for end := s.NoRepeat; s.NoRepeat > 0 && end <= len(t.ids); end++ {
		banCompletion(scores, t.ids, t.ids[end-s.NoRepeat:end])
	}
	for _, run := range s.Banned {
		if len(run) > 1 || len(run) == 1 && !slices.Contains(s.Ends, run[0]) {
			banCompletion(scores, t.ids, run)
		}
	}
	if len(t.written()) < s.MinNew || s.MinNew == 0 && len(t.ids) < s.MinLength {
		ban(scores, s.Ends...)
	}
	if err := s.force(t, scores); err != nil {
		return err
	}
	ban(scores, s.Suppress...)
	first := t.prompt
	if first == 1 && s.ForceFirst != nil {
		first++
	}
	if len(t.ids) == first {
		ban(scores, s.SuppressFirst...)
	}
	if s.Filter != nil {
		s.Filter(t.row, slices.Clip(t.ids), scores)
	}
	return checkScores(scores)
}

func penalize(scores []float32, ids []int64, penalty float32) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		switch {
		case !inVocabulary(id, scores):
		case scores[id] < 0:
			scores[id] *= penalty
		default:
			scores[id] /= penalty
		}
	}
}

// banCompletion bans the last token of run if ids end with the others.
func banCompletion(scores []float32, ids, run []int64) {
	last := len(run) - 1
	if last <= len(ids) && slices.Equal(ids[len(ids)-last:], run[:last]) {
		ban(scores, run[last])
	}
}

func ban(scores []float32, ids ...int64) {
	for _, id := range ids {
		if inVocabulary(id, scores) {
			scores[id] = banned
		}
	}
}

func inVocabulary(id int64, scores []float32) bool { return 0 <= id && id < int64(len(scores)) }

func (s *Settings) force(t text, scores []float32) error {
	var forced []int64
	switch {
	case len(t.ids) == t.longest-1 && len(s.ForceLast) > 0:
		forced = s.ForceLast
	case len(t.ids) == 1 && s.ForceFirst != nil:
		forced = []int64{*s.ForceFirst}
	default:
		return nil
	}
	for id := range scores {
		scores[id] = banned
	}
	for _, id := range forced {
		if !inVocabulary(id, scores) {
			return fmt.Errorf("the forced token %d is not among the model's %d", id, len(scores))
		}
		scores[id] = 0
	}
	return nil
}

func checkScores(scores []float32) error {
	for id, score := range scores {
		if math.IsNaN(float64(score)) {
			return fmt.Errorf("the score of token %d is NaN: "+
				"the model's weights are damaged, or its numbers overflow", id)
		}
	}
	return nil
}
