// Command graph trains a graph attention network to find the community of each node in a random
// graph. It is told that of one node in ten.
package main

import (
	"fmt"
	"os"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

const nodes, known, communities, hidden = 400, 40, 4, 16

// A graph has an edge from each element of from to that of to.
type graph struct{ features, labels, from, to *tensor.Tensor }

// randomGraph links nodes mostly within a community. A node's own features say little of it.
func randomGraph() graph {
	labels := tensor.RandInt(communities, nodes)
	chance := labels.Unsqueeze(1).Eq(labels).MulScalar(0.08).AddScalar(0.005).Add(tensor.Eye(nodes))
	ends := tensor.Rand(nodes, nodes).Lt(chance).Nonzero().Unbind(1)
	return graph{tensor.Randn(nodes, communities).Add(labels.OneHot(communities)), labels, ends[0], ends[1]}
}

// Attention gives each node a weighted mean of its neighbours.
type Attention struct {
	module.Base
	Project, Score *nnlayers.Linear
}

func newAttention(in, out int) *Attention {
	return module.Register(&Attention{
		Project: nnlayers.NewLinear(in, out), Score: nnlayers.NewLinear(2*out, 1),
	})
}

// Forward maps x [nodes, in] to [nodes, out].
func (a *Attention) Forward(x *tensor.Tensor, g graph) *tensor.Tensor {
	x = a.Project.Forward(x)
	messages := x.IndexSelect(0, g.from)
	scores := a.Score.Forward(tensor.Cat(1, messages, x.IndexSelect(0, g.to))).LeakyReLU(0.2)

	// A softmax over the edges that end at each node.
	perNode := tensor.Zeros(x.Size(0), 1)
	largest := perNode.ScatterReduce(0, g.to.Unsqueeze(1), scores,
		tensor.ScatterOptions{Mode: tensor.ScatterMax, ExcludeSelf: true})
	weights := scores.Sub(largest.IndexSelect(0, g.to)).Exp()
	sums := x.ZerosLike().IndexAdd(0, g.to, messages.Mul(weights))
	return sums.Div(perNode.IndexAdd(0, g.to, weights))
}

// Net looks two edges far.
type Net struct {
	module.Base
	First, Second *Attention
}

// Forward returns logits [nodes, communities].
func (n *Net) Forward(x *tensor.Tensor, g graph) *tensor.Tensor {
	return n.Second.Forward(n.First.Forward(x, g).ELU(1), g)
}

// run returns how many of the other nodes are right: by their features alone, and by the net.
func run() (alone, linked float64, err error) {
	tensor.Seed(1)
	g := randomGraph()
	net := module.Register(&Net{
		First: newAttention(communities, hidden), Second: newAttention(hidden, communities),
	})
	optimizer := optim.NewAdam(net, 0.02, optim.WeightDecay(0.005))
	for range 60 {
		optimizer.ZeroGrad()
		loss := net.Forward(g.features, g).Slice(0, 0, known).CrossEntropy(g.labels.Slice(0, 0, known))
		if err := grad.Backward(loss); err != nil {
			return 0, 0, err
		}
		if err := optimizer.Step(); err != nil {
			return 0, 0, err
		}
	}
	accuracy := func(logits *tensor.Tensor) float64 {
		return logits.ArgMax(1).Eq(g.labels).Slice(0, known, nodes).To(tensor.Float32).Mean().Item()
	}
	logits := grad.Infer(func(x *tensor.Tensor) *tensor.Tensor { return net.Forward(x, g) }, g.features)
	return accuracy(g.features), accuracy(logits), nil
}

func main() {
	alone, linked, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("%.0f%% of nodes are right, and %.0f%% by their features alone\n", 100*linked, 100*alone)
}
