// Command ppo learns to balance a pole on a cart, by proximal policy optimization.
package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
	"github.com/strut/strut/tensor/distributions"
)

const (
	cartCount, horizon     = 32, 64
	mostRounds, goal       = 40, 500 // steps between two falls; chance gives 22
	discount, lambda, clip = 0.98, 0.9, 0.2
)

// Agent has an actor that scores each action, and a critic that values a state.
type Agent struct {
	module.Base
	Actor, Critic *nnlayers.Sequential
}

func newAgent() *Agent {
	mlp := func(out int) *nnlayers.Sequential {
		return nnlayers.NewSequential(
			nnlayers.NewLinear(senses, 64), nnlayers.NewTanh(), nnlayers.NewLinear(64, out))
	}
	return module.Register(&Agent{Actor: mlp(actions), Critic: mlp(1)})
}

func (a *Agent) policy(states *tensor.Tensor) distributions.Categorical {
	return distributions.CategoricalFromLogits(a.Actor.Forward(states))
}

func (a *Agent) value(states *tensor.Tensor) *tensor.Tensor {
	return a.Critic.Forward(states).Squeeze(1)
}

// play returns, for each step of each cart, the state, the action, its log-probability, its
// advantage and the return. It also counts the falls.
func (a *Agent) play(world *carts) (experience []*tensor.Tensor, falls float64) {
	var states, moves, ups []*tensor.Tensor
	for range horizon {
		state := world.observe()
		move := a.policy(state).Sample(nil)
		states, moves = append(states, state), append(moves, move)
		ups = append(ups, world.push(move))
	}
	advantages := make([]*tensor.Tensor, horizon)
	advantage, later := tensor.Zeros(cartCount), a.value(world.observe())
	for t, state := range slices.Backward(states) { // a step's reward is 1 - discount, so values stay below 1
		value := a.value(state)
		future := later.Add(advantage.MulScalar(lambda)).Mul(ups[t]).MulScalar(discount)
		advantage, later = future.AddScalar(1-discount).Sub(value), value
		advantages[t] = advantage
	}
	state, move, advantage := tensor.Cat(0, states...), tensor.Cat(0, moves...), tensor.Cat(0, advantages...)
	standard := advantage.Sub(advantage.Mean()).Div(advantage.Std())
	experience = []*tensor.Tensor{state, move, a.policy(state).LogProb(move), standard, advantage.Add(a.value(state))}
	return experience, tensor.Cat(0, ups...).EqScalar(0).Sum().Item()
}

func (a *Agent) loss(batch []*tensor.Tensor) *tensor.Tensor {
	state, move, oldLogProb, advantage, returns := batch[0], batch[1], batch[2], batch[3], batch[4]
	policy := a.policy(state)
	ratio := policy.LogProb(move).Sub(oldLogProb).Exp()
	gain := ratio.Mul(advantage).Minimum(ratio.Clamp(1-clip, 1+clip).Mul(advantage))
	return a.value(state).MSELoss(returns).Sub(gain.Add(policy.Entropy().MulScalar(0.01)).Mean())
}

// run trains until the goal is met, and returns how long a pole then stays up on average.
func run(progress io.Writer) (steps float64, err error) {
	agent, world := newAgent(), &carts{starts(cartCount)}
	optimizer := optim.NewAdam(agent, 0.005)
	for round := range mostRounds {
		var experience []*tensor.Tensor
		var falls float64
		grad.Without(func(...*tensor.Tensor) { experience, falls = agent.play(world) })
		steps = cartCount * horizon / max(falls, 1)
		fmt.Fprintf(progress, "round %d: a fall in %.0f steps\n", round+1, steps)
		if steps >= goal {
			break
		}

		for loader := data.NewLoader(data.Tensors(experience...), 256, data.Shuffle()); loader.Epoch() < 4; {
			for batch, err := range loader.Batches() {
				if err != nil {
					return 0, err
				}
				optimizer.ZeroGrad()
				if err := grad.Backward(agent.loss(batch)); err != nil {
					return 0, err
				}
				if err := optimizer.Step(); err != nil {
					return 0, err
				}
			}
		}
	}
	return steps, nil
}

func main() {
	tensor.Seed(1)
	if _, err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
