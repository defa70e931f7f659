package data

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Weighted fills each epoch with examples drawn with replacement, each in proportion to its
// weight. There is one weight for each example, not for each class. It implies [Shuffle].
func Weighted(weights []float64) Option {
	weights = append([]float64{}, weights...)
	return func(o *options) { o.weights, o.shuffle = weights, true }
}

func checkWeights(weights []float64, examples int) error {
	if len(weights) != examples {
		return fmt.Errorf("got %d weights for %d examples; give each example its own, "+
			"such as 1 over the size of its class", len(weights), examples)
	}
	if bad := slices.IndexFunc(weights, func(w float64) bool { return !(w >= 0) }); bad >= 0 {
		return fmt.Errorf("example %d has the weight %v", bad, weights[bad])
	}
	if sum := floats.Sum(weights); sum == 0 || math.IsInf(sum, 0) {
		return fmt.Errorf("the weights add up to %v", sum)
	}
	return nil
}

func drawWeighted(order []int, weights []float64, random *rand.Rand) {
	sums := make([]float64, len(weights))
	total := 0.0
	for i, w := range weights { // in order, so that every processor rounds alike
		total += w
		sums[i] = total
	}
	for i := range order {
		at := random.Float64()
		order[i] = sort.Search(len(sums), func(j int) bool { return sums[j]/total > at })
	}
}
