// Package whisper is Whisper, an encoder-decoder from speech to text.
//
// [Model.Transcribe] takes samples of any length, such as those of package audio, and returns ids.
package whisper

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/audio/mel"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	seq2seq.Config
	Augmentation
	Bands int `json:"num_mel_bins"`
	// SourceLength is the number of the encoder's states. Each stands for two frames of features.
	SourceLength int `json:"max_source_positions"`
	Context      int `json:"max_target_positions"`
}

// Tiny returns the settings of whisper-tiny.
func Tiny() Config {
	return Config{
		Bands: 80, SourceLength: 1500, Context: 448,
		Config: seq2seq.Config{
			Vocab: 51865, Width: 384, EncoderLayers: 4, DecoderLayers: 4, EncoderHeads: 6,
			DecoderHeads: 6, EncoderHidden: 1536, DecoderHidden: 1536, Activation: "gelu", Tied: true,
			Start: 50258, Padding: 50257,
		},
		Augmentation: Augmentation{TimeShare: 0.05, TimeSpan: 10, MinTimeSpans: 2, BandSpan: 10},
	}
}

const framesPerState = 2

// Model is Whisper with its language-model head. It is a [seq2seq.Model].
type Model struct {
	module.Base
	arch.Extras
	Config Config
	// Mel makes the model's features, and gives the rate of the samples that it needs.
	Mel     mel.Config
	Encoder *Encoder
	Decoder *Decoder
	ProjOut *nnlayers.Linear
	stream  *tensor.Generator
}

// Encoder reads the features of one window of sound.
type Encoder struct {
	module.Base
	Conv1, Conv2 *nnlayers.Conv1d
	Positions    *nnlayers.Embedding `nn:",name=embed_positions"` // sinusoids, frozen
	Drop         *nnlayers.Dropout
	Stack        *seq2seq.Stack `nn:",inline"`
	LayerNorm    *nnlayers.LayerNorm
}

// Decoder reads the tokens so far.
type Decoder struct {
	module.Base
	Tokens    *nnlayers.Embedding `nn:",name=embed_tokens"`
	Positions *nnlayers.Embedding `nn:",name=embed_positions"`
	Drop      *nnlayers.Dropout
	Stack     *seq2seq.Stack `nn:",inline"`
	LayerNorm *nnlayers.LayerNorm
}

// New returns a model with Whisper's initialization. It takes the storage options of nnlayers, such
// as Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("whisper.New", options)
	maker.Std = cmp.Or(c.Std, maker.Std)
	encoder, decoder := seq2seq.NewStacks(c.Config, seq2seq.Style{NormFirst: true}, options...)
	conv := func(in, stride int) *nnlayers.Conv1d {
		return nnlayers.NewConv1d(in, c.Width, 3, maker.With(nnlayers.Stride(stride), nnlayers.Padding(1),
			nnlayers.WeightInit(nnlayers.Normal(0, maker.Std)), nnlayers.BiasInit(nnlayers.Constant(0)))...)
	}
	m := &Model{Config: c, Mel: mel.Whisper(), stream: maker.Stream()}
	m.Mel.Bands = c.Bands
	waves := maker.With(nnlayers.WeightInit(sinusoids))
	m.Encoder = &Encoder{
		Conv1:     conv(c.Bands, 1),
		Conv2:     conv(c.Width, framesPerState),
		Positions: nnlayers.NewEmbedding(c.SourceLength, c.Width, waves...),
		Drop:      maker.Dropout(c.Dropout),
		Stack:     encoder,
		LayerNorm: maker.LayerNorm(c.Width, 1e-5),
	}
	module.Freeze(m.Encoder.Positions)
	m.Decoder = &Decoder{
		Tokens:    maker.PaddedEmbedding(c.Vocab, c.Width, &c.Padding),
		Positions: maker.Embedding(c.Context, c.Width),
		Drop:      maker.Dropout(c.Dropout),
		Stack:     decoder,
		LayerNorm: maker.LayerNorm(c.Width, 1e-5),
	}
	m.ProjOut = &nnlayers.Linear{Weight: m.Decoder.Tokens.Weight}
	if !c.Tied {
		m.ProjOut = maker.Projection(c.Width, c.Vocab, false)
	}
	return module.Register(m)
}

func sinusoids(f tensor.Factory, shape ...int) *tensor.Tensor {
	speeds := tensor.Linspace(0, -math.Log(10000), shape[1]/2).Exp()
	angles := tensor.Arange(0, float64(shape[0]), 1).Outer(speeds)
	return f.Zeros(shape...).CopyFrom(tensor.Cat(1, angles.Sin(), angles.Cos()).ToDevice(f.Device))
}

// Context returns the most tokens that the decoder takes.
func (m *Model) Context() int { return m.Config.Context }

// Special returns the token that the decoder starts from, and that of padding.
func (m *Model) Special() (start, padding int64) { return m.Config.Start, int64(m.Config.Padding) }

// Forward maps features [batch, bands, frames] and the decoder's ids [batch, length] to logits
// [batch, length, vocab].
func (m *Model) Forward(features, ids *tensor.Tensor) *tensor.Tensor {
	return m.Decode(ids, m.Encode(features, nil), nil)
}

// Loss is [seq2seq.Loss]. The labels begin with the tokens of the language and the task.
func (m *Model) Loss(features, labels *tensor.Tensor) *tensor.Tensor {
	return seq2seq.Loss(m, features, nil, labels)
}

func (m *Model) windowFrames() int { return framesPerState * m.Config.SourceLength }

// Encode reads features [batch, bands, frames] of one window. It takes no mask: Whisper hears the
// padding as silence.
func (m *Model) Encode(features, _ *tensor.Tensor) *seq2seq.Memory {
	c, e := m.Config, m.Encoder
	if features.Rank() != 3 || features.Size(1) != c.Bands || features.Size(2) != m.windowFrames() {
		kit.Fail("whisper.Model", nil,
			"needs features [batch, %d, %d], not %v; Transcribe takes any length",
			c.Bands, m.windowFrames(), features.Shape())
	}
	x := features.To(e.Conv1.Weight.Stored().DType())
	if c.Augment && m.TrainingFor(x) {
		x = c.hide(x, m.stream)
	}
	x = e.Conv2.Forward(e.Conv1.Forward(x).GELU()).GELU().Transpose(1, 2).Contiguous()
	x = e.Stack.Encode(e.Drop.Forward(x.Add(e.Positions.Forward(blocks.CountFrom(0, x)))), nil)
	return m.Decoder.Stack.Remember(e.Observed(e.LayerNorm.Forward(x)), nil)
}

// Decode is that of [seq2seq.Model].
func (m *Model) Decode(
	ids *tensor.Tensor, memory *seq2seq.Memory, cache *nnlayers.KVCache,
) *tensor.Tensor {
	blocks.CheckIDs("whisper.Model", ids, cache, m.Config.Context)
	d := m.Decoder
	x := d.Tokens.Forward(ids).Add(d.Positions.Forward(blocks.CountFrom(cache.Len(), ids)))
	x = d.LayerNorm.Forward(d.Stack.Decode(d.Drop.Forward(x), memory, cache))
	return m.Observed(m.ProjOut.Forward(d.Observed(x)))
}
