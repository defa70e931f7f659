package main

import (
	"slices"
)

// A neonUnpacker reads at R1, and writes integers at R2, scales at R3 and minimums at R4. A vec is
// a pair of V0 to V7, V8 to V11 are spare, the masks are from V16 on, and the tables follow.
type neonUnpacker struct {
	neon
	tables string
}

// The registers of the tables.
const (
	neonByteOfBit = 20 + iota // two
	_
	neonBitOfByte
	neonLowWords
	neonLowShifts
	neonLowMask
	neonHighWords
	neonHighMask
	neonTablesEnd
)

func newNEONUnpacker(n neon) neonUnpacker {
	const first, second, third, rightByFour = 0x07060504, 0x0b0a0908, 0x0f0e0d0c, 0xfc
	return neonUnpacker{n, n.table("tables", slices.Concat(
		byteOfBit, bitOfByte, bitOfByte,
		[]uint32{first, third, second, third}, []uint32{0, 0, 0, rightByFour}, sixBitLowMask,
		[]uint32{first, first, second, second}, sixBitHighMask)...)}
}

func (u neonUnpacker) mask(bits int) string { return bytes16(16 + slices.Index(masks, bits)) }

func (u neonUnpacker) each(name string, f blockFormat, body func()) {
	u.begin(name, "unpacking")
	for _, bits := range masks {
		u.op("VMOVI", imm(bits), u.mask(bits))
	}
	u.op("MOVD", "$"+u.tables, "R1")
	for v := neonByteOfBit; v < neonTablesEnd; v++ {
		u.next(v, "R1")
	}
	u.op("MOVD", "unpacking_source(R0)", "R1")
	u.op("MOVD", "unpacking_integers(R0)", "R2")
	u.op("MOVD", "unpacking_scales(R0)", "R3")
	u.op("MOVD", "unpacking_minimums(R0)", "R4")
	u.op("MOVD", "unpacking_source+8(R0)", "R5")
	u.repeat("block", "R5", f.bytes, func() {
		body()
		u.op("ADD", imm(f.bytes), "R1")
		u.op("ADD", imm(f.values), "R2")
		u.op("ADD", imm(4*f.groups), "R3")
		u.op("ADD", imm(4*f.groups), "R4")
	})
	u.op("RET")
}

// half is the register of the first or second 16 bytes.
func (v vec) half(h int) int { return 2*int(v) + h }

func (u neonUnpacker) load(to vec, offset int) {
	for h := range 2 {
		u.loadVector(to.half(h), at(offset+16*h, "R1"))
	}
}

func (u neonUnpacker) store(v vec, index int) {
	for h := range 2 {
		u.storeVector(v.half(h), at(32*index+16*h, "R2"))
	}
}

func (u neonUnpacker) or(to, other vec) {
	for h := range 2 {
		u.op("VORR", bytes16(other.half(h)), bytes16(to.half(h)), bytes16(to.half(h)))
	}
}

func (u neonUnpacker) flipSigns(v vec) {
	for h := range 2 {
		u.op("VEOR", u.mask(0x80), bytes16(v.half(h)), bytes16(v.half(h)))
	}
}

func (u neonUnpacker) loadNibbles(to vec, offset int) {
	u.loadVector(to.half(0), at(offset, "R1"))
	u.op("VUSHR", "$4", bytes16(to.half(0)), bytes16(to.half(1)))
	u.op("VAND", u.mask(0x0f), bytes16(to.half(0)), bytes16(to.half(0)))
}

func (u neonUnpacker) loadFifthBits(to vec, offset int) {
	u.loadVector(8, at(offset, "R1"))
	for h := range 2 {
		v := bytes16(to.half(h))
		u.op("VTBL", bytes16(neonByteOfBit+h), "[V8.B16]", v)
		u.op("VCMTST", bytes16(neonBitOfByte), v, v)
		u.op("VAND", u.mask(0x10), v, v)
	}
}

func (u neonUnpacker) field(to, from vec, position, width, newPosition int) {
	for h := range 2 {
		source, v := bytes16(from.half(h)), bytes16(to.half(h))
		switch {
		case position > newPosition:
			u.op("VUSHR", imm(position-newPosition), source, v)
			source = v
		case position < newPosition:
			u.op("VSHL", imm(newPosition-position), source, v)
			source = v
		}
		u.op("VAND", u.mask((1<<width-1)<<newPosition), source, v)
	}
}

func (u neonUnpacker) scale(offset int)   { u.convert(offset, "(R3)") }
func (u neonUnpacker) minimum(offset int) { u.convert(offset, "(R4)") }

func (u neonUnpacker) convert(offset int, to string) {
	u.op("FMOVS", at(offset, "R1"), "F8")
	u.word("FCVTL", 8, 8)
	u.op("FMOVS", "F8", to)
}

func (u neonUnpacker) sixBitScales() {
	u.loadVector(8, "(R1)")
	u.op("VTBL", bytes16(neonLowWords), "[V8.B16]", "V9.B16")
	u.word("USHL", 9, 9, neonLowShifts)
	u.op("VAND", bytes16(neonLowMask), "V9.B16", "V9.B16")
	u.op("VTBL", bytes16(neonHighWords), "[V8.B16]", "V10.B16")
	u.op("VUSHR", "$2", "V10.B16", "V10.B16")
	u.op("VAND", bytes16(neonHighMask), "V10.B16", "V10.B16")
	u.op("VORR", "V10.B16", "V9.B16", "V9.B16")
	u.word("FCVTL", 8, 8)
	u.storeMultiples("SXTL", 0, 0, "R3")
	u.word("FNEG", 8, 8)
	u.storeMultiples("SXTL2", 1, 0, "R4")
}

func (u neonUnpacker) byteScales(offset int) {
	u.loadVector(9, at(offset, "R1"))
	u.op("FMOVS", at(offset+14, "R1"), "F8") // ends with the block
	u.word("FCVTL", 8, 8)
	u.storeMultiples("SXTL", 1, 0, "R3")
	u.storeMultiples("SXTL2", 1, 32, "R3")
}

// storeMultiples stores the half of V9's bytes that widen takes, times a lane of V8.
func (u neonUnpacker) storeMultiples(widen string, lane, offset int, to string) {
	u.word(widen+" bytes", 10, 9)
	for i, widen := range []string{"SXTL", "SXTL2"} {
		u.word(widen, 11, 10)
		u.word("SCVTF", 11, 11)
		u.word("FMUL lane", 11, 11, 8, lane)
		u.storeVector(11, at(offset+16*i, to))
	}
}
