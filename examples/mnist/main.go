// Command mnist trains a small convolutional net on the first 9,000 of MNIST's 10,000 test digits,
// and reports how many of the other 1,000 it gets right.
//
//	go run ./examples/mnist FOLDER
//
// The folder holds t10k-images-idx3-ubyte.gz and t10k-labels-idx1-ubyte.gz.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

const (
	trainingDigits = 9000
	epochs         = 3
	batchSize      = 50
	peakRate       = 4e-3
)

func main() {
	seed := flag.Uint64("seed", 1, "seed of the weights, the dropout and the shuffling")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: mnist [-seed N] FOLDER")
		os.Exit(2)
	}
	tensor.Seed(*seed)
	if _, err := run(flag.Arg(0), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "mnist:", err)
		os.Exit(1)
	}
}

func newNet() *nnlayers.Sequential {
	stage := func(in, out int) nnlayers.Layer {
		return nnlayers.NewSequential(
			nnlayers.NewConv2d(in, out, 5, nnlayers.SamePadding(), nnlayers.NoBias()),
			nnlayers.NewMaxPool2d(2),
			nnlayers.NewBatchNorm2d(out),
			nnlayers.NewReLUInPlace(),
		)
	}
	return nnlayers.NewSequential(
		stage(1, 16), stage(16, 32),
		nnlayers.NewFlatten(), nnlayers.NewDropout(0.3), nnlayers.NewLinear(32*7*7, 10),
	)
}

// run returns the share of the held-out digits that the trained net gets right.
func run(folder string, progress io.Writer) (accuracy float64, err error) {
	images, labels, err := readDigits(folder)
	if err != nil {
		return 0, err
	}
	if images.Size(0) <= trainingDigits {
		return 0, fmt.Errorf("%s has %d digits, and needs more than %d", folder, images.Size(0), trainingDigits)
	}
	net := newNet()
	if err := train(net, images.Slice(0, 0, trainingDigits), labels.Slice(0, 0, trainingDigits), progress); err != nil {
		return 0, err
	}

	guesses := grad.Infer(net.Forward, images.Slice(0, trainingDigits, tensor.End)).ArgMax(1)
	right := guesses.Eq(labels.Slice(0, trainingDigits, tensor.End)).Sum().Item()
	fmt.Fprintf(progress, "%.0f of %d held-out digits are right\n", right, guesses.Numel())
	return right / float64(guesses.Numel()), nil
}

func train(net nnlayers.Layer, images, labels *tensor.Tensor, progress io.Writer) error {
	loader := data.NewLoader(data.Tensors(images, labels), batchSize, data.Shuffle())
	optimizer := optim.NewAdamW(net, peakRate)
	scheduler := optim.NewScheduler(optimizer, optim.OneCycleLR(peakRate, epochs*loader.Len()))
	for epoch := range epochs {
		total := 0.0
		for batch, err := range loader.Batches() {
			if err != nil {
				return err
			}
			optimizer.ZeroGrad()
			err = grad.Scope(func(batch ...*tensor.Tensor) error { // reuses the step's memory
				loss := net.Forward(batch[0]).CrossEntropy(batch[1])
				total += loss.Item()
				return grad.Backward(loss)
			}, batch...)
			if err != nil {
				return err
			}
			if err := optimizer.Step(); err != nil {
				return err
			}
			scheduler.Step()
		}
		fmt.Fprintf(progress, "epoch %d: loss %.3f\n", epoch+1, total/float64(loader.Len()))
	}
	return nil
}
