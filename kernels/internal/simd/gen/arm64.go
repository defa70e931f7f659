package main

import (
	"bytes"
	"fmt"
)

// neon is the machine for arm64. avo knows only x86, so it keeps its own list of lines and
// allocates their registers.
type neon struct {
	lines     []line
	isVec     []bool // by id, from 1
	preloaded map[uint64]Vec
	preloads  int    // how many constants may stay in registers throughout
	prologue  []line // loads them
}

// A line is an instruction or a label.
type line struct {
	ids    []int                  // the virtual registers it names
	text   func(reg []int) string // given their physical numbers
	label  string
	jumpTo string
}

func arm64Source(g group) ([]byte, error) {
	out := bytes.NewBufferString(header + "#include \"go_asm.h\"\n#include \"textflag.h\"\n")
	for _, r := range g.instances() {
		lines, physical, err := fitNEON(r)
		if err != nil {
			return nil, err
		}
		name := r.variant("NEON")
		fmt.Fprintf(out, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n",
			name, r.funcType(), r.frame().size)
		for _, l := range lines {
			if l.label != "" {
				fmt.Fprintf(out, "\n%s:\n", l.label)
				continue
			}
			registers := make([]int, len(l.ids))
			for i, id := range l.ids {
				registers[i] = physical[id]
			}
			fmt.Fprintf(out, "\t%s\n", l.text(registers))
		}
		out.WriteString("\tRET\n")
	}
	return out.Bytes(), nil
}

// fitNEON translates r with as many constants held in registers as there is room for.
func fitNEON(r routine) (lines []line, physical []int, err error) {
	ways = 2
	for preloads := 28; preloads >= 0; preloads-- {
		m := &neon{isVec: []bool{false}, preloaded: map[uint64]Vec{}, preloads: preloads}
		r.translate(m)
		lines = append(m.prologue, m.lines...)
		if physical, ok := allocate(lines, m.isVec); ok {
			return lines, physical, nil
		}
	}
	return nil, nil, fmt.Errorf("%s needs more registers than NEON has", r.name())
}

// allocate gives each virtual register a physical one from its first mention to its last, or to the
// end of any loop that it is alive at the top of.
func allocate(lines []line, isVec []bool) (physical []int, ok bool) {
	first, last, labelAt := map[int]int{}, map[int]int{}, map[string]int{}
	for i, l := range lines {
		for _, id := range l.ids {
			if _, seen := first[id]; !seen {
				first[id] = i
			}
			last[id] = i
		}
		if l.label != "" {
			labelAt[l.label] = i
		}
	}
	for i, l := range lines {
		if top := labelAt[l.jumpTo]; l.jumpTo != "" && top < i {
			for id := range first {
				if first[id] < top && top < last[id] {
					last[id] = max(last[id], i)
				}
			}
		}
	}

	const never = 1 << 30
	freeFrom := map[bool][]int{true: make([]int, 32), false: make([]int, 27)} // R27 and up are Go's
	freeFrom[false][18] = never                                               // the platform's
	physical = make([]int, len(isVec))
	for i, l := range lines {
		for _, id := range l.ids {
			if first[id] != i {
				continue
			}
			first[id] = never
			free, r := freeFrom[isVec[id]], 0
			for free[r] > i {
				if r++; r == len(free) {
					return nil, false
				}
			}
			physical[id], free[r] = r, last[id]+1
		}
	}
	return physical, true
}

// emit adds an instruction whose format has a %d for each register.
func (m *neon) emit(format string, ids ...int) {
	m.lines = append(m.lines, line{ids: ids, text: func(reg []int) string {
		return sprint(format, reg)
	}})
}

func sprint(format string, numbers []int) string {
	args := make([]any, len(numbers))
	for i, n := range numbers {
		args[i] = n
	}
	return fmt.Sprintf(format, args...)
}

func (m *neon) lanes() int     { return 16 / laneBytes() }
func (m *neon) registers() int { return 32 }

func (m *neon) newInt() Int {
	m.isVec = append(m.isVec, false)
	return Int{id: len(m.isVec) - 1}
}

// int is the id of a register that holds i.
func (m *neon) int(i Int) int {
	if i.id == 0 {
		i = copyInt(i)
	}
	return i.id
}

// mem gives the text of a memory operand and the registers in it.
func (m *neon) mem(a Addr) (string, []int) {
	switch {
	case a.base.id == 0:
		return fmt.Sprintf("%s+%d(FP)", a.symbol, a.offset), nil
	case a.index.id != 0:
		sum := m.newInt()
		m.emit("ADD R%d, R%d, R%d", a.index.id, a.base.id, sum.id)
		a.base = sum
	}
	if a.symbol != "" {
		return fmt.Sprintf("(%s+%d)(R%%d)", a.symbol, a.offset), []int{a.base.id}
	}
	return fmt.Sprintf("%d(R%%d)", a.offset), []int{a.base.id}
}

// read and write emit a move between memory and the register id of the bank R or F.
func (m *neon) read(mnemonic string, from Addr, bank string, id int) {
	text, ids := m.mem(from)
	m.emit(mnemonic+" "+text+", "+bank+"%d", append(ids, id)...)
}

func (m *neon) write(mnemonic, bank string, id int, to Addr) {
	text, ids := m.mem(to)
	m.emit(mnemonic+" "+bank+"%d, "+text, append([]int{id}, ids...)...)
}

func (m *neon) updateInt(op intOp, dst, src Int) {
	mnemonic := [...]string{intSet: "MOVD", intAdd: "ADD", intSub: "SUB", intShiftLeft: "LSL"}[op]
	if src.id == 0 {
		m.emit(fmt.Sprintf("%s $%d, R%%d", mnemonic, src.value), dst.id)
	} else {
		m.emit(mnemonic+" R%d, R%d", m.int(src), dst.id)
	}
}

func (m *neon) loadInt(from Addr) Int {
	dst := m.newInt()
	m.read("MOVD", from, "R", dst.id)
	return dst
}

func (m *neon) storeInt(to Addr, src Int) { m.write("MOVD", "R", m.int(src), to) }
func (m *neon) label(name string)         { m.lines = append(m.lines, line{label: name}) }
func (m *neon) jump(label string)         { m.branch("B", label) }

func (m *neon) branch(mnemonic, label string) {
	m.emit(mnemonic + " " + label)
	m.lines[len(m.lines)-1].jumpTo = label
}

func (m *neon) jumpIf(a Int, r relation, b Int, label string) {
	if b.id == 0 {
		m.emit(fmt.Sprintf("CMP $%d, R%%d", b.value), a.id)
	} else {
		m.emit("CMP R%d, R%d", b.id, a.id)
	}
	m.branch([...]string{lt: "BLT", le: "BLE", eq: "BEQ", gt: "BGT", ge: "BGE"}[r], label)
}
