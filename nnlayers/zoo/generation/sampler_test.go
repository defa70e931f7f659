package generation_test

import (
	"math"
	"testing"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

func TestSamplerDrawsInProportion(t *testing.T) {
	logits := tensor.FromSlice([]float32{0.1, 0.4, 0.02, 0.3, 0.18, 0}).Log()
	for _, c := range []struct {
		sampler generation.Sampler
		weights []float64
	}{
		{generation.Sampler{}, []float64{0, 1, 0, 0, 0, 0}},
		{generation.Sampler{Temperature: 1}, []float64{10, 40, 2, 30, 18, 0}},
		{generation.Sampler{Temperature: 0.5}, []float64{100, 1600, 4, 900, 324, 0}},
		{generation.Sampler{Temperature: 1, TopK: 2}, []float64{0, 40, 0, 30, 0, 0}},
		{generation.Sampler{Temperature: 1, TopP: 0.75}, []float64{0, 40, 0, 30, 18, 0}},
		{generation.Sampler{Temperature: 1, MinP: 0.2}, []float64{10, 40, 0, 30, 18, 0}},
		// Top-p counts shares of what top-k left, after the temperature and before min-p.
		{generation.Sampler{Temperature: 1, TopK: 3, TopP: 0.75}, []float64{0, 40, 0, 30, 0, 0}},
		{generation.Sampler{Temperature: 0.5, TopP: 0.75}, []float64{0, 16, 0, 9, 0, 0}},
		{generation.Sampler{Temperature: 1, TopP: 0.75, MinP: 0.4}, []float64{0, 40, 0, 30, 18, 0}},
	} {
		const draws = 4000
		c.sampler.Stream = tensor.NewGenerator(1)
		counts, total := make([]float64, len(c.weights)), tensor.FromSlice(c.weights).Sum().Item()
		for range draws {
			counts[c.sampler.Pick(logits)]++
		}
		for id, weight := range c.weights {
			p := weight / total
			if math.Abs(counts[id]-draws*p) > 4*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("%+v: counts %v, want in proportion to %v", c.sampler, counts, c.weights)
				break
			}
		}
	}
}

func TestTopKOfManyTokens(t *testing.T) {
	stream := tensor.NewGenerator(2)
	logits := tensor.Factory{Generator: stream}.Rand(1000)
	best, _ := logits.TopK(0, 7)
	seen := map[int]bool{}
	for range 200 {
		id := generation.Sampler{Temperature: 1, TopK: 7, Stream: stream}.Pick(logits)
		if seen[id] = true; logits.At(id).Item() < best.At(-1).Item() {
			t.Fatalf("token %d is not among the best", id)
		}
	}
	if len(seen) != 7 {
		t.Errorf("drew %d tokens, want 7", len(seen))
	}
}
