package llama

import (
	"math"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Model is a decoder with its language-model head. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config  Config
	Decoder *Decoder `nn:",name=model"`
	LMHead  *nnlayers.Linear
}

// Decoder turns tokens into states.
type Decoder struct {
	module.Base
	Tokens        *nnlayers.Embedding `nn:",name=embed_tokens"`
	Rotary        *nnlayers.RotaryEmbedding
	SlidingRotary *nnlayers.RotaryEmbedding `nn:",optional"` // Gemma's, for its sliding layers
	Blocks        []*Block                  `nn:",name=layers"`
	Norm          *nnlayers.RMSNorm
	config        Config
}

// New returns a model with the initialization of transformers. It takes the storage options of
// nnlayers, such as Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("llama.New", options)
	c.check()
	pad := c.Pad
	if pad != nil && (*pad < -c.Vocab || *pad >= c.Vocab) {
		pad = nil // a token that the tokenizer has and the model lacks
	}
	d := &Decoder{
		Tokens: maker.PaddedEmbedding(c.Vocab, c.Width, pad),
		Rotary: c.Rope.embedding(c, 0),
		Norm:   newNorm(c, maker, c.Width),
		config: c,
	}
	if c.family().gemma {
		d.SlidingRotary = c.SlidingRope.embedding(c, 0)
	}
	for layer := range c.Layers {
		d.Blocks = append(d.Blocks, newBlock(c, maker, layer))
	}
	head := &nnlayers.Linear{Weight: d.Tokens.Weight}
	if !c.TiedHead {
		head = maker.Projection(c.Width, c.Vocab, false)
	}
	return module.Register(&Model{Config: c, Decoder: d, LMHead: head})
}

// Context returns the length of the longest sequence. The rope scalings "dynamic" and "yarn" may
// make that more than Config.Context.
func (m *Model) Context() int { return m.Config.Rope.reach(m.Config.Context) }

// Forward maps ids [batch, length] to the logits of each next token, [batch, length, vocab].
// Padding may only follow a row's tokens; for any other, see ForwardPadded.
func (m *Model) Forward(ids *tensor.Tensor) *tensor.Tensor { return m.ForwardPadded(ids, nil) }

// ForwardPadded is Forward for rows that have padding anywhere, at which mask [batch, length] is
// false. The logits there mean nothing.
func (m *Model) ForwardPadded(ids, mask *tensor.Tensor) *tensor.Tensor {
	return m.predict(m.paddedStates(ids, mask))
}

// ForwardAt is ForwardPadded for the positions at which chosen [batch, length] is true. It returns
// [count, vocab], row after row, and spends nothing on other logits. The mask may be nil.
func (m *Model) ForwardAt(ids, mask, chosen *tensor.Tensor) *tensor.Tensor {
	return m.predict(blocks.Chosen("llama.Model", m.paddedStates(ids, mask), ids, chosen))
}

// Step feeds ids [batch, length] after those that cache has seen, and returns the logits of the
// token that follows, [batch, vocab]. It records no gradient.
func (m *Model) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	return grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
		ids = m.Received(ids)
		blocks.CheckIDs("llama.Model", ids, cache, m.Context())
		return m.predict(m.Decoder.forward(ids, cache, true).Select(1, -1))
	}, ids)
}

// CacheUse tells package generation how it may batch calls of Step.
func (m *Model) CacheUse() generation.CacheUse {
	steady := m.Config.steadyLength()
	return generation.CacheUse{
		Padding: true, SteadyLength: steady, Reread: steady > 0 && m.Config.family().phi,
	}
}

// steadyLength returns the length past which the rotations change, or 0 if they never do.
func (c Config) steadyLength() int {
	steady := c.Rope.steadyLength(c.Context)
	if other := c.SlidingRope.steadyLength(c.Context); other > 0 && (steady == 0 || other < steady) {
		return other
	}
	return steady
}

// limited returns ids, by ops that fail if it is longer than a limit other than 0. An exported model
// has one set of rotations, and must not answer where it would need another.
func limited(ids *tensor.Tensor, limit int) *tensor.Tensor {
	if limit == 0 {
		return ids
	}
	positions := blocks.CountFrom(0, ids)
	return ids.IndexSelect(1, positions.Factory().Arange(0, float64(limit), 1).IndexSelect(0, positions))
}

func (m *Model) paddedStates(ids, mask *tensor.Tensor) *tensor.Tensor {
	ids = m.Received(ids)
	return blocks.PaddedStates("llama.Model", ids, mask, func(ids *tensor.Tensor) *tensor.Tensor {
		blocks.CheckIDs("llama.Model", ids, nil, m.Context())
		return m.Decoder.Forward(ids, nil)
	})
}

func (m *Model) predict(x *tensor.Tensor) *tensor.Tensor {
	logits := m.LMHead.Forward(x)
	if limit := m.Config.LogitCap; limit != 0 {
		logits = logits.DivScalar(limit).Tanh().MulScalar(limit)
	}
	return m.Observed(logits)
}

// Forward maps ids [batch, length] to states [batch, length, width]. The cache may be nil.
func (d *Decoder) Forward(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	return d.forward(ids, cache, false)
}

// forward may leave out all states but the last, if lastOnly is set.
func (d *Decoder) forward(
	ids *tensor.Tensor, cache *nnlayers.KVCache, lastOnly bool,
) *tensor.Tensor {
	if ids = d.Received(ids); grad.Traced(ids) {
		ids = limited(ids, d.config.steadyLength())
	}
	x := d.Tokens.Forward(ids)
	if d.config.family().gemma {
		x = x.MulScalar(math.Sqrt(float64(x.Size(-1))))
	}
	rotation := d.rotation(d.Rotary, d.config.Rope, x, cache)
	slidingRotation := rotation
	if d.SlidingRotary != nil {
		slidingRotation = d.rotation(d.SlidingRotary, d.config.SlidingRope, x, cache)
	}
	x = module.Layerwise(x, len(d.Blocks), func(i int, x *tensor.Tensor) *tensor.Tensor {
		block, own := d.Blocks[i], rotation
		if block.SelfAttn.window > 0 {
			own = slidingRotation
		}
		if lastOnly && i == len(d.Blocks)-1 && !module.AnyHooks() {
			return block.feedForward(block.attend(x, own, cache.Layer(i)).Narrow(1, x.Size(1)-1, 1))
		}
		return block.Forward(x, own, cache.Layer(i))
	})
	return d.Observed(d.Norm.Forward(x))
}

// rotation returns that of x's positions. Some scalings change with the length of the whole text.
func (d *Decoder) rotation(
	rotary *nnlayers.RotaryEmbedding, rope Rope, x *tensor.Tensor, cache *nnlayers.KVCache,
) nnlayers.Rotation {
	length := max(cache.Len()+x.Size(1), cache.Expected())
	if steady := rope.steadyLength(d.config.Context); steady > 0 && length > steady {
		rotary = rope.embedding(d.config, length)
	}
	return rotary.AtEach(x.Factory(), blocks.Starts(cache), x.Size(1))
}
