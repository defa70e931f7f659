package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// A peer is the engine that a user would pick in Strut's place.
type peer struct {
	name, script string
	hasDevices   bool
}

var (
	pyTorch     = peer{"PyTorch", "bench.py", true}
	onnxRuntime = peer{"ONNX Runtime", "serving.py", false}
	llamaCpp    = peer{"llama.cpp", "serving.py", false}
)

// compare prints a Markdown table with a row for each workload, and a geometric mean
// for each suite.
func (c *command) compare(chosen []workload) error {
	if c.Rounds < 1 {
		return fmt.Errorf("--rounds must be at least 1, not %d", c.Rounds)
	}
	var machine peaks
	if c.Peak != "" {
		if err := readLine(&machine, c.Peak); err != nil {
			return err
		}
		fmt.Printf("Peaks: %.0f GFLOP/s in float32, %.0f in bfloat16, %.0f in int8; %.0f GB/s\n\n",
			machine.Float32/1e9, machine.BFloat16/1e9, machine.Int8/1e9, machine.Bytes/1e9)
	}
	fmt.Println("| Workload | Peer | Peer ms | Strut ms | Ratio | Peer MiB | Strut MiB | Share of peak |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|")
	ratios := map[string]float64{}
	for _, w := range chosen {
		theirs, ours, err := c.takeTurns(w)
		if err != nil {
			return err
		}
		ratios[w.name] = theirs.Seconds / ours.Seconds
		share := ""
		if c.Peak != "" && c.Device == "cpu" {
			percent, bound := machine.share(w.work, ours.Seconds)
			share = fmt.Sprintf("%.0f%% of %s", percent, bound)
		}
		fmt.Printf("| %s | %s | %.4g | %.4g | %.2f× | %s | %s | %s |\n",
			w.name, w.peer.name, theirs.Seconds*1e3, ours.Seconds*1e3, ratios[w.name],
			ifKnown(theirs.PeakMiB), ifKnown(ours.PeakMiB), share)
	}
	for _, s := range suites {
		s.printMean(ratios)
	}
	return nil
}

func (s suite) printMean(ratios map[string]float64) {
	var own []float64
	for _, w := range s.workloads {
		if ratio, ran := ratios[w.name]; ran {
			own = append(own, ratio)
		}
	}
	if len(own) > 1 {
		fmt.Printf("| %s: geometric mean of %d | | | | %.2f× | | | |\n",
			s.name, len(own), stat.GeometricMean(own, nil))
	}
}

func ifKnown(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// takeTurns runs the peer and Strut in fresh processes, in turns so that a busy spell slows both.
func (c *command) takeTurns(w workload) (theirs, ours measurement, err error) {
	self, err := os.Executable()
	if err != nil {
		return theirs, ours, err
	}
	other := []string{c.Against, filepath.Join(c.Peers, w.peer.script), strings.TrimSuffix(w.name, imported)}
	flags := []string{"--device", c.Device}
	if c.TF32 {
		flags = append(flags, "--tf32")
	}
	if w.peer.hasDevices {
		other = append(other, flags...)
	} else if c.Device != "cpu" {
		return theirs, ours, fmt.Errorf("%s runs %s only on the CPU", w.peer.name, w.name)
	}
	var rounds [2][]measurement
	for range c.Rounds {
		for side, program := range [][]string{other, append([]string{self, w.name}, flags...)} {
			var m measurement
			if err := readLine(&m, program...); err != nil {
				return theirs, ours, err
			}
			rounds[side] = append(rounds[side], m)
		}
	}
	return summary(rounds[0]), summary(rounds[1]), nil
}

// summary returns the median time and the largest memory.
func summary(rounds []measurement) (all measurement) {
	var seconds []float64
	for _, m := range rounds {
		seconds, all.PeakMiB = append(seconds, m.Seconds), max(all.PeakMiB, m.PeakMiB)
	}
	all.Seconds = median(seconds)
	return all
}

// readLine runs a program that prints a line of JSON.
func readLine[T any](into *T, program ...string) error {
	process := exec.Command(program[0], program[1:]...)
	process.Stderr = os.Stderr
	line, err := process.Output()
	if err == nil {
		err = json.Unmarshal(line, into)
	}
	if err != nil {
		return fmt.Errorf("%v: %w", program, err)
	}
	return nil
}
