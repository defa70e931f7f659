package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// Causality says which keys lie in a query's future and are hidden from it.
type Causality uint8

// The alignments differ only if there are not as many queries as keys.
const (
	// NotCausal hides nothing.
	NotCausal Causality = iota
	// CausalTopLeft lets query i see keys 0 to i, as PyTorch's is_causal does.
	CausalTopLeft
	// CausalBottomRight lets the last query see every key. It is the one for a key-value cache: a
	// prompt fed in pieces then equals one full pass.
	CausalBottomRight
)

// AttentionOptions adjust Attention. The zero value gives PyTorch's defaults.
type AttentionOptions struct {
	// Mask broadcasts to [..., queries, keys]. A Bool one is true where a query may look; a
	// floating-point one is added to the scores. It applies on top of Causal.
	Mask   *Tensor
	Causal Causality
	// Scale multiplies the scores. Zero stands for 1/√width.
	Scale float64
	// GroupedQueries lets keys and values have fewer heads, each of which serves a
	// run of query heads.
	GroupedQueries bool
	// Dropout is the probability of dropping each attention weight, drawn from Stream or, if that
	// is nil, from the default generator. It has no eval mode: leave it zero there.
	Dropout float64
	Stream  *Generator
}

// Attention is PyTorch's scaled_dot_product_attention: softmax(t·keyᵀ/√width)·value for the queries
// t [..., heads, queries, width], key [..., heads, keys, width] and value
// [..., heads, keys, valueWidth]. The leading dimensions broadcast, and the result
// [..., heads, queries, valueWidth] need not be contiguous.
func (t *Tensor) Attention(key, value *Tensor) *Tensor {
	return t.AttentionWith(key, value, AttentionOptions{})
}

// AttentionWith is Attention with options. A query from which every key is hidden gives zeros.
func (t *Tensor) AttentionWith(key, value *Tensor, o AttentionOptions) *Tensor {
	lower(&t, &key, &value)
	a := planAttention(t, key, value, o)
	return a.apply(t, key, value, additiveLike(o.Mask, t)).To(t.DType()).summarized("AttentionWith",
		attributes{numbers("scale", a.scale), ints("causal", int(o.Causal)), numbers("keep", a.keeps())},
		t, key, value, o.Mask)
}

func (a attention) apply(q, k, v, mask *Tensor) *Tensor {
	kernel, ok := fused[prim.AttentionKernels](q)
	// The gradient of a broadcast operand is a sum, whose terms must not be rounded one by one.
	if !ok || a.broadcasts(q, k, v) && records(q, k, v) {
		q, k, v = q.wide(), k.wide(), v.wide()
		kernel, ok = fused[prim.AttentionKernels](q)
	}
	empty := min(q.Numel(), k.Numel(), v.Numel()) == 0
	learnsMask := mask != nil && mask.RequiresGrad() && records(q, k, v, mask)
	if ok && heads(k) == heads(v) && !empty && !learnsMask {
		return a.fused(kernel, q, k, v, mask)
	}
	return a.composed(q, k, v, mask)
}

// AttentionWeights returns the weights [..., heads, queries, keys], after dropout, that
// AttentionWith would multiply the values by. Unlike that, it needs memory for all of them.
func (t *Tensor) AttentionWeights(key *Tensor, o AttentionOptions) *Tensor {
	lower(&t, &key)
	return planAttention(t, key, key, o).weights(t.wide(), key.wide(), additiveLike(o.Mask, t)).narrowedLike(t)
}

// additiveLike returns a floating-point mask in the dtype of the scores of q, and
// any other as it is.
func additiveLike(mask, q *Tensor) *Tensor {
	if mask == nil || mask.DType() == Bool {
		return mask
	}
	return mask.To(promote(q.DType(), Float32))
}

// An attention is a checked call. It holds no tensor, so a derivative may keep it.
type attention struct {
	scores   []int // [..., heads, queries, keys]
	scale    float64
	diagonal int // query i sees keys up to i + diagonal
	dropout  *prim.Draw
}

func heads(t *Tensor) int {
	if t.Rank() < 3 {
		return 1
	}
	return t.Size(-3)
}

func planAttention(q, k, v *Tensor, o AttentionOptions) attention {
	refuse := func(format string, args ...any) { failf([]*Tensor{q, k, v, o.Mask}, format, args...) }
	if min(q.Rank(), k.Rank(), v.Rank()) < 2 || q.Size(-1) != k.Size(-1) || k.Size(-2) != v.Size(-2) {
		refuse("needs queries [..., queries, width], keys [..., keys, width] and values [..., keys, any width]")
	}
	batch := q.shape()[:q.Rank()-2]
	for _, t := range []*Tensor{k, v} {
		leading := t.shape()[:t.Rank()-2]
		if o.GroupedQueries && heads(t) != heads(q) && t.Rank() > 2 {
			if heads(t) == 0 || heads(q)%heads(t) != 0 {
				refuse("%d query heads do not split into %d groups", heads(q), heads(t))
			}
			leading = t.shapeWith(t.Rank()-3, 1)[:t.Rank()-2]
		}
		var ok bool
		if batch, ok = broadcastShapes(batch, leading); !ok {
			refuse("the leading dimensions do not broadcast; " +
				"set GroupedQueries if keys and values have fewer heads")
		}
	}
	queries, keys := q.Size(-2), k.Size(-2)
	a := attention{scores: append(batch, queries, keys), scale: o.Scale}
	if o.Mask != nil &&
		(o.Mask.DType().category() == Int64.category() || !broadcastsTo(o.Mask.shape(), a.scores)) {
		refuse("the mask must be bool or floating-point, and broadcast to %v", a.scores)
	}
	if o.Scale == 0 {
		a.scale = 1 / math.Sqrt(float64(max(q.Size(-1), 1)))
	}
	switch o.Causal {
	case NotCausal:
		a.diagonal = keys
	case CausalTopLeft:
	case CausalBottomRight:
		a.diagonal = keys - queries
	default:
		refuse("there is no causality %d", o.Causal)
	}
	if !(o.Dropout >= 0 && o.Dropout <= 1) {
		refuse("the dropout probability %v is not between 0 and 1", o.Dropout)
	}
	if o.Dropout > 0 {
		f, gain := Factory{Generator: o.Stream, mode: meet(q, k, v, o.Mask)}, 1/(1-o.Dropout)
		if o.Dropout == 1 {
			gain = 0
		}
		a.dropout = new(f.reserve(prim.Bernoulli, 1-o.Dropout, gain, product(a.scores)))
	}
	return a
}

// broadcasts reports whether an operand serves more of the scores than its own shape covers. Keys
// and values that serve a group of heads do not count: the kernel adds up their gradients.
func (a attention) broadcasts(q, k, v *Tensor) bool {
	batchOf := func(shape []int) int { return product(shape[:max(len(shape)-3, 0)]) }
	return product(q.batchShape()) != product(a.scores[:len(a.scores)-2]) ||
		min(batchOf(k.shape()), batchOf(v.shape())) != batchOf(a.scores)
}

// perQueryHead repeats each head of grouped keys or values for the query heads that it serves.
func (a attention) perQueryHead(t *Tensor) *Tensor {
	if heads(t) == 1 || heads(t) == a.scores[len(a.scores)-3] {
		return t
	}
	t = t.Unsqueeze(-3)
	return t.Expand(t.shapeWith(t.Rank()-3, a.scores[len(a.scores)-3]/t.Size(-4))...).Flatten(-4, -3)
}

func (a attention) composed(q, k, v, mask *Tensor) *Tensor {
	return a.weights(q.wide(), k.wide(), mask).matMul(a.perQueryHead(v.wide())).To(q.DType())
}

func (a attention) weights(q, k, mask *Tensor) *Tensor {
	hidden := math.Inf(-1)
	scores := q.MulScalar(a.scale).matMul(a.perQueryHead(k).T()).Expand(a.scores...)
	switch {
	case mask == nil:
	case mask.DType() == Bool:
		scores = scores.MaskedFill(mask.LogicalNot(), hidden)
	default:
		scores = scores.Add(mask)
	}
	if f, keys := scores.Factory(), scores.Size(-1); a.diagonal < keys-1 {
		lastSeen := f.positions(scores.Size(-2)).AddScalar(float64(a.diagonal)).Unsqueeze(1)
		scores = scores.MaskedFill(lastSeen.Lt(f.positions(keys)), hidden)
	}
	var weights *Tensor
	if mask == nil && a.diagonal >= 0 {
		weights = scores.Softmax(-1)
	} else {
		seesNothing := scores.EqScalar(hidden).AllKeep(-1)
		weights = scores.MaskedFill(seesNothing, 0).Softmax(-1).MaskedFill(seesNothing, 0)
	}
	if a.dropout == nil {
		return weights
	}
	return weights.Mul(weights.Factory().empty(a.scores...).drawn(*a.dropout))
}

// keeps returns the probability that a weight is not dropped.
func (a attention) keeps() float64 {
	if a.dropout == nil {
		return 1
	}
	return a.dropout.A
}

// fused brings the operands to the kernel's four dimensions and back.
func (a attention) fused(kernel prim.AttentionKernels, q, k, v, mask *Tensor) *Tensor {
	rank, leading := len(a.scores), a.scores[:len(a.scores)-1]
	batch, queryHeads := a.scores[:max(rank-3, 0)], product(a.scores[max(rank-3, 0):rank-2])
	fourDimensional := func(t *Tensor, tail ...int) *Tensor {
		if rank == 4 && t.Rank() == 4 && t.Size(0) == batch[0] && slices.Equal(t.shape()[1:], tail) {
			return t
		}
		return t.Expand(slices.Concat(batch, tail)...).Reshape(append([]int{product(batch)}, tail...)...)
	}
	queries, keys := q.Size(-2), k.Size(-2)
	q = fourDimensional(q.withDenseRows(), queryHeads, queries, q.Size(-1))
	k = fourDimensional(k.withDenseRows(), heads(k), keys, k.Size(-1))
	v = fourDimensional(v.withDenseRows(), heads(v), keys, v.Size(-1))
	if mask != nil {
		mask = fourDimensional(mask.Detach(), queryHeads, queries, keys)
	}
	a.scores = []int{q.Size(0), queryHeads, queries, keys}

	outLayout := prim.RowMajor(q.Size(0), queryHeads, queries, v.Size(-1))
	if rank == 4 {
		outLayout = headsInside(outLayout.Shape)
	}
	out := result(q.DType(), outLayout, q, k, v, mask)
	stats := result(promote(q.DType(), Float32), prim.RowMajor(q.Size(0), queryHeads, queries, 2), out)
	kernel.Attention(a.describe(q, k, v, mask, out, stats))
	fusion{
		inputs:  []*Tensor{q, k, v, mask},
		saves:   []*Tensor{out},
		scratch: []*Tensor{stats},
		gradients: func(grads, s []*Tensor, _ []bool) []*Tensor {
			q, k, v, mask, out, stats := s[0], s[1], s[2], s[3], s[4], s[5]
			g := grads[0].withDenseRows()
			gradientFor := func(input *Tensor) *Tensor {
				return result(g.DType(), headsInside(input.shape()), g)
			}
			dq, dk, dv := gradientFor(q), gradientFor(k), gradientFor(v)
			kernel.AttentionGrad(a.describe(q, k, v, mask, out, stats),
				dq.operand(), dk.operand(), dv.operand(), g.operand())
			return []*Tensor{dq, dk, dv, nil}
		},
		composition: func(inputs []*Tensor) []*Tensor {
			return []*Tensor{a.composed(inputs[0], inputs[1], inputs[2], inputs[3])}
		},
	}.finish("Attention", attributes{
		numbers("scale", a.scale), ints("diagonal", a.diagonal), numbers("keep", a.keeps()),
	}, out)
	if rank == 4 {
		return out
	}
	return out.Reshape(append(slices.Clone(leading), v.Size(-1))...)
}

func (a attention) describe(q, k, v, mask, out, stats *Tensor) prim.Attention {
	return prim.Attention{
		Query: q.operand(), Key: k.operand(), Value: v.operand(),
		Mask: mask.operand(), Out: out.operand(),
		Stats: stats.operand(), Scale: a.scale, Diagonal: a.diagonal, Dropout: a.dropout,
	}
}

// withDenseRows returns t, or a copy if its last stride is not one.
func (t *Tensor) withDenseRows() *Tensor {
	if t.Size(-1) == 1 || t.layout().Strides[t.Rank()-1] == 1 {
		return t
	}
	return t.Clone()
}

// headsInside lays [batch, heads, positions, width] out as a projection does, so that joining
// the heads is a view.
func headsInside(shape []int) *prim.Layout {
	heads, positions, width := shape[1], shape[2], shape[3]
	return prim.LayoutOf(shape, []int{positions * heads * width, width, heads * width, 1}, 0)
}
