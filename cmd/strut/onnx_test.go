package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// modelFile writes an ONNX model of opset 17 that computes y = op(x, w), where w is 3.
func modelFile(t *testing.T, op string) string {
	field := func(number byte, parts ...string) string {
		content := strings.Join(parts, "")
		return string([]byte{number<<3 | 2, byte(len(content))}) + content
	}
	floats := field(2, field(1, "\x08\x01"))
	graph := field(7,
		field(1, field(1, "x"), field(1, "w"), field(2, "y"), field(4, op)),
		field(5, "\x08\x01\x10\x01", field(8, "w"), field(9, "\x00\x00\x40\x40")),
		field(11, field(1, "x"), floats), field(12, field(1, "y"), floats))
	path := filepath.Join(t.TempDir(), "model.onnx")
	expect.NoError(t, os.WriteFile(path, []byte("\x08\x08"+graph+field(8, "\x10\x11")), 0o600))
	return path
}

func TestONNXCommands(t *testing.T) {
	model, out := modelFile(t, "Mul"), filepath.Join(t.TempDir(), "out.npz")
	checkCommand(t, []string{"inspect", model}, 0,
		"w float32 [1]", "input: x float32[...]", "output: y", "opset 17: Mul 1", "Strut can run it")
	checkCommand(t, []string{"inspect", modelFile(t, "Odd\x1b")}, 0, `Odd\x1b 1`, "Strut cannot run it")
	checkCommand(t, []string{"convert", model, out}, 0)
	expect.Values(t, expect.Must(state.Read(out))["w"], 3)
	checkCommand(t, []string{"run", model, "--inputs", out, "--outputs", out}, 1, "replace the inputs")
	checkCommand(t, []string{"run", model, "--inputs", out, "--outputs", out + ".npz"}, 1, `no input "w"`, `"x" is missing`)
	for _, name := range []string{"in.npz", "in.npy"} {
		in := weightsFile(t, name, state.Dict{"x": tensor.FromSlice([]float32{1, 2})})
		checkCommand(t, []string{"run", model, "--inputs", in, "--outputs", out}, 0, "y float32[2]")
		expect.Values(t, expect.Must(state.Read(out))["y"], 3, 6)
	}
}
