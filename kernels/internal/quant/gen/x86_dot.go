package main

// The products with one token wait for memory, so 256 bits do on AVX-512 too. A pass takes eight
// rows: the halves of Y0 to Y3 hold the integer sums of rows r and r+4, which are then folded into
// one vector with a lane for each row.
const (
	dotTotal  = 4
	dotTokens = 5 // and the next
	dotWeight = 7
	dotSpare  = 8 // and the next
	dotScales = 10
	dotOffset = 11
)

// dotProducts writes a product with one token. sumGroup leaves a group's integer sums in Y0 and
// its scales in dotScales.
func (x x86) dotProducts(name string, maskWord uint32, sumGroup func()) {
	total, spare, scales := ymm(dotTotal), ymm(dotSpare), ymm(dotScales)
	x.beginProduct(name, maskWord)
	x.op("VPBROADCASTD", "product_offset(DI)", ymm(dotOffset))
	x.eachPass(8, 1, func() {
		x.perRow("bias")
		x.op("VMOVUPS", "(AX)", total)
		x.eachMinimum(1, func() {
			x.op("VPBROADCASTD", "4(CX)", spare)
			x.op("VCVTDQ2PS", spare, spare)
			x.op("VBROADCASTSS", "(CX)", scales)
			x.op("VMULPS", scales, spare, spare)
			x.op("VFMADD231PS", "(AX)", spare, total)
		})
		x.perRow("scales")
		x.op("MOVQ", "product_activations(DI)", "DX")
		x.eachGroup("group", 1, func() {
			sumGroup()
			x.op("VCVTDQ2PS", "Y0", "Y0")
			x.op("VBROADCASTSS", "(CX)", spare)
			x.op("VMULPS", spare, scales, scales)
			x.op("VFMADD231PS", "Y0", scales, total)
		})
		x.op("VMOVUPS", total, "(R11)")
	})
}

func (x x86) clearSums() {
	for r := range 4 {
		x.op("VPXOR", ymm(r), ymm(r), ymm(r))
	}
}

// loadPair loads 16 bytes of rows r and r+4.
func (x x86) loadPair(r, offset int) {
	x.op("VMOVDQU", row(r, offset), xmm(dotWeight))
	x.op("VINSERTI128", "$1", row(r+4, offset), ymm(dotWeight), ymm(dotWeight))
}

// foldSums adds up the four lanes of each row.
func (x x86) foldSums() {
	merge := func(unit, a, b string) {
		x.op("VPUNPCKH"+unit, b, a, ymm(dotSpare))
		x.op("VPUNPCKL"+unit, b, a, a)
		x.op("VPADDD", ymm(dotSpare), a, a)
	}
	merge("DQ", "Y0", "Y1")
	merge("DQ", "Y2", "Y3")
	merge("QDQ", "Y0", "Y2")
}

// foldSmallSums is foldSums for sums of which any two fit an int16.
func (x x86) foldSmallSums() {
	for _, pair := range [][2]string{{"Y0", "Y1"}, {"Y2", "Y3"}, {"Y0", "Y2"}} {
		x.op("VPACKSSDW", pair[1], pair[0], pair[0])
		x.op("VPMADDWD", ymm(ones), pair[0], pair[0])
	}
}

func (x x86) addOffset() {
	x.op("VPBROADCASTD", "4(CX)", ymm(dotSpare))
	x.op("VPMULLD", ymm(dotOffset), ymm(dotSpare), ymm(dotSpare))
	x.op("VPADDD", ymm(dotSpare), "Y0", "Y0")
}

// finishBlock converts the float16 at the start of each row's block, and moves to the next. Each
// is blended in from a load that starts just enough earlier, in the row before.
func (x x86) finishBlock(bytes int) {
	x.op("VMOVDQU", row(0, 0), xmm(dotScales))
	for r := 1; r < 8; r++ {
		x.op("VPBLENDW", imm(1<<r), row(r, -2*r), xmm(dotScales), xmm(dotScales))
	}
	x.op("VCVTPH2PS", xmm(dotScales), ymm(dotScales))
	x.prefetch((8*bytes+63)/64, imm(8*bytes))
	x.advance(bytes, 32)
}

func (x x86) dot() {
	x.dotProducts("dot", 0, func() {
		x.clearSums()
		x.op("MOVQ", "product_group(DI)", "R14")
		x.repeat("values", "R14", 16, func() {
			x.prefetch(2, "product_aheadStep(DI)")
			x.op("ADDQ", "product_aheadStep(DI)", "R15")
			x.op("VBROADCASTI128", "(DX)", ymm(dotTokens))
			for r := range 4 {
				x.loadPair(r, 0)
				x.addProducts(ymm(r), ymm(dotWeight), ymm(dotTokens), ymm(dotSpare))
			}
			x.advance(16, 16)
		})
		x.foldSums()
		x.addOffset()
		x.op("VMOVUPS", "(AX)", ymm(dotScales))
		x.op("ADDQ", "product_scaleStep(DI)", "AX")
	})
}

func (x x86) dotQ4_0() {
	first, second := ymm(dotTokens), ymm(dotTokens+1)
	low, high := ymm(dotSpare), ymm(dotWeight)
	x.dotProducts("dotQ4_0", 0x0f0f0f0f, func() {
		x.op("VBROADCASTI128", "(DX)", first)
		x.op("VBROADCASTI128", "16(DX)", second)
		for r := range 4 {
			x.loadPair(r, 2)
			x.op("VPAND", ymm(mask), high, low)
			x.op("VPSRLW", "$4", high, high)
			x.op("VPAND", ymm(mask), high, high)
			if x.dotProduct != nil {
				x.op("VPXOR", ymm(r), ymm(r), ymm(r))
				x.dotProduct(ymm(r), low, first)
				x.dotProduct(ymm(r), high, second)
				continue
			}
			x.op("VPMADDUBSW", first, low, low)
			x.op("VPMADDUBSW", second, high, high)
			x.op("VPADDW", low, high, high)
			x.op("VPMADDWD", ymm(ones), high, ymm(r))
		}
		x.foldSmallSums()
		x.addOffset()
		x.finishBlock(18)
	})
}

func (x x86) dotQ8_0() {
	weight, tokens, spare := ymm(dotWeight), ymm(dotTokens), ymm(dotSpare)
	x.dotProducts("dotQ8_0", 0x80808080, func() {
		x.clearSums()
		for part := range 2 {
			x.op("VBROADCASTI128", at(16*part, "DX"), tokens)
			for r := range 4 {
				if x.loadPair(r, 2+16*part); x.dotProduct != nil {
					x.op("VPXOR", ymm(mask), weight, weight)
					x.dotProduct(ymm(r), weight, tokens)
					continue
				}
				x.op("VPSIGNB", weight, tokens, spare)
				x.op("VPABSB", weight, weight)
				x.addProducts(ymm(r), weight, spare, spare)
			}
		}
		if x.foldSums(); x.dotProduct != nil {
			x.addOffset()
		}
		x.finishBlock(34)
	})
}
