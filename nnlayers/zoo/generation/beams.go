package generation

import (
	"cmp"
	"math"
	"slices"
)

// A search follows the most probable texts of each prompt, as transformers' beam search does.
type search struct {
	*Settings
	// finished holds each prompt's best ended texts, best first, with the length penalty applied.
	finished [][]text
}

func newSearch(s *Settings, prompts int) *search { return &search{s, make([][]text, prompts)} }

// A candidate is a beam and one more token.
type candidate struct {
	beam, id int
	score    float64
	rank     float64 // the score, plus noise when sampling
}

// advance makes each prompt's beams, which stand together in texts, a token longer.
func (s *search) advance(
	texts []text, scores [][]float32, yield func(Token, error) bool,
) (next step, err error) {
	var candidates []candidate
	for i, t := range texts {
		logSoftmax(scores[i])
		if err := s.adjust(t, scores[i]); err != nil {
			return step{}, err
		}
		candidates = append(candidates, s.candidates(i, t, scores[i])...)
		if i+1 < len(texts) && texts[i+1].row == t.row {
			continue
		}
		open := s.extend(texts, candidates)
		candidates = candidates[:0]
		switch {
		case len(open.texts) > 0 && !s.settled(open.texts[0]):
			next.texts, next.from = append(next.texts, open.texts...), append(next.from, open.from...)
		case len(s.finished[t.row]) == 0:
			return step{}, errNoChoice
		default:
			for _, id := range s.finished[t.row][0].written() {
				if !yield(Token{t.row, id}, nil) {
					return step{abandoned: true}, nil
				}
			}
		}
	}
	return next, nil
}

// width is how many candidates leave enough open beams, even if each beam has every end among them.
func (s *search) width() int { return max(2, 1+len(s.Ends)) * s.Beams }

func (s *search) candidates(beam int, t text, scores []float32) (all []candidate) {
	if s.Temperature > 0 && slices.Max(scores) != banned {
		given := slices.Clone(scores)
		for id := range scores {
			scores[id] = banned
		}
		for _, c := range s.choices(given, max(2, 1+len(s.Ends))) {
			scores[c.id] = given[c.id] / float32(s.Temperature)
		}
	}
	if s.Renormalize && slices.Max(scores) != banned {
		logSoftmax(scores)
	}
	ranks := scores
	if s.Temperature > 0 {
		// Taking the best after adding Gumbel noise draws without replacement.
		ranks = slices.Clone(scores)
		chance := s.chance()
		for id, score := range scores {
			if score != banned {
				ranks[id] -= float32(math.Log(chance.ExpFloat64()))
			}
		}
	}
	for _, id := range largest(ranks, s.width()) {
		if scores[id] != banned {
			score, rank := t.score+float64(scores[id]), t.score+float64(ranks[id])
			all = append(all, candidate{beam, id, score, rank})
		}
	}
	return all
}

// extend records the best of one prompt's candidates that end, and returns the best that do not.
func (s *search) extend(texts []text, candidates []candidate) (open step) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.rank, a.rank) })
	for place, c := range candidates[:min(len(candidates), s.width())] {
		t := texts[c.beam]
		t.ids, t.score = append(slices.Clip(t.ids), int64(c.id)), c.score
		switch {
		case !s.ended(t):
			open.add(t, c.beam)
		case place < s.Beams:
			t.score = s.penalized(t.score, len(t.written()))
			finished := append(s.finished[t.row], t)
			slices.SortStableFunc(finished, bestFirst)
			s.finished[t.row] = finished[:min(len(finished), s.Beams)]
		}
	}
	return open.best(s.Beams)
}

func bestFirst(a, b text) int { return cmp.Compare(b.score, a.score) }

// best returns the count texts with the highest scores, best first.
func (s step) best(count int) (kept step) {
	order := make([]int, len(s.texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return bestFirst(s.texts[a], s.texts[b]) })
	for _, i := range order[:min(count, len(order))] {
		kept.add(s.texts[i], int(s.from[i]))
	}
	return kept
}

func (s *search) penalized(score float64, length int) float64 {
	return score / math.Pow(float64(length), s.lengthPenalty())
}

// settled reports whether a prompt's search is over, given its best open beam.
func (s *search) settled(best text) bool {
	finished := s.finished[best.row]
	if len(finished) < s.Beams {
		return false
	}
	length := len(best.written())
	if s.EarlyStopping == WhenImpossible && s.lengthPenalty() > 0 {
		length = best.longest - best.prompt
	}
	return s.EarlyStopping == AtOnce || s.penalized(best.score, length) <= finished[s.Beams-1].score
}

func logSoftmax(scores []float32) {
	best, sum := slices.Max(scores), 0.0
	for _, score := range scores {
		sum += math.Exp(float64(score - best))
	}
	logSum := float32(math.Log(sum))
	for id, score := range scores {
		scores[id] = score - best - logSum
	}
}
