package main

import (
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// Go's assembler lists operands in the reverse of Intel's order: OP b, a, dst
// computes dst = a OP b.

var avxInstructions = map[vecOp]func(...operand.Op) (*ir.Instruction, error){
	opAdd: x86.VADDPS, opSub: x86.VSUBPS, opMul: x86.VMULPS, opDiv: x86.VDIVPS,
	opAtLeast: x86.VMAXPS, opAtMost: x86.VMINPS,
	opAnd: x86.VANDPS, opOr: x86.VORPS, opXor: x86.VXORPS,
	opAddWords: x86.VPADDD, opSubWords: x86.VPSUBD, opMulWordsLow: x86.VPMULLD,
	opZipLow: x86.VUNPCKLPS, opZipHigh: x86.VUNPCKHPS,
	opZipPairsLow: x86.VUNPCKLPD, opZipPairsHigh: x86.VUNPCKHPD,
	opSqrt: x86.VSQRTPS, opWordsToFloats: x86.VCVTDQ2PS,
	opShiftLeft: x86.VPSLLD, opShiftRight: x86.VPSRLD,
}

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
		m.VBROADCASTSS(m.constant(src.bits), d)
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
	m.emit(avxInstructions[op](m.vec(b), m.vec(a), m.vec(dst)))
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
	m.emit(avxInstructions[op](m.vec(a), m.vec(dst)))
	return dst
}

func (m *avx) shift(op vecOp, a Vec, bits int) Vec {
	dst := m.newVec()
	m.emit(avxInstructions[op](operand.U8(bits), m.vec(a), m.vec(dst)))
	return dst
}

func (m *avx) fma(a, b, c Vec) Vec {
	if b.id == 0 && c.id != 0 {
		dst := copyOn(m, b)
		m.VFMADD213PS(m.vec(c), m.vec(a), m.vec(dst))
		return dst
	}
	dst := copyOn(m, c)
	m.accumulate(dst, a, b)
	return dst
}

func (m *avx) accumulate(sum, a, b Vec) { m.VFMADD231PS(m.vec(b), m.vec(a), m.vec(sum)) }

func (m *avx) accumulateScaled(sums, vectors []Vec, scale Addr) {
	factor := m.broadcast(scale)
	for i, sum := range sums {
		m.accumulate(sum, factor, vectors[i])
	}
}

func (m *avx) compare(a Vec, r relation, b Vec) Mask {
	orderedQuiet := [...]operand.U8{eq: 0x00, lt: 0x11, le: 0x12, ge: 0x1d, gt: 0x1e}
	dst := m.newMask()
	m.VCMPPS(orderedQuiet[r], m.vec(b), m.vec(a), m.virtual[dst.id])
	return dst
}

func (m *avx) choose(mask Mask, yes, no Vec) Vec {
	if m.wide {
		dst := copyOn(m, no)
		m.VMOVAPS(m.vec(yes), m.virtual[mask.id], m.vec(dst))
		return dst
	}
	dst := m.newVec()
	m.VBLENDVPS(m.virtual[mask.id], m.vec(yes), m.vec(no), m.vec(dst))
	return dst
}

func (m *avx) swapLanes(a Vec, distance int) Vec {
	const neighbours, halves = operand.U8(0b10_11_00_01), operand.U8(0b01_00_11_10)
	dst := m.newVec()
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
	m.VBROADCASTSS(m.mem(from), m.vec(dst))
	return dst
}

func (m *avx) store(to Addr, src Vec)      { m.VMOVUPS(m.vec(src), m.mem(to)) }
func (m *avx) storeFirst(to Addr, src Vec) { m.VMOVSS(m.vec(src).AsX(), m.mem(to)) }
func (m *avx) prefetch(at Addr)            { m.PREFETCHT1(m.mem(at)) }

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
	if low := m.int(count).(reg.GP).As32(); m.wide {
		m.VPBROADCASTD(low, counts)
	} else {
		narrow := m.XMM()
		m.VMOVD(low, narrow)
		m.VPBROADCASTD(narrow, counts)
	}
	m.VPCMPGTD(m.constant(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
		counts, m.virtual[dst.id])
	return dst
}

func (m *avx) loadTail(from Addr, t Tail) Vec {
	dst := m.newVec()
	if m.wide {
		m.VMOVUPS_Z(m.mem(from), m.virtual[t.mask.id], m.vec(dst))
	} else {
		m.VMASKMOVPS(m.mem(from), m.virtual[t.mask.id], m.vec(dst))
	}
	return dst
}

func (m *avx) storeTail(to Addr, src Vec, t Tail) {
	if m.wide {
		m.VMOVUPS(m.vec(src), m.virtual[t.mask.id], m.mem(to))
	} else {
		m.VMASKMOVPS(m.vec(src), m.virtual[t.mask.id], m.mem(to))
	}
}
