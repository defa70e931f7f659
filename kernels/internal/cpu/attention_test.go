package cpu

import (
	"math"
	"runtime"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// heads has dense rows with gaps between them, and either the heads or the
// positions on the outside.
func (r trial) heads(dtype prim.DType, shape ...int) prim.View {
	heads, positions, pitch := shape[1], shape[2], shape[3]+r.IntN(3)
	image := heads * positions * pitch
	strides := pick(r, []int{image, positions * pitch, pitch, 1},
		[]int{image, pitch, heads * pitch, 1})
	return r.filled(prim.NewLayout(shape, strides, r.IntN(3)), dtype)
}

func (r trial) attention(
	batch, keyHeads, group, queries, keys, width, valueWidth int,
) prim.Attention {
	heads := keyHeads * group
	scores := []int{batch, heads, queries, keys}
	dtype := pick(r, prim.Float32, prim.Float32, prim.BFloat16, prim.Float16)
	op := prim.Attention{
		Query: r.heads(dtype, batch, heads, queries, width), Key: r.heads(dtype, batch, keyHeads, keys, width),
		Value: r.heads(dtype, batch, keyHeads, keys, valueWidth),
		Out:   r.heads(dtype, batch, heads, queries, valueWidth),
		Stats: r.contiguous([]int{batch, heads, queries, 2}, prim.Float32),
		Scale: 0.25 / math.Sqrt(float64(width)), Diagonal: pick(r, keys, 0, keys-queries),
		Dropout: pick(r, nil, nil,
			&prim.Draw{Distribution: prim.Bernoulli, Key: r.Uint64(), Block: 7, A: 0.8, B: 1.25}),
	}
	switch r.IntN(4) {
	case 0:
		op.Mask = r.source(scores, prim.Bool)
	case 1:
		op.Mask = r.spoil(r.source(scores, prim.Float32), math.Inf(-1))
	}
	return op
}

// naiveWeights returns one query's probabilities, or zeros if it sees no key.
func naiveWeights(op prim.Attention, batch, head, query int) []float64 {
	weights, total := make([]float64, op.Key.Shape[2]), 0.0
	for key := range min(len(weights), query+op.Diagonal+1) {
		score := 0.0
		for c := range op.Key.Shape[3] {
			score += op.Scale * get(op.Query, batch, head, query, c) * get(op.Key, batch, head*op.Key.Shape[1]/op.Query.Shape[1], key, c)
		}
		weights[key] = math.Exp(score)
		if op.Mask.Present() && op.Mask.DType == prim.Bool {
			weights[key] *= get(op.Mask, batch, head, query, key)
		} else if op.Mask.Present() {
			weights[key] *= math.Exp(get(op.Mask, batch, head, query, key))
		}
		total += weights[key]
	}
	for key := 0; key < len(weights) && total > 0; key++ {
		weights[key] /= total
	}
	return weights
}

// checkAttention compares both kernels with float64 sums. The gradients are split in
// another way on many cores.
func checkAttention(r trial, op prim.Attention) {
	r.Helper()
	q, k, v, dOut := op.Query, op.Key, op.Value, r.heads(op.Out.DType, op.Out.Shape...)
	kept := Backend.temporary(prim.RowMajor(q.Shape[0], q.Shape[1], q.Shape[2], k.Shape[2]),
		prim.Float32)
	if Backend.Fill(kept, prim.Number(1)); op.Dropout != nil {
		Backend.Random(kept, *op.Dropout)
	}
	sums := func(like prim.View) prim.View {
		total := Backend.temporary(like.RowMajor(), prim.Float64)
		Backend.Fill(total, prim.Scalar{})
		return total
	}
	add := func(total prim.View, term float64, index ...int) {
		*element[float64](total.Memory.Host, place(total, index)) += term
	}
	wantOut, wantQ, wantK, wantV := sums(op.Out), sums(q), sums(k), sums(v)
	eachIndex(q.Shape[:3], func(i []int) {
		batch, head, shared, query := i[0], i[1], i[1]*k.Shape[1]/q.Shape[1], i[2]
		weights, dWeights, mean := naiveWeights(op, batch, head, query), make([]float64, k.Shape[2]), 0.0
		for key, weight := range weights {
			gain := get(kept, batch, head, query, key)
			for c := range v.Shape[3] {
				value, g := get(v, batch, shared, key, c), get(dOut, batch, head, query, c)
				add(wantOut, weight*gain*value, batch, head, query, c)
				add(wantV, weight*gain*g, batch, shared, key, c)
				dWeights[key] += gain * g * value
			}
			mean += weight * dWeights[key]
		}
		for key, weight := range weights {
			dScore := op.Scale * weight * (dWeights[key] - mean)
			for c := range k.Shape[3] {
				add(wantQ, dScore*get(k, batch, shared, key, c), batch, head, query, c)
				add(wantK, dScore*get(q, batch, head, query, c), batch, shared, key, c)
			}
		}
	})

	slack := 10.0
	if q.DType.IsHalf() { // rounded once
		slack = 1
	}
	from := func(want prim.View) func([]int) float64 {
		return func(i []int) float64 { return get(want, i...) }
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(pick(r, 1, 16)))
	r.expect(op.Out, slack, from(wantOut), func() { Backend.Attention(op) })
	d := [3]prim.View{
		r.heads(q.DType, q.Shape...), r.heads(q.DType, k.Shape...), r.heads(q.DType, v.Shape...),
	}
	for i, want := range []prim.View{wantQ, wantK, wantV} {
		r.expect(d[i], slack, from(want), func() {
			Backend.AttentionGrad(op, d[0], d[1], d[2], dOut)
		})
	}
}

// The widths lie on both sides of each path's vectors and panels.
func TestAttention(t *testing.T) {
	forTrials(t, 60, func(r trial) {
		queries, keys := pick(r, 1, 4, 5, 13, 25), pick(r, 1, 6, 16, 35, 70)
		checkAttention(r, r.attention(1+r.IntN(2), 1+r.IntN(2), pick(r, 1, 1, 2), queries, keys, pick(r, 1, 9, 16, 70), pick(r, 1, 8, 19, 64, 80)))
	})
}

func TestDecodingWithGroupedHeads(t *testing.T) {
	forTrials(t, 24, func(r trial) {
		group, keys := pick(r, 3, 4, 7, 9), pick(r, 2, 40, 270)
		checkAttention(r, r.attention(1+r.IntN(2), 2, group, 1, keys, pick(r, 16, 19), pick(r, 8, 19)))
	})
}

func TestAttentionInManyBlocks(t *testing.T) {
	forTrials(t, 16, func(r trial) {
		size := [][2]int{{3, 530}, {50, 257}, {101, 370}, {290, 270}}[r.seed%4]
		checkAttention(r, r.attention(1, 1, pick(r, 1, 1, 2), size[0], size[1], pick(r, 2, 5), pick(r, 1, 3)))
	})
}
