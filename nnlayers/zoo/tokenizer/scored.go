package tokenizer

import (
	"cmp"
	"slices"
)

// SentencePiece has no list of merges. Any two neighbours merge if together they are a token, and
// the token with the best score comes first.

// byScore returns the ids, the best first.
func byScore(scores []float64) []int32 {
	ids := make([]int32, len(scores))
	for id := range ids {
		ids[id] = int32(id)
	}
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), int(a-b))
	})
	return ids
}

// ranksOf returns the rank of each id. Equal scores have one rank, so that the leftmost wins.
func ranksOf(scores []float64) []int32 {
	ids, ranks := byScore(scores), make([]int32, len(scores))
	for i := 1; i < len(ids); i++ {
		if ranks[ids[i]] = int32(i); scores[ids[i]] == scores[ids[i-1]] {
			ranks[ids[i]] = ranks[ids[i-1]]
		}
	}
	return ranks
}

func (m *bpe) scoredMerge(left, right int32) (merge, bool) {
	a, _ := m.vocab.token(int64(left))
	b, _ := m.vocab.token(int64(right))
	id, ok := m.vocab.id(a + b)
	return merge{m.ranks[id], id}, ok
}
