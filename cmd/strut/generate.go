package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/chat"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
)

type generateCommand struct {
	Model  string `required:"" placeholder:"NAME" help:"The folder of a training run or a pretrained model, a GGUF file, or a Hugging Face name such as openai-community/gpt2."`
	Prompt string `help:"The text to continue, an encoder-decoder's input, or with --chat your message."`
	Chat   bool   `help:"Apply the model's chat template. With no --prompt, answer each line of standard input."`
	System string `placeholder:"TEXT" help:"The system message of a chat."`
	generationFlags
	Quantize quantization `placeholder:"TYPE" help:"Quantize a pretrained model to int8, q8_0 or q4_0 as it is read."`
	Device   string       `default:"cpu" help:"cpu, cuda or cuda:N."`
}

var errInterrupted = errors.New("interrupted")

func (cmd *generateCommand) Run(c console) error {
	if cmd.System != "" && !cmd.Chat {
		return errors.New("--system needs --chat")
	}
	device, err := tensor.OpenDevice(cmd.Device)
	if err != nil {
		return err
	}
	if isRun(cmd.Model) {
		return cmd.runTrained(c, device)
	}
	return cmd.runPretrained(c, device)
}

// isRun reports whether name is on the disk and is neither a Hugging Face folder nor GGUF.
func isRun(name string) bool {
	_, nameErr := os.Stat(name)
	_, configErr := os.Stat(filepath.Join(name, "config.json"))
	_, adapterErr := os.Stat(filepath.Join(name, "adapter_config.json"))
	return nameErr == nil && configErr != nil && adapterErr != nil && !isGGUF(name)
}

func (cmd *generateCommand) runTrained(c console, device tensor.Device) error {
	if cmd.Chat || cmd.needsPretrained() || cmd.Quantize.given() {
		return fmt.Errorf("%s is neither GGUF nor a folder with a config.json, and a training run "+
			"takes none of --chat, --min-tokens, --repetition-penalty, --no-repeat, --quantize, "+
			"--stop, --beams and --length-penalty", cmd.Model)
	}
	run, err := lm.Open(cmd.Model, device)
	if err != nil {
		return err
	}
	s := cmd.forDecoder(generation.Settings{}, textTokens)
	pieces := run.Generate(cmd.Prompt, s.MaxNew, s.Sampler)
	return interruptible(func(ctx context.Context) error {
		return stream(c.out, cmd.Prompt, func(yield func(string, error) bool) {
			pieces(func(piece string, err error) bool { return yield(piece, cmp.Or(err, ctx.Err())) })
		})
	})
}

func (cmd *generateCommand) runPretrained(c console, device tensor.Device) error {
	var model module.Module
	var tokenizer *pretrained.Tokenizer
	var template *chat.Template
	// Catching the interrupt lets a download end in good order.
	err := interruptible(func(ctx context.Context) (err error) {
		options := append(cmd.Quantize.options(), pretrained.Mapped(),
			pretrained.Progress(c.bars()), pretrained.WithFactory(tensor.Factory{Device: device}))
		if model, err = loadWriter(ctx, cmd.Model, options); err != nil {
			return err
		}
		if _, isDecoder := model.(pretrained.LanguageModel); cmd.Chat && !isDecoder {
			return errors.New("--chat needs a decoder, and this is an encoder-decoder; leave the flag out")
		}
		if tokenizer, err = pretrained.LoadTokenizer(ctx, cmd.Model, options...); err == nil && cmd.Chat {
			template, err = chat.Load(tokenizer)
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	own, err := generation.SettingsOf(model)
	if err != nil {
		fmt.Fprintln(c.err, "strut: going on without a setting:", printable(err.Error()))
	}
	decoder, isDecoder := model.(pretrained.LanguageModel)
	if cmd.Chat {
		return cmd.converse(c, template.Conversation(decoder, cmd.forDecoder(own, replyTokens)))
	}
	return interruptible(func(ctx context.Context) error {
		prompts := []string{cmd.Prompt}
		if isDecoder {
			pieces := pretrained.Complete(ctx, decoder, tokenizer, prompts, cmd.forDecoder(own, textTokens))
			return stream(c.out, cmd.Prompt, texts(pieces))
		}
		if cmd.Prompt == "" {
			return errors.New("an encoder-decoder needs its input in --prompt")
		}
		settings := cmd.forEncoderDecoder(own)
		pieces := pretrained.Respond(ctx, model.(seq2seq.TextModel), tokenizer, prompts, settings)
		return stream(c.out, "", texts(pieces))
	})
}

// loadWriter returns an encoder-decoder for texts, or else a decoder. A model of another type is
// refused before its weights are read.
func loadWriter(ctx context.Context, name string, options []pretrained.Option) (module.Module, error) {
	model, err := pretrained.Load[pretrained.LanguageModel](ctx, name, options...)
	if cause := err; isWrongType(cause) {
		other, err := pretrained.Load[seq2seq.TextModel](ctx, name, options...)
		if isWrongType(err) {
			return nil, fmt.Errorf("%w; for a model that continues no text, use strut predict", cause)
		}
		return other, err
	}
	return model, err
}

func isWrongType(err error) bool { return errors.As(err, new(*arch.TypeError)) }

// interruptible calls work with a context that Ctrl-C cancels. A second Ctrl-C ends the process.
func interruptible(work func(ctx context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop)
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func texts(pieces iter.Seq2[generation.Piece, error]) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		pieces(func(piece generation.Piece, err error) bool { return yield(piece.Text, err) })
	}
}

// stream writes the prompt and each piece as it comes, with nothing but newlines and tabs
// left to steer the terminal. It ends the line, unless an error comes before any text.
func stream(w io.Writer, prompt string, pieces iter.Seq2[string, error]) error {
	begun := false
	for piece, err := range pieces {
		if err != nil {
			if begun {
				fmt.Fprintln(w)
			}
			return err
		}
		if _, err := io.WriteString(w, printableLines(prompt+piece)); err != nil {
			return err
		}
		prompt, begun = "", true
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
