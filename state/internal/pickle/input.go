package pickle

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/strut/strut/state/internal/stored"
)

// maxText is the longest string that is kept. Longer ones are never keys, and may be whole NumPy arrays.
const maxText = 4096

// input reads a pickle one instruction at a time, and keeps the first error.
type input struct {
	r                     io.Reader
	buffer, unread        []byte
	size, offset, skipped int64
	err, readErr          error

	// The instruction last read. data is its payload, unless that is longer than maxText, or its lines joined by a dot.
	op     byte
	number uint64
	data   []byte
}

func newInput(r io.Reader, size int64) input {
	return input{r: r, size: size, buffer: make([]byte, 4*maxText)}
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
	// Enough for an opcode and any number is at hand nearly always, and that spares a test for each byte.
	if len(in.unread) < 1+8 {
		in.fill()
	}
	if len(in.unread) == 0 || len(in.unread) <= int(operands[in.unread[0]].width) {
		in.corrupt(in.readErr)
		return false
	}
	in.op, in.number, in.data = in.unread[0], 0, in.data[:0]
	form := operands[in.op]
	for i, b := range in.take(1 + int(form.width))[1:] {
		in.number |= uint64(b) << (8 * i)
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

// fill reads as much as the buffer holds. If that is less, readErr says why.
func (in *input) fill() {
	if in.readErr == nil {
		kept := copy(in.buffer, in.unread)
		var n int
		n, in.readErr = io.ReadFull(in.r, in.buffer[kept:])
		in.unread = in.buffer[:kept+n]
	}
}

func (in *input) take(n int) []byte {
	taken := in.unread[:n]
	in.unread, in.offset = in.unread[n:], in.offset+int64(n)
	return taken
}

func (in *input) payload() {
	if left := in.size - in.offset; in.number > uint64(left) {
		in.corrupt(fmt.Errorf("truncated: a value claims %d bytes, and %d are left", in.number, left))
		return
	}
	for left := int64(in.number); left > 0; {
		if len(in.unread) == 0 {
			if in.fill(); len(in.unread) == 0 {
				in.corrupt(in.readErr)
				return
			}
		}
		piece := in.take(int(min(left, int64(len(in.unread)))))
		left -= int64(len(piece))
		if in.number > maxText {
			in.skipped += int64(len(piece))
		} else {
			in.data = append(in.data, piece...)
		}
	}
}

func (in *input) line() {
	if len(in.unread) < maxText {
		in.fill()
	}
	switch end := bytes.IndexByte(in.unread[:min(len(in.unread), maxText)], '\n'); {
	case end >= 0:
		in.data = append(in.data, in.take(end + 1)[:end]...)
	case len(in.unread) < maxText:
		in.corrupt(in.readErr)
	default:
		in.corrupt(errors.New("a name has no end"))
	}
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
