package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/finetune"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/tables"
)

type finetuneCommand struct {
	Model string `required:"" placeholder:"NAME" help:"A pretrained model's folder or Hugging Face name."`
	Data  string `required:"" placeholder:"PATH" help:"For an encoder, labelled texts in CSV, TSV or JSON Lines. For a vision model, a folder with a subfolder for each class. For a decoder, texts or chats in such a file, or a .txt file."`
	Out   string `required:"" placeholder:"DIR" help:"The folder for the result. The same command resumes a run in it."`

	Text  string `placeholder:"COLUMN" help:"The column with the text (default: found by its name or content)."`
	Pair  string `placeholder:"COLUMN" help:"The column with a second text."`
	Label string `placeholder:"COLUMN" help:"The column with the label."`

	Epochs    positive `placeholder:"N" help:"Passes over the data (default: 2 or 3, or 1 for a decoder; more on little data)."`
	Steps     positive `placeholder:"N" help:"Steps to train for, in place of --epochs."`
	Batch     positive `placeholder:"N" help:"Examples in a step (default: 32 texts, 16 images, or 8 for a decoder)."`
	Rate      *float64 `placeholder:"X" help:"The highest learning rate (default: by the model's size)."`
	Rank      positive `placeholder:"N" help:"The rank of a decoder's LoRA (default 16)."`
	HoldOut   *float64 `placeholder:"SHARE" help:"The share of the data to report on, or 0 for none (default: 0.05; more on little data)."`
	MaxLength positive `placeholder:"N" help:"The most tokens in an example (default: the model's limit, or 256 of plain text)."`
	Truncate  bool     `help:"Cut the examples that are too long, instead of refusing them."`
	Seed      uint64   `placeholder:"N" help:"The seed of all random numbers (default 0)."`
	Device    string   `default:"cpu" help:"cpu, cuda or cuda:N."`
	JSON      bool     `name:"json" help:"Print the report as one line of JSON."`
}

func (cmd *finetuneCommand) Run(c console) error {
	job, err := cmd.job()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	progress := newFinetuneProgress(c)
	job.Downloads, job.Progress, job.Note = c.bars(), progress.step, progress.note

	result, err := finetune.Run(ctx, job)
	answers, canAsk := bufio.NewReader(os.Stdin), c.errIsTerminal && isTerminal(os.Stdin)
	for {
		unknown, ok := errors.AsType[*tables.ColumnError](err)
		if !ok {
			break
		}
		if !canAsk || !askColumn(ctx, answers, c.err, unknown, &job.Columns) {
			return fmt.Errorf("%w (--%s)", err, unknown.Role)
		}
		result, err = finetune.Run(ctx, job)
	}
	progress.bar.pause()
	switch {
	case errors.Is(err, finetune.ErrInterrupted):
		return errors.New("interrupted; the same command goes on from where it stopped")
	case err != nil:
		return err
	case cmd.JSON:
		return json.NewEncoder(c.out).Encode(result)
	}
	_, err = io.WriteString(c.out, report(result, printable(cmd.Out)))
	return err
}

func (cmd *finetuneCommand) job() (finetune.Job, error) {
	device, err := tensor.OpenDevice(cmd.Device)
	job := finetune.Job{
		Model: cmd.Model, Data: cmd.Data, Out: cmd.Out, Device: device,
		Columns: tables.Columns{Text: cmd.Text, Pair: cmd.Pair, Label: cmd.Label},
		Settings: finetune.Settings{
			Epochs: int(cmd.Epochs), Steps: int(cmd.Steps), Batch: int(cmd.Batch), Rank: int(cmd.Rank),
			Seed: cmd.Seed, HoldOut: cmd.HoldOut, MaxLength: int(cmd.MaxLength), Truncate: cmd.Truncate,
		},
	}
	if cmd.Rate != nil {
		if job.Rate = *cmd.Rate; job.Rate == 0 {
			return job, errors.New("--rate must be above 0")
		}
	}
	return job, err
}

// askColumn puts the user's answer in columns, and reports whether there was one.
func askColumn(
	ctx context.Context, in *bufio.Reader, out io.Writer, e *tables.ColumnError, columns *tables.Columns,
) bool {
	fmt.Fprintf(out, "Which column has the %s? %s: ", e.Role, printable(strings.Join(e.Columns, ", ")))
	answer := make(chan string, 1)
	go func() {
		line, _ := in.ReadString('\n') // the end of the input is no answer
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return false
	case name := <-answer:
		switch e.Role {
		case "text":
			columns.Text = name
		case "pair":
			columns.Pair = name
		default:
			columns.Label = name
		}
		return name != ""
	}
}

func report(r finetune.Result, folder string) string {
	text := fmt.Sprintf("Trained on %d examples for %d steps in %.0f s.\n",
		r.Examples, r.Steps, r.Seconds)
	switch {
	case r.Accuracy != nil:
		text += fmt.Sprintf("On %d held-out examples: accuracy %.1f%%, macro F1 %.3f.\n",
			r.HeldOut, 100**r.Accuracy, *r.MacroF1)
	case r.Perplexity != nil:
		text += fmt.Sprintf("On %d held-out examples: perplexity %.2f before, %.2f after.\n",
			r.HeldOut, *r.PerplexityBefore, *r.Perplexity)
	default:
		text += "No example was held out, so the model was not measured.\n"
	}
	if r.Task == finetune.Adapter {
		return text + fmt.Sprintf("To use it: strut generate --model %s, with --chat if it learnt chats\n", folder)
	}
	return text + fmt.Sprintf("To use it: strut predict --model %s\n", folder)
}
