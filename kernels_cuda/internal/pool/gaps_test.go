package pool

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGapsFindTheTightestSpan(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var tree *gaps
	var spans []*span // by address
	for address := range uint64(2000) {
		if i := random.IntN(200); i < len(spans) {
			tree = tree.without(spans[i])
			spans = slices.Delete(spans, i, i+1)
		}
		s := &span{address: address, bytes: random.Int64N(100)}
		tree, spans = tree.with(s), append(spans, s)

		bytes := random.Int64N(110)
		var want *span
		for _, s := range spans {
			if s.bytes >= bytes && (want == nil || s.bytes < want.bytes) {
				want = s
			}
		}
		if got := tree.tightest(bytes); got != want {
			t.Fatalf("for %d bytes got %+v, want %+v", bytes, got, want)
		}
	}
}
