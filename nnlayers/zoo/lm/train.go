package lm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// saveEvery bounds the work that a killed run loses.
const saveEvery = time.Minute

// Causes for which Train ends early.
var (
	// ErrInterrupted says that the context ended, and that the run was then saved.
	ErrInterrupted = errors.New("training was interrupted")
	// ErrNotFinite says that a loss or gradient was NaN or infinite.
	ErrNotFinite = errors.New("is not finite")
)

// A Report tells how a run is doing, after a step or after a validation.
type Report struct {
	// Steps and Epochs are those finished since the run's start.
	Steps, Epochs int
	// StepsLeft is an estimate, since batches vary in length.
	StepsLeft int
	// Tokens is the size of the step's batch on all ranks, and 0 for a validation.
	Tokens int
	// Loss is the mean cross entropy per token, whose exponential is the perplexity.
	Loss float64
}

// Train goes on until the run's limits, and calls report after each step and each
// validation. It validates after every epoch and at the end, and saves then and once a
// minute. When ctx ends it saves and returns [ErrInterrupted]. After any other error the
// last checkpoint stands, and the run must be resumed from there. Ranks all get the same
// reports, and all stop when the ctx of one ends.
//
// The folder is locked meanwhile. Train refuses one in which another run is training, or
// has saved since this one was read.
func (r *Run) Train(ctx context.Context, report func(Report)) error {
	if r.train == nil {
		return errors.New("a run that was only opened has no text to train on; resume it instead")
	}
	if err := r.checkRanksAgree(); err != nil {
		return err
	}
	return r.holding(r.folder, func() error { return r.trainAndSave(ctx, report) })
}

func (r *Run) trainAndSave(ctx context.Context, report func(Report)) error {
	module.Train(r.model)
	replica, err := r.world.Replicate(r.model)
	if err != nil {
		return err
	}
	defer replica.Close()
	if thrown := tensor.Try(func() { err = r.loop(ctx, replica, report) }); thrown != nil {
		return thrown
	}
	if err != nil && !errors.Is(err, ErrInterrupted) {
		return err
	}
	if failed := r.save(); failed != nil || err == nil {
		return failed
	}
	return ErrInterrupted
}

// interrupted returns ErrInterrupted if ctx has ended on any rank.
func (r *Run) interrupted(ctx context.Context) error {
	ended, err := r.world.Any(ctx.Err() != nil)
	if ended {
		return ErrInterrupted
	}
	return err
}

func (r *Run) loop(ctx context.Context, replica *dist.Replica, report func(Report)) error {
	saved, validated := time.Now(), false
	for {
		err := r.interrupted(ctx)
		if err != nil {
			return err
		}
		var news Report
		epochEnds := r.progress.Position >= r.train.Size(0)-1
		switch {
		case !epochEnds && r.stepsLeft() > 0:
			news.Tokens, news.Loss, err = r.step(replica)
		case epochEnds || !validated:
			news.Loss, err = r.validate(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
		if validated = news.Tokens == 0; epochEnds {
			r.endEpoch(news.Loss)
		}
		due, err := r.world.Any(epochEnds || time.Since(saved) > saveEvery)
		if err != nil {
			return err
		}
		if due {
			if err := r.save(); err != nil {
				return err
			}
			saved = time.Now()
		}
		news.Steps, news.Epochs, news.StepsLeft = r.progress.Steps, len(r.progress.ValidLosses), r.stepsLeft()
		report(news)
	}
}

// stepsLeft is 0 exactly when a limit is reached.
func (r *Run) stepsLeft() int {
	left := math.Inf(1)
	if r.config.Epochs > 0 {
		rows := float64(r.config.Epochs-len(r.progress.ValidLosses))*float64(r.train.Size(0)-1) - float64(r.progress.Position)
		left = math.Ceil(rows / float64(r.recipe.window))
	}
	if r.config.Steps > 0 {
		left = min(left, float64(r.config.Steps-r.progress.Steps))
	}
	return int(min(max(left, 0), math.MaxInt32))
}

func (r *Run) endEpoch(validLoss float64) {
	p := &r.progress
	p.Position, r.states = 0, nil
	p.ValidLosses, p.ValidSteps = append(p.ValidLosses, validLoss), append(p.ValidSteps, p.Steps)
	if !p.Stalled && stalls(p.ValidLosses) {
		p.Stalled = true
		if optimizer, averaged := r.recipe.optimizer(r.model, true); averaged != nil {
			r.optimizer, r.averaged = optimizer, averaged
		}
	}
}

// step trains on the next batch and returns its size and loss.
func (r *Run) step(replica *dist.Replica) (tokens int, loss float64, err error) {
	length, rate := r.recipe.pace(r.progress, rand.New(rand.NewPCG(r.config.Seed, uint64(r.progress.Steps))))
	window := r.train.Slice(0, r.progress.Position, r.progress.Position+length+1)
	r.optimizer.ZeroGrad()
	var mean *tensor.Tensor
	if err := r.pass(window, func(window *tensor.Tensor) error {
		var penalty *tensor.Tensor
		mean, penalty, r.states = r.lossOn(window, r.states)
		if penalty != nil {
			return replica.Backward(mean.Add(penalty), window.Size(columnDim))
		}
		return replica.Backward(mean, window.Size(columnDim))
	}); err != nil {
		return 0, 0, err
	}
	norm := optim.ClipGradNorm(r.model, r.recipe.clip)
	if loss, err = r.world.Mean(mean.Item(), window.Size(columnDim)); err != nil {
		return 0, 0, err
	}
	if err := cmp.Or(r.needFinite("loss", loss), r.needFinite("gradient", norm.Item())); err != nil {
		return 0, 0, err
	}
	r.optimizer.SetRate(rate)
	r.progress.addTrainLoss(r.progress.Steps, loss)
	r.progress.Steps++
	r.progress.Position += window.Size(0) - 1
	return (window.Size(0) - 1) * r.recipe.columns, loss, r.optimizer.Step()
}

// pass runs fn on a window of text: on the run's device, in its precision and in a scope.
func (r *Run) pass(window *tensor.Tensor, fn func(window *tensor.Tensor) error) error {
	body := func(in ...*tensor.Tensor) error { return fn(in[0]) }
	if plain := body; r.config.TF32 {
		body = func(in ...*tensor.Tensor) error { return grad.AllowTF32(true, plain, in...) }
	}
	return grad.Scope(func(in ...*tensor.Tensor) error {
		if r.config.BFloat16 {
			return grad.Autocast(tensor.BFloat16, body, in...)
		}
		return body(in...)
	}, window.ToDevice(r.device))
}

// lossOn returns the mean loss of predicting each row of window from those before it.
func (r *Run) lossOn(window *tensor.Tensor, states []nnlayers.State) (mean, penalty *tensor.Tensor, next []nnlayers.State) {
	result := r.forward(window.Slice(0, 0, -1), states)
	targets := window.Slice(0, 1, tensor.End).Flatten(0, 1)
	return grad.Keep(result.Logits.Flatten(0, 1).CrossEntropy(targets)), result.Penalty, result.States
}

func (r *Run) needFinite(what string, value float64) error {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("the %s after step %d %w (%v); the last good checkpoint in %s is untouched",
			what, r.progress.Steps, ErrNotFinite, value, r.folder)
	}
	return nil
}

// validate returns the mean loss on the held-out text.
func (r *Run) validate(ctx context.Context) (loss float64, err error) {
	rows, columns := r.valid.Size(0)-1, r.valid.Size(columnDim)
	err = r.withBestWeights(func() error {
		var states []nnlayers.State
		for start := 0; start < rows && columns > 0 && ctx.Err() == nil; start += r.recipe.window {
			_ = r.pass(r.valid.Slice(0, start, start+r.recipe.window+1), func(window *tensor.Tensor) error { // returns no error
				grad.Without(func(in ...*tensor.Tensor) {
					var mean *tensor.Tensor
					mean, _, states = r.lossOn(in[0], states)
					loss += mean.Item() * float64(window.Size(0)-1) / float64(rows)
				}, window)
				return nil
			})
		}
		return r.interrupted(ctx)
	})
	if err != nil {
		return 0, err
	}
	if loss, err = r.world.Mean(loss, columns); err != nil {
		return 0, err
	}
	return loss, r.needFinite("validation perplexity", math.Exp(loss))
}
