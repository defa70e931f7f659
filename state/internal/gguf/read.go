// Package gguf reads and writes GGUF files, the format of llama.cpp, in versions 2 and 3.
package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// Magic starts every file.
const Magic = "GGUF"

const (
	version        = 3
	alignmentKey   = "general.alignment"
	usualAlignment = 32
	maxFields      = 1 << 16
	maxNameBytes   = 1<<16 - 1
)

// Read parses a file's header. A tensor of a type that is not read is inert.
func Read(r io.ReaderAt, size int64) (*stored.Contents, error) {
	h := &header{file: r, size: size}
	h.take(uint64(len(Magic)), 1)
	found, tensors, fields := h.uint32(), h.uint64(), h.uint64()
	switch {
	case h.err != nil:
		return nil, h.err
	case bits.ReverseBytes32(found) == version:
		return nil, errors.New("big-endian GGUF files are not supported")
	case found != 2 && found != version:
		return nil, fmt.Errorf("GGUF version %d is not supported; 2 and 3 are", found)
	case tensors > stored.MaxTensors:
		return nil, fmt.Errorf("it claims %d tensors: %w", tensors, stored.ErrTooManyTensors)
	case fields > maxFields:
		return nil, fmt.Errorf("%d fields are over the limit of %d", fields, maxFields)
	}
	c := &stored.Contents{Metadata: map[string]string{}, Fields: map[string]string{}}
	for i := range fields {
		if err := h.readField(c); err != nil {
			return nil, fmt.Errorf("field %d of %d: %w", i+1, fields, err)
		}
	}
	for i := range tensors {
		if err := h.readTensor(c); err != nil {
			return nil, fmt.Errorf("tensor %d of %d: %w", i+1, tensors, err)
		}
	}
	alignment, err := alignmentOf(c.Fields)
	if err != nil {
		return nil, err
	}
	return c, place(c.Tensors, aligned(int64(h.at), alignment), alignment, size)
}

func (h *header) name() string {
	name := h.text()
	if len(name) > maxNameBytes {
		h.fail(fmt.Errorf("a name of %d bytes is over the limit of %d", len(name), maxNameBytes))
		return ""
	}
	return string(name)
}

func (h *header) readField(c *stored.Contents) error {
	key := h.name()
	if h.err != nil {
		return h.err
	}
	value := h.value()
	switch {
	case h.err != nil:
		return fmt.Errorf("%.80q: %w", key, h.err)
	case c.Fields[key] != "":
		return fmt.Errorf("duplicate key: two fields are called %.80q", key)
	case !value.IsList():
		c.Metadata[key] = value.String()
	}
	c.Fields[key] = string(value)
	return nil
}

// readTensor leaves the start of the tensor's storage counted from the start of the data.
func (h *header) readTensor(c *stored.Contents) error {
	key, rank := h.name(), h.uint32()
	if rank > stored.MaxRank {
		return fmt.Errorf("%.80q: %d dimensions are over the limit of %d", key, rank, stored.MaxRank)
	}
	shape := make([]int, rank)
	for d := range slices.Backward(shape) { // the file starts with the innermost
		shape[d] = int(min(h.uint64(), math.MaxInt))
	}
	number, offset := h.uint32(), h.uint64()
	if h.err != nil {
		return h.err
	}
	of := tensorTypes[number]
	if of.dtype == "" {
		kind := "tensor of type " + cmp.Or(of.name, fmt.Sprint(number))
		c.Inert = append(c.Inert, stored.Inert{Key: key, Kind: kind})
		return nil
	}
	size, err := stored.EncodedSize(of.dtype, of.encoding, shape)
	if err != nil {
		return fmt.Errorf("%.80q: %w", key, err)
	}
	c.Tensors = append(c.Tensors, &stored.Tensor{
		Key: key, DType: of.dtype, Encoding: of.encoding, Shape: shape,
		Storage: &stored.Storage{File: h.file, Start: int64(min(offset, math.MaxInt64)), Size: size},
	})
	return nil
}

func alignmentOf(fields map[string]string) (int64, error) {
	value := Value(fields[alignmentKey])
	if value == "" {
		return usualAlignment, nil
	}
	if of, _, data := value.elements(); of == uint32Kind && !value.IsList() {
		if n := le.Uint32([]byte(data)); bits.OnesCount32(n) == 1 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("corrupt: %s is %.80q, not a uint32 that is a power of two",
		alignmentKey, value)
}

func aligned(n, alignment int64) int64 { return (n + alignment - 1) &^ (alignment - 1) }

// place checks that the tensors lie apart and inside the file, and makes their starts absolute.
func place(tensors []*stored.Tensor, data, alignment, size int64) error {
	byStart := slices.SortedStableFunc(slices.Values(tensors), func(a, b *stored.Tensor) int {
		return cmp.Compare(a.Storage.Start, b.Storage.Start)
	})
	last, end := "", int64(0)
	for _, t := range byStart {
		switch s := t.Storage; {
		case s.Size == 0:
			s.Start = 0
		case s.Start > size || s.Size > size-data-s.Start:
			return fmt.Errorf("truncated: tensor %q has %d bytes at offset %d, and the data ends at %d",
				t.Key, s.Size, s.Start, max(size-data, 0))
		case s.Start%alignment != 0:
			return fmt.Errorf("corrupt: the offset %d of tensor %q is no multiple of %d",
				s.Start, t.Key, alignment)
		case s.Start < end:
			return fmt.Errorf("the byte ranges of tensors %q and %q overlap", last, t.Key)
		default:
			last, end = t.Key, s.Start+s.Size
			s.Start += data
		}
	}
	return nil
}
