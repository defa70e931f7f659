package safetensors

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/state/internal/stored"
)

// The format has no types for blocks. So a quantized tensor is written as its rows of bytes, and
// the metadata entry quantizedKey maps its key to what they mean.
const quantizedKey = "strut.quantized"

type quantization struct {
	Encoding string `json:"encoding"`
	DType    string `json:"dtype"`
	Shape    []int  `json:"shape"`
}

// asBytes turns quantized outputs into plain ones, and notes in metadata what they were.
func asBytes(outputs []stored.Output, metadata map[string]string) {
	quantized := map[string]quantization{}
	for i, o := range outputs {
		if o.Encoding != prim.Dense {
			quantized[o.Key] = quantization{o.Encoding.String(), names[o.DType], o.Shape}
			outputs[i].Shape = stored.InBytes(o.Encoding, o.Shape)
			outputs[i].DType, outputs[i].Encoding = stored.Uint8, prim.Dense
		}
	}
	if len(quantized) > 0 {
		metadata[quantizedKey] = string(encode(quantized))
	}
}

// restoreEncodings undoes asBytes, but not where another tool has since put in plain floats.
func restoreEncodings(contents *stored.Contents) error {
	text, found := contents.Metadata[quantizedKey]
	if !found {
		return nil
	}
	delete(contents.Metadata, quantizedKey)
	var quantized map[string]quantization
	if err := json.Unmarshal([]byte(text), &quantized); err != nil {
		return fmt.Errorf("corrupt metadata %q: %w", quantizedKey, err)
	}
	for _, t := range contents.Tensors {
		if q, ok := quantized[t.Key]; ok && t.DType == stored.Uint8 {
			if err := q.restore(t); err != nil {
				return fmt.Errorf("quantized tensor %q: %w", t.Key, err)
			}
		}
	}
	return nil
}

func (q quantization) restore(t *stored.Tensor) error {
	encoding, known := prim.ParseEncoding(q.Encoding)
	floats := []stored.DType{stored.Float16, stored.BFloat16, stored.Float32, stored.Float64}
	if !known || encoding == prim.Dense || !slices.Contains(floats, dtypes[q.DType]) {
		return fmt.Errorf("the encoding %.40q of %.40q is unknown", q.Encoding, q.DType)
	}
	if _, err := stored.EncodedSize(dtypes[q.DType], encoding, q.Shape); err != nil {
		return err
	}
	if want := stored.InBytes(encoding, q.Shape); !slices.Equal(t.Shape, want) {
		return fmt.Errorf("size mismatch: %v %v needs bytes %v, not %v", encoding, q.Shape, want, t.Shape)
	}
	t.DType, t.Encoding, t.Shape = dtypes[q.DType], encoding, q.Shape
	return nil
}
