package main

import "fmt"

// A tile keeps the sums of row r with tokens 4v to 4v+3 in register 4r+v. These are its others.
const (
	neonWeights = 16 // four
	neonTokens  = 20 // four
	neonScales  = 24
	neonSpare   = 25
	neonTotal   = 26
	neonOffset  = 30
	neonSigns   = 31
)

func eachNEONSum(visit func(sum, r, tokens int)) {
	for sum := range 16 {
		visit(sum, sum/4, neonTokens+sum%4)
	}
}

// tile takes 128 from the weights, since SDOT multiplies signed bytes, and adds it to their offset.
func (n neon) tile() {
	n.begin("tile", "product")
	n.op("VMOVI", "$0x80", bytes16(neonSigns))
	n.op("MOVW", "product_offset(R0)", "R1")
	n.op("ADD", "$128", "R1")
	n.op("VDUP", "R1", words4(neonOffset))
	n.eachPass(panelTokens, func() {
		n.perRow("bias")
		n.loadVector(neonScales, "(R11)")
		eachNEONSum(func(sum, r, _ int) {
			n.op("VDUP", fmt.Sprintf("V%d.S[%d]", neonScales, r), words4(sum))
			n.storeVector(sum, at(16*sum, "R7"))
		})
		n.eachGroup("group", func() {
			n.sumGroup()
			n.loadVector(neonScales, "(R11)")
			n.eachSummary(0, func(_, _ int) {})
			n.addToOut(func(sum, r, tokens int) {
				n.word("FMUL lane", neonSpare, tokens, neonScales, r)
				n.word("SCVTF", sum, sum)
				n.op("VFMLA", words4(sum), words4(neonSpare), words4(neonTotal))
			})
		})
		n.addMinimums()
	})
}

func (n neon) eachGroup(label string, body func()) {
	n.perRow("scales")
	n.op("MOVD", "product_summaries(R0)", "R12")
	n.op("MOVD", "product_groups(R0)", "R14")
	n.repeat(label, "R14", 1, func() {
		body()
		n.op("ADD", imm(8*panelTokens), "R12")
		n.op("MOVD", "product_scaleStep(R0)", "R15")
		n.op("ADD", "R15", "R11")
	})
}

// eachSummary loads the tokens' scales for line 0, and their sums for line 1.
func (n neon) eachSummary(line int, visit func(tokens, v int)) {
	for v := range 4 {
		n.loadVector(neonTokens+v, at(4*panelTokens*line+16*v, "R12"))
		visit(neonTokens+v, v)
	}
}

// addToOut has add change each vector of out, in neonTotal.
func (n neon) addToOut(add func(sum, r, tokens int)) {
	eachNEONSum(func(sum, r, tokens int) {
		n.loadVector(neonTotal, at(16*sum, "R7"))
		add(sum, r, tokens)
		n.storeVector(neonTotal, at(16*sum, "R7"))
	})
}

func (n neon) sumGroup() {
	n.eachSummary(1, func(tokens, _ int) { n.word("MUL", tokens, tokens, neonOffset) })
	eachNEONSum(func(sum, _, tokens int) { n.op("VMOV", bytes16(tokens), bytes16(sum)) })
	n.eachSixteen(func() {
		n.op("PRFM", "(R9)", "PLDL1KEEP")
		n.op("ADD", "R10", "R9")
		for r := range 4 {
			n.op("FMOVQ.P", at(16, neonRow(r)), float(neonWeights+r))
			n.op("VEOR", bytes16(neonSigns), bytes16(neonWeights+r), bytes16(neonWeights+r))
		}
		for step := range 4 {
			n.op("VLD1.P", "64(R13)", "[V20.B16, V21.B16, V22.B16, V23.B16]")
			eachNEONSum(func(sum, r, tokens int) { n.word("SDOT lane", sum, tokens, neonWeights+r, step) })
		}
	})
}

func (n neon) addMinimums() {
	n.op("MOVBU", "product_hasMinimums(R0)", "R11")
	n.op("CBZ", "R11", "done")
	eachNEONSum(func(sum, _, _ int) { n.op("VMOVI", "$0", bytes16(sum)) })
	n.eachGroup("minimum", func() {
		n.loadVector(neonScales, at(minimumAt, "R11"))
		n.eachSummary(1, func(tokens, v int) {
			n.word("SCVTF", tokens, tokens)
			n.loadVector(neonSpare, at(16*v, "R12"))
			n.word("FMUL", tokens, tokens, neonSpare)
		})
		eachNEONSum(func(sum, r, tokens int) { n.word("FMLA lane", sum, tokens, neonScales, r) })
	})
	n.addToOut(func(sum, _, _ int) { n.word("FADD", neonTotal, neonTotal, sum) })
	n.label("done")
}
