package finetune

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// poolBatches is how many batches are sorted by length together. With more there is less padding,
// and with fewer the batches differ more from epoch to epoch.
const poolBatches = 128

func ceilDiv(a, b int) int { return (a-1)/b + 1 }

// epochBatches deals the examples into batches of similar lengths, in a random order. Their sizes
// differ by one at most, so that no step rests on a few examples.
func epochBatches(examples []example, indices []int, size int, random *rand.Rand) [][]int {
	indices = slices.Clone(indices)
	shuffle(indices, random)
	batches := evenly(indices, ceilDiv(len(indices), size))
	start := 0
	for _, pool := range evenly(batches, ceilDiv(len(batches), poolBatches)) {
		end := start
		for _, batch := range pool {
			end += len(batch)
		}
		sortByLength(examples, indices[start:end]) // the batches are views of it
		start = end
	}
	shuffle(batches, random)
	return batches
}

func evenly[T any](s []T, count int) [][]T {
	pieces := make([][]T, count)
	for i := range pieces {
		pieces[i] = s[i*len(s)/count : (i+1)*len(s)/count]
	}
	return pieces
}

func sortByLength(examples []example, indices []int) {
	slices.SortStableFunc(indices, func(a, b int) int {
		return cmp.Compare(examples[a].tokens, examples[b].tokens)
	})
}

// passCost is the fixed cost of a pass through a model, in tokens.
const passCost = 96

// parts divides a batch that is sorted by length into passes of at most limit tokens, padding
// included. It also divides it where padding would cost more than another pass.
func parts(examples []example, batch []int, limit int) [][]int {
	var all [][]int
	start := 0
	for i := 1; i < len(batch); i++ {
		length, before := examples[batch[i]].tokens, examples[batch[i-1]].tokens
		if (i-start+1)*length > limit || (i-start)*(length-before) > passCost {
			all, start = append(all, batch[start:i]), i
		}
	}
	return append(all, batch[start:])
}
