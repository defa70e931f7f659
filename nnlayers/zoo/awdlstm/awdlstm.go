package awdlstm

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Config holds the sizes and the regularization of a Model.
type Config struct {
	Vocab, Embed, Hidden, Layers int
	// QRNN replaces the LSTM layers by quasi-recurrent ones.
	QRNN bool

	// Probabilities of dropping whole words; features before, between and after the
	// layers; and recurrent weights.
	WordDropout, InputDropout, HiddenDropout, OutputDropout, WeightDropout float64
	// Weights of the penalties on large outputs, and on outputs that change quickly.
	ActivationPenalty, SlownessPenalty float64
}

// LSTMConfig returns the paper's recipe for Penn Treebank.
func LSTMConfig(vocabulary int) Config {
	return Config{
		Vocab: vocabulary, Embed: 400, Hidden: 1150, Layers: 3,
		WordDropout: 0.1, InputDropout: 0.4, HiddenDropout: 0.25, OutputDropout: 0.4,
		WeightDropout:     0.5,
		ActivationPenalty: 2, SlownessPenalty: 1,
	}
}

// QRNNConfig returns the authors' recipe for QRNN layers.
func QRNNConfig(vocabulary int) Config {
	c := LSTMConfig(vocabulary)
	c.QRNN, c.Hidden, c.Layers, c.HiddenDropout, c.WeightDropout = true, 1550, 4, 0.3, 0.1
	return c
}

// Model predicts the next token of each of a batch of sequences.
type Model struct {
	module.Base
	Encoder *nnlayers.Embedding
	RNNs    []nnlayers.Recurrent
	Decoder *nnlayers.Linear // shares the encoder's table

	Input, Between, Output *nnlayers.LockedDropout

	config Config
}

// New returns a model with random weights.
func New(c Config) *Model {
	if c.Layers < 1 {
		kit.Fail("awdlstm.New", nil, "needs at least one layer, not %d", c.Layers)
	}
	m := &Model{
		Encoder: nnlayers.NewEmbedding(c.Vocab, c.Embed,
			nnlayers.WeightInit(nnlayers.Uniform(-0.1, 0.1)), nnlayers.EmbeddingDropout(c.WordDropout)),
		Input:   nnlayers.NewLockedDropout(c.InputDropout),
		Between: nnlayers.NewLockedDropout(c.HiddenDropout),
		Output:  nnlayers.NewLockedDropout(c.OutputDropout),
		config:  c,
	}
	m.Decoder = &nnlayers.Linear{
		Weight: m.Encoder.Weight,
		Bias:   nnlayers.NewParameter(nnlayers.Constant(0), []int{c.Vocab}),
	}
	for n := range c.Layers {
		m.RNNs = append(m.RNNs, newLayer(c, n))
	}
	return module.Register(m)
}

func newLayer(c Config, n int) nnlayers.Recurrent {
	in, out, window := c.Hidden, c.Hidden, 1
	if n == 0 {
		in, window = c.Embed, 2
	}
	if n == c.Layers-1 {
		out = c.Embed
	}
	if c.QRNN {
		layer := nnlayers.NewQRNN(in, out, window)
		layer.Linear.Weight.Parametrize(nnlayers.NewWeightDrop(c.WeightDropout))
		return layer
	}
	layer := nnlayers.NewLSTM(in, out)
	layer.Weights["weight_hh_l0"].Parametrize(nnlayers.NewWeightDrop(c.WeightDropout))
	return layer
}

// Result is what one pass gives.
type Result struct {
	// Logits [length, batch, vocabulary] score the token after each one.
	Logits *tensor.Tensor
	// Penalty is the scalar to add to the loss. It is nil in eval mode.
	Penalty *tensor.Tensor
	// States, one per layer and detached, continue the sequences in the next call.
	States []nnlayers.State
}

// Forward reads tokens [length, batch]. Nil states start new sequences.
func (m *Model) Forward(tokens *tensor.Tensor, states []nnlayers.State) Result {
	if len(states) != 0 && len(states) != len(m.RNNs) {
		kit.Fail("awdlstm.Model.Forward", nil, "got %d states for %d layers", len(states), len(m.RNNs))
	}
	next := make([]nnlayers.State, len(m.RNNs))
	copy(next, states)
	x := m.Input.Forward(m.Encoder.Forward(tokens))
	for n, rnn := range m.RNNs {
		if n > 0 {
			x = m.Between.Forward(x)
		}
		x, next[n] = rnn.Forward(x, next[n])
		next[n] = next[n].Detach()
	}
	dropped := m.Output.Forward(x)
	result := Result{Logits: m.Observed(m.Decoder.Forward(dropped)), States: next}
	if m.TrainingFor(x) {
		result.Penalty = dropped.Square().Mean().MulScalar(m.config.ActivationPenalty)
		if x.Size(0) > 1 {
			change := x.Slice(0, 1, tensor.End).Sub(x.Slice(0, 0, -1))
			slowness := change.Square().Mean().MulScalar(m.config.SlownessPenalty)
			result.Penalty = result.Penalty.Add(slowness)
		}
	}
	return result
}
