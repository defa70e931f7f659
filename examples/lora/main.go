// Command lora fine-tunes GPT-2 on a text with LoRA in a loop of its own, where strut finetune has a
// fixed one. It saves the model with the adapters merged in and, in the subfolder adapter, those
// alone in PEFT's format. transformers and strut generate load either.
//
//	go run ./examples/lora -out runs/shakespeare input.txt
//
// The last tenth of the text is held out for validation.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

const (
	rank              = 8
	peakRate          = 2e-3
	batchSize         = 4
	length            = 64 // tokens in each window of the text
	validationWindows = 16
)

type job struct {
	model, text, out string
	steps            int
	loading          []pretrained.Option
}

// losses are on the held-out text.
type losses struct{ before, after, merged float64 }

func main() {
	var j job
	flag.StringVar(&j.model, "model", "openai-community/gpt2", "a GPT-2 folder or Hugging Face name")
	flag.StringVar(&j.out, "out", "runs/lora", "the folder to save in")
	flag.IntVar(&j.steps, "steps", 100, "how many batches to train on")
	flag.Parse()
	if j.text = flag.Arg(0); flag.NArg() != 1 || j.steps < 1 {
		fmt.Fprintln(os.Stderr, "usage: lora [-model NAME] [-out FOLDER] [-steps N] TEXT_FILE")
		os.Exit(2)
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		j.loading = append(j.loading, pretrained.Progress(os.Stderr))
	}
	if _, err := j.run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "lora:", err)
		os.Exit(1)
	}
}

func (j job) run(ctx context.Context, progress io.Writer) (l losses, err error) {
	tensor.Seed(1)
	tokenizer, err := pretrained.LoadTokenizer(ctx, j.model, j.loading...)
	if err != nil {
		return l, err
	}
	training, validation, err := readWindows(j.text, tokenizer)
	if err != nil {
		return l, err
	}
	if err := os.MkdirAll(j.out, 0o777); err != nil { // fails now rather than after training
		return l, err
	}
	model, err := pretrained.Load[*gpt2.Model](ctx, j.model, j.loading...)
	if err != nil {
		return l, err
	}
	l.before = validate(model, validation)
	fmt.Fprintf(progress, "validation loss before: %.4f\n", l.before)

	adapted := []string{"c_attn.weight", "c_proj.weight"}
	if err := nnlayers.AddLoRA(model, rank, adapted, nnlayers.Alpha(2*rank)); err != nil {
		return l, err
	}
	if err := train(model, training, j.steps, progress); err != nil {
		return l, err
	}
	l.after = validate(model, validation)
	adapter := filepath.Join(j.out, "adapter")
	if err := pretrained.SaveAdapter(adapter, model, j.model, tokenizer); err != nil {
		return l, err
	}
	if err := module.Merge(model, ""); err != nil {
		return l, err
	}
	l.merged = validate(model, validation)
	fmt.Fprintf(progress, "validation loss after: %.4f, merged: %.4f\n", l.after, l.merged)
	fmt.Fprintln(progress, "saving to", j.out)
	return l, pretrained.Save(j.out, model, tokenizer)
}

// readWindows cuts a text into rows of length+1 ids: inputs, and one place later their targets.
func readWindows(
	path string, tokenizer *pretrained.Tokenizer,
) (training, validation *tensor.Tensor, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	unmarked := strings.TrimPrefix(string(text), "\ufeff")
	ids := tokenizer.Encode(strings.ReplaceAll(unmarked, "\r\n", "\n"))
	heldOut := len(ids) / 10
	if heldOut <= length {
		return nil, nil, fmt.Errorf("%s has %d tokens, and needs %d", path, len(ids), 10*(length+1))
	}
	parts := tensor.FromSlice(ids).SplitSizes(0, len(ids)-heldOut, heldOut)
	stride := max(length, heldOut/validationWindows)
	return parts[0].Unfold(0, length+1, 1), parts[1].Unfold(0, length+1, stride), nil
}

func loss(model *gpt2.Model, windows *tensor.Tensor) *tensor.Tensor {
	inputs, targets := windows.Slice(1, 0, length), windows.Slice(1, 1, length+1)
	return model.Forward(inputs).Flatten(0, 1).CrossEntropy(targets.Flatten(0, 1))
}

func validate(model *gpt2.Model, windows *tensor.Tensor) float64 {
	module.Eval(model)
	total := 0.0
	for _, batch := range windows.Split(0, batchSize) {
		mean := grad.Infer(func(batch *tensor.Tensor) *tensor.Tensor {
			return loss(model, batch)
		}, batch)
		total += mean.Item() * float64(batch.Size(0))
	}
	return total / float64(windows.Size(0))
}

func train(model *gpt2.Model, windows *tensor.Tensor, steps int, progress io.Writer) error {
	module.Train(model)
	optimizer := optim.NewAdamW(model, peakRate)
	scheduler := optim.NewScheduler(optimizer, optim.CosineAnnealingLR(steps, 0))
	for step := range steps {
		optimizer.ZeroGrad()
		err := grad.Scope(func(batch ...*tensor.Tensor) error { // reuses the step's memory
			value := loss(model, batch[0])
			fmt.Fprintf(progress, "step %d of %d: loss %.3f\n", step+1, steps, value.Item())
			return grad.Backward(value)
		}, windows.IndexSelect(0, tensor.RandInt(windows.Size(0), batchSize)))
		if err != nil {
			return err
		}
		if err := optimizer.Step(); err != nil {
			return err
		}
		scheduler.Step()
	}
	return nil
}
