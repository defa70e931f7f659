package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/strut/strut/nnlayers/zoo/finetune"
	"github.com/strut/strut/nnlayers/zoo/lm"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// bars returns where to draw progress bars. They would only litter a log.
func (c console) bars() io.Writer {
	if c.errIsTerminal {
		return c.err
	}
	return io.Discard
}

// trainingBar shows the loss, the speed and the time left.
type trainingBar struct {
	bar           *progressbar.ProgressBar
	last          time.Time
	steps, tokens int
	working       time.Duration // in steps, so that validation does not lower the speed
	loss          float64       // smoothed
	status        string
}

func newTrainingBar(w io.Writer) *trainingBar {
	return &trainingBar{last: time.Now(), bar: progressbar.NewOptions(1,
		progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false), progressbar.OptionThrottle(200*time.Millisecond))}
}

func (b *trainingBar) step(r lm.Report) {
	b.working, b.last = b.working+time.Since(b.last), time.Now()
	b.steps, b.tokens = b.steps+1, b.tokens+r.Tokens
	b.loss += (r.Loss - b.loss) / float64(min(b.steps, 20))
	left := time.Duration(b.working.Seconds()/float64(b.steps)*float64(r.StepsLeft)) * time.Second
	b.status = fmt.Sprintf("loss %.3f, ", b.loss)
	if b.tokens > 0 {
		b.status += fmt.Sprintf("%.0f tokens/s, ", float64(b.tokens)/b.working.Seconds())
	}
	b.status += fmt.Sprint(left, " left")
	b.bar.Describe(b.status)
	b.bar.ChangeMax(r.Steps + max(r.StepsLeft, 1)) // a bar that was full once stays so
	_ = b.bar.Set(r.Steps)                         // a broken display must not end the run
}

// pause clears the line for other output.
func (b *trainingBar) pause() {
	_ = b.bar.Clear()
	b.last = time.Now()
}

// finetuneProgress shows a bar on a terminal, and elsewhere a line for each tenth of the run.
type finetuneProgress struct {
	console
	bar *trainingBar
}

func newFinetuneProgress(c console) finetuneProgress {
	return finetuneProgress{c, newTrainingBar(c.bars())}
}

func (p finetuneProgress) step(s finetune.Progress) {
	p.bar.step(lm.Report{Steps: s.Step, StepsLeft: s.Steps - s.Step, Tokens: s.Tokens, Loss: s.Loss})
	if !p.errIsTerminal && 10*s.Step/s.Steps > 10*(s.Step-1)/s.Steps {
		fmt.Fprintf(p.err, "step %d of %d: %s\n", s.Step, s.Steps, p.bar.status)
	}
}

func (p finetuneProgress) note(text string) {
	p.bar.pause()
	fmt.Fprintln(p.err, printable(text))
}
