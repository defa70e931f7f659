package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tasks"
	"github.com/strut/strut/tensor"
)

type predictCommand struct {
	Model    string     `required:"" placeholder:"NAME" help:"A model's folder or Hugging Face name, which decides the task."`
	Pair     verbatim   `placeholder:"TEXT" help:"The second text for each input: a passage or a context."`
	JSON     bool       `help:"Print one line of JSON for each input. Its start and end count bytes."`
	Truncate bool       `help:"Cut a text that is too long for the model, instead of stopping."`
	Device   string     `default:"cpu" help:"cpu, cuda or cuda:N."`
	Inputs   []verbatim `arg:"" optional:"" name:"input" help:"Texts, or files of images or sound (default: each line of standard input)."`
}

func (cmd *predictCommand) Run(c console) error {
	p, err := cmd.load(c)
	switch {
	case err != nil:
		return err
	case cmd.Pair != "" && !p.TakesPairs():
		return fmt.Errorf("this model is for %s, which takes no --pair", p.Task)
	case cmd.Pair == "" && !p.TakesSingles():
		return fmt.Errorf("this model is for %s: give the passage with --pair", p.Task)
	case p.Reading != nil:
		p.Reading.Truncate = cmd.Truncate
	}
	session := predictions{cmd: cmd, console: c, predictor: p, noun: "input"}
	if len(cmd.Inputs) > 0 {
		inputs := make([]string, len(cmd.Inputs))
		for i, input := range cmd.Inputs {
			inputs[i] = string(input)
		}
		return session.add(inputs)
	}
	if c.inIsTerminal {
		fmt.Fprintf(c.err, "Ready for %s: type one input on each line.\n", p.Task)
	}
	session.noun = "line"
	return readLines(c.in, session.add)
}

func (cmd *predictCommand) load(c console) (*tasks.Predictor, error) {
	device, err := tensor.OpenDevice(cmd.Device)
	if err != nil {
		return nil, err
	}
	// Catching the interrupt lets a download end cleanly.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	p, err := tasks.LoadPredictor(ctx, cmd.Model,
		pretrained.Progress(c.bars()), pretrained.WithFactory(tensor.Factory{Device: device}))
	return p, cmp.Or(err, ctx.Err())
}

// predictions prints the result of each input in turn.
type predictions struct {
	console
	cmd       *predictCommand
	predictor *tasks.Predictor
	noun      string // what an error calls an input
	done      int
}

// add stops at the first bad input, once those before it are printed.
func (p *predictions) add(inputs []string) error {
	results, err := p.predict(inputs)
	if bad, ok := errors.AsType[*tasks.InputError](err); ok {
		if err := p.add(inputs[:bad.Index]); err != nil {
			return err
		}
		return fmt.Errorf("%s %d: %w", p.noun, p.done+1, withFlags(bad.Err))
	}
	for i, result := range results {
		if err := p.print(inputs[i], result); err != nil {
			return err
		}
	}
	return err
}

func (p *predictions) predict(inputs []string) ([]tasks.Prediction, error) {
	if p.cmd.Pair == "" {
		return p.predictor.Predict(context.Background(), inputs)
	}
	pairs := make([]tasks.Pair, len(inputs))
	for i, input := range inputs {
		pairs[i] = tasks.Pair{First: input, Second: string(p.cmd.Pair)}
	}
	return p.predictor.PredictPairs(context.Background(), pairs)
}

// withFlags gives the library's advice in the command's terms.
func withFlags(err error) error {
	if long, ok := errors.AsType[*tasks.LengthError](err); ok {
		return fmt.Errorf("it has %d tokens, and the limit is %d; split it, or pass --truncate to cut it",
			long.Tokens, long.Limit)
	}
	return err
}

func (p *predictions) print(input string, result tasks.Prediction) error {
	p.done++
	if result.Written != nil && result.Unfinished {
		fmt.Fprintf(p.err, "strut: %s %d: the text stops at the limit on new tokens\n", p.noun, p.done)
	}
	if p.cmd.JSON {
		return writeJSONLine(p.out, result)
	}
	lines := append([]string{printable(abridged(input))}, readable(result)...)
	_, err := fmt.Fprintln(p.out, strings.Join(lines, "\n  "))
	return err
}

// writeJSONLine also escapes the controls that JSON allows, since a terminal may obey them.
func writeJSONLine(w io.Writer, result tasks.Prediction) error {
	var plain, line strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, line.String())
	return err
}

func abridged(text string) string {
	if short := fmt.Sprintf("%.100s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// readable returns the lines that show a result.
func readable(p tasks.Prediction) (lines []string) {
	const shown = 5
	switch {
	case p.Answer != nil:
		a := p.Answer
		return []string{fmt.Sprintf("%.4f  %s  [%d:%d]", a.Score, printable(a.Text), a.Start, a.End)}
	case p.Written != nil:
		return strings.Split(printableLines(p.Written.Text), "\n")
	case len(p.Embedding) > shown:
		first, rest := p.Embedding[:shown], p.Embedding[shown:]
		return []string{fmt.Sprintf("%.4f and %d more, which --json prints", first, len(rest))}
	case len(p.Embedding) > 0:
		return []string{fmt.Sprintf("%.4f", p.Embedding)}
	case len(p.Labels)+len(p.Entities) == 0:
		return []string{"nothing found"}
	}
	for _, l := range p.Labels[:min(shown, len(p.Labels))] {
		lines = append(lines, fmt.Sprintf("%.4f  %s", l.Score, printable(l.Name)))
	}
	for _, e := range p.Entities {
		line := fmt.Sprintf("%.4f  %s  %s  [%d:%d]", e.Score, e.Label, e.Text, e.Start, e.End)
		lines = append(lines, printable(line))
	}
	return lines
}
