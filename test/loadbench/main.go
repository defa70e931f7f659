// Command loadbench times state.Load beside PyTorch on files that PyTorch wrote, and prints a Markdown table.
// It needs Linux, and STRUT_PYTHON to name a Python with torch and safetensors. Each load runs in a new process with
// the file in the page cache, and each figure is the median of several.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/resident"
)

//go:embed peer.py
var peer string

var (
	runs  = flag.Int("runs", 3, "processes per figure")
	file  = flag.String("load", "", "load only this file, in this process")
	count = flag.Int("count", 0, "the tensors in that file")
	size  = flag.Int("size", 0, "the elements in each")
)

// The first two have 500 MB. The last two have so little data that the cost per tensor shows.
var workloads = []struct{ count, size int }{{500, 250_000}, {5000, 25_000}, {5000, 256}, {50_000, 256}}

func main() {
	flag.Parse()
	job := compare
	if *file != "" {
		job = loadOnce
	}
	if err := job(); err != nil {
		fmt.Fprintln(os.Stderr, "loadbench:", err)
		os.Exit(1)
	}
}

func compare() error {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" || *runs < 1 {
		return errors.New("set STRUT_PYTHON to a Python with torch and safetensors, and -runs to 1 or more")
	}
	folder, err := os.MkdirTemp("", "loadbench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	fmt.Println("| File | Tensors | MB | state.Load, ms | torch.load, ms | Python into a model, ms | Strut, extra MB | Python, extra MB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, w := range workloads {
		count, size := strconv.Itoa(w.count), strconv.Itoa(w.size)
		if _, err := output(python, "-c", peer, "write", folder, count, size); err != nil {
			return err
		}
		for _, extension := range []string{".pt", ".safetensors"} {
			path := filepath.Join(folder, "weights"+extension)
			ours, err := medians(os.Args[0], "-load", path, "-count", count, "-size", size)
			if err != nil {
				return err
			}
			theirs, err := medians(python, "-c", peer, "load", path, count, size)
			if err != nil {
				return err
			}
			read := "" // safetensors only maps the file, and reads it as it goes into the model.
			if extension == ".pt" {
				read = fmt.Sprintf("%.0f", theirs[0]*1e3)
			}
			fmt.Printf("| %s | %d | %.0f | %.0f | %s | %.0f | %.0f | %.0f |\n",
				extension, w.count, float64(w.count*w.size*4)/1e6, ours[0]*1e3, read, theirs[1]*1e3, ours[1]/1e6, theirs[2]/1e6)
		}
	}
	return nil
}

func output(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	return string(out), err
}

// medians returns the median of each number that a program prints.
func medians(program string, args ...string) ([]float64, error) {
	samples := map[int][]float64{}
	for range *runs {
		out, err := output(program, args...)
		if err != nil {
			return nil, err
		}
		for i, field := range strings.Fields(out) {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], value)
		}
	}
	middles := make([]float64, len(samples))
	for i, values := range samples {
		slices.Sort(values)
		middles[i] = values[len(values)/2]
	}
	return middles, nil
}

type parameterList struct {
	module.Base
	Items []*grad.Parameter `nn:",inline"`
}

// loadOnce prints the seconds that a load takes, and the peak growth of memory in bytes.
func loadOnce() error {
	model := &parameterList{}
	for range *count {
		model.Items = append(model.Items, grad.NewParameter(tensor.Ones(*size)))
	}
	before := resident.Peak()
	start := time.Now()
	if err := state.Load(*file, model); err != nil {
		return err
	}
	elapsed := time.Since(start)
	after := resident.Peak()
	for i, p := range model.Items {
		if got := p.Value().Select(0, -1).Item(); got != float64(i) {
			return fmt.Errorf("tensor %d ends with %v", i, got)
		}
	}
	fmt.Println(elapsed.Seconds(), after-before)
	return nil
}
