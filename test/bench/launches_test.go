//go:build cuda

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

var launchLimits = map[string]float64{"resnet18-train": 450, "gpt-train-bf16": 300}

// BenchmarkLaunches counts what warm steps ask of an idle stand-in driver, so its time is the
// host's alone. A launch is a kernel or a product of cuBLAS.
func BenchmarkLaunches(b *testing.B) {
	if os.Getenv("CUDASIM_IDLE") == "" {
		b.Skip(`only the stand-in driver counts calls: run "make bench-launches"`)
	}
	workloads, err := choose(nil)
	expect.NoError(b, err)
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			calls := countWarmSteps(b, w)
			allocations, uploads := calls["allocation"], calls["upload"]
			delete(calls, "allocation")
			delete(calls, "upload")
			launches, listing := perStep(calls, b.N)
			b.Log(listing)
			b.ReportMetric(launches, "launches/op")
			b.ReportMetric(uploads/float64(b.N), "uploads/op")
			b.ReportMetric(allocations, "cuMemAllocs")
			if limit, ok := launchLimits[w.name]; launches == 0 || ok && launches > limit {
				b.Errorf("a step takes %v launches, want 1 to %v", launches, limit)
			}
			if allocations > 0 {
				b.Errorf("%d warm steps called cuMemAlloc %v times", b.N, allocations)
			}
		})
	}
}

func countWarmSteps(b *testing.B, w workload) (calls map[string]float64) {
	gpu, err := tensor.OpenDevice("cuda")
	expect.NoError(b, err)
	driver, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	expect.NoError(b, err)
	var takeTally func() string
	purego.RegisterLibFunc(&takeTally, driver, "cudasim_take_tally")

	expect.NoError(b, gpu.ReleaseCache()) // or the last workload's memory would serve this one
	step, err := warmed(w, gpu)
	expect.NoError(b, err)
	takeTally()
	for b.Loop() {
		expect.NoError(b, step())
		expect.NoError(b, gpu.Synchronize())
	}
	expect.NoError(b, json.Unmarshal([]byte(takeTally()), &calls))
	return calls
}

// perStep returns the launches of one step, and lists them with the most frequent first.
func perStep(calls map[string]float64, steps int) (total float64, listing string) {
	names := slices.Sorted(maps.Keys(calls))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(calls[b], calls[a]) })
	for i, name := range names {
		total += calls[name]
		names[i] = fmt.Sprintf("%s %.4g", name, calls[name]/float64(steps))
	}
	return total / float64(steps), strings.Join(names, ", ")
}
