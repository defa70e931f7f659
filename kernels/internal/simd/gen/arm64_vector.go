package main

import (
	"fmt"
	"strings"
)

// An encoding is an instruction that Go's assembler may lack: its bits with the registers
// zero, and its text in Arm's syntax. The registers d, n and m, in the text's order, start
// at bits 0, 5 and 16.
type encoding struct {
	bits uint32
	text string
}

// sized returns an encoding that is written for four 32-bit lanes in the routine's precision.
func (e encoding) sized() encoding {
	if !double || !strings.Contains(e.text, ".4s") {
		return e
	}
	return encoding{e.bits | 1<<22, strings.NewReplacer(".4s", ".2d", ".s[", ".d[").Replace(e.text)}
}

// arrangement is how Go's assembler spells a register's lanes.
func arrangement() string { return byPrecision("S4", "D2") }

const (
	twoVectors   = " v%d.4s, v%d.4s"
	threeVectors = " v%d.4s, v%d.4s, v%d.4s"
	threeBytes   = " v%d.16b, v%d.16b, v%d.16b"
	threePairs   = " v%d.2d, v%d.2d, v%d.2d"
)

var neonInstructions = map[vecOp]encoding{
	opAdd:           {0x4e20d400, "fadd" + threeVectors},
	opSub:           {0x4ea0d400, "fsub" + threeVectors},
	opMul:           {0x6e20dc00, "fmul" + threeVectors},
	opDiv:           {0x6e20fc00, "fdiv" + threeVectors},
	opAtLeast:       {0x4e20f400, "fmax" + threeVectors},
	opAtMost:        {0x4ea0f400, "fmin" + threeVectors},
	opAnd:           {0x4e201c00, "and" + threeBytes},
	opOr:            {0x4ea01c00, "orr" + threeBytes},
	opXor:           {0x6e201c00, "eor" + threeBytes},
	opAddWords:      {0x4ea08400, "add" + threeVectors},
	opSubWords:      {0x6ea08400, "sub" + threeVectors},
	opShiftEachLeft: {0x6ea04400, "ushl" + threeVectors},
	opMulWordsLow:   {0x4ea09c00, "mul" + threeVectors},
	opZipLow:        {0x4e803800, "zip1" + threeVectors},
	opZipHigh:       {0x4e807800, "zip2" + threeVectors},
	opZipPairsLow:   {0x4ec03800, "zip1" + threePairs},
	opZipPairsHigh:  {0x4ec07800, "zip2" + threePairs},
	opSqrt:          {0x6ea1f800, "fsqrt" + twoVectors},
	opRound:         {0x4e218800, "frintn" + twoVectors},
	opFloor:         {0x4e219800, "frintm" + twoVectors},
	opCeil:          {0x4ea18800, "frintp" + twoVectors},
	opTrunc:         {0x4ea19800, "frintz" + twoVectors},
	opFloatsToWords: {0x4ea1b800, "fcvtzs" + twoVectors},
	opWordsToFloats: {0x4e21d800, "scvtf" + twoVectors},
}

var (
	neonComparisons = map[relation]encoding{
		eq: {0x4e20e400, "fcmeq" + threeVectors},
		ge: {0x6e20e400, "fcmge" + threeVectors},
		gt: {0x6ea0e400, "fcmgt" + threeVectors},
	}
	fmla        = encoding{0x4e20cc00, "fmla" + threeVectors}
	fmlaElement = encoding{0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s[0]"}
	cmgt        = encoding{0x4ea03400, "cmgt" + threeVectors}
	umull       = encoding{0x2ea0c000, "umull v%d.2d, v%d.2s, v%d.2s"}
	umull2      = encoding{0x6ea0c000, "umull2 v%d.2d, v%d.4s, v%d.4s"}
	uzp2        = encoding{0x4e805800, "uzp2" + threeVectors}
	bsl         = encoding{0x6e601c00, "bsl" + threeBytes}
)

func (m *neon) encode(e encoding, operands ...Vec) {
	var ids []int
	for _, v := range operands {
		ids = append(ids, m.vec(v))
	}
	m.lines = append(m.lines, line{ids: ids, text: func(reg []int) string {
		bits := e.bits
		for i, r := range reg {
			bits |= uint32(r) << [...]int{0, 5, 16}[i]
		}
		return fmt.Sprintf("WORD $0x%08x // %s", bits, sprint(e.text, reg))
	}})
}

func (m *neon) compute(e encoding, operands ...Vec) Vec {
	dst := m.newVec()
	m.encode(e, append([]Vec{dst}, operands...)...)
	return dst
}

func (m *neon) newVec() Vec {
	m.isVec = append(m.isVec, true)
	return Vec{id: len(m.isVec) - 1}
}

// vec is the id of a register that holds v.
func (m *neon) vec(v Vec) int {
	if v.id != 0 {
		return v.id
	}
	if held, ok := m.preloaded[v.bits]; ok {
		return held.id
	}
	dst := m.newVec()
	if len(m.preloaded) < m.preloads {
		m.preloaded[v.bits] = dst
		m.lines, m.prologue = m.prologue, m.lines
		defer func() { m.lines, m.prologue = m.prologue, m.lines }()
	}
	m.emit("VDUP R%d, V%d."+arrangement(), m.int(imm(int(v.bits))), dst.id)
	return dst.id
}

func (m *neon) assign(dst, src Vec) {
	if src == (Vec{}) {
		m.emit("VMOVI $0, V%d.B16", dst.id)
	} else {
		m.emit("VMOV V%d.B16, V%d.B16", m.vec(src), dst.id)
	}
}

func (m *neon) binary(op vecOp, a, b Vec) Vec {
	if op == opShiftEachRight {
		op, b = opShiftEachLeft, m.binary(opSubWords, word(0), b)
	}
	if op == opMulWordsHigh {
		return m.compute(uzp2, m.compute(umull, a, b), m.compute(umull2, a, b))
	}
	return m.compute(neonInstructions[op].sized(), a, b)
}

func (m *neon) unary(op vecOp, a Vec) Vec { return m.compute(neonInstructions[op].sized(), a) }

func (m *neon) shift(op vecOp, a Vec, bits int) Vec {
	dst, mnemonic := m.newVec(), map[vecOp]string{opShiftLeft: "VSHL", opShiftRight: "VUSHR"}[op]
	m.emit(fmt.Sprintf("%s $%d, V%%d.%s, V%%d.%[3]s", mnemonic, bits, arrangement()),
		m.vec(a), dst.id)
	return dst
}

func (m *neon) fma(a, b, c Vec) Vec {
	dst := copyOn(m, c)
	m.accumulate(dst, a, b)
	return dst
}

func (m *neon) accumulate(sum, a, b Vec) { m.encode(fmla.sized(), sum, a, b) }

func (m *neon) accumulateScaled(sums, vectors []Vec, scale Addr) {
	factor := m.loadFirst(scale)
	for i, sum := range sums {
		m.encode(fmlaElement.sized(), sum, vectors[i], factor)
	}
}

func (m *neon) compare(a Vec, r relation, b Vec) Mask {
	if mirrored, ok := map[relation]relation{lt: gt, le: ge}[r]; ok {
		a, r, b = b, mirrored, a
	}
	return Mask{m.compute(neonComparisons[r].sized(), a, b).id}
}

func (m *neon) choose(mask Mask, yes, no Vec) Vec {
	dst := copyOn(m, Vec{id: mask.id})
	m.encode(bsl, dst, yes, no)
	return dst
}

func (m *neon) swapLanes(a Vec, distance int) Vec {
	dst, src := m.newVec(), m.vec(a)
	if distance*laneBytes() == 4 {
		m.emit("VREV64 V%d.S4, V%d.S4", src, dst.id)
	} else {
		m.emit("VEXT $8, V%d.B16, V%d.B16, V%d.B16", src, src, dst.id)
	}
	return dst
}

func (m *neon) load(from Addr) Vec {
	dst := m.newVec()
	m.read("FMOVQ", from, "F", dst.id)
	return dst
}

// loadFirst gives zero in the other lanes.
func (m *neon) loadFirst(from Addr) Vec {
	dst := m.newVec()
	m.read(byPrecision("FMOVS", "FMOVD"), from, "F", dst.id)
	return dst
}

func (m *neon) broadcast(from Addr) Vec {
	dst := m.loadFirst(from)
	m.emit(byPrecision("VDUP V%d.S[0], V%d.S4", "VDUP V%d.D[0], V%d.D2"), dst.id, dst.id)
	return dst
}

func (m *neon) store(to Addr, src Vec) { m.write("FMOVQ", "F", m.vec(src), to) }
func (m *neon) storeFirst(to Addr, src Vec) {
	m.write(byPrecision("FMOVS", "FMOVD"), "F", m.vec(src), to)
}
func (m *neon) loadQuads(from []Addr) Vec { return m.load(from[0]) }

func (m *neon) prefetch(at Addr) {
	address := at.base
	if at.index.id != 0 || at.offset != 0 {
		address = at.base.plus(imm(at.offset))
	}
	if at.index.id != 0 {
		address.add(at.index)
	}
	m.emit("PRFM (R%d), PLDL2KEEP", address.id)
}

func (m *neon) firstLanes(count Int) Mask {
	counts, numbers := m.newVec(), m.newVec()
	m.emit("VDUP R%d, V%d."+arrangement(), count.id, counts.id)
	m.emit("VMOVQ "+byPrecision("$0x0000000100000000, $0x0000000300000002", "$0, $1")+", V%d",
		numbers.id)
	return Mask{m.compute(cmgt.sized(), counts, numbers).id}
}

// eachLane stands in for masked moves, which NEON lacks.
func (m *neon) eachLane(t Tail, move func(lane int, value Int)) {
	done, value := newLabel("done"), m.newInt()
	for lane := range m.lanes() {
		m.jumpIf(t.count, le, imm(lane), done)
		move(lane, value)
	}
	m.label(done)
}

func (m *neon) loadTail(from Addr, t Tail) Vec {
	dst := copyOn(m, num(0))
	m.eachLane(t, func(lane int, value Int) {
		m.read(byPrecision("MOVWU", "MOVD"), from.plus(laneBytes()*lane), "R", value.id)
		m.emit(fmt.Sprintf("VMOV R%%d, V%%d.%c[%d]", arrangement()[0], lane), value.id, dst.id)
	})
	return dst
}

func (m *neon) storeTail(to Addr, src Vec, t Tail) {
	id := m.vec(src)
	m.eachLane(t, func(lane int, value Int) {
		m.emit(fmt.Sprintf("VMOV V%%d.%c[%d], R%%d", arrangement()[0], lane), id, value.id)
		m.write(byPrecision("MOVW", "MOVD"), "R", value.id, to.plus(laneBytes()*lane))
	})
}
