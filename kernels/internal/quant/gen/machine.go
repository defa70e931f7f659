package main

import (
	"cmp"
	"maps"
	"slices"
)

// A vec is a vector register.
type vec int

// The registers that formats.go and blocks.go use. The first four hold integer sums.
const (
	total, minimumTotal vec = 4, 5
	tokens              vec = 6 // and the next
	integers            vec = 8 // and the next
	raw, spare          vec = 10, 11
	firstConstant       vec = 12
)

// A machine reads blocks of several rows at once: four for each 128 bits of its vectors. A vector
// holds either 16 bytes of one of those four, or a 32-bit lane for each of them.
//
// Offsets count bytes from where the machine stands in the rows, the token or the scales.
type machine interface {
	// eachPass writes a routine that runs body for each few rows of a strip.
	eachPass(name string, body func())
	// eachBlock runs body for each so many groups, and eachSixteen for each 16 values of a group.
	eachBlock(groups int, body func())
	eachSixteen(body func())
	advance(by steps)

	loadRow(to vec, row, offset int)
	// loadFloat16s gives a lane for each row.
	loadFloat16s(to vec, offset int)
	// loadToken repeats 16 of the token's integers, and loadSummary one word.
	loadToken(to vec, offset int)
	loadSummary(to vec, offset int)
	loadScales(to vec, offset int)
	storeScales(v vec, offset int)
	// startDot loads the bias, and makes the scales working memory that each pass uses again.
	startDot(bias vec)
	storeOut(v vec)
	// startUnpacking puts the unpacked integers in the token's place, for storeRow.
	startUnpacking()
	storeRow(v vec, row, offset int)

	// constant repeats words. It can only be the last operand of apply.
	constant(words ...uint32) vec
	apply(op operation, to, a, b vec)
	shift(op operation, to, from vec, bits int)
	toFloat(v vec)

	// multiply adds products of the registers integers and tokens, one or two of each, to the lanes
	// of sum, or sets those if fresh. It returns what it has added to each integer first.
	multiply(sum vec, parts int, kind integerKind, fresh bool) (added int)
	// fold adds up the lanes of each of the four sums, and leaves them in the first.
	fold(kind integerKind)
}

type steps struct{ rows, token, summaries, scales int }

// An operation works on 32-bit lanes, unless it says otherwise.
type operation int

const (
	and operation = iota
	or
	xor
	subtract
	addFloats
	multiplyFloats
	addProduct // to += a·b
	zipLow     // the first two lanes of a and b, in turns
	zipHigh
	zipLowPairs
	zipHighPairs
	pickBytes // those of a that b numbers
	testBytes // all ones where a has the one bit that b has
	left
	right
	rightSigned
)

type integerKind int

const (
	nibbles integerKind = iota
	upToSixBits
	signedBytes
	unsignedBytes
)

// A constantPool keeps a routine's most used constants in registers.
type constantPool struct {
	uses   map[[4]uint32]int
	ranked [][4]uint32
}

// survey runs body without output, to learn its constants.
func (p *constantPool) survey(l *listing, body func()) {
	p.uses, p.ranked = map[[4]uint32]int{}, nil
	l.muted = true
	body()
	l.muted = false
	p.ranked = slices.SortedFunc(maps.Keys(p.uses), func(a, b [4]uint32) int {
		return cmp.Or(p.uses[b]-p.uses[a], slices.Compare(a[:], b[:]))
	})
}

func (p *constantPool) constant(words ...uint32) vec {
	value := [4]uint32(slices.Repeat(words, 4))
	p.uses[value]++
	return firstConstant + vec(max(slices.Index(p.ranked, value), 0))
}
