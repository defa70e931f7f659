// Command bench times the workloads of test/peers in Strut.
//
//	bench [--device cuda [--tf32]] NAME   one workload, as a line of JSON
//	bench --against PYTHON [NAME...]      a table of both, run in turns
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/resident"
)

type command struct {
	Names   []string `arg:"" optional:"" help:"Workloads, or the suites float32 and serving; by default all."`
	Device  string   `default:"cpu" help:"cpu, cuda or cuda:N."`
	TF32    bool     `name:"tf32" help:"Let a GPU compute float32 products in TF32."`
	Against string   `placeholder:"PYTHON" help:"Compare with the peers in this interpreter."`
	Peers   string   `default:"test/peers" help:"The folder of the peers' scripts."`
	Peak    string   `placeholder:"PROGRAM" help:"peak.c, compiled, for each workload's share of the peak."`
	Seconds float64  `default:"3" help:"How long to repeat a step."`
	Rounds  int      `default:"3" help:"How many turns each side gets in a comparison."`
	Profile string   `placeholder:"FILE" help:"Write a CPU profile of the timed steps."`
}

// A measurement is the line that both sides print.
type measurement struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"` // the median step
	PeakMiB int     `json:"peak_mib"`
}

func main() {
	parsed := kong.Parse(&command{})
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run() error {
	chosen, err := choose(c.Names)
	if err != nil {
		return err
	}
	if c.Against != "" {
		return c.compare(chosen)
	}
	device, err := tensor.OpenDevice(c.Device)
	if err != nil {
		return err
	}
	for _, w := range chosen {
		var m measurement
		run := func(...*tensor.Tensor) (err error) {
			m, err = c.measure(w, device)
			return err
		}
		if c.TF32 {
			err = grad.AllowTF32(true, run)
		} else { // in no mode at all, which the smallest ops would notice
			err = run()
		}
		if err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(m); err != nil {
			return err
		}
	}
	return nil
}

func choose(names []string) (chosen []workload, err error) {
	if len(names) == 0 {
		names = []string{"float32", "serving"}
	}
	for _, name := range names {
		var known []string
		before := len(chosen)
		for _, s := range suites {
			known = append(known, s.name)
			for _, w := range s.workloads {
				if known = append(known, w.name); name == w.name || name == s.name {
					chosen = append(chosen, w)
				}
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("there is no workload or suite %q; there are %s",
				name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// warmed returns a workload's step once it has run twice, as the peer's has.
func warmed(w workload, device tensor.Device) (step, error) {
	tensor.Seed(0)
	step, err := w.prepare(tensor.Factory{Device: device})
	if err != nil {
		return nil, err
	}
	return step, errors.Join(step(), step(), device.Synchronize())
}

// measure follows the peer: at least five steps and three seconds.
func (c *command) measure(w workload, device tensor.Device) (measurement, error) {
	step, err := warmed(w, device)
	if err != nil {
		return measurement{}, err
	}
	timed := func() (float64, error) {
		began := time.Now()
		err := errors.Join(step(), device.Synchronize())
		return time.Since(began).Seconds(), err
	}
	if c.Profile != "" {
		file, err := os.Create(c.Profile)
		if err != nil {
			return measurement{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return measurement{}, err
		}
		defer pprof.StopCPUProfile()
	}
	var times []float64
	for total := 0.0; len(times) < 5 || total < c.Seconds; {
		seconds, err := timed()
		if err != nil {
			return measurement{}, err
		}
		times, total = append(times, seconds), total+seconds
	}
	return measurement{w.name, median(times), resident.Peak() >> 20}, nil
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
