package tasks

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// batches groups the indexes of similar lengths. A batch of several, once padded to its longest,
// has at most budget tokens.
func batches(lengths []int, budget int) [][]int {
	order := make([]int, len(lengths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })
	var all [][]int
	for len(order) > 0 {
		longest, n := lengths[order[0]], 1
		mostPadding := max(longest/4, 4)
		for n < len(order) && (n+1)*longest <= budget && longest-lengths[order[n]] <= mostPadding {
			n++
		}
		all, order = append(all, order[:n]), order[n:]
	}
	return all
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

// A forward maps a batch that is padded on the right to a result with one row for each text.
type forward func(ids, mask, types *tensor.Tensor) *tensor.Tensor

// run returns each encoding's row of f's result, flattened.
func (r *Reading) run(
	ctx context.Context, encodings []tokenizer.Encoding, f forward,
) ([][]float32, error) {
	lengths := make([]int, len(encodings))
	for i, e := range encodings {
		if lengths[i] = len(e.IDs); lengths[i] == 0 {
			return nil, errors.New("a text is empty, and this tokenizer adds no tokens to it")
		}
	}
	results := make([][]float32, len(encodings))
	for _, batch := range batches(lengths, r.BatchTokens) {
		b := r.tokenizer.Pad(pick(encodings, batch), tokenizer.Padding{Side: tokenizer.Right})
		rows, err := infer(ctx, r.device, func(in ...*tensor.Tensor) *tensor.Tensor {
			return f(in[0], in[1], in[2])
		}, b.IDs, b.Mask, b.TypeIDs)
		if err != nil {
			return nil, err
		}
		for row, i := range batch {
			results[i] = rows[row]
		}
	}
	return results, nil
}

// runGroups is run for inputs that have several encodings each, which share the batches.
func (r *Reading) runGroups(
	ctx context.Context, groups [][]tokenizer.Encoding, f forward,
) ([][][]float32, error) {
	rows, err := r.run(ctx, slices.Concat(groups...), f)
	if err != nil {
		return nil, err
	}
	return convert(groups, func(group []tokenizer.Encoding) (own [][]float32) {
		own, rows = rows[:len(group)], rows[len(group):]
		return own
	}), nil
}

var errNotFinite = errors.New("a result is NaN or infinite: the model's weights are damaged, " +
	"or its numbers overflow")

// infer runs f on the device without gradients, and returns the rows of its result.
func infer(
	ctx context.Context, device tensor.Device, f func(...*tensor.Tensor) *tensor.Tensor,
	inputs ...*tensor.Tensor,
) (rows [][]float32, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var values []float32
	err = tensor.Try(func() {
		for i, input := range inputs {
			inputs[i] = input.ToDevice(device)
		}
		result := grad.InferAll(func(in ...*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{f(in...).To(tensor.Float32)}
		}, inputs...)[0]
		values = tensor.ToSlice[float32](result)
		rows = slices.Collect(slices.Chunk(values, len(values)/result.Size(0)))
	})
	notFinite := func(v float32) bool { return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) }
	if slices.ContainsFunc(values, notFinite) {
		return nil, errNotFinite
	}
	return rows, err
}
