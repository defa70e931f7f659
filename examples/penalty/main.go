// Command penalty trains the critic of a Wasserstein GAN with a gradient penalty, which needs the
// gradient of a gradient. The critic's gap between two clouds of points estimates their distance.
package main

import (
	"fmt"
	"os"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

const batch = 64

// penalty is zero if the critic has a slope of one at random points between a and b.
func penalty(critic nnlayers.Layer, a, b *tensor.Tensor) (*tensor.Tensor, error) {
	between := a.Lerp(b, tensor.Rand(batch, 1)).RequireGrad()
	score := critic.Forward(between).Sum()
	slopes, err := grad.Of([]*tensor.Tensor{score}, []*tensor.Tensor{between}, grad.CreateGraph())
	if err != nil {
		return nil, err
	}
	return slopes[0].VectorNorm(2, 1).SubScalar(1).Square().Mean(), nil
}

// distance estimates how far a cloud is from its copy, moved by shift.
func distance(shift *tensor.Tensor) (float64, error) {
	critic := nnlayers.NewSequential(nnlayers.NewLinear(2, 32), nnlayers.NewTanh(), nnlayers.NewLinear(32, 1))
	optimizer := optim.NewAdam(critic, 0.01, optim.Betas(0.5, 0.9))
	var gap *tensor.Tensor
	for range 200 {
		cloud := tensor.Randn(batch, 2).MulScalar(0.3)
		moved := cloud.Add(shift)
		gap = critic.Forward(moved).Sub(critic.Forward(cloud)).Mean()
		steepness, err := penalty(critic, cloud, moved)
		if err != nil {
			return 0, err
		}
		optimizer.ZeroGrad()
		if err := grad.Backward(steepness.MulScalar(20).Sub(gap)); err != nil {
			return 0, err
		}
		if err := optimizer.Step(); err != nil {
			return 0, err
		}
	}
	return gap.Abs().Item(), nil // the penalty allows a slope of either sign
}

func main() {
	estimate, err := distance(tensor.FromSlice([]float32{0.6, 0.8}))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("the clouds are 1 apart, and the critic says %.2f\n", estimate)
}
