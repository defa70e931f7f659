package onnxpb

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// Each save of a large model writes its data beside the old, and then removes that.
func TestWriteFileWithExternalData(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	for _, c := range []struct {
		largest int64
		files   []string
	}{
		{1000, []string{"m.onnx", "m.onnx.data"}},
		{1000, []string{"m.onnx", "m.onnx.1.data"}},
		{largestFile, []string{"m.onnx"}},
	} {
		values := []*tensor.Tensor{tensor.Randn(301), tensor.Randn(2), tensor.Randn(20, 20)}
		model := &Model{IRVersion: 8, Graph: &Graph{}}
		for _, v := range values {
			model.Graph.Initializers = append(model.Graph.Initializers, NewTensor("w", v))
		}
		expect.NoError(t, writeFile(path, model, c.largest))
		expect.Error(t, writeFile(path, model, 10), "the graph alone")

		var files []string
		for _, entry := range expect.Must(os.ReadDir(filepath.Dir(path))) {
			files = append(files, entry.Name())
		}
		if !slices.Equal(files, c.files) {
			t.Errorf("the files are %q, want %q", files, c.files)
		}
		folder := FolderOf(Disk{}, path)
		file := expect.Must(folder.OpenAny(path))
		for i, read := range expect.Must(Decode[Model](file, file.Size())).Tensors() {
			expect.Close(t, read.Key, expect.Must(read.Read(folder.Open)), values[i], expect.Tolerance{})
		}
		expect.NoError(t, folder.Close())
	}
}

// A copy of another tool's model may still need its data.
func TestWriteFileLeavesTheDataOfOtherTools(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	foreign := &Model{IRVersion: 8, Graph: &Graph{Initializers: []*Tensor{{
		DType: 1, Location: 1, External: []*Entry{{Key: "location", Value: "m.onnx.data"}},
	}}}}
	expect.NoError(t, WriteFile(path, foreign))
	expect.NoError(t, os.WriteFile(path+".data", make([]byte, 4), 0o600))
	expect.NoError(t, WriteFile(path, &Model{IRVersion: 8, Graph: &Graph{}}))
	_, err := os.Stat(path + ".data")
	expect.NoError(t, err)
}
