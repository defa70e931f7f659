package main

// A vec is 32 bytes in registers.
type vec int

// An unpacker has the steps from which the routines that unpack blocks are built. Offsets count
// from the start of the block.
type unpacker interface {
	// each writes a routine that runs body for each block.
	each(name string, f blockFormat, body func())
	load(to vec, offset int)
	// loadNibbles gives the low halves of 16 bytes, and then the high halves.
	loadNibbles(to vec, offset int)
	// loadFifthBits gives 16 for each of 32 bits that is set, and else 0.
	loadFifthBits(to vec, offset int)
	// field moves width bits of each byte from one position to another, and clears the rest.
	field(to, from vec, position, width, newPosition int)
	or(to, other vec)
	flipSigns(v vec)
	// store writes the integers from 32·index on.
	store(v vec, index int)

	// scale and minimum convert a float16.
	scale(offset int)
	minimum(offset int)
	// sixBitScales reads the first 16 bytes of a Q4_K or Q5_K block.
	sixBitScales()
	// byteScales multiplies 16 int8 by the float16 that follows them.
	byteScales(offset int)
}

type blockFormat struct{ bytes, values, groups int }

// writeUnpackers mirrors the functions in package quant's format.go.
func writeUnpackers(u unpacker) {
	const value, extra, low, high vec = 0, 1, 2, 3
	u.each("unpackQ8_0", blockFormat{34, 32, 1}, func() {
		u.scale(0)
		u.load(value, 2)
		u.flipSigns(value)
		u.store(value, 0)
	})
	small := func(name string, bytes int, hasMinimum, hasFifthBits bool) {
		u.each(name, blockFormat{bytes, 32, 1}, func() {
			if u.scale(0); hasMinimum {
				u.minimum(2)
			}
			if u.loadNibbles(value, bytes-16); hasFifthBits {
				u.loadFifthBits(extra, bytes-20)
				u.or(value, extra)
			}
			u.store(value, 0)
		})
	}
	small("unpackQ4_0", 18, false, false)
	small("unpackQ4_1", 20, true, false)
	small("unpackQ5_0", 22, false, true)
	small("unpackQ5_1", 24, true, true)

	u.each("unpackQ4_K", blockFormat{144, 256, 8}, func() {
		u.sixBitScales()
		for i := range 8 {
			u.load(low, 16+i/2*32)
			u.field(value, low, i%2*4, 4, 0)
			u.store(value, i)
		}
	})
	u.each("unpackQ5_K", blockFormat{176, 256, 8}, func() {
		u.sixBitScales()
		u.load(high, 16)
		for i := range 8 {
			u.load(low, 48+i/2*32)
			u.field(value, low, i%2*4, 4, 0)
			u.field(extra, high, i, 1, 4)
			u.or(value, extra)
			u.store(value, i)
		}
	})
	u.each("unpackQ6_K", blockFormat{210, 256, 16}, func() {
		u.byteScales(192)
		for part := range 2 {
			u.load(high, 128+32*part)
			for i := range 4 {
				u.load(low, 64*part+i%2*32)
				u.field(value, low, i/2*4, 4, 0)
				u.field(extra, high, 2*i, 2, 4)
				u.or(value, extra)
				u.store(value, 4*part+i)
			}
		}
	})
}

// A mask is a byte that field or flipSigns needs in every lane of a register.
var masks = []int{0x0f, 0x10, 0x30, 0x80}

// The 12 bytes of six-bit scales are words a, b and c. The bytes of the result are
// (a, c, b, c>>4) under the first mask, and (0, a>>2, 0, b>>2) under the second.
var (
	sixBitLowMask  = []uint32{0x3f3f3f3f, 0x0f0f0f0f, 0x3f3f3f3f, 0x0f0f0f0f}
	sixBitHighMask = []uint32{0, 0x30303030, 0, 0x30303030}
)

// These spread 32 bits over 32 bytes: each byte takes one of four, and tests one bit of it.
var (
	byteOfBit = []uint32{0, 0, 0x01010101, 0x01010101, 0x02020202, 0x02020202, 0x03030303, 0x03030303}
	bitOfByte = []uint32{0x08040201, 0x80402010}
)

// leastPeak is 2⁻¹²⁰ as a float32, by which 127 can still be divided.
const leastPeak = 7 << 23
