package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (m *avx) loadAs(s storage, from Addr) Vec {
	dst := m.newVec()
	widen := map[storage]func(...operand.Op){
		asBytes: byPrecision(m.VPMOVZXBD, m.VPMOVZXBQ), asShorts: m.VPMOVZXWD,
		asFloat16: m.VCVTPH2PS, asFloat32: m.VCVTPS2PD,
	}
	widen[s](m.mem(from), m.vec(dst))
	return dst
}

func (m *avx) storeAs(s storage, to Addr, src Vec) {
	const toNearest = operand.U8(0)
	switch v, mem := m.vec(src), m.mem(to); {
	case s == asFloat16:
		m.VCVTPS2PH(toNearest, v, mem)
	case s == asFloat32 && m.wide:
		narrow := m.YMM()
		m.VCVTPD2PS(v, narrow)
		m.VMOVUPS(narrow, mem)
	case s == asFloat32:
		narrow := m.XMM()
		m.VCVTPD2PSY(v, narrow)
		m.VMOVUPS(narrow, mem)
	case s == asShorts && m.wide:
		m.VPMOVDW(v, mem)
	case s == asShorts:
		m.VMOVDQU(m.packed(v), mem)
	case m.wide:
		byPrecision(m.VPMOVDB, m.VPMOVQB)(v, mem)
	default:
		narrow := m.packed(v)
		if double {
			m.VPACKUSDW(narrow, narrow, narrow)
		}
		m.VPACKUSWB(narrow, narrow, narrow)
		byPrecision(m.VMOVQ, m.VMOVD)(narrow, mem)
	}
}

// packed cuts the eight 32-bit words of an AVX2 register down to 16 bits.
func (m *avx) packed(v reg.VecVirtual) reg.VecVirtual {
	high := m.XMM()
	m.VEXTRACTI128(operand.U8(1), v, high)
	m.VPACKUSDW(high, v.AsX(), high)
	return high
}
