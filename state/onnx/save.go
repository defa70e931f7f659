package onnx

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// Save writes the file that m was imported from, with the weights that m has now, in the file's
// dtypes. A LoRA or other parametrization is merged into what is written.
//
// A crash leaves either the old file or the new. The weights of a model of more than 2 GB go to
// path+".data" or, while an older model needs that file, to path+".1.data".
func (m *Model) Save(path string) error {
	if slices.Contains(weightExtensions, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("onnx: save %s: the extension is another format's; "+
			"state.Save writes the weights alone", path)
	}
	p := m.plan
	p.saving.Lock()
	defer p.saving.Unlock()
	for message, at := range p.keyed {
		message.Raw = weightBlob{m, at, message}
		defer message.SetElements(nil)
	}
	err := p.unwritable
	if err == nil {
		err = onnxpb.WriteFile(path, p.message)
	}
	if err != nil {
		return fmt.Errorf("onnx: save %s: %w", path, err)
	}
	return nil
}

var weightExtensions = []string{".safetensors", ".gguf", ".pt", ".pth", ".ckpt", ".npz", ".npy"}

// A weightBlob makes a weight dense only while it is written.
type weightBlob struct {
	model   *Model
	at      place
	message *onnxpb.Tensor
}

func (b weightBlob) Size() int64 {
	_, count, _ := b.message.Shape() // it has been read
	return count * int64(b.at.dtype.Size())
}

func (b weightBlob) WriteTo(w io.Writer) (int64, error) {
	t := b.model.buffers[b.at.key]
	err := tensor.Try(func() {
		t = grad.InferAll(func(...*tensor.Tensor) []*tensor.Tensor {
			if p := b.model.weights[b.at.key]; p != nil {
				t = p.Value()
			}
			if b.at.turned {
				t = t.T()
			}
			return []*tensor.Tensor{narrowed(t, b.at)}
		})[0]
	})
	if err != nil {
		return 0, err
	}
	if shape, _, _ := b.message.Shape(); !slices.Equal(t.Shape(), shape) {
		return 0, fmt.Errorf("%q has the shape %v, and the graph needs %v", b.at.key, t.Shape(), shape)
	}
	return t.WriteTo(w)
}

// narrowed returns t in the dtype of its file, unless a value would become infinite.
func narrowed(t *tensor.Tensor, at place) *tensor.Tensor {
	inFile := t.To(at.dtype)
	if t.DType() != at.dtype && inFile.IsInf().Ne(t.IsInf()).Any().Item() != 0 {
		core.Fail(fmt.Errorf("%q has a value that is too large for %v", at.key, at.dtype))
	}
	return inFile
}
