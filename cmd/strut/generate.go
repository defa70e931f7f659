package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

type generateCommand struct {
	Model       string   `required:"" placeholder:"NAME" help:"The folder of a training run or a pretrained model, or a Hugging Face name such as openai-community/gpt2."`
	Prompt      string   `help:"The text to continue."`
	Tokens      positive `default:"100" help:"How many tokens to add, unless the model ends the text sooner."`
	Temperature float64  `default:"0.8" help:"Lower is more predictable; 0 always takes the likeliest token."`
	TopK        positive `placeholder:"N" help:"Choose among only this many of the likeliest tokens."`
	Seed        *uint64  `placeholder:"N" help:"Repeat a sample (default: another each time)."`
	Device      string   `default:"cpu" help:"cpu, cuda or cuda:N."`
}

func (cmd *generateCommand) Run(c console) error {
	device, err := tensor.OpenDevice(cmd.Device)
	if err != nil {
		return err
	}
	sampler := generation.Sampler{
		Temperature: cmd.Temperature, TopK: int(cmd.TopK), Stream: tensor.NewStream(),
	}
	if cmd.Seed != nil {
		sampler.Stream = tensor.NewGenerator(*cmd.Seed)
	}
	if !isRun(cmd.Model) {
		return cmd.runPretrained(c, device, sampler)
	}
	run, err := lm.Open(cmd.Model, device)
	if err != nil {
		return err
	}
	return stream(c.out, cmd.Prompt, run.Generate(cmd.Prompt, int(cmd.Tokens), sampler))
}

// isRun reports whether name is on the disk and is not a Hugging Face folder.
func isRun(name string) bool {
	_, nameErr := os.Stat(name)
	_, configErr := os.Stat(filepath.Join(name, "config.json"))
	_, adapterErr := os.Stat(filepath.Join(name, "adapter_config.json"))
	return nameErr == nil && configErr != nil && adapterErr != nil
}

func (cmd *generateCommand) runPretrained(
	c console, device tensor.Device, sampler generation.Sampler,
) error {
	// Catching the interrupt lets half a download be removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	options := []pretrained.Option{
		pretrained.Progress(c.bars()), pretrained.WithFactory(tensor.Factory{Device: device}),
	}
	model, err := pretrained.Load[pretrained.LanguageModel](ctx, cmd.Model, options...)
	if err != nil {
		return err
	}
	tokenizer, err := pretrained.LoadTokenizer(ctx, cmd.Model, options...)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	stop()
	pieces := pretrained.Generate(model, tokenizer, cmd.Prompt, int(cmd.Tokens), sampler)
	return stream(c.out, cmd.Prompt, pieces)
}

// stream writes the prompt and each piece as it comes, with nothing but newlines and tabs
// left to steer the terminal.
func stream(w io.Writer, prompt string, pieces iter.Seq2[string, error]) error {
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, printableLines(prompt+piece)); err != nil {
			return err
		}
		prompt = ""
	}
	_, err := fmt.Fprintln(w, printableLines(prompt))
	return err
}

func printableLines(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.Is(unicode.Join_Control, r) { // joiners spell emoji and Persian
			b.WriteRune(r)
		} else {
			b.WriteString(printable(string(r)))
		}
	}
	return b.String()
}
