package t5

import (
	"math"

	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// bias returns what is added to the scores of ids that follow seen tokens, [1, heads, queries, keys].
// bucket takes how far a key is after its query.
func (s *Stack) bias(
	c Config, ids *tensor.Tensor, seen int, bucket func(ahead int) int,
) *tensor.Tensor {
	rows := blocks.Buckets(ids, seen, max(c.MaxDistance, c.Buckets), bucket)
	return s.Blocks[0].Branches[0].Self.Bias.Forward(rows).Permute(0, 3, 1, 2).Contiguous()
}

// twoSidedBucket gives half of the buckets to each direction.
func (c Config) twoSidedBucket(ahead int) int {
	if ahead > 0 {
		return c.Buckets/2 + c.bucket(ahead, c.Buckets/2)
	}
	return c.bucket(-ahead, c.Buckets/2)
}

func (c Config) backwardBucket(ahead int) int { return c.bucket(max(-ahead, 0), c.Buckets) }

// bucket gives half of count buckets to single distances, and the rest to ever wider ranges. It
// rounds to float32 as transformers does, which decides the distances on an edge.
func (c Config) bucket(distance, count int) int {
	exact := count / 2
	if distance < exact {
		return distance
	}
	share := float32(math.Log(float64(float32(distance)/float32(exact)))) /
		float32(math.Log(float64(c.MaxDistance)/float64(exact)))
	return min(exact+int(share*float32(count-exact)), count-1)
}
