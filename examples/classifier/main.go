// Command classifier learns which of three spiral arms a point lies on, and reports how many new
// points it gets right.
package main

import (
	"fmt"
	"math"
	"os"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

const arms = 3

// spiral returns noisy points [count, 2] and the arm of each.
func spiral(count int) (points, labels *tensor.Tensor) {
	labels, radius := tensor.RandInt(arms, count), tensor.Rand(count).AddScalar(0.2)
	angle := labels.MulScalar(2 * math.Pi / arms).Add(radius.MulScalar(4)).Add(tensor.Randn(count).MulScalar(0.2))
	return tensor.Stack(1, radius.Mul(angle.Cos()), radius.Mul(angle.Sin())), labels
}

func train(model nnlayers.Layer, points, labels *tensor.Tensor) error {
	optimizer := optim.NewAdamW(model, 0.02)
	loader := data.NewLoader(data.Tensors(points, labels), 64, data.Shuffle())
	for range 30 {
		for batch, err := range loader.Batches() {
			if err != nil {
				return err
			}
			optimizer.ZeroGrad()
			if err := grad.Backward(model.Forward(batch[0]).CrossEntropy(batch[1])); err != nil {
				return err
			}
			if err := optimizer.Step(); err != nil {
				return err
			}
		}
	}
	return nil
}

func run() (accuracy float64, err error) {
	tensor.Seed(1)
	model := nnlayers.NewSequential(
		nnlayers.NewLinear(2, 64), nnlayers.NewReLU(), nnlayers.NewDropout(0.1),
		nnlayers.NewLinear(64, arms),
	)
	points, labels := spiral(600)
	if err := train(model, points, labels); err != nil {
		return 0, err
	}

	points, labels = spiral(300)
	return grad.Infer(model.Forward, points).ArgMax(1).Eq(labels).To(tensor.Float32).Mean().Item(), nil
}

func main() {
	accuracy, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("%.1f%% of new points are right\n", 100*accuracy)
}
