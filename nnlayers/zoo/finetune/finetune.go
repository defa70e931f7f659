package finetune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

// Run trains, measures the model on held-out examples and saves it in job.Out. It seeds the default
// generator.
//
// If ctx ends, Run saves its state and returns [ErrInterrupted]. The same job then goes on to the
// very same weights, and one that has finished only returns its result again. A folder that holds a
// model or another job's run is refused, and other files in it are left alone.
func Run(ctx context.Context, job Job) (result Result, err error) {
	if err := job.check(); err != nil {
		return result, err
	}
	out, err := openFolder(job)
	if err != nil {
		return result, err
	}
	defer out.lock.Close()
	job.started = out.Started
	tensor.Seed(job.Seed)
	failure := tensor.Try(func() {
		var p *plan
		if p, err = job.plan(ctx); err == nil {
			result, err = newTrainer(job, p, out).run(ctx)
		}
	})
	if err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ErrInterrupted, context.Cause(ctx))
	}
	return result, cmp.Or(failure, err)
}

// A plan is all that differs between the tasks.
type plan struct {
	task  Task
	model module.Module
	// trained is the model or, if little of it changes, that part. A checkpoint holds only this.
	trained module.Module
	head    module.Module // the new layer, if any, which learns faster

	examples []example
	classes  []string // nil for a language model
	// load makes a batch of examples. random is for augmentation, and nil in an evaluation.
	load func(indices []int, random *tensor.Generator) (batch, error)
	// forward maps a batch's inputs to logits [targets, classes or vocabulary].
	forward func(inputs ...*tensor.Tensor) *tensor.Tensor
	save    func(folder string) error

	batch      int
	rate       float64
	partTokens int // the most tokens in one pass, which bounds the memory
}

// An example is what the split and the batches need to know of one.
type example struct {
	content digest // is equal for duplicates
	exact   digest // changes with anything that training sees
	class   int
	tokens  int // 0 for an image
	targets int // how many predictions count in the loss
}

// A batch is on the CPU.
type batch struct {
	inputs  []*tensor.Tensor
	targets *tensor.Tensor
}

func (j Job) plan(ctx context.Context) (*plan, error) {
	if info, err := os.Stat(j.Data); err == nil && info.IsDir() {
		return j.planImages(ctx)
	}
	// A model of another type is refused before its weights are read.
	decoder, err := pretrained.Load[pretrained.TrainableLanguageModel](ctx, j.Model, j.loading()...)
	if _, other := errors.AsType[*arch.TypeError](err); other {
		return j.planTexts(ctx)
	} else if err != nil {
		return nil, err
	}
	return j.planAdapter(ctx, decoder)
}
