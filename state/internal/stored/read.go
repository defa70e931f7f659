package stored

import (
	"bytes"
	"io"
	"slices"
)

// Open returns the elements of a validated tensor, row-major and little-endian, with every bool 0 or 1.
func (t *Tensor) Open() (io.Reader, error) {
	if t.size == 0 {
		return bytes.NewReader(nil), nil
	}
	r, err := t.openRowMajor()
	switch word := t.DType.wordSize(); {
	case err != nil:
		return nil, err
	case t.DType == Bool:
		return mapElements(r, 1, 1, func(dst, src []byte) { dst[0] = min(src[0], 1) }), nil
	case t.Storage.BigEndian && word > 1:
		r = mapElements(r, word, word, func(dst, src []byte) { copy(dst, src); slices.Reverse(dst) })
	}
	if t.Negated || t.Conjugated {
		r = mapElements(r, t.DType.Size(), t.DType.Size(), t.flipSigns)
	}
	return r, nil
}

func (t *Tensor) flipSigns(dst, src []byte) {
	const sign = 0x80
	copy(dst, src)
	if t.Negated {
		dst[t.DType.wordSize()-1] ^= sign
	}
	if t.DType.IsComplex() && t.Negated != t.Conjugated {
		dst[len(dst)-1] ^= sign
	}
}

func (t *Tensor) openRowMajor() (io.Reader, error) {
	element := t.DType.Size()
	start := t.Offset * int64(element)
	if t.isRowMajor() {
		return t.Storage.section(start, t.size)
	}
	data, err := t.Storage.load()
	if err != nil {
		return nil, err
	}
	at, left := int(start), int(t.size)
	index := make([]int, len(t.Shape))
	buffer := make([]byte, min(left, chunkBytes))
	return &chunkReader{next: func() ([]byte, error) {
		if left == 0 {
			return nil, io.EOF
		}
		chunk := buffer[:min(left, len(buffer))]
		left -= len(chunk)
		for to := 0; to < len(chunk); to += element {
			copy(chunk[to:to+element], data[at:])
			for d := len(index) - 1; d >= 0; d-- {
				if index[d]++; index[d] < t.Shape[d] {
					at += t.Strides[d] * element
					break
				}
				at -= (t.Shape[d] - 1) * t.Strides[d] * element
				index[d] = 0
			}
		}
		return chunk, nil
	}}, nil
}

func (t *Tensor) isRowMajor() bool {
	want := 1
	for d, stride := range slices.Backward(t.Strides) {
		if t.Shape[d] != 1 && stride != want {
			return false
		}
		want *= t.Shape[d]
	}
	return true
}

// chunkBytes is a multiple of every element size.
const chunkBytes = 16 << 10

// mapElements returns a reader that turns each element of r, from bytes long, into one that is to bytes long.
func mapElements(r io.Reader, from, to int, convert func(dst, src []byte)) io.Reader {
	in, out := make([]byte, chunkBytes), make([]byte, chunkBytes/from*to)
	return &chunkReader{next: func() ([]byte, error) {
		n, err := io.ReadFull(r, in)
		if err != nil && err != io.ErrUnexpectedEOF { // ReadFull's own mark of a last, short chunk
			return nil, err
		}
		for i := range n / from {
			convert(out[i*to:(i+1)*to], in[i*from:(i+1)*from])
		}
		return out[:n/from*to], nil
	}}
}

// chunkReader reads the chunks that next makes, one after another.
type chunkReader struct {
	next    func() ([]byte, error)
	pending []byte
}

func (c *chunkReader) Read(p []byte) (n int, err error) {
	if len(c.pending) == 0 {
		if c.pending, err = c.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}
