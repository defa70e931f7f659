package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/tensor"
)

type trainCommand struct {
	Data     string   `placeholder:"PATH" help:"A folder with train.txt and valid.txt, or one text file to split. With it the defaults are the full recipe; without, a small model learns Go's doc comments."`
	Model    string   `placeholder:"NAME" help:"lstm (the default) or qrnn, on words; or gpt, on characters."`
	Embed    positive `placeholder:"N" help:"The width of the embedding."`
	Hidden   positive `placeholder:"N" help:"The width of the hidden layers."`
	Layers   positive `placeholder:"N" help:"The number of layers."`
	Epochs   positive `placeholder:"N" help:"Stop when the run has done this many epochs."`
	Steps    positive `placeholder:"N" help:"Stop when the run has done this many steps."`
	Seed     uint64   `placeholder:"N" help:"The seed of all random numbers (default 0)."`
	Out      string   `placeholder:"DIR" help:"The folder for the run (default: the first free runs/N)."`
	Resume   resume   `help:"Go on with the run in --out, or in the folder that follows this flag."`
	Device   string   `default:"cpu" help:"cpu, cuda or cuda:N. Under mpirun, cuda gives each rank of a machine its own GPU."`
	BFloat16 bool     `name:"bfloat16" help:"Compute matrix products in bfloat16, which pays on a GPU."`
	TF32     bool     `name:"tf32" help:"Let a GPU compute float32 products in TF32, on its tensor cores."`
	JSON     bool     `name:"json" help:"End with one line of JSON: parameters, steps, seconds, valid_perplexity."`
}

// summary is the line that --json prints.
type summary struct {
	Parameters      int      `json:"parameters"`
	Steps           int      `json:"steps"`
	Seconds         float64  `json:"seconds"`
	ValidPerplexity *float64 `json:"valid_perplexity"` // null if the run was interrupted before it validated
}

const sampleTokens = 80

func (cmd *trainCommand) Run(c console) error {
	ctx, stop := untilSignal()
	defer stop()
	var interrupted error // kept from dist.Run, which would report it on every rank
	err := dist.Run(func(world *dist.World) error {
		run, err := cmd.open(world)
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			err = cmd.trainAndTell(ctx, run, c)
		} else {
			err = run.Train(ctx, func(lm.Report) {})
		}
		if !errors.Is(err, lm.ErrInterrupted) {
			return err
		}
		if world.Rank() == 0 {
			interrupted = err
		}
		return nil
	})
	return cmp.Or(err, interrupted)
}

// trainAndTell trains, shows the progress and records the metrics.
func (cmd *trainCommand) trainAndTell(ctx context.Context, run *lm.Run, c console) error {
	var result summary
	for _, p := range module.Parameters(run.Model()) {
		result.Parameters += p.Stored().Numel()
	}
	folder := printable(run.Folder())
	fmt.Fprintf(c.out, "Training %d parameters in %s\n", result.Parameters, folder)

	began, bar, recorder := time.Now(), newTrainingBar(c.bars()), newRecorder(run)
	err := run.Train(ctx, func(r lm.Report) {
		recorder.record(r)
		if r.Tokens > 0 {
			bar.step(r)
			return
		}
		bar.pause()
		result.ValidPerplexity = new(math.Exp(r.Loss))
		fmt.Fprintf(c.out, "epoch %d, step %d: validation perplexity %.1f\n", r.Epochs, r.Steps, *result.ValidPerplexity)
	})
	bar.pause()
	result.Steps, result.Seconds = run.Steps(), time.Since(began).Seconds()
	if err := recorder.close(); err != nil {
		fmt.Fprintln(c.err, "The metrics are incomplete:", printable(err.Error()))
	}
	switch {
	case errors.Is(err, lm.ErrInterrupted):
		fmt.Fprintf(c.out, "Saved at step %d. To go on: strut train --resume %s\n", result.Steps, folder)
	case err != nil:
		return err
	default:
		fmt.Fprintf(c.out, "A sample; for more, strut generate --model %s\n\n", folder)
		sampler := lm.Sampler{Temperature: 0.8, Stream: tensor.NewGenerator(cmd.Seed)}
		if err := stream(c.out, "", run.Generate("", sampleTokens, sampler)); err != nil {
			return err
		}
	}
	if cmd.JSON {
		return cmp.Or(err, json.NewEncoder(c.out).Encode(result))
	}
	return err
}

func (cmd *trainCommand) open(world *dist.World) (*lm.Run, error) {
	device, err := world.OpenDevice(cmd.Device)
	if err != nil {
		return nil, err
	}
	config := lm.Config{
		Data: cmd.Data, Model: cmd.Model, Embed: int(cmd.Embed), Hidden: int(cmd.Hidden), Layers: int(cmd.Layers),
		Seed: cmd.Seed, BFloat16: cmd.BFloat16, TF32: cmd.TF32,
		Epochs: int(cmd.Epochs), Steps: int(cmd.Steps),
	}
	switch from := cmp.Or(cmd.Resume.folder, cmd.Out); {
	case !cmd.Resume.given && cmd.Out == "":
		return lm.Start("runs", config, device, lm.Across(world), lm.Numbered())
	case !cmd.Resume.given:
		return lm.Start(cmd.Out, config, device, lm.Across(world))
	case from == "":
		return nil, errors.New("--resume needs the run's folder, after it or in --out")
	default:
		run, err := lm.Resume(from, config, device, lm.Across(world))
		if err == nil && cmd.Out != "" {
			err = run.SaveIn(cmd.Out)
		}
		return run, err
	}
}
