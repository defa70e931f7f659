//go:build cuda

package cuda_test

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
)

// A run that moves from the GPU to the CPU and back ends where one on the CPU does.
func TestCommandTrainsAcrossDevices(t *testing.T) {
	program := os.Getenv("STRUT_COMMAND")
	if program == "" {
		t.Skip("set STRUT_COMMAND to a strut that was built with the tag cuda")
	}
	strut := func(args ...string) (lastLine string) {
		output, err := exec.Command(program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("strut %s: %v\n%s", args, err, output)
		}
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return lines[len(lines)-1]
	}
	train := func(args ...string) float64 {
		var summary struct {
			Perplexity float64 `json:"valid_perplexity"`
		}
		expect.NoError(t, json.Unmarshal([]byte(strut(append([]string{"train", "--json"}, args...)...)), &summary))
		return summary.Perplexity
	}
	data, moved, stayed := filepath.Join(t.TempDir(), "text"), t.TempDir(), t.TempDir()
	expect.NoError(t, os.WriteFile(data, []byte(strings.Repeat("the cat sat on the mat\n", 400)), 0o644))

	want := train("--data", data, "--embed=8", "--hidden=8", "--layers=2", "--out", stayed, "--steps=3")
	train("--data", data, "--embed=8", "--hidden=8", "--layers=2", "--out", moved, "--steps=1", "--device=cuda")
	train("--resume", moved, "--steps=2", "--device=cpu")
	if got := train("--resume", moved, "--steps=3", "--device=cuda"); !(math.Abs(got/want-1) < 1e-3) {
		t.Errorf("the perplexity is %v, and on the CPU %v", got, want)
	}
	small := []string{"--data", data, "--embed=8", "--hidden=8", "--layers=2", "--steps=3", "--device=cuda"}
	if got := train(append(small, "--out", t.TempDir(), "--tf32")...); !(math.Abs(got/want-1) < 1e-2) {
		t.Errorf("in TF32 the perplexity is %v, and on the CPU %v", got, want)
	}
	generate := []string{"generate", "--model", moved, "--prompt", "the cat", "--tokens=12", "--seed=1"}
	if got, want := strut(append(generate, "--device=cuda")...), strut(generate...); got != want {
		t.Errorf("the GPU wrote %q, and the CPU %q", got, want)
	}
}
