package main

import (
	"fmt"
	"math"
)

// The routine being translated.
var (
	target  machine
	current frame
	double  bool // whether lanes have 64 bits, and floats are float64
	labels  int
	ways    int // how many steps sweepInterleaved takes at once; lowered until the routine fits in the registers
)

func lanes() int       { return target.lanes() }
func laneBytes() int   { return byPrecision(4, 8) }
func vectorBytes() int { return laneBytes() * lanes() }

func byPrecision[T any](for32, for64 T) T {
	if double {
		return for64
	}
	return for32
}

// Parameters.

// pointer is the address in a slice or pointer parameter.
func pointer(name string) Int {
	p := current.param(name)
	if p.isSlice() {
		name += "_base"
	}
	return loadInt(Addr{symbol: name, offset: p.offset})
}

func length(name string) Int {
	return loadInt(Addr{symbol: name + "_len", offset: current.param(name).offset + 8})
}

func intArg(name string) Int {
	return loadInt(Addr{symbol: name, offset: current.param(name).offset})
}

// strideArg is an int parameter that counts elements, in bytes.
func strideArg(name string) Int { return inBytes(intArg(name)) }

// floatArg is a float parameter in every lane.
func floatArg(name string) Vec {
	return broadcast(Addr{symbol: name, offset: current.param(name).offset})
}

// result makes the first lane of v the routine's result.
func result(v Vec) { storeFirst(Addr{symbol: "ret", offset: current.result.offset}, v) }

// Integers and addresses. Unlike a Vec, an Int is changed in place.

func imm(value int) Int { return Int{value: value} }

func copyInt(src Int) Int {
	dst := target.newInt()
	dst.set(src)
	return dst
}

func (i Int) set(src Int) { target.updateInt(intSet, i, src) }
func (i Int) add(src Int) { target.updateInt(intAdd, i, src) }
func (i Int) sub(src Int) { target.updateInt(intSub, i, src) }

func (i Int) plus(other Int) Int {
	sum := copyInt(i)
	sum.add(other)
	return sum
}

// inBytes turns a count of elements into bytes, in place.
func inBytes(count Int) Int {
	target.updateInt(intShiftLeft, count, imm(byPrecision(2, 3)))
	return count
}

func at(base Int, offset int) Addr     { return Addr{base: base, offset: offset} }
func field(base Int, name string) Addr { return Addr{base: base, symbol: name} }
func (a Addr) indexed(index Int) Addr  { a.index = index; return a }
func (a Addr) plus(offset int) Addr    { a.offset += offset; return a }
func loadInt(from Addr) Int            { return target.loadInt(from) }
func storeInt(to Addr, src Int)        { target.storeInt(to, src) }

// Control flow.

func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

func (r relation) negated() relation {
	opposite, ok := map[relation]relation{lt: ge, le: gt, gt: le, ge: lt}[r]
	if !ok {
		panic("branch on an order, not on equality")
	}
	return opposite
}

func when(a Int, r relation, b Int, body func()) {
	skip := newLabel("skip")
	target.jumpIf(a, r.negated(), b, skip)
	body()
	target.label(skip)
}

func while(a Int, r relation, b Int, body func()) {
	when(a, r, b, func() {
		loop := newLabel("loop")
		target.label(loop)
		body()
		target.jumpIf(a, r, b, loop)
	})
}

// countDown runs body while n is at least step, taking step from it each time.
func countDown(n Int, step int, body func()) {
	while(n, ge, imm(step), func() {
		body()
		n.sub(imm(step))
	})
}

// Vectors. Operations return a new value; only a variable is changed, by assign and accumulate.

// num is a constant in the precision of the routine being translated.
func num[N int | float32 | float64](value N) Vec {
	return word(byPrecision(uint64(math.Float32bits(float32(value))), math.Float64bits(float64(value))))
}

func word(bits uint64) Vec { return Vec{bits: bits} }

func variable(initial Vec) Vec { return copyOn(target, initial) }

func copyOn(m machine, src Vec) Vec {
	dst := m.newVec()
	m.assign(dst, src)
	return dst
}

func variables(n int, initial Vec) []Vec {
	all := make([]Vec, n)
	for i := range all {
		all[i] = variable(initial)
	}
	return all
}

func assign(dst, src Vec) { target.assign(dst, src) }

// accumulate adds a·b to the variable sum, rounding once.
func accumulate(sum, a, b Vec) { target.accumulate(sum, a, b) }

// fma is a·b + c, rounded once.
func fma(a, b, c Vec) Vec { return target.fma(a, b, c) }

func add(a, b Vec) Vec { return target.binary(opAdd, a, b) }
func sub(a, b Vec) Vec { return target.binary(opSub, a, b) }
func mul(a, b Vec) Vec { return target.binary(opMul, a, b) }
func div(a, b Vec) Vec { return target.binary(opDiv, a, b) }
func sqrt(a Vec) Vec   { return target.unary(opSqrt, a) }
func floor(a Vec) Vec  { return target.unary(opFloor, a) }
func ceil(a Vec) Vec   { return target.unary(opCeil, a) }
func round(a Vec) Vec  { return target.unary(opRound, a) }
func trunc(a Vec) Vec  { return target.unary(opTrunc, a) }

// atLeast and atMost keep a NaN in x. With a NaN bound the result depends on the
// machine; see maximum.
func atLeast(x, bound Vec) Vec { return target.binary(opAtLeast, x, bound) }
func atMost(x, bound Vec) Vec  { return target.binary(opAtMost, x, bound) }

func and(a, b Vec) Vec               { return target.binary(opAnd, a, b) }
func or(a, b Vec) Vec                { return target.binary(opOr, a, b) }
func xor(a, b Vec) Vec               { return target.binary(opXor, a, b) }
func addWords(a, b Vec) Vec          { return target.binary(opAddWords, a, b) }
func subWords(a, b Vec) Vec          { return target.binary(opSubWords, a, b) }
func wordsToFloats(a Vec) Vec        { return target.unary(opWordsToFloats, a) }
func floatsToWords(a Vec) Vec        { return target.unary(opFloatsToWords, a) }
func shiftLeft(a Vec, bits int) Vec  { return target.shift(opShiftLeft, a, bits) }
func shiftRight(a Vec, bits int) Vec { return target.shift(opShiftRight, a, bits) }

func is(a Vec, r relation, b Vec) Mask { return target.compare(a, r, b) }
func choose(m Mask, yes, no Vec) Vec   { return target.choose(m, yes, no) }

// toExponent moves the low bits of each word to a float's exponent.
func toExponent(a Vec) Vec { return shiftLeft(a, fractionBits()) }

func fractionBits() int { return byPrecision(23, 52) }
func signBit() uint64   { return 1 << (8*laneBytes() - 1) }

func abs(x Vec) Vec      { return and(x, word(signBit()-1)) }
func minusAbs(x Vec) Vec { return or(x, word(signBit())) }
func negate(x Vec) Vec   { return xor(x, word(signBit())) }
func signOf(x Vec) Vec   { return and(x, word(signBit())) }

// maximum and minimum are NaN if either operand is.
func maximum(a, b Vec) Vec { return choose(is(b, eq, b), atLeast(a, b), b) }
func minimum(a, b Vec) Vec { return choose(is(b, eq, b), atMost(a, b), b) }

// polynomial takes its coefficients from the constant term up.
func polynomial(x Vec, coefficients ...float64) Vec {
	if len(coefficients) == 1 {
		return num(coefficients[0])
	}
	return fma(polynomial(x, coefficients[1:]...), x, num(coefficients[0]))
}

// fold combines a power of two of vectors pairwise.
func fold(vectors []Vec, combine func(a, b Vec) Vec) Vec {
	if half := len(vectors) / 2; half > 0 {
		return combine(fold(vectors[:half], combine), fold(vectors[half:], combine))
	}
	return vectors[0]
}

// acrossLanes combines all lanes of v, and leaves the result in each.
func acrossLanes(v Vec, combine func(a, b Vec) Vec) Vec {
	for distance := lanes() / 2; distance > 0; distance /= 2 {
		v = combine(v, target.swapLanes(v, distance))
	}
	return v
}

// transposeQuads transposes the 4×4 block that each group of four lanes forms
// across the four vectors.
func transposeQuads(v [4]Vec) [4]Vec {
	zip := target.binary
	low01, high01 := zip(opZipLow, v[0], v[1]), zip(opZipHigh, v[0], v[1])
	low23, high23 := zip(opZipLow, v[2], v[3]), zip(opZipHigh, v[2], v[3])
	return [4]Vec{
		zip(opZipPairsLow, low01, low23), zip(opZipPairsHigh, low01, low23),
		zip(opZipPairsLow, high01, high23), zip(opZipPairsHigh, high01, high23),
	}
}

// Memory.

func load(from Addr) Vec          { return target.load(from) }
func store(to Addr, src Vec)      { target.store(to, src) }
func broadcast(from Addr) Vec     { return target.broadcast(from) }
func storeFirst(to Addr, src Vec) { target.storeFirst(to, src) }
func prefetch(at Addr)            { target.prefetch(at) }

// loadAs and storeAs move a whole vector; there is no tail for them.
func loadAs(s storage, from Addr) Vec {
	if s == asLanes {
		return load(from)
	}
	return target.loadAs(s, from)
}

func storeAs(s storage, to Addr, src Vec) {
	if s == asLanes {
		store(to, src)
	} else {
		target.storeAs(s, to, src)
	}
}
