package finetune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const (
	saveEvery = 2 * time.Minute // so that a run that is killed loses little
	headBoost = 10              // how much faster the new layer learns than the others
)

// A trainer carries out a plan. Each batch follows from the seed and the step alone, so a
// checkpoint needs no position in the data.
type trainer struct {
	*plan
	job               Job
	out               *folder
	training, heldOut []int
	batchSize         int
	perEpoch, steps   int
	peakRate          float64
	optimizer         *optim.Optimizer
	result            Result // so far
}

func newTrainer(j Job, p *plan, out *folder) *trainer {
	t := &trainer{plan: p, job: j, out: out}
	t.batchSize, t.peakRate = cmp.Or(j.Batch, p.batch), cmp.Or(j.Rate, p.rate)
	share := defaultHoldOut(len(p.examples))
	if j.HoldOut != nil {
		share = *j.HoldOut
	}
	t.training, t.heldOut = split(p.examples, share, j.Seed)
	t.perEpoch = ceilDiv(len(t.training), t.batchSize)
	t.steps = cmp.Or(j.Steps, j.Epochs*t.perEpoch, t.defaultSteps())
	t.result = Result{Task: p.task, Examples: len(t.training), HeldOut: len(t.heldOut)}

	var groups []optim.Option
	if p.head != nil {
		inHead := map[*grad.Parameter]bool{}
		for _, parameter := range module.Parameters(p.head) {
			inHead[parameter] = true
		}
		isHead := func(_ string, parameter *grad.Parameter) bool { return inHead[parameter] }
		groups = append(groups, optim.Group(isHead, optim.Rate(headBoost*t.peakRate)))
	}
	t.optimizer = optim.NewAdamW(p.trained, t.peakRate, groups...)
	return t
}

// defaultSteps gives little data more epochs, since a model needs some steps to change at all.
// On much data a third epoch adds little, so it is cut short.
func (t *trainer) defaultSteps() int {
	if t.task == Adapter {
		return t.perEpoch * min(ceilDiv(100, t.perEpoch), 5)
	}
	epochs := min(max(3, ceilDiv(150, t.perEpoch)), 30)
	return max(2*t.perEpoch, min(epochs*t.perEpoch, 750))
}

func (t *trainer) run(ctx context.Context) (Result, error) {
	if err := t.out.match(t.plan); err != nil {
		return t.result, err
	}
	if t.out.Stage == finished {
		t.job.notef("This run has finished already.")
		return t.out.Result, nil
	}
	t.job.notef("Training on %d examples, with %d held out: %d steps of up to %d, at a rate of %.2g.",
		len(t.training), len(t.heldOut), t.steps, t.batchSize, t.peakRate)
	if err := t.start(ctx); err != nil {
		return t.result, err
	}
	if err := t.train(ctx); err != nil {
		return t.result, err
	}
	err := t.evaluate(ctx)
	if err == nil {
		err = t.out.finish(t.result, t.save)
	}
	if err != nil { // the training is kept for another try
		err = cmp.Or(t.saveCheckpoint(), err)
	}
	return t.result, err
}

func (t *trainer) checkpoint() state.Checkpoint {
	return state.Checkpoint{
		Model:  t.trained,
		Parts:  map[string]state.Part{"optimizer": t.optimizer},
		Values: map[string]any{"result": &t.result},
	}
}

// saveCheckpoint also claims the folder, so a run that fails at once leaves it free for the next.
func (t *trainer) saveCheckpoint() error {
	if t.out.Stage == unclaimed {
		if err := t.out.enter(training); err != nil {
			return err
		}
	}
	return t.checkpoint().Save(t.out.file(checkpointFile))
}

// start restores the checkpoint or, if there is none, measures the model as it came.
func (t *trainer) start(ctx context.Context) error {
	err := t.checkpoint().Restore(t.out.file(checkpointFile))
	if err == nil {
		t.job.notef("Going on from step %d.", t.result.Steps)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if t.task != Adapter {
		return nil
	}
	err = t.evaluate(ctx)
	t.result.PerplexityBefore, t.result.Perplexity = t.result.Perplexity, nil
	return err
}

func (t *trainer) train(ctx context.Context) error {
	module.Train(t.model)
	warmUp := t.steps / 10
	schedule := optim.WarmUp(warmUp, optim.LinearLR(1, 0, t.steps-warmUp))
	var batches [][]int
	saved := time.Now()
	for step := t.result.Steps; step < t.steps; step++ {
		if ctx.Err() != nil || time.Since(saved) > saveEvery {
			if err := cmp.Or(t.saveCheckpoint(), ctx.Err()); err != nil {
				return err
			}
			saved = time.Now()
		}
		began := time.Now()
		if step%t.perEpoch == 0 || batches == nil {
			random := rand.New(rand.NewPCG(t.job.Seed, uint64(step/t.perEpoch)))
			batches = epochBatches(t.examples, t.training, t.batchSize, random)
		}
		t.optimizer.SetRate(schedule(t.peakRate, step))
		progress, err := t.step(step, batches[step%t.perEpoch])
		if errors.Is(err, optim.ErrNotFinite) {
			return fmt.Errorf("training diverged at step %d; try a rate below %.2g: %w",
				step+1, t.peakRate, err)
		} else if err != nil {
			return err
		}
		t.result.Steps, t.result.Seconds = step+1, t.result.Seconds+time.Since(began).Seconds()
		if t.job.Progress != nil {
			t.job.Progress(progress)
		}
	}
	return nil
}

func (t *trainer) step(step int, indices []int) (Progress, error) {
	progress, targets := Progress{Step: step + 1, Steps: t.steps}, 0
	for _, i := range indices {
		progress.Tokens, targets = progress.Tokens+t.examples[i].tokens, targets+t.examples[i].targets
	}
	random := tensor.NewGenerator(t.job.Seed<<32 + uint64(step))
	t.optimizer.ZeroGrad()
	for _, part := range parts(t.examples, indices, t.partTokens) {
		b, err := t.onDevice(part, random)
		if err != nil {
			return progress, err
		}
		share := float64(b.targets.Numel()) / float64(targets)
		err = grad.Scope(func(inputs ...*tensor.Tensor) error {
			loss := t.forward(inputs...).CrossEntropy(b.targets).MulScalar(share)
			progress.Loss += loss.Item()
			return grad.Backward(loss)
		}, b.inputs...)
		if err != nil {
			return progress, err
		}
	}
	optim.ClipGradNorm(t.trained, 1)
	return progress, t.optimizer.Step()
}

func (t *trainer) onDevice(indices []int, random *tensor.Generator) (batch, error) {
	b, err := t.load(indices, random)
	if err != nil {
		return b, err
	}
	for i, input := range b.inputs {
		b.inputs[i] = input.ToDevice(t.job.Device)
	}
	b.targets = b.targets.ToDevice(t.job.Device)
	return b, nil
}
