package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// measureMemory trains a stack of linear layers with AdamW, divided in the given way, and prints
// the most memory that any rank has had.
func measureMemory(world *dist.World, way string) error {
	const layers, rows = 32, 32
	width := 1024
	if *small {
		width = 8
	}
	model := nnlayers.NewSequential()
	var stages []dist.Stage
	for range layers {
		layer := nnlayers.NewLinear(width, width)
		model.Layers, stages = append(model.Layers, layer), append(stages, layer)
	}
	loss := func(output, targets *tensor.Tensor) (*tensor.Tensor, int) {
		return output.Sub(targets).Square().Mean(), output.Size(0)
	}
	x := tensor.Randn(rows, width)
	share := func() (*tensor.Tensor, int) {
		own := x.Slice(0, 0, rows/world.Size())
		return loss(model.Forward(own), own)
	}
	var differentiate func() error
	var err error
	switch way {
	case "replicated", "sharded":
		var trainer interface {
			Backward(*tensor.Tensor, int, ...grad.Option) error
		}
		if way == "sharded" {
			trainer, err = world.Shard(model)
		} else {
			trainer, err = world.Replicate(model)
		}
		differentiate = func() error { return trainer.Backward(share()) }
	case "pipelined":
		var pipeline *dist.Pipeline
		pipeline, err = world.Pipeline(model, stages...)
		differentiate = func() error { _, err := pipeline.Backward(x, x, 4, loss); return err }
	default:
		err = fmt.Errorf("-memory is replicated, sharded or pipelined, not %q", way)
	}
	optimizer, fastest := optim.NewAdamW(model, 1e-4), time.Hour
	for step := 0; step < *rounds && err == nil; step++ {
		start := time.Now()
		optimizer.ZeroGrad()
		err = cmp.Or(differentiate(), optimizer.Step())
		fastest = min(fastest, time.Since(start))
	}
	if err != nil {
		return err
	}
	own, err := peakMegabytes()
	if err != nil {
		return err
	}
	peaks, err := world.Gather(tensor.Scalar(own))
	if err == nil && world.Rank() == 0 {
		fmt.Printf("| %s | %d | %.0f MB | %d ms |\n",
			way, world.Size(), tensor.Stack(0, peaks...).Amax().Item(), fastest.Milliseconds())
	}
	return err
}

// peakMegabytes returns the most resident memory that this process has had.
func peakMegabytes() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
