package main

import "fmt"

// A neon writes the routines for arm64. R0 holds their argument.
type neon struct{ *listing }

func writeNEON(l *listing) {
	m := &neonMachine{neon: neon{l}}
	m.round()
	m.tile()
	writeRowDot(m)
	for _, f := range formats {
		writeUnpack(m, f)
		writeDot(m, f)
	}
}

// opcodes are the instructions that Go's assembler lacks, on four 32-bit lanes.
var opcodes = map[string]uint32{
	"SDOT": 0x4e809400, "SDOT lane": 0x4f80e000, "FMUL": 0x6e20dc00, "FMUL lane": 0x4f809000,
	"FMLA lane": 0x4f801000, "FADD": 0x4e20d400, "MUL": 0x4ea09c00, "SSHR": 0x4f200400,
	"UMAXV": 0x6eb0a800, "SCVTF": 0x4e21d800, "FCVTNS": 0x4e21a800, "FABS": 0x4ea0f800,
	"FCVTL": 0x0e217800, "TBL": 0x4e000000,
}

// word writes one of the opcodes. Its operands are the destination, one or two sources, and a lane
// of the second.
func (n neon) word(name string, operands ...int) {
	var o [4]int
	copy(o[:], operands)
	opcode, known := opcodes[name]
	if !known {
		panic("no opcode for " + name)
	}
	bits := opcode | uint32(o[0]|o[1]<<5|o[2]<<16|o[3]&1<<21|o[3]>>1<<11)
	n.op(fmt.Sprintf("WORD $%#08x // %s %v", bits, name, operands))
}

func bytes16(v int) string { return fmt.Sprintf("V%d.B16", v) }
func halves8(v int) string { return fmt.Sprintf("V%d.H8", v) }
func words4(v int) string  { return fmt.Sprintf("V%d.S4", v) }
func pairs2(v int) string  { return fmt.Sprintf("V%d.D2", v) }
func float(v int) string   { return fmt.Sprint("F", v) }

func (n neon) loadVector(v int, address string)  { n.op("FMOVQ", address, float(v)) }
func (n neon) storeVector(v int, address string) { n.op("FMOVQ", float(v), address) }

func (n neon) begin(name, argument string) {
	n.text(name+"NEON", argument)
	n.op("MOVD", "p+0(FP)", "R0")
}

// repeat runs body until counter, which starts above zero, has come down by steps to zero.
func (n neon) repeat(label, counter string, step int, body func()) {
	n.label(label)
	body()
	n.op("SUBS", imm(step), counter)
	n.op("BGT", label)
}

// eachPass runs body for each four rows of the strip, which give that many results each.
//
// R1 to R4 move along those rows, R5 stays at the first, and R6 is their stride. R7 is at out, and
// R8 is the first row's offset among float32s. R9 is what to prefetch, and R10 its step. R11 is at
// the scales, R12 at the summaries and R13 at the activations. R14 and R15 count.
func (n neon) eachPass(results int, body func()) {
	n.op("MOVD", "product_weights(R0)", "R5")
	n.op("MOVD", "product_stride(R0)", "R6")
	n.op("MOVD", "product_out(R0)", "R7")
	n.op("MOVD", "ZR", "R8")
	n.op("MOVD", "product_ahead(R0)", "R9")
	n.op("MOVD", "product_aheadStep(R0)", "R10")
	n.label("pass")
	n.op("MOVD", "R5", neonRow(0))
	for r := range 3 {
		n.op("ADD", "R6", neonRow(r), neonRow(r+1))
	}
	n.op("MOVD", "product_activations(R0)", "R13")
	body()
	n.op("ADD", imm(16*results), "R7")
	n.op("ADD", "$16", "R8")
	n.op("MOVD", "product_passStep(R0)", "R16")
	n.op("ADD", "R16", "R5")
	n.op("MOVD", "product_rows(R0)", "R16")
	n.op("CMP", "R16<<2", "R8")
	n.op("BLT", "pass")
	n.op("RET")
}

func neonRow(r int) string { return fmt.Sprint("R", 1+r) }

// perRow points R11 at the pass's rows in a field that has a float32 for each row.
func (n neon) perRow(field string) {
	n.op("MOVD", "product_"+field+"(R0)", "R11")
	n.op("ADD", "R8", "R11")
}

func (n neon) eachSixteen(body func()) {
	n.op("MOVD", "product_group(R0)", "R15")
	n.repeat("values", "R15", 16, body)
}

func (n neon) round() {
	const peak, factor, sum, spare, least, limit, values = 0, 1, 2, 3, 4, 5, 8
	const four = "[V8.S4, V9.S4, V10.S4, V11.S4]"
	n.begin("round", "rounding")
	n.op("MOVD", imm(leastPeak), "R1")
	n.op("VDUP", "R1", words4(least))
	n.op("FMOVS", "rounding_limit(R0)", float(limit))
	n.op("MOVD", "rounding_x(R0)", "R1")
	n.op("MOVD", "rounding_integers(R0)", "R2")
	n.op("MOVD", "rounding_summaries(R0)", "R3")
	n.op("MOVD", "rounding_groups(R0)", "R4")
	n.repeat("group", "R4", 1, func() {
		n.op("VMOVI", "$0", bytes16(peak))
		n.op("VMOVI", "$0", bytes16(sum))
		n.op("MOVD", "R1", "R5")
		n.op("MOVD", "rounding_group(R0)", "R6")
		n.repeat("measure", "R6", 16, func() {
			n.op("VLD1.P", "64(R5)", four)
			for v := values; v < values+4; v++ {
				n.word("FABS", v, v)
				n.op("VUMAX", words4(v), words4(peak), words4(peak))
			}
		})
		n.word("UMAXV", peak, peak)
		n.op("VUMAX", words4(least), words4(peak), words4(factor))
		n.op("FDIVS", float(factor), float(limit), float(factor))
		n.op("FSUBS", float(peak), float(peak), float(spare))
		n.op("FDIVS", float(limit), float(peak), float(peak))
		n.op("FADDS", float(spare), float(peak), float(peak))
		n.op("FMOVS.P", float(peak), "4(R3)")
		n.op("MOVD", "rounding_group(R0)", "R6")
		n.repeat("convert", "R6", 16, func() {
			n.op("VLD1.P", "64(R1)", four)
			for v := values; v < values+4; v++ {
				n.word("FMUL lane", v, v, factor, 0)
				n.word("FCVTNS", v, v)
				n.op("VADD", words4(v), words4(sum), words4(sum))
			}
			n.op("VUZP1", halves8(values+1), halves8(values), halves8(values))
			n.op("VUZP1", halves8(values+3), halves8(values+2), halves8(values+2))
			n.op("VUZP1", bytes16(values+2), bytes16(values), bytes16(values))
			n.op("FMOVQ.P", float(values), "16(R2)")
		})
		n.op("VADDV", words4(sum), fmt.Sprint("V", sum))
		n.op("FMOVS.P", float(sum), "4(R3)")
	})
	n.op("RET")
}
