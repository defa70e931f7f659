package doctor

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	kernelscuda "github.com/strut/strut/kernels_cuda"
)

// describe lists what a report of a fault should say about the machine.
func describe(version, device string) []prim.Fact {
	model := cmp.Or(firstMatch("/proc/cpuinfo", `model name\s*: (.+)`), runtime.GOARCH)
	program := []prim.Fact{
		{Name: "Strut", Value: version},
		{Name: "Processor", Value: fmt.Sprintf("%s, %d threads", model, runtime.GOMAXPROCS(0))},
	}
	// This tells even a program without CUDA that a GPU is at hand.
	var module []prim.Fact
	if release := firstMatch("/proc/driver/nvidia/version", `NVRM.*?\s(\d+\.[\d.]+)`); release != "" {
		module = []prim.Fact{{Name: "NVIDIA module", Value: release}}
	}
	index, _ := strconv.Atoi(strings.TrimPrefix(device, "cuda:")) // 0 for any other name
	return slices.Concat(program, kernels.DescribeCPU(), module, kernelscuda.Describe(index))
}

// firstMatch returns the first group of pattern in a file, or nothing if either is missing.
func firstMatch(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func (e Examination) printFacts(facts []prim.Fact) {
	for _, fact := range facts {
		e.printFact(fact.Name, fact.Value)
	}
}

// printFact keeps a value of several lines in its column.
func (e Examination) printFact(name, value string) {
	for line := range strings.Lines(value) {
		e.Print(fmt.Sprintf("%-17s %s", name, strings.TrimSpace(line)))
		name = ""
	}
}
