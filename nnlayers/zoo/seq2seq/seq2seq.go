// Package seq2seq has what encoder-decoders share: their loss, generation, and the layers of BART
// and Whisper. The models are in the packages t5, bart and whisper.
//
// A source is ids [batch, length] with a mask that is zero at padding, or the features of a sound.
// The mask may be nil. Sources and targets are padded on the right.
package seq2seq

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Ignored is the label of a place that has no part in the loss, such as padding.
const Ignored = -100

// A Model reads a source and writes tokens. Any number of goroutines may run it at once.
type Model interface {
	module.Module
	// Encode reads a batch of sources.
	Encode(source, mask *tensor.Tensor) *Memory
	// Decode feeds ids [batch, length] after those that cache, which may be nil, has seen. It
	// returns the logits of each next token, [batch, length, vocab].
	Decode(ids *tensor.Tensor, memory *Memory, cache *nnlayers.KVCache) *tensor.Tensor
	// Special returns the token that the decoder starts from, and that of padding.
	Special() (start, padding int64)
	// Context returns the most tokens that the decoder takes, or 0 if there is no limit.
	Context() int
}

// A TextModel is a Model whose source is a text. *t5.Model and *bart.Model are two.
type TextModel interface {
	Model
	// MaxLength returns the most tokens that a source may have, or 0 if there is no limit.
	MaxLength() int
}

// ShiftRight returns what the decoder reads in order to predict labels [batch, length]: its start,
// and then all labels but the last, with padding in place of [Ignored].
func ShiftRight(m Model, labels *tensor.Tensor) *tensor.Tensor {
	if labels.Rank() != 2 || labels.Size(1) == 0 {
		kit.Fail("seq2seq.ShiftRight", nil, "needs labels [batch, length], not %v", labels.Shape())
	}
	start, padding := m.Special()
	first := labels.Narrow(1, 0, 1).FullLike(float64(start))
	ids := tensor.Cat(1, first, labels.Narrow(1, 0, labels.Size(1)-1))
	return ids.MaskedFill(ids.EqScalar(Ignored), float64(padding))
}

// Loss returns the mean cross entropy of labels [batch, length]. They include the end token and not
// the decoder's start, and are [Ignored] at padding.
func Loss(m Model, source, mask, labels *tensor.Tensor) *tensor.Tensor {
	logits := m.Decode(ShiftRight(m, labels), m.Encode(source, mask), nil)
	return logits.Flatten(0, 1).CrossEntropy(labels.Flatten(0, 1))
}
