// Package safetensors reads and writes safetensors files and the indexes of sharded ones.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

const (
	metadataKey = "__metadata__"
	// tiesKey is the metadata entry that maps each key left out of a file to the key that holds its elements.
	tiesKey          = "strut.ties"
	lengthBytes      = 8
	maxEntryBytes    = 16 << 10
	maxMetadataBytes = 8 << 20
)

var names = map[stored.DType]string{
	stored.Bool: "BOOL", stored.Uint8: "U8", stored.Uint16: "U16", stored.Uint32: "U32", stored.Uint64: "U64",
	stored.Int8: "I8", stored.Int16: "I16", stored.Int32: "I32", stored.Int64: "I64",
	stored.Float8E4M3: "F8_E4M3", stored.Float8E4M3FNUZ: "F8_E4M3FNUZ", stored.Float8E8M0: "F8_E8M0",
	stored.Float8E5M2: "F8_E5M2", stored.Float8E5M2FNUZ: "F8_E5M2FNUZ",
	stored.Float16: "F16", stored.BFloat16: "BF16", stored.Float32: "F32", stored.Float64: "F64", stored.Complex64: "C64",
}

var dtypes = stored.Invert(names)

// entry is one tensor in the header.
type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// Read parses a file's header.
func Read(r io.ReaderAt, size int64) (*stored.Contents, error) {
	var length uint64
	if err := binary.Read(io.NewSectionReader(r, 0, size), binary.LittleEndian, &length); err != nil {
		return nil, stored.Truncated(err)
	}
	if length > stored.MaxHeaderBytes {
		return nil, fmt.Errorf("header size %d is over the limit of %d bytes", length, stored.MaxHeaderBytes)
	}
	start := lengthBytes + int64(length)
	if start > size {
		return nil, fmt.Errorf("truncated: the header claims %d bytes, and the whole file has %d", length, size)
	}
	contents, data := &stored.Contents{}, io.NewSectionReader(r, start, size-start)
	header := newWalker(io.NewSectionReader(r, lengthBytes, int64(length)))
	err := header.document(func(key string) error {
		if key == metadataKey {
			if err := header.decode(&contents.Metadata, maxMetadataBytes); err != nil {
				return fmt.Errorf("metadata, which maps strings to strings: %w", err)
			}
			return nil
		}
		if len(contents.Tensors) == stored.MaxTensors {
			return stored.ErrTooManyTensors
		}
		var e entry
		if err := header.decode(&e, maxEntryBytes); err != nil {
			return fmt.Errorf("tensor %q: %w", key, err)
		}
		t, err := e.tensor(data)
		if err != nil {
			return fmt.Errorf("tensor %q: %w", key, err)
		}
		t.Key = key
		contents.Tensors = append(contents.Tensors, t)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := checkTiling(contents.Tensors, size-start); err != nil {
		return nil, err
	}
	contents.Tensors = slices.DeleteFunc(contents.Tensors, func(t *stored.Tensor) bool {
		unknown := t.DType.Size() == 0
		if unknown {
			kind := "tensor of unknown dtype " + string(t.DType)
			contents.Inert = append(contents.Inert, stored.Inert{Key: t.Key, Kind: kind})
		}
		return unknown
	})
	if err := restoreEncodings(contents); err != nil {
		return nil, err
	}
	return contents, restoreTies(contents)
}

func (e entry) tensor(data *io.SectionReader) (*stored.Tensor, error) {
	if e.DType == "" || e.Shape == nil || len(e.Offsets) != 2 {
		return nil, errors.New("corrupt header entry: it needs a dtype, a shape and two data_offsets")
	}
	dtype, known := dtypes[e.DType]
	size, err := stored.SizeOf(cmp.Or(dtype, stored.Uint8), e.Shape)
	if !known { // it is not read, but has its place among the others
		dtype, size = stored.DType(fmt.Sprintf("%q", e.DType)), e.Offsets[1]-e.Offsets[0]
	}
	switch begin, end := e.Offsets[0], e.Offsets[1]; {
	case err != nil:
		return nil, err
	case begin < 0 || end < begin:
		return nil, fmt.Errorf("offsets %v are not a range", e.Offsets)
	case end-begin != size:
		return nil, fmt.Errorf("size mismatch: %s %v needs %d bytes, and offsets %v hold %d", dtype, e.Shape, size, e.Offsets, end-begin)
	case end > data.Size():
		return nil, fmt.Errorf("truncated: its offsets are %v, and the data ends at %d", e.Offsets, data.Size())
	}
	return &stored.Tensor{DType: dtype, Shape: e.Shape, Storage: &stored.Storage{File: data, Start: e.Offsets[0], Size: size}}, nil
}

// checkTiling holds the format's rule that every byte of the data belongs to exactly one tensor.
func checkTiling(tensors []*stored.Tensor, size int64) error {
	tensors = slices.DeleteFunc(slices.Clone(tensors), func(t *stored.Tensor) bool { return t.Storage.Size == 0 })
	slices.SortStableFunc(tensors, func(a, b *stored.Tensor) int { return cmp.Compare(a.Storage.Start, b.Storage.Start) })
	end, covered := int64(0), int64(0)
	for i, t := range tensors {
		if t.Storage.Start < end {
			return fmt.Errorf("the byte ranges of tensors %q and %q overlap", tensors[i-1].Key, t.Key)
		}
		end = t.Storage.Start + t.Storage.Size
		covered += t.Storage.Size
	}
	if covered != size {
		return fmt.Errorf("corrupt: %d bytes of the data, in a gap or trailing, belong to no tensor", size-covered)
	}
	return nil
}

// restoreTies adds the keys that Write left out. A tie is dropped if another tool has since removed its tensor, or
// given the key a tensor of its own.
func restoreTies(contents *stored.Contents) error {
	text, tied := contents.Metadata[tiesKey]
	if !tied {
		return nil
	}
	delete(contents.Metadata, tiesKey)
	var ties map[string]string
	if err := json.Unmarshal([]byte(text), &ties); err != nil {
		return fmt.Errorf("corrupt metadata %q: %w", tiesKey, err)
	}
	byKey := make(map[string]*stored.Tensor, len(contents.Tensors))
	for _, t := range contents.Tensors {
		byKey[t.Key] = t
	}
	for _, key := range slices.Sorted(maps.Keys(ties)) {
		if first := byKey[ties[key]]; first != nil && byKey[key] == nil {
			alias := *first
			alias.Key = key
			contents.Tensors = append(contents.Tensors, &alias)
		}
	}
	return nil
}
