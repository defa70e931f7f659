// Package quant reads, writes and multiplies by quantized matrices.
//
// Every encoding is a compressed form of one thing: a small unsigned integer for each value, and
// for each group of neighbours a scale and a minimum, so that value = scale·integer + minimum.
// Only unpacking knows the encodings apart.
package quant

import (
	"encoding/binary"
	"math"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
)

// A Matrix is rows of whole blocks, one after the other.
type Matrix struct {
	Data       []byte
	Rows, Cols int
	Encoding   prim.Encoding
}

func (m Matrix) rowBytes() int { return m.Encoding.RowBytes(m.Cols) }

// rows returns the bytes of the rows from lo up to hi.
func (m Matrix) rows(lo, hi int) []byte { return m.Data[lo*m.rowBytes() : hi*m.rowBytes()] }

// A format describes the blocks of one of GGUF's encodings.
type format struct {
	group int // the values that share a scale
	// zero is the integer that stands for 0. It is 0 if the minimums are stored.
	zero int
	// unpack reads one block. It may leave the minimums to follow from zero.
	unpack func(integers []byte, scales, minimums []float32, block []byte)
}

var formats = [prim.EncodingCount]format{
	prim.Q8_0: {group: 32, zero: 128, unpack: unpackQ8_0},
	prim.Q4_0: {group: 32, zero: 8, unpack: unpackQ4_0},
	prim.Q4_1: {group: 32, unpack: unpackQ4_1},
	prim.Q5_0: {group: 32, zero: 16, unpack: unpackQ5_0},
	prim.Q5_1: {group: 32, unpack: unpackQ5_1},
	prim.Q4_K: {group: 32, unpack: unpackQ4_K},
	prim.Q5_K: {group: 32, unpack: unpackQ5_K},
	prim.Q6_K: {group: 16, zero: 32, unpack: unpackQ6_K},
}

// The rows of prim.Int8Rows start with a float32 scale.
const (
	rowHeader = 4
	rowZero   = 128
)

func rowScale(row []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(row)) }

func float16(b []byte) float32 { return half.Float16(binary.LittleEndian.Uint16(b)).Float32() }

func unpackQ8_0(integers []byte, scales, _ []float32, block []byte) {
	scales[0] = float16(block)
	for i, b := range block[2:34] {
		integers[i] = b + 128
	}
}

func unpackQ4_0(integers []byte, scales, _ []float32, block []byte) {
	scales[0] = float16(block)
	splitNibbles(integers, block[2:18])
}

func unpackQ4_1(integers []byte, scales, minimums []float32, block []byte) {
	scales[0], minimums[0] = float16(block), float16(block[2:])
	splitNibbles(integers, block[4:20])
}

func unpackQ5_0(integers []byte, scales, _ []float32, block []byte) {
	scales[0] = float16(block)
	splitNibbles(integers, block[6:22])
	addFifthBits(integers, block[2:6])
}

func unpackQ5_1(integers []byte, scales, minimums []float32, block []byte) {
	scales[0], minimums[0] = float16(block), float16(block[2:])
	splitNibbles(integers, block[8:24])
	addFifthBits(integers, block[4:8])
}

// splitNibbles writes the low halves of all bytes, and then the high halves.
func splitNibbles(integers, packed []byte) {
	low, high := integers[:len(packed)], integers[len(packed):][:len(packed)]
	for i, b := range packed {
		low[i], high[i] = b&15, b>>4
	}
}

func addFifthBits(integers, bits []byte) {
	for i := range integers[:32] {
		integers[i] |= bits[i/8] >> (i % 8) & 1 << 4
	}
}

func unpackQ4_K(integers []byte, scales, minimums []float32, block []byte) {
	unpackSixBitScales(scales, minimums, block)
	for i := range 4 {
		splitNibbles(integers[64*i:], block[16+32*i:][:32])
	}
}

func unpackQ5_K(integers []byte, scales, minimums []float32, block []byte) {
	unpackSixBitScales(scales, minimums, block)
	for i := range 4 {
		splitNibbles(integers[64*i:], block[48+32*i:][:32])
	}
	fifth := block[16:48] // bit g of a byte belongs to group g
	for i := range integers[:256] {
		integers[i] |= fifth[i%32] >> (i / 32) & 1 << 4
	}
}

// unpackSixBitScales reads two float16 units, and 8 multiples of each from 12 bytes. The first
// four scales and minimums have a byte each, whose top two bits belong to the last four.
func unpackSixBitScales(scales, minimums []float32, block []byte) {
	scaleUnit, minimumUnit := float16(block), -float16(block[2:])
	for i := range 4 {
		scale, minimum, shared := block[4+i], block[8+i], block[12+i]
		scales[i] = scaleUnit * float32(scale&63)
		minimums[i] = minimumUnit * float32(minimum&63)
		scales[4+i] = scaleUnit * float32(scale>>6<<4|shared&15)
		minimums[4+i] = minimumUnit * float32(minimum>>6<<4|shared>>4)
	}
}

func unpackQ6_K(integers []byte, scales, _ []float32, block []byte) {
	for part := range 2 {
		values, top := integers[128*part:][:128], block[128+32*part:][:32]
		splitNibbles(values, block[64*part:][:64])
		for i := range values {
			values[i] |= top[i%32] >> (i / 32 * 2) & 3 << 4
		}
	}
	unit := float16(block[208:])
	for i, scale := range block[192:208] {
		scales[i] = unit * float32(int8(scale))
	}
}
