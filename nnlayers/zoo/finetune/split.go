package finetune

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

type digest = [sha256.Size]byte

func digestOf(format string, args ...any) digest {
	return sha256.Sum256(fmt.Appendf(nil, format, args...))
}

// textDigest is the same for texts that differ only in case and spacing, or in their order.
func textDigest(texts ...string) digest {
	var plain []string
	for _, text := range texts {
		words := strings.Fields(strings.ToLower(norm.NFC.String(text)))
		plain = append(plain, strings.Join(words, " "))
	}
	return digestOf("%q", slices.Sorted(slices.Values(plain)))
}

// defaultHoldOut is a twentieth, but at most 1,000 examples, and up to a fifth to reach 100.
func defaultHoldOut(examples int) float64 {
	n := float64(examples)
	return min(max(0.05, 100/n), 0.2, 1000/n)
}

// split holds out about that share of each class. Duplicates stay on one side, and every class
// keeps an example to train on.
func split(examples []example, share float64, seed uint64) (training, heldOut []int) {
	var groups [][]int // of duplicates
	groupOf, left := map[digest]int{}, map[int]int{}
	for i, e := range examples {
		if _, seen := groupOf[e.content]; !seen {
			groupOf[e.content], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[e.content]] = append(groups[groupOf[e.content]], i)
		left[e.class]++
	}
	classOf := func(group []int) int { return examples[group[0]].class }
	shuffle(groups, rand.New(rand.NewPCG(seed, math.MaxUint64)))
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(classOf(a), classOf(b)) })

	// owed carries over from class to class, so that classes too small for a whole example each
	// still give their share together.
	owed := 0.0
	for _, group := range groups {
		size, taken := float64(len(group)), map[int]int{}
		owed += share * size
		spare := true
		for _, i := range group {
			class := examples[i].class
			taken[class]++
			spare = spare && taken[class] < left[class]
		}
		if !spare || owed < size/2 {
			training = append(training, group...)
			continue
		}
		heldOut, owed = append(heldOut, group...), owed-size
		for class, count := range taken {
			left[class] -= count
		}
	}
	return training, heldOut
}

func shuffle[T any](s []T, random *rand.Rand) {
	random.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}
