package pickle

import (
	"bufio"
	"fmt"
	"io"

	"github.com/strut/strut/state/internal/stored"
)

// maxText is the longest string that is kept. Longer ones are never keys, and may be whole NumPy arrays.
const maxText = 4096

// input reads a pickle one instruction at a time, and keeps the first error.
type input struct {
	r                     *bufio.Reader
	size, offset, skipped int64
	err                   error

	// The instruction last read. data is its payload, unless that is longer than maxText, or its lines joined by a dot.
	op     byte
	number uint64
	data   []byte
}

// Offset returns the bytes read so far.
func (in *input) Offset() int64 { return in.offset }

// Parsed returns the bytes read so far, less the long strings that were passed over.
func (in *input) Parsed() int64 { return in.offset - in.skipped }

// next reads an instruction, and reports false at the pickle's end or after an error.
func (in *input) next() bool {
	if in.err != nil {
		return false
	}
	in.op, in.number, in.data = in.byte(), 0, in.data[:0]
	form := operands[in.op]
	for i := range form.width {
		in.number |= uint64(in.byte()) << (8 * i)
	}
	switch {
	case !form.known:
		in.corrupt(fmt.Errorf("opcode %#02x is not one that protocols 2 to 5 write", in.op))
	case form.payload:
		in.payload()
	case form.lines > 0:
		if in.line(); form.lines == 2 {
			in.data = append(in.data, '.')
			in.line()
		}
	}
	return in.err == nil && in.op != opStop
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

func (in *input) corrupt(err error) {
	if err != nil {
		in.fail(fmt.Errorf("corrupt pickle at byte %d: %w", in.offset, stored.Truncated(err)))
	}
}

func (in *input) byte() byte {
	b, err := in.r.ReadByte()
	if err != nil {
		in.corrupt(err)
		return 0
	}
	in.offset++
	return b
}

func (in *input) payload() {
	if left := in.size - in.offset; in.number > uint64(left) {
		in.corrupt(fmt.Errorf("truncated: a value claims %d bytes, and %d are left", in.number, left))
		return
	}
	n := int64(in.number)
	var err error
	if n > maxText {
		_, err = io.CopyN(io.Discard, in.r, n)
		in.skipped += n
	} else {
		in.data = append(in.data, make([]byte, n)...)
		_, err = io.ReadFull(in.r, in.data)
	}
	in.corrupt(err)
	in.offset += n
}

func (in *input) line() {
	b, err := in.r.ReadSlice('\n')
	if err != nil {
		in.corrupt(err)
		return
	}
	in.offset += int64(len(b))
	in.data = append(in.data, b[:len(b)-1]...)
}

// long returns the payload as a signed little-endian integer.
func (in *input) long() Value {
	if in.number > 8 {
		return Opaque{}
	}
	var n int64
	for i, b := range in.data {
		n |= int64(b) << (8 * i)
	}
	unused := 64 - 8*in.number
	return n << unused >> unused
}

func (in *input) text() Value {
	if in.number > maxText {
		return Opaque{}
	}
	return string(in.data)
}
