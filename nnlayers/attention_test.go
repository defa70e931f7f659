package nnlayers_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var smallBlocks = []nn.Option{nn.BatchFirst(), nn.FeedForward(6), nn.WithDropout(0),
	nn.WithRotary(nn.NewRotaryEmbedding(4, 100))}

// inPieces feeds x [batch, 12, width] in uneven pieces, which make a cache grow more than once.
func inPieces(x *tensor.Tensor, forward func(*tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
	var outputs []*tensor.Tensor
	for _, piece := range x.SplitSizes(1, 1, 1, 3, 1, 6) {
		outputs = append(outputs, forward(piece))
	}
	return tensor.Cat(1, outputs...)
}

func TestPromptInPiecesEqualsOnePass(t *testing.T) {
	tensor.Seed(1)
	model, x, memory := nn.NewTransformer(8, 2, 2, 2, smallBlocks...), tensor.Randn(2, 12, 8),
		tensor.Randn(2, 3, 8)
	padding := tensor.FromSlice([]bool{false, false, true, false, false, false}, 2, 3)
	for name, forward := range map[string]func(*tensor.Tensor, nn.Attend) *tensor.Tensor{
		"encoder": model.Encoder.ForwardWith,
		"decoder": func(x *tensor.Tensor, self nn.Attend) *tensor.Tensor {
			return model.Decoder.Forward(x, memory, self, nn.Attend{KeyPadding: padding})
		},
	} {
		cache := new(nn.KVCache)
		step := func(x *tensor.Tensor) *tensor.Tensor {
			return forward(x, nn.Attend{Causal: true, Cache: cache})
		}
		want := forward(x, nn.Attend{Causal: true})
		wantClose(t, name, inPieces(x, func(x *tensor.Tensor) *tensor.Tensor {
			return grad.Infer(step, x)
		}), want)

		cache.Truncate(5)
		wantClose(t, name+" after Truncate", grad.Infer(step, x.Slice(1, 5, 12)),
			want.Slice(1, 5, 12))

		cache.Truncate(0)
		x, weights := x.Detach().RequireGrad(), tensor.Randn(2, 12, 8)
		gradientOf := func(y *tensor.Tensor) *tensor.Tensor {
			grads, err := grad.Of([]*tensor.Tensor{y.Mul(weights).Sum()}, []*tensor.Tensor{x})
			expect.NoError(t, err)
			return grads[0]
		}
		wantClose(t, name+"'s gradient", gradientOf(inPieces(x, step)),
			gradientOf(forward(x, nn.Attend{Causal: true})))
	}
}

func TestSelectedCacheGoesOnAlone(t *testing.T) {
	tensor.Seed(1)
	encoder, x, rows := nn.NewTransformerEncoder(8, 2, 2, smallBlocks...), tensor.Randn(2, 5, 8),
		tensor.FromSlice([]int{1, 1, 0})
	module.Freeze(encoder)
	var cache nn.KVCache
	encoder.ForwardWith(x.Slice(1, 0, 4), nn.Attend{Causal: true, Cache: &cache})
	got := encoder.ForwardWith(x.IndexSelect(0, rows).Slice(1, 4, 5),
		nn.Attend{Cache: cache.Select(rows)})
	wantClose(t, "output", got,
		encoder.ForwardWith(x, nn.Attend{Causal: true}).IndexSelect(0, rows).Slice(1, 4, 5))
	if cache.Len() != 4 {
		t.Errorf("the original holds %d positions", cache.Len())
	}
}

func TestCacheMovesOnlyWhenItDoubles(t *testing.T) {
	var cache nn.KVCache
	rooms, position := map[*tensor.Tensor]bool{}, tensor.Ones(1, 2, 1, 3)
	for range 1000 {
		keys, _ := cache.Append(position, position)
		rooms[keys.Base()] = true
	}
	if len(rooms) > 10 || rooms[nil] {
		t.Errorf("1000 positions lay in %d tensors", len(rooms))
	}
}

func TestAttentionAgreesAcrossLayoutsAndProjections(t *testing.T) {
	build := func(options ...nn.Option) *nn.MultiheadAttention {
		tensor.Seed(1)
		return nn.NewMultiheadAttention(8, 2, options...)
	}
	x, a := tensor.Randn(3, 5, 8), build(nn.BatchFirst())
	want := a.Forward(x, x, x, nn.Attend{Causal: true})
	wantClose(t, "separate projections", a.Forward(x, x.Clone(), x, nn.Attend{Causal: true}), want)
	one, timeFirst := x.At(1), x.Transpose(0, 1)
	wantClose(t, "no batch", a.Forward(one, one, one, nn.Attend{Causal: true}), want.At(1))
	wantClose(t, "time first",
		build().Forward(timeFirst, timeFirst, timeFirst, nn.Attend{Causal: true}),
		want.Transpose(0, 1))
	future := tensor.Ones(5, 5).Triu(1).To(tensor.Bool)
	for _, mask := range []*tensor.Tensor{future, future.Expand(6, 5, 5), future.Expand(3, 1, 5, 5),
		tensor.Zeros(5, 5).MaskedFill(future, math.Inf(-1))} {
		wantClose(t, fmt.Sprint(mask.DType(), mask.Shape()),
			a.Forward(x, x, x, nn.Attend{Mask: mask}), want)
	}
}

func TestFullyPaddedSampleGivesNoNaN(t *testing.T) {
	a, x := nn.NewMultiheadAttention(4, 2, nn.BatchFirst()), tensor.Randn(2, 2, 4)
	y := a.Forward(x, x, x,
		nn.Attend{KeyPadding: tensor.FromSlice([]bool{false, true, true, true}, 2, 2)})
	wantClose(t, "the padded sample", y.At(1), tensor.Zeros(2, 4))
	expect.NoError(t, grad.Backward(y.Sum()))
	if a.InProjWeight.Grad().IsFinite().All().Item() == 0 {
		t.Errorf("the gradient is %v", a.InProjWeight.Grad())
	}
}

func TestAttentionRefusesWhatWouldBroadcastOrMislead(t *testing.T) {
	a, x := nn.NewMultiheadAttention(4, 2, nn.BatchFirst()), tensor.Randn(2, 3, 4)
	var cache nn.KVCache
	a.Forward(x, x, x, nn.Attend{Causal: true, Cache: &cache})
	for message, attend := range map[string]nn.Attend{
		"a Cache needs Causal or a Mask": {Cache: &cache},
		"the Mask must be [3 3]":         {Mask: tensor.Zeros(2, 3, 3)},
		"the KeyPadding must be [2 6]": {KeyPadding: tensor.Zeros(2, 3), Causal: true,
			Cache: &cache},
		"pass EqScalar(0)": {KeyPadding: tensor.RandInt(2, 2, 3)},
	} {
		expect.Refused(t, message, func() { a.Forward(x, x, x, attend) })
	}
	one := x.Slice(0, 0, 1)
	expect.Refused(t, "the batch along dimension 0", func() { a.Forward(x, one, one, nn.Attend{}) })
	expect.Refused(t, "another batch or model needs a cache of its own", func() {
		a.Forward(one, one, one, nn.Attend{Causal: true, Cache: &cache})
	})
	expect.Refused(t, "a cache serves one layer or one stack", func() { cache.Layer(0) })
	if cache.Len() != 3 {
		t.Errorf("refused calls left %d positions in the cache", cache.Len())
	}
}

func TestRotaryTurnsEachPairByItsAngle(t *testing.T) {
	x := tensor.FromSlice([]float64{1, 2, 3, 4, 5}, 1, 5)
	turn := func(a, b, angle float64) (float64, float64) {
		return a*math.Cos(angle) - b*math.Sin(angle), b*math.Cos(angle) + a*math.Sin(angle)
	}
	a, c := turn(1, 3, 7)
	b, d := turn(2, 4, 0.7)
	wantClose(t, "halves", nn.NewRotaryEmbedding(4, 100).Forward(x, 7),
		tensor.FromSlice([]float64{a, b, c, d, 5}, 1, 5))
	a, b = turn(1, 2, 7)
	c, d = turn(3, 4, 0.7)
	wantClose(t, "interleaved", nn.NewRotaryEmbedding(4, 100, nn.Interleaved()).Forward(x, 7),
		tensor.FromSlice([]float64{a, b, c, d, 5}, 1, 5))
	expect.NoError(t, grad.CheckSecondOrder(func(in ...*tensor.Tensor) *tensor.Tensor {
		return nn.NewRotaryEmbedding(4, 100).Forward(in[0], 7).Square()
	}, x.RequireGrad()))
}

func TestDecoderAloneIsATransformersDecoder(t *testing.T) {
	whole := nn.NewTransformer(8, 2, 1, 2, smallBlocks...)
	alone := nn.NewTransformerDecoder(8, 2, 2,
		append([]nn.Option{nn.FinalNorm()}, smallBlocks...)...)
	weights, err := state.Snapshot(whole.Decoder)
	expect.NoError(t, err)
	expect.NoError(t, state.LoadDict(weights, alone))
	x, memory, causal := tensor.Randn(2, 4, 8), tensor.Randn(2, 3, 8), nn.Attend{Causal: true}
	wantClose(t, "the output", alone.Forward(x, memory, causal, nn.Attend{}),
		whole.Decoder.Forward(x, memory, causal, nn.Attend{}))
}

func TestCacheRefusesAnotherMemory(t *testing.T) {
	decoder := nn.NewTransformerDecoder(8, 2, 2, smallBlocks...)
	for _, forward := range []func(x, memory *tensor.Tensor, self, cross nn.Attend) *tensor.Tensor{
		decoder.Forward, decoder.Layers[0].Forward,
	} {
		cache, memory := new(nn.KVCache), tensor.Randn(2, 3, 8)
		step := func(memory *tensor.Tensor) {
			grad.Infer(func(x *tensor.Tensor) *tensor.Tensor {
				return forward(x, memory, nn.Attend{Causal: true, Cache: cache}, nn.Attend{})
			}, tensor.Randn(memory.Size(0), 1, 8))
		}
		step(memory)
		step(memory.Clone())
		rows := tensor.FromSlice([]int{1, 1, 0})
		cache = cache.Select(rows)
		step(memory.IndexSelect(0, rows))
		expect.Refused(t, "not the memory that the cache began with", func() {
			step(tensor.Randn(3, 3, 8))
		})
		cache.Truncate(0)
		step(memory.MulScalarInPlace(2))
		expect.Refused(t, "not the memory that the cache began with", func() {
			step(memory.MulScalarInPlace(2))
		})
	}
}
