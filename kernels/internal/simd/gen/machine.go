package main

// Vec is a register of lanes() values, or a constant that is the same in every lane.
type Vec struct {
	id   int // 0 for a constant
	bits uint64
}

// Int is a 64-bit register that holds a count or an address, or a constant.
type Int struct {
	id    int // 0 for a constant
	value int
}

// Mask is a truth value per lane.
type Mask struct{ id int }

// Tail selects the first count lanes.
type Tail struct {
	count Int
	mask  Mask
}

// Addr is base + index + offset in bytes. Without a base it is the parameter called symbol; with
// one, symbol is empty or names a struct field's offset in go_asm.h.
type Addr struct {
	base, index Int
	symbol      string
	offset      int
}

type (
	vecOp    int
	intOp    int
	relation int
)

const (
	opAdd vecOp = iota
	opSub
	opMul
	opDiv
	opAtLeast
	opAtMost
	opAnd
	opOr
	opXor
	opAddWords
	opSubWords
	opMulWordsLow
	opMulWordsHigh
	opZipLow // the four zips work within each group of four lanes
	opZipHigh
	opZipPairsLow
	opZipPairsHigh
	opSqrt
	opFloor
	opCeil
	opRound // halves go to the even neighbour
	opTrunc
	opWordsToFloats
	opFloatsToWords // toward zero; what does not fit depends on the machine
	opShiftLeft
	opShiftRight
	opShiftEachLeft // by the other operand's lanes, which must be less than their width
	opShiftEachRight
)

const (
	intSet intOp = iota
	intAdd
	intSub
	intShiftLeft
)

// Relations are signed between Ints, and false between Vecs when either lane is NaN.
const (
	lt relation = iota
	le
	eq
	gt
	ge
)

// A storage is how memory holds the value of one lane.
type storage int

const (
	asLanes   storage = iota // as the lane does
	asBytes                  // an unsigned word, which must fit when it is stored
	asShorts                 // likewise in 16 bits, for 32-bit lanes
	asFloat16                // for 32-bit lanes; storing rounds
	asFloat32                // for 64-bit lanes; storing rounds
)

func (s storage) size() int {
	return [...]int{asLanes: laneBytes(), asBytes: 1, asShorts: 2, asFloat16: 2, asFloat32: 4}[s]
}

// A machine translates the primitives of the vector language for one instruction set.
// Registers are virtual, and are never spilled: a routine that keeps more than registers()
// vectors alive fails to generate. The multiplications and conversions of words, the zips and
// loadQuads are for 32-bit lanes only.
type machine interface {
	lanes() int
	registers() int

	newInt() Int
	updateInt(op intOp, dst, src Int)
	loadInt(from Addr) Int
	storeInt(to Addr, src Int)
	label(name string)
	jump(label string)
	jumpIf(a Int, r relation, b Int, label string)

	newVec() Vec
	assign(dst, src Vec)
	binary(op vecOp, a, b Vec) Vec
	unary(op vecOp, a Vec) Vec
	shift(op vecOp, a Vec, bits int) Vec
	fma(a, b, c Vec) Vec
	accumulate(sum, a, b Vec)
	compare(a Vec, r relation, b Vec) Mask
	choose(m Mask, yes, no Vec) Vec
	// swapLanes exchanges each lane i with lane i^distance.
	swapLanes(a Vec, distance int) Vec

	load(from Addr) Vec
	store(to Addr, src Vec)
	loadAs(s storage, from Addr) Vec
	storeAs(s storage, to Addr, src Vec)
	broadcast(from Addr) Vec
	storeFirst(to Addr, src Vec)
	// loadQuads joins lanes()/4 runs of four values.
	loadQuads(from []Addr) Vec
	// accumulateScaled adds vectors[i] times the value at scale to sums[i].
	accumulateScaled(sums, vectors []Vec, scale Addr)
	// firstLanes takes a count of 0 or more, which must not change while the mask is in use.
	firstLanes(count Int) Mask
	// loadTail gives zero in the other lanes. Neither it nor storeTail touches their memory.
	loadTail(from Addr, t Tail) Vec
	storeTail(to Addr, src Vec, t Tail)
	prefetch(at Addr)
}
