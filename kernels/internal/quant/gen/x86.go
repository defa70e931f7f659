package main

import "fmt"

// An x86 writes the routines of one instruction set. DI holds their argument.
type x86 struct {
	*listing
	name string
	// dotProduct adds to each int32 of sums four products of bytes. It is nil without VNNI.
	dotProduct func(sums, unsigned, signed string)
	lanes      int // of the vectors in a tile
}

func writeX86(l *listing) {
	avx2 := &x86Machine{x86: x86{listing: l, name: "AVX2", lanes: 8}}
	avx2.round()
	avx2.tile("tile", unsignedWeights, panelTokens)
	avx2.tile("tileNibbles", nibbleWeights, panelTokens)
	avx2.tile("tileBytes", signedWeights, panelTokens)
	writeRowDot(avx2)
	for _, f := range formats {
		writeUnpack(avx2, f)
		writeDot(avx2, f)
	}

	evex := func(sums, unsigned, signed string) { l.op("VPDPBUSD", signed, unsigned, sums) }
	for _, x := range []x86{{l, "AVXVNNI", l.vexDotProduct, 8}, {l, "AVX512", evex, 16}} {
		x.tile("tile", unsignedWeights, panelTokens)
		if x.lanes == panelTokens { // a second vector halves the broadcasts
			x.tile("wideTile", unsignedWeights, 2*panelTokens)
		}
		writeRowDot(&x86Machine{x86: x})
		for _, f := range formats[:2] { // the others spend their time on unpacking
			writeDot(&x86Machine{x86: x}, f)
		}
	}
}

// vexDotProduct is VPDPBUSD in the form of AVX-VNNI, which Go's assembler lacks.
func (l *listing) vexDotProduct(sums, unsigned, signed string) {
	var d, u, s int
	if _, err := fmt.Sscanf(sums+unsigned+signed, "Y%dY%dY%d", &d, &u, &s); err != nil {
		panic(err)
	}
	prefix := 0xc4 | (0xe2^d>>3<<7^s>>3<<5)<<8 | ((15-u)<<3|5)<<16 | 0x50<<24
	registers := 0xc0 | d&7<<3 | s&7
	l.op(fmt.Sprintf("LONG $%#x; BYTE $%#x // VPDPBUSD", prefix, registers), signed, unsigned, sums)
}

func xmm(n int) string { return fmt.Sprint("X", n) }
func ymm(n int) string { return fmt.Sprint("Y", n) }

func (x x86) begin(name, argument string) {
	x.text(name+x.name, argument)
	x.op("MOVQ", "p+0(FP)", "DI")
}

func (x x86) end() {
	x.op("VZEROUPPER")
	x.op("RET")
}

// fill fills the register Yn with a 32-bit word.
func (x x86) fill(n int, word uint32) {
	x.op("MOVL", fmt.Sprintf("$%#x", word), "AX")
	x.op("VMOVD", "AX", xmm(n))
	x.op("VPBROADCASTD", xmm(n), ymm(n))
}

// repeat runs body until counter, which starts above zero, has come down by steps to zero.
func (x x86) repeat(label, counter string, step int, body func()) {
	x.label(label)
	body()
	x.op("SUBQ", imm(step), counter)
	x.op("JGT", label)
}

// beginProduct loads what all products need: R8 = the weights, R9 and R10 = one and three rows of
// them, R11 = out, R12 = the offset of the pass's first row among float32s, R15 = what to prefetch.
func (x x86) beginProduct(name string) {
	x.begin(name, "product")
	x.op("MOVQ", "product_weights(DI)", "R8")
	x.op("MOVQ", "product_stride(DI)", "R9")
	x.op("LEAQ", "(R9)(R9*2)", "R10")
	x.op("MOVQ", "product_out(DI)", "R11")
	x.op("XORQ", "R12", "R12")
	x.op("MOVQ", "product_ahead(DI)", "R15")
}

// eachPass runs body for each few rows of the strip, with SI at the first and BX at the fifth,
// and DX at the activations. A row gives that many results.
func (x x86) eachPass(rows, results int, body func()) {
	x.label("pass")
	x.op("MOVQ", "R8", "SI")
	x.op("LEAQ", "(R8)(R9*4)", "BX")
	x.op("MOVQ", "product_activations(DI)", "DX")
	body()
	x.op("ADDQ", "product_passStep(DI)", "R8")
	x.op("ADDQ", imm(4*rows*results), "R11")
	x.op("ADDQ", imm(4*rows), "R12")
	x.op("IMUL3Q", "$4", "product_rows(DI)", "AX")
	x.op("CMPQ", "R12", "AX")
	x.op("JLT", "pass")
	x.end()
}

// row addresses a byte of one of the eight rows at SI and BX.
func row(r, offset int) string {
	bases, indices := [...]string{"SI", "BX"}, [...]string{"", "(R9*1)", "(R9*2)", "(R10*1)"}
	return at(offset, bases[r/4]) + indices[r%4]
}

// advance moves on in the rows, the activations, the summaries at CX and the scales at AX.
func (x x86) advance(by steps) {
	for i, bytes := range []int{by.rows, by.rows, by.token, by.summaries, by.scales} {
		if bytes != 0 {
			x.op("ADDQ", imm(bytes), [...]string{"SI", "BX", "DX", "CX", "AX"}[i])
		}
	}
}

func (x x86) eachSixteen(body func()) {
	x.op("MOVQ", "product_group(DI)", "R14")
	x.repeat("values", "R14", 16, body)
}

// perRow points AX at the pass's rows in a field that has a float32 for each row.
func (x x86) perRow(field string) {
	x.op("MOVQ", "product_"+field+"(DI)", "AX")
	x.op("ADDQ", "R12", "AX")
}

func (x x86) round() {
	const peak, factor, sum, a, b, magnitude, least, limit = 0, 1, 2, 3, 4, 5, 6, 7
	// fold leaves in every lane of Xn the result of op on all lanes of Yn.
	fold := func(op string, n int) {
		x.op("VEXTRACTI128", "$1", ymm(n), xmm(a))
		x.op(op, xmm(a), xmm(n), xmm(n))
		for _, order := range []int{0x4e, 0xb1} {
			x.op("VPSHUFD", imm(order), xmm(n), xmm(a))
			x.op(op, xmm(a), xmm(n), xmm(n))
		}
	}
	x.begin("round", "rounding")
	x.fill(magnitude, 0x7fffffff)
	x.fill(least, leastPeak)
	x.op("VBROADCASTSS", "rounding_limit(DI)", xmm(limit))
	x.op("MOVQ", "rounding_x(DI)", "SI")
	x.op("MOVQ", "rounding_integers(DI)", "DX")
	x.op("MOVQ", "rounding_summaries(DI)", "CX")
	x.op("MOVQ", "rounding_groups(DI)", "R13")
	x.repeat("group", "R13", 1, func() {
		x.op("VPXOR", ymm(peak), ymm(peak), ymm(peak))
		x.op("VPXOR", ymm(sum), ymm(sum), ymm(sum))
		x.op("MOVQ", "SI", "BX")
		x.op("MOVQ", "rounding_group(DI)", "AX")
		x.repeat("measure", "AX", 16, func() {
			for i := range 2 {
				x.op("VPAND", at(32*i, "BX"), ymm(magnitude), ymm(a))
				x.op("VPMAXUD", ymm(a), ymm(peak), ymm(peak))
			}
			x.op("ADDQ", "$64", "BX")
		})
		fold("VPMAXUD", peak)
		x.op("VPMAXUD", xmm(least), xmm(peak), xmm(factor))
		x.op("VDIVSS", xmm(factor), xmm(limit), xmm(factor))
		x.op("VBROADCASTSS", xmm(factor), ymm(factor))
		x.op("VSUBSS", xmm(peak), xmm(peak), xmm(a))
		x.op("VDIVSS", xmm(limit), xmm(peak), xmm(peak))
		x.op("VADDSS", xmm(a), xmm(peak), xmm(peak))
		x.op("VMOVSS", xmm(peak), "(CX)")
		x.op("MOVQ", "rounding_group(DI)", "AX")
		x.repeat("convert", "AX", 16, func() {
			for i, v := range []int{a, b} {
				x.op("VMULPS", at(32*i, "SI"), ymm(factor), ymm(v))
				x.op("VCVTPS2DQ", ymm(v), ymm(v))
				x.op("VPADDD", ymm(v), ymm(sum), ymm(sum))
			}
			x.op("VPACKSSDW", ymm(b), ymm(a), ymm(a))
			x.op("VEXTRACTI128", "$1", ymm(a), xmm(b))
			x.op("VPACKSSWB", xmm(b), xmm(a), xmm(a))
			x.op("VPSHUFD", "$0xd8", xmm(a), xmm(a))
			x.op("VMOVDQU", xmm(a), "(DX)")
			x.op("PREFETCHT0", "4096(SI)") // the next tokens
			x.op("ADDQ", "$64", "SI")
			x.op("ADDQ", "$16", "DX")
		})
		fold("VPADDD", sum)
		x.op("VMOVD", xmm(sum), "4(CX)")
		x.op("ADDQ", "$8", "CX")
	})
	x.end()
}
