package onnxpb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/strut/strut/tensor"
)

const mostRank, mostElements = 32, 1 << 48

// An Opener gives the file of external data that a model names.
type Opener func(location string) (*io.SectionReader, error)

// Shape returns the sizes of t, and their product.
func (t *Tensor) Shape() (shape []int, count int64, err error) {
	count, bound := 1, int64(1)
	for _, size := range t.Dims {
		if size < 0 || size > mostElements/bound || len(t.Dims) > mostRank {
			return nil, 0, fmt.Errorf("the shape %v is impossible", t.Dims[:min(len(t.Dims), mostRank)])
		}
		shape, count, bound = append(shape, int(size)), count*size, bound*max(size, 1)
	}
	return shape, count, nil
}

// Read returns the elements of t on the CPU. It allocates only once it knows that they are there.
func (t *Tensor) Read(open Opener) (*tensor.Tensor, error) {
	elements, shape, err := t.Elements(open)
	if err != nil {
		return nil, err
	}
	return tensor.Factory{DType: dtypes[t.DType]}.Read(elements, shape...)
}

// Elements returns the little-endian bytes of t, which are as many as its shape needs.
func (t *Tensor) Elements(open Opener) (elements *io.SectionReader, shape []int, err error) {
	dtype, err := t.DType.Strut()
	if err != nil {
		return nil, nil, err
	}
	shape, count, err := t.Shape()
	if err != nil {
		return nil, nil, err
	}
	want := count * int64(dtype.Size())
	elements, err = t.elements(dtype.Size(), want, open)
	if err == nil && elements.Size() != want {
		err = fmt.Errorf("%v%v needs %d bytes, and has %d", dtype, shape, want, elements.Size())
	}
	return elements, shape, err
}

// SetElements puts raw, which may be nil, in place of the elements of t, wherever they were.
func (t *Tensor) SetElements(raw Blob) {
	*t = Tensor{Name: t.Name, DType: t.DType, Dims: t.Dims, Raw: raw, Unknown: t.Unknown}
}

// Detach copies the elements of t into memory, so that it can be encoded once its files are closed.
func (t *Tensor) Detach(open Opener) (err error) {
	var elements *io.SectionReader
	if raw, inFile := t.Raw.(Section); t.Location != 0 {
		elements, _, err = t.Elements(open)
	} else if inFile {
		elements = raw.SectionReader
	}
	if elements == nil || err != nil {
		return err
	}
	content := make([]byte, elements.Size())
	_, err = io.ReadFull(Section{elements}.Reader(), content)
	t.SetElements(Section{io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))})
	return err
}

// elements returns them as little-endian bytes, of which want are expected.
func (t *Tensor) elements(size int, want int64, open Opener) (*io.SectionReader, error) {
	var encoded bytes.Buffer
	switch raw, inFile := t.Raw.(Section); {
	case t.Segment != nil:
		return nil, errors.New("it is only a segment")
	case t.Location != 0:
		return t.external(want, open)
	case inFile:
		return io.NewSectionReader(raw, 0, raw.Size()), nil
	case t.Raw != nil:
		if _, err := t.Raw.WriteTo(&encoded); err != nil {
			return nil, err
		}
	default:
		encoded = *bytes.NewBuffer(t.listed(size))
	}
	return io.NewSectionReader(bytes.NewReader(encoded.Bytes()), 0, int64(encoded.Len())), nil
}

// listed encodes the list that holds t's dtype. All of under 32 bits use that of int32.
func (t *Tensor) listed(size int) (encoded []byte) {
	switch dtypes[t.DType] {
	case tensor.Float32:
		encoded, _ = binary.Append(nil, binary.LittleEndian, t.Floats) // numbers cannot fail
	case tensor.Float64:
		encoded, _ = binary.Append(nil, binary.LittleEndian, t.Doubles)
	case tensor.Int64:
		encoded, _ = binary.Append(nil, binary.LittleEndian, t.Int64s)
	default:
		for _, v := range t.Int32s {
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(v))[:len(encoded)+size]
		}
	}
	return encoded
}

func (t *Tensor) external(length int64, open Opener) (*io.SectionReader, error) {
	var location string
	var offset int64
	for _, entry := range t.External {
		var err error
		switch entry.Key {
		case "location":
			location = entry.Value
		case "offset":
			_, err = fmt.Sscanf(entry.Value+"\n", "%d\n", &offset)
		case "length":
			_, err = fmt.Sscanf(entry.Value+"\n", "%d\n", &length)
		}
		if err != nil {
			return nil, fmt.Errorf("its external %s %q is no number", entry.Key, entry.Value)
		}
	}
	if open == nil {
		return nil, fmt.Errorf("its elements are in the file %q, and there is no folder to find that in",
			location)
	}
	file, err := open(location)
	if err != nil {
		return nil, fmt.Errorf("the model keeps its elements in another file: %w", err)
	}
	if offset < 0 || length < 0 || length > file.Size()-offset {
		return nil, fmt.Errorf("its %d bytes at %d lie outside %q, which has %d",
			length, offset, location, file.Size())
	}
	return io.NewSectionReader(file, offset, length), nil
}

// NewTensor returns the message for t, which it reads only when it is encoded.
func NewTensor(name string, t *tensor.Tensor) *Tensor {
	message := &Tensor{Name: name, DType: DTypeOf(t.DType()), Raw: tensorBlob{t}}
	for _, size := range t.Shape() {
		message.Dims = append(message.Dims, int64(size))
	}
	return message
}

type tensorBlob struct{ t *tensor.Tensor }

func (b tensorBlob) Size() int64 { return int64(b.t.Numel()) * int64(b.t.DType().Size()) }

func (b tensorBlob) WriteTo(w io.Writer) (int64, error) { return b.t.WriteTo(w) }
