package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
)

// compare runs each workload in fresh processes, PyTorch and Strut in turns so that a
// busy spell slows both, and prints each side's median as a Markdown table.
func (c *command) compare(chosen []workload) error {
	if c.Rounds < 1 {
		return fmt.Errorf("--rounds must be at least 1, not %d", c.Rounds)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Println("| Workload | PyTorch ms | Strut ms | Ratio | PyTorch MiB | Strut MiB |\n|---|--:|--:|--:|--:|--:|")
	logSum := 0.0
	for _, w := range chosen {
		var seconds [2][]float64
		var peak [2]int
		for range c.Rounds {
			for side, program := range [][]string{{c.Against, c.Peer}, {self}} {
				m, err := measurementOf(append(program, w.name, "--device", c.Device))
				if err != nil {
					return err
				}
				seconds[side], peak[side] = append(seconds[side], m.Seconds), max(peak[side], m.PeakMiB)
			}
		}
		theirs, ours := median(seconds[0]), median(seconds[1])
		fmt.Printf("| %s | %.4g | %.4g | %.2f× | %d | %d |\n", w.name, theirs*1e3, ours*1e3, theirs/ours, peak[0], peak[1])
		logSum += math.Log(theirs / ours)
	}
	fmt.Printf("| geometric mean | | | %.2f× | | |\n", math.Exp(logSum/float64(len(chosen))))
	return nil
}

func measurementOf(args []string) (m measurement, err error) {
	process := exec.Command(args[0], args[1:]...)
	process.Stderr = os.Stderr
	line, err := process.Output()
	if err != nil {
		return m, fmt.Errorf("%v: %w", args, err)
	}
	err = json.Unmarshal(line, &m)
	return m, err
}
