package pickle

// The opcodes of the binary protocols, under the names that Python's pickletools gives them.
const (
	opMark           = '('
	opEmptyTuple     = ')'
	opStop           = '.'
	opPop            = '0'
	opPopMark        = '1'
	opDup            = '2'
	opBinBytes       = 'B'
	opShortBinBytes  = 'C'
	opBinFloat       = 'G'
	opInt            = 'I'
	opBinInt         = 'J'
	opBinInt1        = 'K'
	opBinInt2        = 'M'
	opNone           = 'N'
	opBinPersID      = 'Q'
	opReduce         = 'R'
	opBinString      = 'T'
	opShortBinString = 'U'
	opBinUnicode     = 'X'
	opEmptyList      = ']'
	opAppend         = 'a'
	opBuild          = 'b'
	opGlobal         = 'c'
	opDict           = 'd'
	opAppends        = 'e'
	opBinGet         = 'h'
	opInst           = 'i'
	opLongBinGet     = 'j'
	opList           = 'l'
	opObj            = 'o'
	opBinPut         = 'q'
	opLongBinPut     = 'r'
	opSetItem        = 's'
	opTuple          = 't'
	opSetItems       = 'u'
	opEmptyDict      = '}'
	opProto          = 0x80
	opNewObj         = 0x81
	opExt1           = 0x82
	opExt2           = 0x83
	opExt4           = 0x84
	opTuple1         = 0x85
	opTuple2         = 0x86
	opTuple3         = 0x87
	opNewTrue        = 0x88
	opNewFalse       = 0x89
	opLong1          = 0x8a
	opLong4          = 0x8b
	opShortUnicode   = 0x8c
	opBinUnicode8    = 0x8d
	opBinBytes8      = 0x8e
	opEmptySet       = 0x8f
	opAddItems       = 0x90
	opFrozenSet      = 0x91
	opNewObjEx       = 0x92
	opStackGlobal    = 0x93
	opMemoize        = 0x94
	opFrame          = 0x95
	opByteArray8     = 0x96
)

// operand says what follows an opcode: a little-endian number of some width, which may be the length of a payload,
// or else lines of text.
type operand struct {
	known, payload bool
	width, lines   uint8
}

var operands = func() (table [256]operand) {
	for form, ops := range map[operand][]byte{
		{}: {
			opMark, opStop, opPop, opPopMark, opDup, opMemoize, opNone, opNewTrue, opNewFalse,
			opEmptyTuple, opTuple, opTuple1, opTuple2, opTuple3, opEmptyList, opList, opAppend, opAppends,
			opEmptyDict, opDict, opSetItem, opSetItems, opEmptySet, opFrozenSet, opAddItems,
			opBinPersID, opStackGlobal, opReduce, opNewObj, opNewObjEx, opObj, opBuild,
		},
		{width: 1}:                {opProto, opBinInt1, opBinPut, opBinGet, opExt1},
		{width: 2}:                {opBinInt2, opExt2},
		{width: 4}:                {opBinInt, opLongBinPut, opLongBinGet, opExt4},
		{width: 8}:                {opFrame, opBinFloat},
		{width: 1, payload: true}: {opLong1, opShortUnicode, opShortBinString, opShortBinBytes},
		{width: 4, payload: true}: {opLong4, opBinUnicode, opBinString, opBinBytes},
		{width: 8, payload: true}: {opBinUnicode8, opBinBytes8, opByteArray8},
		{lines: 1}:                {opInt},
		{lines: 2}:                {opGlobal, opInst},
	} {
		form.known = true
		for _, op := range ops {
			table[op] = form
		}
	}
	return table
}()
