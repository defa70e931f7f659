package main

import "slices"

// An x86Unpacker reads at SI, and writes integers at DX, scales at BX and minimums at CX. A vec is
// one of Y0 to Y3, Y4 to Y7 are spare, and the masks are from Y8 on.
type x86Unpacker struct {
	x86
	nibbleShifts, byteOfBit, bitOfByte  string
	sixBitShifts, sixBitLow, sixBitHigh string
	signBit                             string
}

func newX86Unpacker(l *listing) x86Unpacker {
	return x86Unpacker{
		x86:          x86{listing: l, name: "AVX2"},
		nibbleShifts: l.table("nibbleShifts", 0, 0, 0, 0, 4, 4, 4, 4),
		byteOfBit:    l.table("byteOfBit", byteOfBit...),
		bitOfByte:    l.table("bitOfByte", slices.Repeat(bitOfByte, 4)...),
		sixBitShifts: l.table("sixBitShifts", 0, 0, 0, 4),
		sixBitLow:    l.table("sixBitLow", sixBitLowMask...),
		sixBitHigh:   l.table("sixBitHigh", sixBitHighMask...),
		signBit:      l.table("signBit", 0, 1<<31, 0, 0),
	}
}

func (u x86Unpacker) mask(bits int) string { return ymm(8 + slices.Index(masks, bits)) }

func (u x86Unpacker) each(name string, f blockFormat, body func()) {
	u.begin(name, "unpacking")
	for i, bits := range masks {
		u.constant(8+i, uint32(bits)*0x01010101)
	}
	u.op("MOVQ", "unpacking_source(DI)", "SI")
	u.op("MOVQ", "unpacking_integers(DI)", "DX")
	u.op("MOVQ", "unpacking_scales(DI)", "BX")
	u.op("MOVQ", "unpacking_minimums(DI)", "CX")
	u.op("MOVQ", "unpacking_source+8(DI)", "AX")
	u.repeat("block", "AX", f.bytes, func() {
		body()
		u.op("ADDQ", imm(f.bytes), "SI")
		u.op("ADDQ", imm(f.values), "DX")
		u.op("ADDQ", imm(4*f.groups), "BX")
		u.op("ADDQ", imm(4*f.groups), "CX")
	})
	u.end()
}

func (v vec) ymm() string { return ymm(int(v)) }

func (u x86Unpacker) load(to vec, offset int) { u.op("VMOVDQU", at(offset, "SI"), to.ymm()) }
func (u x86Unpacker) store(v vec, index int)  { u.op("VMOVDQU", v.ymm(), at(32*index, "DX")) }
func (u x86Unpacker) or(to, other vec)        { u.op("VPOR", other.ymm(), to.ymm(), to.ymm()) }
func (u x86Unpacker) flipSigns(v vec)         { u.op("VPXOR", u.mask(0x80), v.ymm(), v.ymm()) }

func (u x86Unpacker) loadNibbles(to vec, offset int) {
	u.op("VBROADCASTI128", at(offset, "SI"), to.ymm())
	u.op("VPSRLVD", u.nibbleShifts, to.ymm(), to.ymm())
	u.op("VPAND", u.mask(0x0f), to.ymm(), to.ymm())
}

func (u x86Unpacker) loadFifthBits(to vec, offset int) {
	u.op("VPBROADCASTD", at(offset, "SI"), to.ymm())
	u.op("VPSHUFB", u.byteOfBit, to.ymm(), to.ymm())
	u.op("VPAND", u.bitOfByte, to.ymm(), to.ymm())
	u.op("VPCMPEQB", u.bitOfByte, to.ymm(), to.ymm())
	u.op("VPAND", u.mask(0x10), to.ymm(), to.ymm())
}

func (u x86Unpacker) field(to, from vec, position, width, newPosition int) {
	switch {
	case position > newPosition:
		u.op("VPSRLW", imm(position-newPosition), from.ymm(), to.ymm())
		from = to
	case position < newPosition:
		u.op("VPSLLW", imm(newPosition-position), from.ymm(), to.ymm())
		from = to
	}
	u.op("VPAND", u.mask((1<<width-1)<<newPosition), from.ymm(), to.ymm())
}

func (u x86Unpacker) scale(offset int)   { u.convert(offset, "BX") }
func (u x86Unpacker) minimum(offset int) { u.convert(offset, "CX") }

func (u x86Unpacker) convert(offset int, to string) {
	u.op("VCVTPH2PS", at(offset, "SI"), "X4")
	u.op("VMOVSS", "X4", at(0, to))
}

func (u x86Unpacker) sixBitScales() {
	u.op("VPSHUFD", "$0xed", "(SI)", "X4") // the words 1, 3, 2, 3
	u.op("VPSRLVD", u.sixBitShifts, "X4", "X4")
	u.op("VPAND", u.sixBitLow, "X4", "X4")
	u.op("VPSHUFD", "$0xa5", "(SI)", "X5") // 1, 1, 2, 2
	u.op("VPSRLD", "$2", "X5", "X5")
	u.op("VPAND", u.sixBitHigh, "X5", "X5")
	u.op("VPOR", "X5", "X4", "X4")
	u.op("VCVTPH2PS", "(SI)", "X6")
	u.op("VXORPS", u.signBit, "X6", "X6")
	for _, to := range []string{"(BX)", "(CX)"} {
		u.op("VPMOVZXBD", "X4", "Y5")
		u.op("VBROADCASTSS", "X6", "Y7")
		u.storeMultiples(to)
		u.op("VPSRLDQ", "$8", "X4", "X4")
		u.op("VPSRLDQ", "$4", "X6", "X6")
	}
}

func (u x86Unpacker) byteScales(offset int) {
	u.op("VPBROADCASTW", at(offset+16, "SI"), "X7")
	u.op("VCVTPH2PS", "X7", "Y7")
	for i := range 2 {
		u.op("VPMOVSXBD", at(offset+8*i, "SI"), "Y5")
		u.storeMultiples(at(32*i, "BX"))
	}
}

// storeMultiples stores the integers in Y5 times the unit in Y7.
func (u x86Unpacker) storeMultiples(to string) {
	u.op("VCVTDQ2PS", "Y5", "Y5")
	u.op("VMULPS", "Y7", "Y5", "Y5")
	u.op("VMOVUPS", "Y5", to)
}
