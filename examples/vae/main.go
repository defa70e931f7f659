// Command vae trains a variational autoencoder on pictures of a disc at a random place, and
// draws a new one from its prior.
package main

import (
	"fmt"
	"os"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/distributions"
)

const side, hidden, latents = 12, 64, 2

// discs returns pictures [count, side·side] of zeros and ones.
func discs(count int) *tensor.Tensor {
	squaredOffsets := func() *tensor.Tensor {
		centres := tensor.Factory{}.Uniform(2, side-3, count, 1)
		return tensor.Arange(0, side, 1).Sub(centres).Square()
	}
	distances := squaredOffsets().Unsqueeze(2).Add(squaredOffsets().Unsqueeze(1))
	return distances.LtScalar(9).To(tensor.Float32).Flatten(1, 2)
}

// VAE explains a picture by a few numbers that have a standard normal prior.
type VAE struct {
	module.Base
	Encoder, Decoder *nnlayers.Sequential
	Noise            *tensor.Generator // a field, so that a checkpoint saves it
}

func newVAE() *VAE {
	mlp := func(in, out int) *nnlayers.Sequential {
		return nnlayers.NewSequential(
			nnlayers.NewLinear(in, hidden), nnlayers.NewReLU(), nnlayers.NewLinear(hidden, out))
	}
	return module.Register(&VAE{
		Encoder: mlp(side*side, 2*latents), Decoder: mlp(latents, side*side), Noise: tensor.NewStream(),
	})
}

// Loss returns a bound on the nats that a picture takes: minus the evidence lower bound.
func (v *VAE) Loss(pictures *tensor.Tensor) *tensor.Tensor {
	code := v.Encoder.Forward(pictures).Chunk(1, 2)
	posterior := distributions.NewNormal(code[0], code[1].Exp())
	prior := distributions.NewNormal(tensor.Zeros(), tensor.Ones())
	pixels := distributions.BernoulliFromLogits(v.Decoder.Forward(posterior.RSample(v.Noise)))
	return posterior.KL(prior).Sum(1).Sub(pixels.LogProb(pictures).Sum(1)).Mean()
}

func train() (*VAE, error) {
	tensor.Seed(1)
	model := newVAE()
	optimizer := optim.NewAdam(model, 0.01)
	for range 400 {
		optimizer.ZeroGrad()
		if err := grad.Backward(model.Loss(discs(64))); err != nil {
			return nil, err
		}
		if err := optimizer.Step(); err != nil {
			return nil, err
		}
	}
	return model, nil
}

func main() {
	model, err := train()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("a new picture takes %.1f nats\n", grad.Infer(model.Loss, discs(1000)).Item())
	drawn := grad.Infer(model.Decoder.Forward, tensor.Randn(latents))
	fmt.Println(drawn.GtScalar(0).To(tensor.Uint8).Reshape(side, side))
}
