// Command distbench measures what data-parallel training adds to a step of the AWD-LSTM,
// and from that estimates larger jobs, or else the memory of a rank. Start it with mpirun;
// docs/internals/distributed.md has the method.
package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/tensor"
)

const vocabulary, window, columns = 10000, 70, 20

var (
	small  = flag.Bool("small", false, "use a tiny model, to try the command")
	rounds = flag.Int("rounds", 7, "timings to take the median of")
	memory = flag.String("memory", "", "measure the memory of a replicated, sharded or pipelined model")
)

func main() {
	flag.Parse()
	if err := dist.Run(measure); err != nil {
		fmt.Fprintln(os.Stderr, "distbench:", err)
		os.Exit(1)
	}
}

// A backward is grad.Backward, or that of a replica.
type backward func(loss *tensor.Tensor) error

func measure(world *dist.World) error {
	if *memory != "" && *rounds > 0 {
		return measureMemory(world, *memory)
	}
	if world.Size() < 2 || *rounds < 1 {
		return fmt.Errorf("want at least 2 ranks and 1 round, not %d and %d: start it with mpirun -n 2", world.Size(), *rounds)
	}
	config := awdlstm.LSTMConfig(vocabulary)
	if *small {
		config.Embed, config.Hidden, config.Layers = 8, 8, 1
	}
	model, text := awdlstm.New(config), tensor.Rand(window+1, columns).MulScalar(vocabulary-1).To(tensor.Int64)
	optimizer := optim.NewSGD(model, 1)
	alone, together, err := compare(world, model, func(differentiate backward) error {
		optimizer.ZeroGrad()
		if err := grad.Scope(func(in ...*tensor.Tensor) error {
			result := model.Forward(in[0].Slice(0, 0, -1), nil)
			return differentiate(result.Logits.Flatten(0, 1).CrossEntropy(in[0].Slice(0, 1, tensor.End).Flatten(0, 1)).Add(result.Penalty))
		}, text); err != nil {
			return err
		}
		optim.ClipGradNorm(model, 0.25)
		return optimizer.Step()
	})
	if err != nil {
		return err
	}
	// With next to nothing to compute, the difference is the reduction when none of it is hidden.
	idle, reducing, err := compare(world, model, func(differentiate backward) error {
		optimizer.ZeroGrad()
		loss := tensor.Zeros()
		for _, p := range module.Parameters(model) {
			loss = loss.Add(p.Stored().Sum())
		}
		return differentiate(loss)
	})
	if err != nil {
		return err
	}
	latencies := make([]float64, 20**rounds)
	for i := range latencies {
		if latencies[i], err = timed(world, func() error { _, err := world.Any(false); return err }); err != nil {
			return err
		}
	}
	var bytes float64
	for _, p := range module.Parameters(model) {
		bytes += float64(p.Stored().Numel() * p.Stored().DType().Size())
	}
	return world.OnFirst(func() error {
		fmt.Printf("%d ranks of %d threads, each with %d × %d tokens and %.1f MB of gradients\n\n", world.Size(), runtime.GOMAXPROCS(0), columns, window, bytes/1e6)
		fmt.Printf("| Measured | |\n|---|---|\n| A step without reduction | %.1f ms |\n", alone*1e3)
		fmt.Printf("| A step with reduction | %.1f ms (%+.1f%%) |\n", together*1e3, 100*(together/alone-1))
		fmt.Printf("| The reduction by itself | %.1f ms, %.2f GB/s |\n", (reducing-idle)*1e3, bytes/(reducing-idle)/1e9)
		fmt.Printf("| The smallest collective | %.0f µs |\n\n", median(latencies)*1e6)
		estimate(alone, max(together-alone, reducing-idle), bytes)
		return nil
	})
}

// compare returns the median seconds of step without a replica and with one. The two take
// turns, and all ranks work in both, so that they meet the same load.
func compare(world *dist.World, model module.Module, step func(backward) error) (alone, together float64, err error) {
	var plain, reduced []float64
	for range *rounds {
		seconds, err := timedWarm(world, func() error { return step(func(loss *tensor.Tensor) error { return grad.Backward(loss) }) }, 1)
		if plain = append(plain, seconds); err != nil {
			return 0, 0, err
		}
		replica, err := world.Replicate(model)
		if err != nil {
			return 0, 0, err
		}
		// A replica's first two steps also compare the weights.
		seconds, err = timedWarm(world, func() error { return step(func(loss *tensor.Tensor) error { return replica.Backward(loss, 1) }) }, 2)
		replica.Close()
		if reduced = append(reduced, seconds); err != nil {
			return 0, 0, err
		}
	}
	return median(plain), median(reduced), nil
}

func timedWarm(world *dist.World, fn func() error, warmUps int) (seconds float64, err error) {
	for range warmUps + 1 {
		if seconds, err = timed(world, fn); err != nil {
			break
		}
	}
	return seconds, err
}

// timed starts fn on all ranks at once.
func timed(world *dist.World, fn func() error) (seconds float64, err error) {
	if _, err := world.Any(false); err != nil {
		return 0, err
	}
	began := time.Now()
	err = fn()
	return time.Since(began).Seconds(), err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// estimate adds to the measured step a ring all-reduce of each bucket, none of it hidden.
func estimate(step, overhead, bytes float64) {
	const bucketBytes = 4 << 20
	fmt.Print("| Estimated | Machines | Step | Throughput against one machine |\n|---|---|---|---|\n")
	for _, network := range []struct{ gigabits, microseconds float64 }{{10, 50}, {100, 5}} {
		for _, machines := range []float64{8, 64} {
			hops := 2 * (machines - 1)
			wire := hops/machines*bytes*8/(network.gigabits*1e9) + hops*math.Ceil(bytes/bucketBytes)*network.microseconds/1e6
			total := step + overhead + wire
			fmt.Printf("| %g Gb/s, %g µs | %g | %.0f ms | %.1f× |\n", network.gigabits, network.microseconds, machines, total*1e3, machines*step/total)
		}
	}
}
