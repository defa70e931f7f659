package tensor_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestAttentionFusedLikeComposed(t *testing.T) {
	for seed := range uint64(80) {
		s := newSampler(seed)
		batch, keyHeads, group := oneOf(s, 1, 2), oneOf(s, 1, 2), oneOf(s, 1, 1, 3)
		queries, keys := oneOf(s, 1, 3, 5, 13, 50), oneOf(s, 1, 6, 16, 35, 70)
		if seed%8 == 0 { // several blocks of keys
			batch, group, queries, keys = 1, 1, oneOf(s, 2, 101, 270), oneOf(s, 257, 530)
		}
		heads, width, valueWidth := keyHeads*group, oneOf(s, 1, 9, 16, 24), oneOf(s, 1, 8, 19, 64, 80)
		o := tensor.AttentionOptions{
			Causal: oneOf(s, tensor.NotCausal, tensor.CausalTopLeft, tensor.CausalBottomRight),
			Scale:  oneOf(s, 0, 0.3), GroupedQueries: true, Dropout: oneOf(s, 0, 0, 0.25),
		}
		mask := oneOf(s, s.scattered(queries, keys),
			s.scattered(batch, 1, 1, keys), s.scattered(heads, queries, 1))
		o.Mask = oneOf(s, nil, nil, mask.GtScalar(-0.5), mask,
			mask.MaskedFill(mask.LtScalar(0), math.Inf(-1)))
		expectFusedLikeComposed(t, fmt.Sprint("seed ", seed), func(in ...*tensor.Tensor) *tensor.Tensor {
			o.Stream = tensor.NewGenerator(seed)
			return in[0].AttentionWith(in[1], in[2], o)
		}, s.scattered(batch, heads, queries, width), s.scattered(batch, keyHeads, keys, width),
			s.scattered(batch, keyHeads, keys, valueWidth))
	}
}

func TestAttentionAtAnyRank(t *testing.T) {
	s := newSampler(3)
	for _, shapes := range [][3][]int{
		{{5, 4}, {6, 4}, {6, 3}},
		{{2, 5, 4}, {6, 4}, {6, 3}},
		{{5, 4}, {2, 6, 4}, {2, 6, 3}},
		{{2, 1, 5, 4}, {3, 6, 4}, {1, 3, 6, 3}},
		{{2, 5, 4}, {1, 6, 4}, {2, 6, 3}},
		{{2, 3, 2, 5, 4}, {2, 1, 2, 6, 4}, {3, 2, 6, 3}},
		{{0, 2, 5, 4}, {0, 2, 6, 4}, {0, 2, 6, 3}},
		{{0, 2, 5, 4}, {1, 2, 6, 4}, {1, 2, 6, 3}},
		{{2, 5, 4}, {2, 0, 4}, {2, 0, 3}},
	} {
		q, k, v := s.Randn(shapes[0]...), s.Randn(shapes[1]...), s.Randn(shapes[2]...)
		expectNear(t, fmt.Sprint(shapes), q.Attention(k, v),
			q.MatMul(k.T()).MulScalar(0.5).Softmax(-1).MatMul(v), 1e-6)
		expectFusedLikeComposed(t, fmt.Sprint(shapes), func(in ...*tensor.Tensor) *tensor.Tensor {
			return in[0].Attention(in[1], in[2])
		}, q, k, v)
	}
}

func TestQueryThatSeesNoKeyGivesZeros(t *testing.T) {
	visible := tensor.FromSlice([]bool{true, false, true, false, false, false}, 2, 3)
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.Float16} {
		for _, mask := range []*tensor.Tensor{visible, visible.Log()} {
			s := newSampler(4)
			s.DType = dtype
			shared, x := s.Randn(4, 4).RequireGrad(), s.Randn(5, 4).RequireGrad()
			err := grad.DetectNaN(func(in ...*tensor.Tensor) error {
				parts := in[0].MatMul(shared).SplitSizes(0, 2, 3)
				out := parts[0].AttentionWith(parts[1], parts[1], tensor.AttentionOptions{Mask: mask})
				expectNear(t, "the hidden row", out.At(1), tensor.Zeros(4), 0)
				return grad.Backward(out.Sum())
			}, x)
			if err != nil {
				t.Fatal(err)
			}
			expectNear(t, "its gradient", x.Grad().At(1), tensor.Zeros(4), 0)
			if shared.Grad().IsFinite().All().Item() == 0 {
				t.Errorf("%v: the shared weight's gradient is %v", dtype, shared.Grad())
			}
		}
	}
}

// Padding is often masked with a large finite number, which must not swallow the
// logarithm of the row's sum.
func TestAttentionUnderAHugeFiniteMask(t *testing.T) {
	s := newSampler(5)
	v := s.Randn(6, 4).RequireGrad()
	out := s.Randn(6, 4).AttentionWith(s.Randn(6, 4), v,
		tensor.AttentionOptions{Mask: tensor.Full(-math.MaxFloat32)})
	if err := grad.Backward(out.Sum()); err != nil {
		t.Fatal(err)
	}
	expectNear(t, "the gradient", v.Grad(), tensor.Ones(6, 4), 1e-6)
}

func TestPromptInPiecesEqualsOnePass(t *testing.T) {
	s := newSampler(6)
	q, k, v := s.Randn(1, 2, 20, 8), s.Randn(1, 2, 20, 8), s.Randn(1, 2, 20, 8)
	whole, start := q.AttentionWith(k, v, tensor.AttentionOptions{Causal: tensor.CausalTopLeft}), 0
	for _, end := range []int{7, 8, 11, 20} {
		piece := q.Slice(2, start, end).AttentionWith(k.Slice(2, 0, end),
			v.Slice(2, 0, end), tensor.AttentionOptions{Causal: tensor.CausalBottomRight})
		expectNear(t, fmt.Sprint("up to ", end), piece, whole.Slice(2, start, end), 1e-6)
		start = end
	}
}

func TestJoiningHeadsIsAView(t *testing.T) {
	qkv := tensor.Randn(2, 5, 3*4*8).Unflatten(-1, 3, 4, 8).Permute(2, 0, 3, 1, 4).Unbind(0)
	out := qkv[0].Attention(qkv[1], qkv[2])
	if joined := out.Transpose(1, 2).Flatten(2, 3); joined.Base() != out || !joined.IsContiguous() {
		t.Errorf("joining the heads of strides %v made a copy", out.Strides())
	}
}

func TestAttentionNeverHoldsAllScores(t *testing.T) {
	const length = 3000
	x := tensor.Randn(length, 4).RequireGrad()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := x.AttentionWith(x, x, tensor.AttentionOptions{Causal: tensor.CausalTopLeft, Dropout: 0.1})
	if err := grad.Backward(out.Sum()); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 2*length*length {
		t.Errorf("allocated %d bytes, over half of what the scores would take", bytes)
	}
}

func TestAttentionWeightsAreThoseInUse(t *testing.T) {
	s := newSampler(8)
	q, k, v := s.Randn(2, 7, 4), s.Randn(2, 9, 4), s.Randn(2, 9, 3)
	for _, p := range []float64{0.5, 1} {
		options := func() tensor.AttentionOptions {
			return tensor.AttentionOptions{
				Causal: tensor.CausalBottomRight, Dropout: p, Stream: tensor.NewGenerator(1),
			}
		}
		expectNear(t, "the output",
			q.AttentionWith(k, v, options()), q.AttentionWeights(k, options()).MatMul(v), 1e-6)
	}
}

func TestAttentionRefusals(t *testing.T) {
	q, k := tensor.Zeros(4, 5, 8), tensor.Zeros(2, 6, 8)
	with := func(o tensor.AttentionOptions) func() { return func() { q.AttentionWith(q, q, o) } }
	expect.Refused(t, "set GroupedQueries", func() { q.Attention(k, k) })
	expect.Refused(t, "do not split into 4 groups", func() {
		k.AttentionWith(q, q, tensor.AttentionOptions{GroupedQueries: true})
	})
	expect.Refused(t, "needs queries", func() { q.Attention(q.T(), q) })
	expect.Refused(t, "one floating-point dtype", func() { q.Attention(q, q.To(tensor.Float64)) })
	expect.Refused(t, "broadcast to [4 5 5]", with(tensor.AttentionOptions{Mask: k}))
	expect.Refused(t, "bool or floating-point",
		with(tensor.AttentionOptions{Mask: tensor.RandInt(2, 5, 5)}))
	expect.Refused(t, "probability 2", with(tensor.AttentionOptions{Dropout: 2}))
}

func TestCheckpointReplaysFusedOps(t *testing.T) {
	var gradients []*tensor.Tensor
	for _, checkpointed := range []bool{false, true} {
		s := newSampler(9)
		x, target := s.Randn(2, 2, 7, 4).RequireGrad(), s.RandInt(4, 2*2*7)
		loss := func(x *tensor.Tensor) *tensor.Tensor {
			x = x.LayerNorm([]int{4}, nil, nil, 1e-5)
			return x.AttentionWith(x, x, tensor.AttentionOptions{Dropout: 0.5, Stream: s.Generator}).Flatten(0, 2).CrossEntropy(target)
		}
		err := grad.Scope(func(in ...*tensor.Tensor) error {
			if !checkpointed {
				return grad.Backward(loss(in[0]))
			}
			return grad.Backward(grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
				return loss(in[0])
			}, in[0]))
		}, x)
		if err != nil {
			t.Fatal(err)
		}
		gradients = append(gradients, x.Grad())
	}
	expectNear(t, "the gradient", gradients[1], gradients[0], 0)
}

func TestSixteenBitCacheIsNotCopied(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.BFloat16, tensor.Float16} {
		f := tensor.Factory{DType: dtype}
		q, cache := f.Ones(1, 6, 1, 64), f.Ones(1, 2, 8192, 64)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		out := q.AttentionWith(cache, cache, tensor.AttentionOptions{GroupedQueries: true})
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; bytes > uint64(cache.Numel()) {
			t.Errorf("%v: allocated %d bytes, over half of what the cache takes", dtype, bytes)
		}
		if !out.Equal(q) {
			t.Errorf("%v: the mean of ones is %v", dtype, out)
		}
	}
}
