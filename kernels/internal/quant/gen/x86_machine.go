package main

import "slices"

// An x86Machine has rows r and r+4 in the halves of a vector. Its routines wait for memory, so 256
// bits do on AVX-512 too. AX points at the scales.
type x86Machine struct {
	x86
	constantPool
}

const x86Registers = 16

var x86Operations = map[operation]string{
	and: "VPAND", or: "VPOR", xor: "VPXOR", subtract: "VPSUBD",
	addFloats: "VADDPS", multiplyFloats: "VMULPS", addProduct: "VFMADD231PS",
	zipLow: "VPUNPCKLDQ", zipHigh: "VPUNPCKHDQ",
	zipLowPairs: "VPUNPCKLQDQ", zipHighPairs: "VPUNPCKHQDQ",
	pickBytes: "VPSHUFB", left: "VPSLLD", right: "VPSRLD", rightSigned: "VPSRAD",
}

// operand is a register, or the address of a constant that has none.
func (m *x86Machine) operand(v vec) string {
	if v < x86Registers {
		return ymm(int(v))
	}
	return m.table(slices.Repeat(m.ranked[v-firstConstant][:], 2))
}

func (m *x86Machine) eachPass(name string, body func()) {
	m.survey(m.listing, body)
	m.beginProduct(name)
	for i, words := range m.ranked[:min(len(m.ranked), int(x86Registers-firstConstant))] {
		m.op("VBROADCASTI128", m.table(words[:]), m.operand(firstConstant+vec(i)))
	}
	m.x86.eachPass(8, 1, body)
}

func (m *x86Machine) eachBlock(groups int, body func()) {
	m.op("MOVQ", "product_summaries(DI)", "CX")
	m.op("MOVQ", "product_groups(DI)", "R13")
	m.repeat("block", "R13", groups, body)
}

func (m *x86Machine) loadRow(to vec, r, offset int) {
	m.op("VMOVDQU", row(r, offset), xmm(int(to)))
	m.op("VINSERTI128", "$1", row(r+4, offset), m.operand(to), m.operand(to))
}

func (m *x86Machine) loadFloat16s(to vec, offset int) {
	halves := xmm(int(to))
	m.op("VPBROADCASTW", row(0, offset), halves)
	for r := 1; r < 8; r++ {
		m.op("VPINSRW", imm(r), row(r, offset), halves, halves)
	}
	m.op("VCVTPH2PS", halves, m.operand(to))
}

func (m *x86Machine) loadToken(to vec, offset int) {
	m.op("VBROADCASTI128", at(offset, "DX"), m.operand(to))
}

func (m *x86Machine) loadSummary(to vec, offset int) {
	m.op("VPBROADCASTD", at(offset, "CX"), m.operand(to))
}

func (m *x86Machine) loadScales(to vec, offset int) {
	m.op("VMOVUPS", at(offset, "AX"), m.operand(to))
}

func (m *x86Machine) storeScales(v vec, offset int) {
	m.op("VMOVUPS", m.operand(v), at(offset, "AX"))
}

func (m *x86Machine) storeOut(v vec) { m.op("VMOVUPS", m.operand(v), "(R11)") }

func (m *x86Machine) toFloat(v vec) {
	m.op("VCVTDQ2PS", m.operand(v), m.operand(v))
}

func (m *x86Machine) startDot(to vec) {
	m.perRow("bias")
	m.op("VMOVUPS", "(AX)", m.operand(to))
	m.op("MOVQ", "product_scales(DI)", "AX")
}

// startUnpacking leaves the length of a row in R11.
func (m *x86Machine) startUnpacking() {
	m.op("MOVQ", "product_groups(DI)", "R11")
	m.op("IMULQ", "product_group(DI)", "R11")
	m.op("MOVQ", "R12", "DX")
	m.op("SHRQ", "$2", "DX")
	m.op("IMULQ", "R11", "DX")
	m.op("ADDQ", "product_unpacked(DI)", "DX")
	m.perRow("scales")
}

func (m *x86Machine) storeRow(v vec, r, offset int) {
	m.op("IMUL3Q", imm(r), "R11", "R14")
	m.op("ADDQ", "DX", "R14")
	m.op("VMOVDQU", xmm(int(v)), at(offset, "R14"))
	m.op("VEXTRACTI128", "$1", m.operand(v), at(offset, "R14")+"(R11*4)")
}

// do writes an instruction with operands in the order of apply.
func (m *x86Machine) do(name string, to, a, b vec) {
	m.op(name, m.operand(b), m.operand(a), m.operand(to))
}

func (m *x86Machine) apply(op operation, to, a, b vec) {
	if op == testBytes {
		m.do("VPAND", to, a, b)
		m.do("VPCMPEQB", to, to, b)
		return
	}
	m.do(x86Operations[op], to, a, b)
}

func (m *x86Machine) shift(op operation, to, from vec, bits int) {
	m.op(x86Operations[op], imm(bits), m.operand(from), m.operand(to))
}

func (m *x86Machine) addPairs(to, from vec) { m.do("VPMADDWD", to, from, m.constant(0x00010001)) }

func (m *x86Machine) multiply(sum vec, parts int, kind integerKind, fresh bool) (added int) {
	if m.dotProduct != nil {
		return m.multiplyVNNI(sum, parts, kind, fresh)
	}
	for part := range vec(parts) {
		v, token := integers+part, tokens+part
		if kind == signedBytes {
			m.do("VPSIGNB", spare, token, v)
			m.op("VPABSB", m.operand(v), m.operand(v))
			token = spare
		}
		m.do("VPMADDUBSW", v, v, token)
	}
	if parts == 2 && kind != signedBytes { // four products still fit 16 bits
		m.do("VPADDW", integers, integers, integers+1)
		parts = 1
	}
	for v := integers; v < integers+vec(parts); v++ {
		if fresh && v == integers {
			m.addPairs(sum, v)
			continue
		}
		m.addPairs(v, v)
		m.do("VPADDD", sum, sum, v)
	}
	return 0
}

func (m *x86Machine) multiplyVNNI(sum vec, parts int, kind integerKind, fresh bool) (added int) {
	if fresh {
		m.apply(xor, sum, sum, sum)
	}
	for part := range vec(parts) {
		if kind == signedBytes {
			m.apply(xor, integers+part, integers+part, m.constant(0x80808080))
			added = 128
		}
		m.dotProduct(m.operand(sum), m.operand(integers+part), m.operand(tokens+part))
	}
	return added
}

func (m *x86Machine) fold(kind integerKind) {
	merge := func(a, b vec, low, high operation) {
		if kind == nibbles { // the sum of 16 products fits 16 bits
			m.do("VPACKSSDW", a, a, b)
			m.addPairs(a, a)
			return
		}
		m.apply(high, spare, a, b)
		m.apply(low, a, a, b)
		m.do("VPADDD", a, a, spare)
	}
	merge(0, 1, zipLow, zipHigh)
	merge(2, 3, zipLow, zipHigh)
	merge(0, 2, zipLowPairs, zipHighPairs)
}
