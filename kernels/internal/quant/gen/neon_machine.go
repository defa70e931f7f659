package main

import "fmt"

// A neonMachine has one row in a vector.
type neonMachine struct {
	neon
	constantPool
}

var neonOperations = map[operation]struct {
	name  string
	lanes func(int) string // nil for an opcode
}{
	and: {"VAND", bytes16}, or: {"VORR", bytes16}, xor: {"VEOR", bytes16}, subtract: {"VSUB", words4},
	addFloats: {name: "FADD"}, multiplyFloats: {name: "FMUL"}, addProduct: {"VFMLA", words4},
	zipLow: {"VZIP1", words4}, zipHigh: {"VZIP2", words4},
	zipLowPairs: {"VZIP1", pairs2}, zipHighPairs: {"VZIP2", pairs2},
	pickBytes: {name: "TBL"}, testBytes: {"VCMTST", bytes16},
}

func (m *neonMachine) eachPass(name string, body func()) {
	m.survey(m.listing, body)
	m.begin(name, "product")
	for i, words := range m.ranked {
		m.op("MOVD", "$"+m.table(words[:]), "R1")
		m.loadVector(int(firstConstant)+i, "(R1)")
	}
	m.neon.eachPass(1, body)
}

func (m *neonMachine) eachBlock(groups int, body func()) {
	m.op("MOVD", "product_summaries(R0)", "R12")
	m.op("MOVD", "product_groups(R0)", "R14")
	m.repeat("block", "R14", groups, body)
}

func (m *neonMachine) advance(by steps) {
	add := func(bytes int, pointers ...string) {
		for _, pointer := range pointers {
			if bytes != 0 {
				m.op("ADD", imm(bytes), pointer)
			}
		}
	}
	add(by.rows, "R1", "R2", "R3", "R4")
	add(by.token, "R13")
	add(by.summaries, "R12")
	add(by.scales, "R11")
}

// address returns an operand for instructions that take no offset.
func (m *neonMachine) address(offset int, base string) string {
	if offset != 0 {
		m.op("ADD", imm(offset), base, "R16")
		base = "R16"
	}
	return "(" + base + ")"
}

func (m *neonMachine) loadFloat16s(to vec, offset int) {
	for r := range 4 {
		m.op("VLD1", m.address(offset, neonRow(r)), fmt.Sprintf("V%d.H[%d]", to, r))
	}
	m.word("FCVTL", int(to), int(to))
}

func (m *neonMachine) loadSummary(to vec, offset int) {
	m.op("VLD1R", m.address(offset, "R12"), "["+words4(int(to))+"]")
}

func (m *neonMachine) loadRow(to vec, r, offset int) {
	m.loadVector(int(to), at(offset, neonRow(r)))
}

func (m *neonMachine) loadToken(to vec, offset int)  { m.loadVector(int(to), at(offset, "R13")) }
func (m *neonMachine) loadScales(to vec, offset int) { m.loadVector(int(to), at(offset, "R11")) }
func (m *neonMachine) storeScales(v vec, offset int) { m.storeVector(int(v), at(offset, "R11")) }
func (m *neonMachine) storeOut(v vec)                { m.storeVector(int(v), "(R7)") }
func (m *neonMachine) toFloat(v vec)                 { m.word("SCVTF", int(v), int(v)) }

func (m *neonMachine) startDot(to vec) {
	m.perRow("bias")
	m.loadVector(int(to), "(R11)")
	m.op("MOVD", "product_scales(R0)", "R11")
}

// startUnpacking leaves the length of a row in R7.
func (m *neonMachine) startUnpacking() {
	m.op("MOVD", "product_groups(R0)", "R7")
	m.op("MOVD", "product_group(R0)", "R16")
	m.op("MUL", "R16", "R7")
	m.op("LSR", "$2", "R8", "R16")
	m.op("MOVD", "product_unpacked(R0)", "R13")
	m.op("MADD", "R7", "R13", "R16", "R13")
	m.perRow("scales")
}

func (m *neonMachine) storeRow(v vec, r, offset int) {
	m.op("MOVD", imm(r), "R16")
	m.op("MADD", "R7", "R13", "R16", "R16")
	m.storeVector(int(v), at(offset, "R16"))
}

func (m *neonMachine) apply(op operation, to, a, b vec) {
	if o := neonOperations[op]; o.lanes != nil {
		m.op(o.name, o.lanes(int(b)), o.lanes(int(a)), o.lanes(int(to)))
	} else {
		m.word(o.name, int(to), int(a), int(b))
	}
}

func (m *neonMachine) shift(op operation, to, from vec, bits int) {
	switch op {
	case left:
		m.op("VSHL", imm(bits), words4(int(from)), words4(int(to)))
	case right:
		m.op("VUSHR", imm(bits), words4(int(from)), words4(int(to)))
	default:
		m.word("SSHR", int(to), int(from), 32-bits) // which is how the distance is encoded
	}
}

func (m *neonMachine) multiply(sum vec, parts int, kind integerKind, fresh bool) (added int) {
	if fresh {
		m.op("VMOVI", "$0", bytes16(int(sum)))
	}
	for part := range vec(parts) {
		if kind == unsignedBytes {
			m.apply(xor, integers+part, integers+part, m.constant(0x80808080))
			added = -128
		}
		m.word("SDOT", int(sum), int(integers+part), int(tokens+part))
	}
	return added
}

func (m *neonMachine) fold(integerKind) {
	for _, pair := range [][2]int{{0, 1}, {2, 3}, {0, 2}} {
		m.op("VADDP", words4(pair[1]), words4(pair[0]), words4(pair[0]))
	}
}
