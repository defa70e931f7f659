package generation

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/strut/strut/tensor"
)

// A Sampler picks the next token from a model's scores. The zero value is greedy.
type Sampler struct {
	// Temperature divides the scores. At 0 the best token always wins.
	Temperature float64
	// TopK, unless 0, leaves only that many of the best tokens to choose from.
	TopK int
	// TopP, unless 0, leaves the fewest of those whose probabilities add up to it.
	TopP float64
	// MinP leaves those that are at least that share as probable as the best.
	MinP float64
	// Stream is the source of chance, or nil for the default generator.
	Stream *tensor.Generator
}

var errNoChoice = errors.New("the settings and the filter ban every token")

// Pick returns a token for the vector logits. It panics with a *tensor.Error if there is none.
func (s Sampler) Pick(logits *tensor.Tensor) int {
	must := func(err error) {
		if err != nil {
			panic(&tensor.Error{Op: "Sampler.Pick", Err: err})
		}
	}
	if logits.Rank() != 1 || logits.Size(0) == 0 {
		must(fmt.Errorf("needs logits [vocab], not %v", logits.Shape()))
	}
	scores := floats(logits)
	must(cmp.Or(s.check(), checkScores(scores)))
	id, err := s.pick(scores)
	must(err)
	return id
}

func floats(t *tensor.Tensor) []float32 {
	return tensor.ToSlice[float32](t.Detach().To(tensor.Float32))
}

func (s Sampler) check() error {
	switch {
	case !(s.Temperature >= 0) || s.TopK < 0:
		return fmt.Errorf("the temperature %v and top-k %d cannot be negative", s.Temperature, s.TopK)
	case !(0 <= s.TopP && s.TopP <= 1 && 0 <= s.MinP && s.MinP <= 1):
		return fmt.Errorf("top-p %v and min-p %v must be between 0 and 1", s.TopP, s.MinP)
	}
	return nil
}

func (s Sampler) chance() *rand.Rand { return rand.New(cmp.Or(s.Stream, tensor.DefaultGenerator())) }

func (s Sampler) pick(scores []float32) (int, error) {
	best := slices.Max(scores)
	switch {
	case best == banned:
		return 0, errNoChoice
	case s.Temperature == 0 || math.IsInf(float64(best), 1):
		return slices.Index(scores, best), nil
	}
	choices := s.choices(scores, 1)
	left := s.chance().Float64() * totalWeight(choices)
	for _, c := range choices {
		if left -= c.weight; left < 0 {
			return c.id, nil
		}
	}
	return slices.Index(scores, best), nil // rounding left a little over
}

// A choice is a token with its probability, as a share of the best token's.
type choice struct {
	id     int
	weight float64
}

func totalWeight(choices []choice) (total float64) {
	for _, c := range choices {
		total += c.weight
	}
	return total
}

// choices returns the tokens that top-k, top-p and min-p leave, which are no fewer than atLeast.
func (s Sampler) choices(scores []float32, atLeast int) []choice {
	lowest, safe := banned, scores[largest(scores, atLeast)[min(atLeast, len(scores))-1]]
	if k := max(s.TopK, atLeast); s.TopK > 0 && k < len(scores) {
		lowest = scores[largest(scores, k)[k-1]]
	}
	var choices []choice
	best := float64(slices.Max(scores))
	for id, score := range scores {
		if score >= lowest && score != banned {
			choices = append(choices, choice{id, math.Exp((float64(score) - best) / s.Temperature)})
		}
	}
	drop := func(lighterThan float64) {
		choices = slices.DeleteFunc(choices, func(c choice) bool {
			return c.weight < lighterThan && scores[c.id] < safe
		})
	}
	if s.TopP == 0 || s.TopP == 1 {
		drop(s.MinP)
		return choices
	}
	// Tokens this light weigh less than 1 - TopP together, so they go without being sorted.
	total := totalWeight(choices)
	drop(max(s.MinP, (1-s.TopP)*total/float64(len(choices))))
	slices.SortFunc(choices, func(a, b choice) int { return cmp.Compare(scores[b.id], scores[a.id]) })
	needed := s.TopP * total
	for i, c := range choices {
		if needed -= c.weight; needed <= 0 && i+1 >= atLeast {
			return choices[:i+1]
		}
	}
	return choices
}

// largest returns the places of the k largest scores, best first. It sorts only those that beat the
// k best so far, a few at a time.
func largest(scores []float32, k int) []int {
	k = min(k, len(scores))
	places, bar := make([]int, 0, 2*k), banned
	keepBest := func() {
		slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		places, bar = places[:k], scores[places[k-1]]
	}
	for i, score := range scores {
		if score > bar || len(places) < k {
			if places = append(places, i); len(places) == 2*k {
				keepBest()
			}
		}
	}
	keepBest()
	return places
}
