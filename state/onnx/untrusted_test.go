package onnx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

func withBody(model *onnxpb.Model, name string, body *onnxpb.Graph) *onnxpb.Model {
	last := model.Graph.Nodes[len(model.Graph.Nodes)-1]
	last.Attributes = append(last.Attributes, &onnxpb.Attribute{Name: name, Kind: onnxpb.KindGraph, Graph: body})
	return model
}

// callingFunctions returns a model in which each of count functions calls the next, or the first, twice.
func callingFunctions(count int, endless bool) *onnxpb.Model {
	model := sketch("in x 1; y = F0 x; out y")
	for i := range count {
		next := fmt.Sprint("F", (i+1)%count)
		if i == count-1 && !endless {
			next = "Neg"
		}
		model.Functions = append(model.Functions, &onnxpb.Function{
			Name: fmt.Sprint("F", i), Inputs: []string{"x"}, Outputs: []string{"y"}, Opsets: model.Opsets,
			Nodes: sketch("a = " + next + " x; y = " + next + " a").Graph.Nodes,
		})
	}
	return model
}

func TestBadFilesAreRefused(t *testing.T) {
	sound := sketchBytes(sketch(perceptronSketch))
	withDims := func(dims ...int64) []byte {
		model := sketch(perceptronSketch)
		model.Graph.Initializers[0].Dims = dims
		return sketchBytes(model)
	}
	nested := sketch("y = Neg x; out y")
	for range onnxpb.MostNesting + 1 {
		nested = withBody(sketch("y = If x; out y"), "then_branch", nested.Graph)
	}
	nested.Graph.Inputs = sketch("in x").Graph.Inputs
	weights := filepath.Join(t.TempDir(), "w.safetensors")
	expect.NoError(t, state.Write(weights, state.Dict{"w": tensor.Ones(1)}))
	for phrase, file := range map[string][]byte{
		"the file is empty":           nil,
		"Git LFS pointer":             []byte("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"),
		"HTML":                        []byte("<!DOCTYPE html><html><body>Sign in</body></html>"),
		"weights as safetensors":      expect.Must(os.ReadFile(weights)),
		"cut short":                   sound[:len(sound)/2],
		"needs 4000000000000 bytes":   withDims(1e6, 1e6),
		"is impossible":               withDims(1<<40, 1<<40),
		"has a cycle":                 sketchBytes(sketch("a = Neg y; y = Neg a; out y")),
		"which nothing defines":       sketchBytes(sketch("y = Neg a; out y")),
		`"axis" twice`:                sketchBytes(sketch("in x; y = Softmax x axis=0 axis=1; out y")),
		"defined twice":               sketchBytes(sketch("in x; y = Neg x; y = Abs x; out y")),
		"nested more than 32":         sketchBytes(nested),
		"a function calls itself":     sketchBytes(callingFunctions(2, true)),
		"with its functions expanded": sketchBytes(callingFunctions(30, false)),
	} {
		_, err := ImportReader(bytes.NewReader(file))
		expect.Error(t, err, phrase)
	}
}

func TestManyRefusedNodesStayReadable(t *testing.T) {
	var graph strings.Builder
	graph.WriteString("in v0; y = Relu v3000 odd=1; out y;")
	for i := range 3000 {
		fmt.Fprintf(&graph, "v%d = Strange\x1b v%d;", i+1, i)
	}
	_, err := ImportReader(bytes.NewReader(sketchBytes(sketch(graph.String()))))
	expect.ErrorIs(t, err, ErrUnsupported, `"v1" ("Strange\x1b")`, "2999 more like it", `"odd"`)
	if refused, _ := errors.AsType[*UnsupportedError](err); len(refused.Parts) != 3001 || len(err.Error()) > 300 {
		t.Errorf("%d parts in %d bytes", len(refused.Parts), len(err.Error()))
	}
}

func TestAContextEndsALoop(t *testing.T) {
	body := sketch("ids i; in go; in v; w = Neg v; on = Identity go; out on; out w").Graph
	m, _ := importSketch(t, withBody(sketch("in x 1; k = Less 0.0 1.0; y = Loop 1000000000000 k x; out y"), "body", body))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	_, err := m.Infer(ctx, sampleInputs(m))
	expect.ErrorIs(t, err, context.DeadlineExceeded)
}

// externalModel has count tensors of a megabyte, all at the start of one file.
func externalModel(location string, count int) []byte {
	model := sketch("y = Neg w0; out y")
	for i := range count {
		model.Graph.Initializers = append(model.Graph.Initializers, &onnxpb.Tensor{
			Name: fmt.Sprint("w", i), DType: 1, Dims: []int64{1 << 18}, Location: 1,
			External: []*onnxpb.Entry{{Key: "location", Value: location}},
		})
	}
	return sketchBytes(model)
}

func TestExternalDataStaysInTheFolder(t *testing.T) {
	root := t.TempDir()
	write := func(name string, content []byte) string {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(root, name), content, 0o600))
		return filepath.Join(root, name)
	}
	data := make([]byte, 1<<20)
	outside := write("blobs/data", data)
	write("model/sub/data", data)
	write("model/short", data[:8])
	write("blobs/graph", externalModel("out", 1))
	for name, target := range map[string]string{
		"in": "sub/data", "out": "../blobs/data", "up": "..", "cached.onnx": "../blobs/graph",
	} {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(root, "model", name)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	check := func(path, phrase string) {
		t.Helper()
		_, imported := Import(path)
		_, read := state.Read(path)
		for _, err := range []error{imported, read} {
			if phrase == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, phrase)
			}
		}
	}
	for location, phrase := range map[string]string{
		"sub/data": "", "in": "", "short": "lie outside", "sub": "not a regular file",
		"../blobs/data": "leaves", `..\blobs\data`: "leaves", outside: "leaves",
		"out": "by a symbolic link", "up/blobs/data": "by a symbolic link",
	} {
		check(write("model/m.onnx", externalModel(location, 1)), phrase)
	}
	check(filepath.Join(root, "model/cached.onnx"), "")
	check(write("model/m.onnx", externalModel("sub/data", 1000)), "share their bytes")
	write("model/m.onnx", externalModel("out", 1))
	_, err := ImportFS(os.DirFS(root), "model/m.onnx")
	expect.Error(t, err, "symbolic link")
}

// FuzzImport asks that no file makes the reader panic.
func FuzzImport(f *testing.F) {
	f.Add(sketchBytes(sketch(rowsSketch + strings.ReplaceAll(normSketch, "AXES", "-1") + "; out y")))
	f.Add(sketchBytes(sketch(headsSketch + maskSketch + "s = MatMul u k; a = Where h -3e38 s; p = Softmax a;" +
		"y = MatMul p v; out y")))
	f.Add(sketchBytes(sketch("in x 1 1 3 3; weight w 1 1 2 2; c = Conv x w pads=[1,1,1,1]; s = Shape c;" +
		"n = Gather s 1; u = Unsqueeze n [0]; e = Add [1] [-2]; l = Concat u e axis=0; y = Reshape c l; out y")))
	f.Add(sketchBytes(callingFunctions(3, false)))
	f.Add(sketchBytes(withBody(sketch("in x 1; y = Loop 3 x x; out y"), "body",
		sketch("ids i; in go; in v; w = Neg v; out go; out w").Graph)))
	f.Fuzz(func(_ *testing.T, file []byte) {
		if weights, err := state.OpenReader(bytes.NewReader(file), int64(len(file))); err == nil {
			_, _ = weights.Dict()
		}
		_, _ = ImportReader(bytes.NewReader(file))
	})
}
