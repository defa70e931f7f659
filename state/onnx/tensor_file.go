package onnx

import (
	"bytes"
	"fmt"
	"os"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// ReadTensor reads a file that holds one tensor, as the .pb files of a model's test data do.
func ReadTensor(path string) (t *tensor.Tensor, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	message, err := onnxpb.Decode[onnxpb.Tensor](bytes.NewReader(content), int64(len(content)))
	if err == nil {
		t, err = message.Read(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", path, err)
	}
	return t, nil
}
