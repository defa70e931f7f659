package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// Write writes a file. The format cannot share bytes, so a tied output is only named in the metadata.
func Write(w io.Writer, outputs []stored.Output, metadata map[string]string) error {
	all := map[string]string{"format": "pt"} // Versions of transformers refuse a file without it.
	maps.Copy(all, metadata)
	ties := map[string]string{}
	var tensors []stored.Output
	for _, o := range outputs {
		switch {
		case o.Key == metadataKey:
			return fmt.Errorf("safetensors reserves the key %q", o.Key)
		case names[o.DType] == "":
			return fmt.Errorf("tensor %q: safetensors cannot hold %s", o.Key, o.DType)
		case o.TiedTo != "":
			ties[o.Key] = o.TiedTo
		default:
			tensors = append(tensors, o)
		}
	}
	if len(ties) > 0 {
		all[tiesKey] = string(encode(ties))
	}
	asBytes(tensors, all)

	// With the widest elements first, every tensor is aligned.
	byWidth := slices.SortedStableFunc(slices.Values(tensors), func(a, b stored.Output) int {
		return cmp.Compare(b.DType.Size(), a.DType.Size())
	})
	offsets := make(map[string][]int64, len(tensors))
	end := int64(0)
	for _, o := range byWidth {
		offsets[o.Key] = []int64{end, end + o.Size()}
		end += o.Size()
	}
	header := fmt.Appendf(nil, "{%q:%s", metadataKey, encode(all))
	if len(header) > maxMetadataBytes {
		return fmt.Errorf("metadata of %d bytes is over the limit of %d", len(header), maxMetadataBytes)
	}
	for _, o := range tensors {
		header = fmt.Appendf(header, ",%s:%s", encode(o.Key), encode(entry{names[o.DType], append([]int{}, o.Shape...), offsets[o.Key]}))
	}
	header = append(header, '}')
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&(lengthBytes-1))...)
	if len(header) > stored.MaxHeaderBytes {
		return fmt.Errorf("header size %d is over the limit of %d bytes", len(header), stored.MaxHeaderBytes)
	}

	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	for _, o := range byWidth {
		if err := o.Write(w); err != nil {
			return err
		}
	}
	return nil
}

func encode[T string | entry | map[string]string | map[string]quantization](value T) []byte {
	text, _ := json.Marshal(value) // These types cannot fail.
	return text
}
