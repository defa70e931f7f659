package main

import "fmt"

// SDOT multiplies signed bytes, so unpacked weights lose 128, which their offset gets back.
//
// A pass takes four rows, at R1 to R4. R5 = the pass's weights, R6 = their stride, R7 = out,
// R8 = the offset of the first row among float32s, R9 = what to prefetch, R10 = its step,
// R11 = a float32 for each row, R12 = summaries, R13 = activations, R14 and R15 count.
const (
	neonWeights = 16 // four
	neonTokens  = 20 // four
	neonScales  = 24
	neonSpare   = 25
	neonTotal   = 26
	neonOffset  = 30
	neonMask    = 31
)

func neonRow(r int) string { return fmt.Sprint("R", 1+r) }

// eachPass writes a product. Its integers are shift less than those that the offset is meant for.
func (n neon) eachPass(name string, maskByte, shift, results int, body func()) {
	n.begin(name, "product")
	n.op("VMOVI", imm(maskByte), bytes16(neonMask))
	n.op("MOVW", "product_offset(R0)", "R1")
	n.op("ADD", imm(shift), "R1")
	n.op("VDUP", "R1", words4(neonOffset))
	n.op("MOVD", "product_weights(R0)", "R5")
	n.op("MOVD", "product_stride(R0)", "R6")
	n.op("MOVD", "product_out(R0)", "R7")
	n.op("MOVD", "ZR", "R8")
	n.op("MOVD", "product_ahead(R0)", "R9")
	n.op("MOVD", "product_aheadStep(R0)", "R10")
	n.label("pass")
	for r := range 4 {
		n.op("MOVD", "R5", neonRow(r))
		n.op("ADD", "R6", "R5")
	}
	n.op("MOVD", "product_activations(R0)", "R13")
	n.perRow("bias")
	body()
	n.op("ADD", imm(16*results), "R7")
	n.op("ADD", "$16", "R8")
	n.op("CMP", imm(4*stripRows), "R8")
	n.op("BLT", "pass")
	n.op("RET")
}

func (n neon) perRow(field string) {
	n.op("MOVD", "product_"+field+"(R0)", "R11")
	n.op("ADD", "R8", "R11")
}

func (n neon) eachGroup(label string, tokens int, body func()) {
	n.op("MOVD", "product_summaries(R0)", "R12")
	n.op("MOVD", "product_groups(R0)", "R14")
	n.repeat(label, "R14", 1, func() {
		body()
		n.op("ADD", imm(8*tokens), "R12")
	})
}

// eachMinimum is eachGroup with the rows' minimums in neonScales, if there are any.
func (n neon) eachMinimum(tokens int, body func()) {
	n.op("MOVD", "product_minimums+8(R0)", "R11")
	n.op("CBZ", "R11", "started")
	n.perRow("minimums")
	n.eachGroup("minimum", tokens, func() {
		n.op("FMOVQ.P", at(4*stripRows, "R11"), float(neonScales))
		body()
	})
	n.label("started")
	n.perRow("scales")
}

func (n neon) prefetch() {
	n.op("PRFM", "(R9)", "PLDL1KEEP")
	n.op("ADD", "R10", "R9")
}

// eachSixteen runs body for each 16 values of a group of unpacked weights, then loads its scales.
func (n neon) eachSixteen(body func()) {
	n.op("MOVD", "product_group(R0)", "R15")
	n.repeat("values", "R15", 16, func() {
		n.prefetch()
		for r := range 4 {
			n.next(neonWeights+r, neonRow(r))
			n.op("VEOR", bytes16(neonMask), bytes16(neonWeights+r), bytes16(neonWeights+r))
		}
		body()
	})
	n.loadVector(neonScales, "(R11)")
	n.op("MOVD", "product_scaleStep(R0)", "R15")
	n.op("ADD", "R15", "R11")
}

// tile keeps the sums of row r with tokens 4v to 4v+3 in register 4r+v.
func (n neon) tile() {
	eachSum := func(visit func(sum, r, tokens int)) {
		for sum := range 16 {
			visit(sum, sum/4, neonTokens+sum%4)
		}
	}
	// eachSummary loads the tokens' scales for line 0, and their sums for line 1.
	eachSummary := func(line int, visit func(tokens, v int)) {
		for v := range 4 {
			n.loadVector(neonTokens+v, at(4*panelTokens*line+16*v, "R12"))
			visit(neonTokens+v, v)
		}
	}
	n.eachPass("tile", 0x80, 128, panelTokens, func() {
		n.loadVector(neonScales, "(R11)")
		eachSum(func(sum, r, _ int) { n.op("VDUP", fmt.Sprintf("V%d.S[%d]", neonScales, r), words4(sum)) })
		n.eachMinimum(panelTokens, func() {
			eachSummary(1, func(tokens, v int) {
				n.word("SCVTF", tokens, tokens)
				n.loadVector(neonSpare, at(16*v, "R12"))
				n.word("FMUL", tokens, tokens, neonSpare)
			})
			eachSum(func(sum, r, tokens int) { n.word("FMLA lane", sum, tokens, neonScales, r) })
		})
		eachSum(func(sum, _, _ int) { n.storeVector(sum, at(16*sum, "R7")) })
		n.eachGroup("group", panelTokens, func() {
			eachSummary(1, func(tokens, _ int) { n.word("MUL", tokens, tokens, neonOffset) })
			eachSum(func(sum, _, tokens int) { n.op("VMOV", bytes16(tokens), bytes16(sum)) })
			n.eachSixteen(func() {
				for step := range 4 {
					n.op("VLD1.P", "64(R13)", "[V20.B16, V21.B16, V22.B16, V23.B16]")
					eachSum(func(sum, r, tokens int) { n.word("SDOT lane", sum, tokens, neonWeights+r, step) })
				}
			})
			eachSummary(0, func(_, _ int) {})
			eachSum(func(sum, r, tokens int) {
				n.loadVector(neonTotal, at(16*sum, "R7"))
				n.word("FMUL lane", neonSpare, tokens, neonScales, r)
				n.addScaled(sum, neonSpare)
				n.storeVector(neonTotal, at(16*sum, "R7"))
			})
		})
	})
}

// addScaled adds integers times scales to neonTotal.
func (n neon) addScaled(integers, scales int) {
	n.word("SCVTF", integers, integers)
	n.op("VFMLA", words4(integers), words4(scales), words4(neonTotal))
}

// dotProducts writes a product with one token. sumGroup adds the products of row r to register r,
// and leaves the scales in neonScales.
func (n neon) dotProducts(name string, maskByte, shift int, sumGroup func()) {
	const scale, sum = 4, 5
	loadSummary := func() { n.op("VLD2R", "(R12)", "[V4.S4, V5.S4]") }
	n.eachPass(name, maskByte, shift, 1, func() {
		n.loadVector(neonTotal, "(R11)")
		n.eachMinimum(1, func() {
			loadSummary()
			n.word("SCVTF", sum, sum)
			n.word("FMUL", sum, sum, scale)
			n.op("VFMLA", words4(sum), words4(neonScales), words4(neonTotal))
		})
		n.eachGroup("group", 1, func() {
			for r := range 4 {
				n.op("VMOVI", "$0", bytes16(r))
			}
			sumGroup()
			for _, pair := range [][2]int{{0, 1}, {2, 3}, {0, 2}} {
				n.op("VADDP", words4(pair[1]), words4(pair[0]), words4(pair[0]))
			}
			loadSummary()
			n.word("MUL", sum, sum, neonOffset)
			n.op("VADD", words4(sum), words4(0), words4(0))
			n.word("FMUL", neonScales, neonScales, scale)
			n.addScaled(0, neonScales)
		})
		n.storeVector(neonTotal, "(R7)")
	})
}

func (n neon) dot() {
	n.dotProducts("dot", 0x80, 128, func() {
		n.eachSixteen(func() {
			n.next(neonTokens, "R13")
			for r := range 4 {
				n.word("SDOT", r, neonWeights+r, neonTokens)
			}
		})
	})
}

// startBlock reads the float16 of each row's block, and the token's 32 values.
func (n neon) startBlock() {
	for r := range 4 {
		n.op("VLD1.P", at(2, neonRow(r)), fmt.Sprintf("V%d.H[%d]", neonSpare, r))
	}
	n.word("FCVTL", neonScales, neonSpare)
	for part := range 2 {
		n.next(neonTokens+part, "R13")
		n.prefetch()
	}
}

func (n neon) dotQ4_0() {
	const low, high = neonWeights, neonWeights + 1
	n.dotProducts("dotQ4_0", 0x0f, 0, func() {
		n.startBlock()
		for r := range 4 {
			n.next(low, neonRow(r))
			n.op("VUSHR", "$4", bytes16(low), bytes16(high))
			n.op("VAND", bytes16(neonMask), bytes16(low), bytes16(low))
			n.word("SDOT", r, low, neonTokens)
			n.word("SDOT", r, high, neonTokens+1)
		}
	})
}

func (n neon) dotQ8_0() {
	n.dotProducts("dotQ8_0", 0, 128, func() {
		n.startBlock()
		for part := range 2 {
			for r := range 4 {
				n.next(neonWeights+r, neonRow(r))
				n.word("SDOT", r, neonWeights+r, neonTokens+part)
			}
		}
	})
}
