package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"
)

// avx is the machine for AVX2 and, when wide, for AVX-512.
type avx struct {
	*build.Context
	wide      bool
	virtual   []reg.Register // by id, from 1
	constants *[]uint32      // the file's table
}

// allowedExtensions is what package simd checks the processor for.
var allowedExtensions = map[bool][]string{
	false: {"MMX+", "SSE", "SSE2", "AVX", "AVX2", "FMA3", "F16C"},
	true:  {"MMX+", "SSE", "SSE2", "AVX", "AVX2", "FMA3", "F16C", "AVX512F", "AVX512DQ", "AVX512BW", "AVX512VL"},
}

var (
	constantTable = operand.NewStaticSymbol("constants")
	namedPointer  = regexp.MustCompile(`\*[\w.]+|unsafe\.Pointer`)
)

func amd64Source(g group) ([]byte, error) {
	file := &ir.File{Includes: []string{"go_asm.h", "textflag.h"}}
	var constants []uint32
	for _, r := range g.instances() {
		for _, wide := range []bool{false, true} {
			if g.onlyAVX512 && !wide {
				continue
			}
			var f *ir.Function
			var err error
			for ways = 3; ways > 0 && f == nil; ways-- {
				f, err = (&avx{Context: build.NewContext(), wide: wide, virtual: []reg.Register{nil}, constants: &constants}).compile(r)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.name(), err)
			}
			encodeDotPairs(f)
			file.AddSection(f)
		}
	}
	if len(constants) > 0 {
		table := ir.NewStaticGlobal(constantTable.Name)
		table.Attributes = attr.RODATA | attr.NOPTR
		for _, bits := range constants {
			table.Append(operand.U32(bits))
		}
		file.AddSection(table)
	}
	return printer.NewGoAsm(printer.Config{Name: "kernels/internal/simd/gen"}).Print(file)
}

func (m *avx) compile(r routine) (*ir.Function, error) {
	m.function(r)
	file, err := m.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	f := file.Functions()[0]
	for _, extension := range f.ISA {
		if !slices.Contains(allowedExtensions[m.wide], extension) {
			return nil, fmt.Errorf("%s needs %s", f.Name, extension)
		}
	}
	// avo hands out AVX-512's upper sixteen registers to any function.
	for _, physical := range f.Allocation {
		if physical.Kind() == reg.KindVector && int(physical.Index()) >= m.registers() {
			return nil, fmt.Errorf("%s needs more than %d vector registers", f.Name, m.registers())
		}
	}
	return f, nil
}

func (m *avx) function(r routine) {
	path := "AVX2"
	if m.wide {
		path = "AVX512"
	}
	m.Function(r.variant(path))
	m.Attributes(attr.NOSPLIT)
	m.SignatureExpr("func" + namedPointer.ReplaceAllString(r.funcType(), "*byte"))
	if r.flush {
		const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
		saved, mode := m.AllocLocal(8), m.GP32()
		m.VSTMXCSR(saved)
		m.MOVL(saved, mode)
		m.ORL(operand.U32(flushToZero|denormalsAreZero), mode)
		m.MOVL(mode, saved.Offset(4))
		m.VLDMXCSR(saved.Offset(4))
		r.translate(m)
		m.VLDMXCSR(saved)
	} else {
		r.translate(m)
	}
	m.VZEROUPPER()
	m.RET()
}

func (m *avx) emit(instruction *ir.Instruction, err error) {
	if err != nil {
		panic(err)
	}
	m.Instruction(instruction)
}

func (m *avx) lanes() int {
	return 2 * m.registers() / laneBytes()
}

func (m *avx) registers() int {
	if m.wide {
		return 32
	}
	return 16
}

func (m *avx) identify(r reg.Register) int {
	m.virtual = append(m.virtual, r)
	return len(m.virtual) - 1
}

func (m *avx) newInt() Int { return Int{id: m.identify(m.GP64())} }

func (m *avx) int(i Int) operand.Op {
	if i.id == 0 {
		return operand.I32(i.value)
	}
	return m.virtual[i.id]
}

func (m *avx) mem(a Addr) operand.Mem {
	if a.base.id == 0 {
		return operand.NewParamAddr(a.symbol, a.offset)
	}
	mem := operand.Mem{
		Symbol: operand.Symbol{Name: a.symbol}, Base: m.virtual[a.base.id], Disp: a.offset,
	}
	if a.index.id != 0 {
		return mem.Idx(m.virtual[a.index.id], 1)
	}
	return mem
}

func (m *avx) updateInt(op intOp, dst, src Int) {
	switch op {
	case intSet:
		m.MOVQ(m.int(src), m.int(dst))
	case intAdd:
		m.ADDQ(m.int(src), m.int(dst))
	case intSub:
		m.SUBQ(m.int(src), m.int(dst))
	case intShiftLeft:
		m.SHLQ(operand.U8(src.value), m.int(dst))
	}
}

func (m *avx) loadInt(from Addr) Int {
	dst := m.newInt()
	m.MOVQ(m.mem(from), m.int(dst))
	return dst
}

func (m *avx) storeInt(to Addr, src Int) { m.MOVQ(m.int(src), m.mem(to)) }
func (m *avx) jump(label string)         { m.JMP(operand.LabelRef(label)) }
func (m *avx) label(name string)         { m.Label(name) }

func (m *avx) jumpIf(a Int, r relation, b Int, label string) {
	m.CMPQ(m.int(a), m.int(b))
	jumps := [...]func(operand.Op) (*ir.Instruction, error){
		lt: x86.JLT, le: x86.JLE, eq: x86.JEQ, gt: x86.JGT, ge: x86.JGE,
	}
	m.emit(jumps[r](operand.LabelRef(label)))
}

// constant is the address of the values of some lanes in the file's table.
func (m *avx) constant(values ...uint64) operand.Mem {
	var words []uint32
	for _, v := range values {
		words = append(words, uint32(v))
		if double {
			words = append(words, uint32(v>>32))
		}
	}
	for i := 0; ; i++ {
		if i+len(words) > len(*m.constants) {
			i = len(*m.constants)
			*m.constants = append(*m.constants, words...)
		}
		if slices.Equal((*m.constants)[i:i+len(words)], words) {
			return operand.NewDataAddr(constantTable, 4*i)
		}
	}
}
