package main

import (
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// Go's assembler lists operands in the reverse of Intel's order: OP b, a, dst
// computes dst = a OP b.

type instruction = func(...operand.Op) (*ir.Instruction, error)

// avxInstructions has an op's instruction for 32-bit lanes, and then for 64-bit ones.
var avxInstructions = map[vecOp][2]instruction{
	opAdd: {x86.VADDPS, x86.VADDPD}, opSub: {x86.VSUBPS, x86.VSUBPD},
	opMul: {x86.VMULPS, x86.VMULPD}, opDiv: {x86.VDIVPS, x86.VDIVPD},
	opAtLeast: {x86.VMAXPS, x86.VMAXPD}, opAtMost: {x86.VMINPS, x86.VMINPD},
	opAnd: {x86.VANDPS, x86.VANDPD}, opOr: {x86.VORPS, x86.VORPD}, opXor: {x86.VXORPS, x86.VXORPD},
	opAddWords: {x86.VPADDD, x86.VPADDQ}, opSubWords: {x86.VPSUBD, x86.VPSUBQ},
	opShiftLeft: {x86.VPSLLD, x86.VPSLLQ}, opShiftRight: {x86.VPSRLD, x86.VPSRLQ},
	opShiftEachLeft: {x86.VPSLLVD, x86.VPSLLVQ}, opShiftEachRight: {x86.VPSRLVD, x86.VPSRLVQ},
	opSqrt:        {x86.VSQRTPS, x86.VSQRTPD},
	opMulWordsLow: {x86.VPMULLD},
	opZipLow:      {x86.VUNPCKLPS}, opZipHigh: {x86.VUNPCKHPS},
	opZipPairsLow: {x86.VUNPCKLPD}, opZipPairsHigh: {x86.VUNPCKHPD},
	opWordsToFloats: {x86.VCVTDQ2PS}, opFloatsToWords: {x86.VCVTTPS2DQ},
}

func (m *avx) lanewise(op vecOp, operands ...operand.Op) {
	m.emit(byPrecision(avxInstructions[op][0], avxInstructions[op][1])(operands...))
}

var roundingModes = map[vecOp]operand.U8{opRound: 8, opFloor: 9, opCeil: 10, opTrunc: 11}

func (m *avx) newVec() Vec {
	if m.wide {
		return Vec{id: m.identify(m.ZMM())}
	}
	return Vec{id: m.identify(m.YMM())}
}

func (m *avx) newMask() Mask {
	if m.wide {
		return Mask{m.identify(m.K())}
	}
	return Mask{m.newVec().id}
}

// vec is v's register; a constant is loaded into a new one.
func (m *avx) vec(v Vec) reg.VecVirtual {
	if v.id == 0 {
		v = copyOn(m, v)
	}
	return m.virtual[v.id].(reg.VecVirtual)
}

func (m *avx) assign(dst, src Vec) {
	switch d := m.vec(dst); {
	case src.id != 0:
		m.VMOVAPS(m.vec(src), d)
	case src.bits == 0:
		m.VXORPS(d, d, d)
	default:
		byPrecision(m.VBROADCASTSS, m.VBROADCASTSD)(m.constant(src.bits), d)
	}
}

func (m *avx) binary(op vecOp, a, b Vec) Vec {
	switch op {
	case opMulWordsHigh:
		return m.mulWordsHigh(a, b)
	case opAtLeast, opAtMost:
		a, b = b, a // these give their second operand when either is NaN
	}
	dst := m.newVec()
	m.lanewise(op, m.vec(b), m.vec(a), m.vec(dst))
	return dst
}

// mulWordsHigh needs the same value in every lane of b.
func (m *avx) mulWordsHigh(a, b Vec) Vec {
	even, odd, dst := m.vec(m.newVec()), m.vec(m.newVec()), m.newVec()
	factor := m.vec(b)
	m.VPSRLQ(operand.U8(32), m.vec(a), odd)
	m.VPMULUDQ(factor, m.vec(a), even)
	m.VPMULUDQ(factor, odd, odd)
	m.VSHUFPS(operand.U8(0b11_01_11_01), odd, even, even) // the high words of lanes 0, 2, 1, 3
	m.VPSHUFD(operand.U8(0b11_01_10_00), even, m.vec(dst))
	return dst
}

func (m *avx) unary(op vecOp, a Vec) Vec {
	dst := m.newVec()
	switch mode, rounds := roundingModes[op]; {
	case !rounds:
		m.lanewise(op, m.vec(a), m.vec(dst))
	case m.wide:
		byPrecision(m.VRNDSCALEPS, m.VRNDSCALEPD)(mode, m.vec(a), m.vec(dst))
	default:
		byPrecision(m.VROUNDPS, m.VROUNDPD)(mode, m.vec(a), m.vec(dst))
	}
	return dst
}

func (m *avx) shift(op vecOp, a Vec, bits int) Vec {
	dst := m.newVec()
	m.lanewise(op, operand.U8(bits), m.vec(a), m.vec(dst))
	return dst
}

func (m *avx) fma(a, b, c Vec) Vec {
	if b.id == 0 && c.id != 0 {
		dst := copyOn(m, b)
		byPrecision(m.VFMADD213PS, m.VFMADD213PD)(m.vec(c), m.vec(a), m.vec(dst))
		return dst
	}
	dst := copyOn(m, c)
	m.accumulate(dst, a, b)
	return dst
}

func (m *avx) accumulate(sum, a, b Vec) {
	byPrecision(m.VFMADD231PS, m.VFMADD231PD)(m.vec(b), m.vec(a), m.vec(sum))
}

func (m *avx) accumulateScaled(sums, vectors []Vec, scale Addr) {
	factor := m.broadcast(scale)
	for i, sum := range sums {
		m.accumulate(sum, factor, vectors[i])
	}
}

func (m *avx) compare(a Vec, r relation, b Vec) Mask {
	orderedQuiet := [...]operand.U8{eq: 0x00, lt: 0x11, le: 0x12, ge: 0x1d, gt: 0x1e}
	dst := m.newMask()
	byPrecision(m.VCMPPS, m.VCMPPD)(orderedQuiet[r], m.vec(b), m.vec(a), m.virtual[dst.id])
	return dst
}

func (m *avx) choose(mask Mask, yes, no Vec) Vec {
	if m.wide {
		dst := copyOn(m, no)
		byPrecision(m.VMOVAPS, m.VMOVAPD)(m.vec(yes), m.virtual[mask.id], m.vec(dst))
		return dst
	}
	dst := m.newVec()
	byPrecision(m.VBLENDVPS, m.VBLENDVPD)(m.virtual[mask.id], m.vec(yes), m.vec(no), m.vec(dst))
	return dst
}

func (m *avx) swapLanes(a Vec, distance int) Vec {
	const neighbours, halves = operand.U8(0b10_11_00_01), operand.U8(0b01_00_11_10)
	dst := m.newVec()
	distance *= laneBytes() / 4 // in 32-bit words
	switch src, d := m.vec(a), m.vec(dst); {
	case distance == 1:
		m.VPERMILPS(neighbours, src, d)
	case distance == 2:
		m.VPERMILPS(halves, src, d)
	case !m.wide:
		m.VPERM2F128(operand.U8(1), src, src, d)
	case distance == 4:
		m.VSHUFF32X4(neighbours, src, src, d)
	default:
		m.VSHUFF32X4(halves, src, src, d)
	}
	return dst
}

func (m *avx) load(from Addr) Vec {
	dst := m.newVec()
	m.VMOVUPS(m.mem(from), m.vec(dst))
	return dst
}

func (m *avx) broadcast(from Addr) Vec {
	dst := m.newVec()
	byPrecision(m.VBROADCASTSS, m.VBROADCASTSD)(m.mem(from), m.vec(dst))
	return dst
}

func (m *avx) store(to Addr, src Vec) { m.VMOVUPS(m.vec(src), m.mem(to)) }
func (m *avx) storeFirst(to Addr, src Vec) {
	byPrecision(m.VMOVSS, m.VMOVSD)(m.vec(src).AsX(), m.mem(to))
}
func (m *avx) prefetch(at Addr) { m.PREFETCHT1(m.mem(at)) }

func (m *avx) loadQuads(from []Addr) Vec {
	dst := m.newVec()
	d := m.vec(dst)
	if !m.wide {
		m.VBROADCASTF128(m.mem(from[0]), d)
		m.VINSERTF128(operand.U8(1), m.mem(from[1]), d, d)
		return dst
	}
	m.VBROADCASTF32X4(m.mem(from[0]), d)
	for i := 1; i < len(from); i++ {
		m.VINSERTF32X4(operand.U8(i), m.mem(from[i]), d, d)
	}
	return dst
}

func (m *avx) firstLanes(count Int) Mask {
	counts, dst := m.vec(m.newVec()), m.newMask()
	narrow := m.XMM()
	m.VMOVQ(m.int(count), narrow)
	byPrecision(m.VPBROADCASTD, m.VPBROADCASTQ)(narrow, counts)
	numbers := m.constant(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
	byPrecision(m.VPCMPGTD, m.VPCMPGTQ)(numbers, counts, m.virtual[dst.id])
	return dst
}

func (m *avx) loadTail(from Addr, t Tail) Vec {
	dst := m.newVec()
	if m.wide {
		byPrecision(m.VMOVUPS_Z, m.VMOVUPD_Z)(m.mem(from), m.virtual[t.mask.id], m.vec(dst))
	} else {
		m.VMASKMOVPS(m.mem(from), m.virtual[t.mask.id], m.vec(dst))
	}
	return dst
}

func (m *avx) storeTail(to Addr, src Vec, t Tail) {
	if m.wide {
		byPrecision(m.VMOVUPS, m.VMOVUPD)(m.vec(src), m.virtual[t.mask.id], m.mem(to))
	} else {
		m.VMASKMOVPS(m.vec(src), m.virtual[t.mask.id], m.mem(to))
	}
}
