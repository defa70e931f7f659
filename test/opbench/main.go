// Command opbench times single ops in Strut and in PyTorch, on one thread, and prints the
// slowest first. README.md describes the cases.
package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/alecthomas/kong"
)

type command struct {
	Ops     []string      `arg:"" optional:"" help:"Ops, cases or families, or patterns such as 'index_*'; by default all."`
	DTypes  []string      `name:"dtypes" default:"float32,float64,bfloat16" help:"The dtypes of float operands."`
	Layouts []string      `default:"contiguous,transposed" enum:"contiguous,transposed,stepped" help:"How the first operand is stored: ${enum}."`
	Passes  []string      `default:"forward,gradient" enum:"forward,gradient" help:"The op alone, or with its gradient: ${enum}."`
	Against string        `default:"python3" placeholder:"PYTHON" help:"An interpreter that has PyTorch."`
	Peer    string        `default:"test/opbench/peer.py" help:"The script that times PyTorch."`
	Cache   string        `placeholder:"FILE" help:"Keep PyTorch's times here, and measure only those that it lacks."`
	Budget  time.Duration `default:"15ms" help:"How long each call is repeated."`
	Mean    bool          `help:"Take the mean of the runs, which includes the collector's work."`
	Top     int           `default:"60" help:"How many rows to print."`
	Profile string        `placeholder:"FILE" help:"Write a CPU profile of Strut's calls."`
}

func main() {
	parsed := kong.Parse(&command{})
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run() error {
	runtime.GOMAXPROCS(1)
	calls, err := c.chosenCalls()
	if err != nil {
		return err
	}
	theirs, err := c.peerTimes(calls)
	if err != nil {
		return err
	}
	if c.Profile != "" {
		file, err := os.Create(c.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var rows []row
	var failures []error
	for i, call := range calls {
		peer := theirs[i]
		if peer == 0 {
			continue
		}
		if ours, err := call.time(c.Budget); err != nil {
			failures = append(failures, fmt.Errorf("%v: %w", call, err))
		} else {
			rows = append(rows, row{&calls[i], ours.Seconds(), peer})
		}
	}
	report(os.Stdout, rows, c.Top)
	return errors.Join(failures...)
}

func (c *command) chosenCalls() (calls []call, err error) {
	cases, _, err := readCases()
	if err != nil {
		return nil, err
	}
	for _, pattern := range c.Ops {
		if !slices.ContainsFunc(cases, func(b benchCase) bool { return b.matches(pattern) }) {
			return nil, fmt.Errorf("no case in test/opbench/cases matches %q", pattern)
		}
	}
	for _, b := range cases {
		if len(c.Ops) == 0 || slices.ContainsFunc(c.Ops, b.matches) {
			calls = append(calls, b.calls(c.DTypes, c.Layouts, c.Passes)...)
		}
	}
	for i := range calls {
		calls[i].Mean = c.Mean
	}
	return calls, nil
}

func (b benchCase) matches(pattern string) bool {
	return slices.ContainsFunc([]string{b.Op, b.name, b.family}, func(name string) bool {
		matched, err := path.Match(pattern, name)
		return err == nil && matched
	})
}
