// Package bitstream reads numbers of any width, the highest bit first.
package bitstream

import (
	"io"
	"math/bits"
)

// A Reader takes no byte from Source before it needs one.
type Reader struct {
	Source io.ByteReader
	// Err is the first error of Source. All bits after it are zero.
	Err error

	held   uint64 // in the lowest count bits
	count  int
	filled int
}

func (r *Reader) fill() {
	var b byte
	if r.Err == nil {
		b, r.Err = r.Source.ReadByte()
	}
	r.held, r.count, r.filled = r.held<<8|uint64(b), r.count+8, r.filled+8
}

// Position returns the number of bits read.
func (r *Reader) Position() int { return r.filled - r.count }

func (r *Reader) take(width int) uint64 {
	for r.count < width {
		r.fill()
	}
	r.count -= width
	value := r.held >> r.count
	r.held &= 1<<r.count - 1
	return value
}

// Int reads an unsigned number of up to 31 bits.
func (r *Reader) Int(width int) int { return int(r.take(width)) }

// Signed reads a two's complement number of up to 56 bits.
func (r *Reader) Signed(width int) int64 {
	return int64(r.take(width)<<(64-width)) >> (64 - width)
}

// Flag reads one bit.
func (r *Reader) Flag() bool { return r.take(1) == 1 }

// Unary counts the zeros before the next one.
func (r *Reader) Unary() int {
	start := r.Position()
	for r.held == 0 {
		if r.Err != nil {
			return 0
		}
		r.count = 0
		r.fill()
	}
	r.count = bits.Len64(r.held) - 1
	r.held &= 1<<r.count - 1
	return r.Position() - start - 1
}

// Skip discards bits.
func (r *Reader) Skip(count int) {
	for ; count > 0 && r.Err == nil; count -= 32 {
		r.take(min(count, 32))
	}
}

// Align discards the rest of a byte.
func (r *Reader) Align() { r.take(r.count % 8) }
