package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

const plantsFaults = "STRUT_TEST_PLANTS_FAULTS"

// The doctor starts its own program as its workers, which here is the test binary.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "--worker") {
		os.Exit(m.Run())
	}
	w := &faultyWorker{}
	os.Exit(run(os.Args[1:], console{in: io.TeeReader(os.Stdin, &w.request), out: w, err: os.Stderr}))
}

type faultyWorker struct{ request bytes.Buffer }

// Write passes on an answer, after spoiling its first number in some families.
func (w *faultyWorker) Write(line []byte) (int, error) {
	var request struct {
		Family      string
		IsReference bool
	}
	var answer struct {
		Results []struct {
			Name    string
			Shape   []int
			IsFloat bool
			Values  []byte
		}
	}
	_ = json.NewDecoder(&w.request).Decode(&request)
	if request.IsReference && os.Getenv("STRUT_SIMD") != "go" {
		panic("the reference may use assembly")
	}
	if os.Getenv(plantsFaults) == "" || request.Family == "" || request.IsReference {
		return os.Stdout.Write(line)
	}
	_ = json.Unmarshal(line, &answer)
	first := answer.Results[0].Values
	value := math.Float64frombits(binary.LittleEndian.Uint64(first))
	switch request.Family {
	case "random":
		value += 1e-3
	case "fourier":
		value = math.NaN()
	case "sorting":
		panic("a planted crash")
	}
	binary.LittleEndian.PutUint64(first, math.Float64bits(value))
	return len(line), json.NewEncoder(os.Stdout).Encode(answer)
}

func TestDoctor(t *testing.T) {
	checkCommand(t, []string{"doctor", "random"}, 0,
		"SIMD path", "random ok", "GFLOP/s", "cpu passed every check")
}

func TestDoctorFindsEachFaultAndGoesOn(t *testing.T) {
	t.Setenv(plantsFaults, "1")
	checkCommand(t, strings.Fields("doctor random sorting recurrent fourier"), 1,
		"random DIFFERS in 5 of 9 checks floats in float32: element 0", // 16 bits may be so far off
		"sorting FAILED", "It wrote: panic: a planted crash",
		"recurrent ok",
		"is NaN, and the reference has",
		"cpu failed in 3 of 4 families: random, sorting, fourier")
}

func TestDoctorRefusesUnknownNames(t *testing.T) {
	checkCommand(t, []string{"doctor", "atention"}, 1, `no family "atention"; there are copies,`)
	checkCommand(t, []string{"doctor", "cuda:1"}, 1, "write --device cuda:1")
	checkCommand(t, []string{"doctor", "--device=tpu"}, 1, `nothing was checked: unknown device "tpu"`)
}
