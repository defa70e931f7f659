package blocks

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// Buckets returns [1, queries, keys]: the bucket of how far each key is ahead of each of ids, which
// follow seen tokens. The bucket is the same for all distances from limit on.
func Buckets(ids *tensor.Tensor, seen, limit int, bucket func(ahead int) int) *tensor.Tensor {
	if !grad.Traced(ids) { // an export needs one table for all lengths
		limit = min(limit, seen+ids.Size(1))
	}
	table := make([]int64, 2*limit+1)
	for i := range table {
		table[i] = int64(bucket(i - limit))
	}
	queries := CountFrom(seen, ids)
	keys := queries.Factory().Arange(0, float64(seen+ids.Size(1)), 1)
	rows := keys.AddScalar(float64(limit)).Sub(queries.Unsqueeze(1)).Clamp(0, float64(2*limit))
	return tensor.FromSlice(table).ToDevice(ids.Device()).Gather(0, rows.Flatten(0, 1)).
		Reshape(1, ids.Size(1), -1)
}
