package lm

import (
	"math/rand/v2"
	"slices"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/tensor"
)

// A recipe is all of a run that its Config does not say.
type recipe struct {
	embed, hidden, layers, epochs int // the Config's defaults

	characters bool
	columns    int // sequences side by side in a batch
	window     int // the usual length of one
	clip       float64

	build func(c Config, vocabulary int) network
	// optimizer is given whether validation has stalled.
	optimizer func(model module.Module, stalled bool) (*optim.Optimizer, *optim.ASGD)
	// pace returns the length and the learning rate of a step.
	pace func(p progress, random *rand.Rand) (length int, rate float64)
}

// A network is any of the models, as a run sees it.
type network struct {
	model module.Module
	// forward reads tokens [length, columns], and gives logits [length, columns, vocabulary].
	forward func(tokens *tensor.Tensor, states []nnlayers.State) awdlstm.Result
	// reader returns a function that takes further tokens of one text and scores the next.
	reader func() func(ids *tensor.Tensor) *tensor.Tensor
	// readAtOnce bounds the tokens of one such call, and so its memory. It is 0 for a model
	// that reads only the end of a long text anyway.
	readAtOnce int
}

func recipeFor(c Config) (r recipe, known bool) {
	switch c.Model {
	case "lstm":
		r = awdRecipe(awdlstm.LSTMConfig, 0.25)
	case "qrnn":
		r = awdRecipe(awdlstm.QRNNConfig, 0.2)
	case "gpt":
		r = gptRecipe()
	default:
		return r, false
	}
	if c.Data == "" { // about a minute's work
		r.embed, r.hidden, r.layers, r.epochs = 128, 256, 2, 8
		if r.characters {
			r.epochs = 1
		}
	}
	return r, true
}

func awdRecipe(paper func(vocabulary int) awdlstm.Config, clip float64) recipe {
	const window, rate, weightDecay = 70, 30, 1.2e-6
	sizes := paper(0)
	return recipe{
		embed: sizes.Embed, hidden: sizes.Hidden, layers: sizes.Layers, epochs: 500, columns: 20, window: window, clip: clip,
		build: func(c Config, vocabulary int) network {
			config := paper(vocabulary)
			config.Embed, config.Hidden, config.Layers = c.Embed, c.Hidden, c.Layers
			return awdNetwork(awdlstm.New(config))
		},
		optimizer: func(model module.Module, stalled bool) (*optim.Optimizer, *optim.ASGD) {
			if !stalled {
				return optim.NewSGD(model, rate, optim.WeightDecay(weightDecay)), nil
			}
			averaged := optim.NewASGD(model, rate, optim.WeightDecay(weightDecay), optim.T0(0), optim.Lambda(0))
			return averaged.Optimizer, averaged
		},
		// Random lengths give each token a turn at every place in a window.
		pace: func(_ progress, random *rand.Rand) (int, float64) {
			usual := float64(window)
			if random.Float64() >= 0.95 {
				usual /= 2
			}
			length := max(5, int(usual+5*random.NormFloat64()))
			return length, rate * float64(length) / window
		},
	}
}

func awdNetwork(model *awdlstm.Model) network {
	reader := func() func(*tensor.Tensor) *tensor.Tensor {
		var states []nnlayers.State
		return func(ids *tensor.Tensor) *tensor.Tensor {
			result := model.Forward(ids.Unsqueeze(1), states)
			states = result.States
			return result.Logits.At(-1, 0)
		}
	}
	return network{model: model, forward: model.Forward, reader: reader, readAtOnce: 64}
}

// stalls reports whether the newest validation loss is worse than the best of those
// before the five that precede it.
func stalls(losses []float64) bool {
	const patience = 5
	older := len(losses) - 1 - patience
	return older > 0 && losses[len(losses)-1] > slices.Min(losses[:older])
}
