//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/tensor"
)

const childArguments = "STRUT_TEST_ARGUMENTS"

// A trainer is strut train in a process of its own, with both outputs in one pipe.
type trainer struct {
	*exec.Cmd
	pipe   io.Closer
	output *bufio.Reader
}

// startTrainer returns once the run has taken a step, long before it would save by itself.
func startTrainer(t *testing.T, out string) trainer {
	t.Helper()
	data := corpusFile(t, strings.Repeat("a b c\n", 50_000))
	args := []string{"train", "--data", data, "--embed=4", "--hidden=4", "--layers=1", "--out", out}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSignalsSaveTheRun$")
	child.Env = append(os.Environ(), childArguments+"="+strings.Join(args, "\n"))
	pipe, err := child.StdoutPipe()
	if child.Stderr = child.Stdout; err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	for text := ""; !strings.Contains(text, "tokens/"); {
		if text, err = output.ReadString('/'); err != nil {
			t.Fatal(text, err)
		}
	}
	return trainer{child, pipe, output}
}

func TestSignalsSaveTheRun(t *testing.T) {
	if args := os.Getenv(childArguments); args != "" {
		// The bar tells the parent that a step was taken.
		c := console{out: os.Stdout, err: os.Stderr, errIsTerminal: true}
		os.Exit(run(strings.Split(args, "\n"), c))
	}
	// A child would inherit an ignored SIGHUP, if the tests run under nohup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	for name, c := range map[string]struct {
		closePipe bool
		signals   []os.Signal
	}{
		"Ctrl-C":           {signals: []os.Signal{os.Interrupt}},
		"Ctrl-C under tee": {closePipe: true, signals: []os.Signal{os.Interrupt}},
		"a closed pipe":    {closePipe: true},
		"SIGTERM":          {signals: []os.Signal{syscall.SIGTERM}},
		"SIGHUP twice":     {closePipe: true, signals: []os.Signal{syscall.SIGHUP, syscall.SIGHUP}},
	} {
		out := t.TempDir()
		child := startTrainer(t, out)
		if c.closePipe {
			child.pipe.Close()
		}
		for _, s := range c.signals {
			_ = child.Process.Signal(s) // it may have ended already
		}
		if rest, _ := io.ReadAll(child.output); !c.closePipe && !strings.Contains(string(rest), "Saved at step") {
			t.Errorf("%s: the run ended with %q", name, rest)
		}
		if child.Wait() == nil {
			t.Errorf("%s: the status is 0", name)
		}
		if saved, err := lm.Open(out, tensor.CPU); err != nil || saved.Steps() == 0 {
			t.Errorf("%s: no step was saved (%v)", name, err)
		}
	}
}

func TestLockLastsAsLongAsItsProcess(t *testing.T) {
	out := t.TempDir()
	child, resume := startTrainer(t, out), []string{"train", "--resume", out, "--steps=1"}
	checkCommand(t, resume, 1, "is in use by another run")
	if err := child.Process.Kill(); err != nil || child.Wait() == nil {
		t.Fatal("the run was not killed:", err)
	}
	checkCommand(t, resume, 0, "validation perplexity")
}
