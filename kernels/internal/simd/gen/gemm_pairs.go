package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

func init() {
	groups = append(groups, group{stem: "gemm/pairs", onlyAVX512: true, routines: []routine{{
		signature: "pairTiles(t *tileArgs)", flush: true,
		body: func() {
			target = pairsMachine{target.(*avx)}
			tiles()
		},
	}}})
}

// pairsMachine is AVX-512 with two bfloat16s in each lane of the factors of accumulateScaled.
type pairsMachine struct{ *avx }

const dotPairs = "VDPBF16PS"

func (m pairsMachine) accumulateScaled(sums, vectors []Vec, scale Addr) {
	factor := m.vec(m.broadcast(scale))
	for i, sum := range sums {
		// A multiply-add reads and writes the same registers.
		instruction, err := x86.VFMADD231PS(m.vec(vectors[i]), factor, m.vec(sum))
		instruction.Opcode = dotPairs
		m.emit(instruction, err)
	}
}

// encodeDotPairs spells out the instruction, which Go's assembler lacks, once it has its registers.
func encodeDotPairs(f *ir.Function) {
	for _, instruction := range f.Instructions() {
		if instruction.Opcode != dotPairs {
			continue
		}
		number := func(operand int) uint32 {
			return uint32(instruction.Operands[operand].(reg.Physical).PhysicalIndex())
		}
		b, a, sum := number(0), number(1), number(2)
		// The EVEX prefix holds these bits of the registers inverted.
		registers := sum>>3&1<<15 | sum>>4<<12 | b>>3<<13 | a&15<<19 | a>>4<<27
		instruction.Opcode = fmt.Sprintf(
			"LONG $0x%08x; WORD $0x%04x // vdpbf16ps zmm%d, zmm%d, zmm%d",
			0x487ef262^registers, 0xc052|sum&7<<11|b&7<<8, sum, a, b)
		instruction.Operands = nil
	}
}
