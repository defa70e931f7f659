package main

import "fmt"

// A method is a way to multiply bytes. Without VNNI, pairs of products are added in 16 bits.
type method int

const (
	unsignedWeights method = iota // for operands that are small enough, or with VNNI
	nibbleWeights                 // a group of 32 adds up in 16 bits
	signedWeights                 // any bytes: the weight's sign moves to the activation
)

// An x86Tile writes a product with a panel. Each lane of a vector is a token, and four bytes
// of a weight's row are broadcast to all. The integer sums take the first registers,
// and the float32 sums stay in out.
type x86Tile struct {
	x86
	method
	rows, vectors, tokens int
}

// Its other registers, which count from the end of the sums.
const (
	tileTokens = 0 // and the next
	tileWeight = 2
	tileSpare  = 3
	tileSize   = 4
	tileOnes   = 5 // int16 ones, by which VPMADDWD adds pairs
	tileSigns  = 6
)

func (x x86) tile(name string, m method, tokens int) {
	t := x86Tile{x, m, x.lanes / 2, tokens / x.lanes, tokens}
	if x.beginProduct(name); x.dotProduct == nil {
		x.fill(t.sums()+tileOnes, 0x00010001)
		x.fill(t.sums()+tileSigns, 0x80808080)
	}
	x.eachPass(t.rows, t.tokens, func() {
		t.prefetchResults()
		x.perRow("bias")
		for r := range t.rows {
			x.op("VBROADCASTSS", at(4*r, "AX"), t.reg(tileWeight))
			t.eachSum(r, func(_, _, out string) { x.op("VMOVUPS", t.reg(tileWeight), out) })
		}
		t.eachGroup("group", func() {
			if m == nibbleWeights {
				t.sumNibbles()
			} else {
				t.sumGroup()
			}
			t.scale()
		})
		t.addMinimums()
	})
}

// prefetchResults asks for the pass's share of the lines that the tile's results will meet.
func (t x86Tile) prefetchResults() {
	tokens := t.tokens * t.rows / stripRows
	t.op("MOVQ", "product_resultStride(DI)", "R13")
	t.op("IMUL3Q", imm(t.tokens/stripRows), "R12", "R14")
	t.op("IMULQ", "R13", "R14")
	t.op("MOVQ", "product_results(DI)", "AX")
	t.op("MOVQ", "product_residual(DI)", "CX")
	for range tokens {
		t.op("PREFETCHT0", "(AX)(R14*1)")
		t.op("PREFETCHT0", "(CX)(R14*1)")
		t.op("LEAQ", "(R14)(R13*4)", "R14")
	}
}

// eachGroup runs body with AX at the group's scales and CX at its summaries.
func (t x86Tile) eachGroup(label string, body func()) {
	t.perRow("scales")
	t.op("MOVQ", "product_summaries(DI)", "CX")
	t.op("MOVQ", "product_groups(DI)", "R13")
	t.repeat(label, "R13", 1, func() {
		body()
		t.advance(steps{summaries: 8 * t.tokens})
		t.op("ADDQ", "product_scaleStep(DI)", "AX")
	})
}

func (t x86Tile) sums() int { return t.rows * t.vectors }

// reg names one of the registers after the sums.
func (t x86Tile) reg(n int) string { return t.vector(t.sums() + n) }

func (t x86Tile) vector(n int) string {
	if t.lanes == 16 {
		return fmt.Sprint("Z", n)
	}
	return ymm(n)
}

// eachSum visits the vectors of row r.
func (t x86Tile) eachSum(r int, visit func(sum, tokens, out string)) {
	for v := range t.vectors {
		visit(t.vector(r*t.vectors+v), t.reg(tileTokens+v), at(4*(r*t.tokens+v*t.lanes), "R11"))
	}
}

// eachTokens visits the vectors of the panel's line at base.
func (t x86Tile) eachTokens(line int, base string, visit func(address, tokens string)) {
	for v := range t.vectors {
		visit(at(4*(line*t.tokens+v*t.lanes), base), t.reg(tileTokens+v))
	}
}

func (t x86Tile) loadTokens(line int, base string) {
	t.eachTokens(line, base, func(address, tokens string) { t.op("VMOVUPS", address, tokens) })
}

// eachRow visits the vectors of all rows.
func (t x86Tile) eachRow(visit func(sum, tokens, out string)) {
	for r := range t.rows {
		t.eachSum(r, visit)
	}
}

func (t x86Tile) clearSums() {
	t.eachRow(func(sum, _, _ string) { t.op("VXORPS", sum, sum, sum) })
}

func (t x86Tile) addMinimums() {
	t.op("CMPB", "product_hasMinimums(DI)", "$0")
	t.op("JEQ", "done")
	t.clearSums()
	t.eachGroup("minimum", func() {
		t.eachTokens(1, "CX", func(address, tokens string) { t.op("VCVTDQ2PS", address, tokens) })
		t.eachTokens(0, "CX", func(address, tokens string) { t.op("VMULPS", address, tokens, tokens) })
		for r := range t.rows {
			t.op("VBROADCASTSS", at(minimumAt+4*r, "AX"), t.reg(tileWeight))
			t.eachSum(r, func(sum, tokens, _ string) { t.op("VFMADD231PS", tokens, t.reg(tileWeight), sum) })
		}
	})
	t.eachRow(func(sum, _, out string) {
		t.op("VADDPS", out, sum, sum)
		t.op("VMOVUPS", sum, out)
	})
	t.label("done")
}

// addProducts adds products of bytes to sums, four to a lane.
func (t x86Tile) addProducts(sums, unsigned, signed string) {
	if t.dotProduct != nil {
		t.dotProduct(sums, unsigned, signed)
		return
	}
	spare := t.reg(tileSpare)
	t.op("VPMADDUBSW", signed, unsigned, spare)
	t.op("VPMADDWD", t.reg(tileOnes), spare, spare)
	t.op("VPADDD", spare, sums, sums)
}

// prefetch asks for as much of the next strip as so many values of the pass's rows take.
func (t x86Tile) prefetch(values int) {
	for range t.rows * values / 64 {
		t.op("PREFETCHT0", "(R15)")
		t.op("ADDQ", "product_aheadStep(DI)", "R15")
	}
}

// loadOffsets gives what the weights' offset adds to the sums of a group.
func (t x86Tile) loadOffsets() {
	t.op("VPBROADCASTD", "product_offset(DI)", t.reg(tileWeight))
	t.eachTokens(1, "CX", func(address, tokens string) {
		t.op("VPMULLD", address, t.reg(tileWeight), tokens)
	})
}

func (t x86Tile) sumGroup() {
	weight, spare, size := t.reg(tileWeight), t.reg(tileSpare), t.reg(tileSize)
	if t.method == signedWeights {
		t.clearSums()
	} else {
		t.loadOffsets()
		t.eachRow(func(sum, offsets, _ string) { t.op("VMOVAPS", offsets, sum) })
	}
	t.eachSixteen(func() {
		t.prefetch(16)
		t.eachFour(4, func(_, r int) {
			if t.method == unsignedWeights {
				t.eachSum(r, func(sum, tokens, _ string) { t.addProducts(sum, weight, tokens) })
				return
			}
			t.op("VPXOR", t.reg(tileSigns), weight, weight)
			t.op("VPABSB", weight, size)
			t.eachSum(r, func(sum, tokens, _ string) {
				t.op("VPSIGNB", weight, tokens, spare)
				t.addProducts(sum, size, spare)
			})
		})
	})
}

func (t x86Tile) sumNibbles() {
	t.prefetch(32)
	t.eachFour(8, func(step, r int) {
		t.eachSum(r, func(sum, tokens, _ string) {
			if step == 0 {
				t.op("VPMADDUBSW", tokens, t.reg(tileWeight), sum)
				return
			}
			t.op("VPMADDUBSW", tokens, t.reg(tileWeight), t.reg(tileSpare))
			t.op("VPADDW", t.reg(tileSpare), sum, sum)
		})
	})
	t.loadOffsets()
	t.eachRow(func(sum, offsets, _ string) {
		t.op("VPMADDWD", t.reg(tileOnes), sum, sum)
		t.op("VPADDD", offsets, sum, sum)
	})
}

// eachFour loads four values at a time of all tokens and of each row, for multiply.
func (t x86Tile) eachFour(count int, multiply func(step, r int)) {
	for step := range count {
		t.loadTokens(step, "DX")
		for r := range t.rows {
			t.op("VPBROADCASTD", row(r, 4*step), t.reg(tileWeight))
			multiply(step, r)
		}
	}
	t.advance(steps{rows: 4 * count, token: 4 * count * t.tokens})
}

// scale adds the integer sums of a group to out.
func (t x86Tile) scale() {
	t.loadTokens(0, "CX")
	for r := range t.rows {
		t.op("VBROADCASTSS", at(4*r, "AX"), t.reg(tileWeight))
		t.eachSum(r, func(sum, scales, out string) {
			t.op("VCVTDQ2PS", sum, sum)
			t.op("VMULPS", scales, t.reg(tileWeight), t.reg(tileSpare))
			t.op("VFMADD213PS", out, t.reg(tileSpare), sum)
			t.op("VMOVUPS", sum, out)
		})
	}
}
