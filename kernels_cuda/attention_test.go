//go:build cuda

package kernels_cuda

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

type attentionShape struct{ batch, heads, keyHeads, queries, keys, width, valueWidth int }

// headsLayout has dense rows with gaps between them. If aligned, each starts on a run of any type.
func (r *trial) headsLayout(aligned bool, shape ...int) *prim.Layout {
	unit := 1
	if aligned {
		unit = runBytes / 2
	}
	strides, stride := []int{0, 0, 0, 1}, (ceilDiv(shape[3], unit)+r.IntN(2))*unit
	for _, dim := range r.Perm(3) {
		strides[dim] = stride
		stride *= shape[dim]
	}
	return prim.NewLayout(shape, strides, r.IntN(3)*unit)
}

// hidingMask hides keys at random, the first two thirds from one query, and all from another.
func (r *trial) hidingMask(s attentionShape, dtype prim.DType) prim.View {
	shape, n := []int{s.batch, s.heads, s.queries, s.keys}, -1
	return r.filledBy(prim.RowMajor(shape...), dtype, func() float64 {
		n++
		row, key := n/s.keys, n%s.keys
		hidden := row%7 == 1 || row%7 == 0 && key < s.keys*2/3 || r.IntN(4) == 0
		switch {
		case dtype == prim.Bool:
			return float64(flag(!hidden))
		case hidden:
			return math.Inf(-1)
		}
		return r.NormFloat64()
	})
}

// attentionVariants adjust a plain op.
var attentionVariants = map[string]func(r *trial, s attentionShape, op *prim.Attention){
	"plain": func(*trial, attentionShape, *prim.Attention) {},
	"causal": func(_ *trial, s attentionShape, op *prim.Attention) {
		op.Diagonal = s.keys - s.queries
	},
	"hidden and dropped": func(r *trial, s attentionShape, op *prim.Attention) {
		op.Mask = r.hidingMask(s, prim.Bool)
		op.Dropout = &prim.Draw{Distribution: prim.Bernoulli, Key: 5, Block: 1<<32 - 9, A: 0.8, B: 1.25}
	},
	"added": func(r *trial, s attentionShape, op *prim.Attention) {
		op.Mask, op.Scale = r.hidingMask(s, prim.Float32), -op.Scale
	},
	"top left, with a strided mask": func(r *trial, s attentionShape, op *prim.Attention) {
		op.Diagonal = 0
		op.Mask = r.filled(r.source(s.batch, s.heads, s.queries, s.keys), prim.Bool)
	},
}

// compareAttention compares the result and the gradients, which rest on the stats.
func (r *trial) compareAttention(s attentionShape, dtype prim.DType, variant string, aligned bool) {
	r.Helper()
	op := prim.Attention{Scale: 1 / math.Sqrt(float64(s.width)), Diagonal: s.keys}
	attentionVariants[variant](r, s, &op)
	views := []prim.View{op.Mask}
	for range 2 { // the operands, then their gradients
		for _, shape := range [][]int{
			{s.batch, s.heads, s.queries, s.width}, {s.batch, s.keyHeads, s.keys, s.width},
			{s.batch, s.keyHeads, s.keys, s.valueWidth}, {s.batch, s.heads, s.queries, s.valueWidth},
		} {
			views = append(views, r.filledBy(r.headsLayout(aligned, shape...), dtype, r.NormFloat64))
		}
	}
	r.compare(fmt.Sprint(variant, s), func(b kernels.Backend, v []prim.View) {
		op.Mask, op.Query, op.Key, op.Value, op.Out = v[0], v[1], v[2], v[3], v[4]
		stats := prim.RowMajor(s.batch, s.heads, s.queries, 2)
		op.Stats = prim.View{Layout: stats, Memory: b.Alloc(4 * stats.Numel), DType: prim.Float32}
		b.(prim.AttentionKernels).Attention(op)
		b.(prim.AttentionKernels).AttentionGrad(op, v[5], v[6], v[7], v[8])
	}, views...)
}

func (r *trial) compareAttentions(dtypes []prim.DType, aligned bool, shapes ...attentionShape) {
	r.Helper()
	r.slack = 2 // the weights are rounded too, before they are multiplied
	for n, s := range shapes {
		for m, variant := range slices.Sorted(maps.Keys(attentionVariants)) {
			r.compareAttention(s, dtypes[(n+m)%len(dtypes)], variant, aligned)
		}
	}
}

func (r *trial) halves() []prim.DType {
	if !r.gpu.hasAmpereCores() {
		r.Skip("on this GPU, ops widen 16-bit attention")
	}
	return []prim.DType{prim.Float16, prim.BFloat16}
}

func TestAttentionOnTensorCores(t *testing.T) {
	r := newTrial(t)
	r.compareAttentions(r.halves(), true,
		attentionShape{1, 1, 1, 1, 1, 8, 8},
		attentionShape{2, 2, 2, 16, 16, 64, 64},
		attentionShape{1, 1, 1, 131, 149, 64, 40},
		attentionShape{1, 6, 2, 27, 18, 24, 64},
		attentionShape{1, 1, 1, 150, 65, 16, 8},
		attentionShape{1, 2, 1, 35, 67, 128, 80},
		attentionShape{1, 1, 1, 19, 34, 136, 256},
	)
}

func TestAttentionOfOperandsThatNeedCopies(t *testing.T) {
	r := newTrial(t)
	r.compareAttentions(r.halves(), false,
		attentionShape{2, 2, 1, 5, 9, 16, 16},
		attentionShape{1, 2, 2, 17, 3, 13, 1},
		attentionShape{1, 1, 1, 3, 20, 5, 259},
	)
}

func TestAttentionSplitsTheKeys(t *testing.T) {
	shapes := []attentionShape{
		{1, 2, 2, 1, 257, 16, 40}, {2, 3, 1, 3, 300, 40, 8}, {1, 1, 1, 2, 128, 8, 8},
	}
	r := newTrial(t)
	r.compareAttentions([]prim.DType{prim.Float32}, true, shapes...)
	r.compareAttention(attentionShape{1, 2, 1, 1, 700, 8, 8}, prim.Float32, "added", true)
	r.compareAttentions(r.halves(), true, shapes...)
}
