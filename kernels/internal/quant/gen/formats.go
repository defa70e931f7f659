package main

// A format says how to read a block. It mirrors its twin in package quant's format.go.
type format struct {
	name                 string
	bytes, groups, group int
	kind                 integerKind
	zero                 int // the integer that stands for 0
	hasMinimums          bool
	// scales stores those of all groups, and their minimums. It may use any register but the totals.
	scales func(r reader)
	// integers leaves those of a group in the registers of that name, 16 in each.
	integers func(r reader, row, group int)
}

var formats = []format{
	{
		name: "Q8_0", bytes: 34, groups: 1, group: 32, kind: signedBytes,
		scales: func(r reader) { r.float16(0, 0) },
		integers: func(r reader, row, _ int) {
			r.loadRow(integers, row, 2)
			r.loadRow(integers+1, row, 18)
		},
	},
	smallFormat("Q4_0", 4, 8), smallFormat("Q4_1", 4, 0),
	smallFormat("Q5_0", 5, 16), smallFormat("Q5_1", 5, 0),
	{
		name: "Q4_K", bytes: 144, groups: 8, group: 32, kind: nibbles, hasMinimums: true,
		scales: reader.sixBitScales,
		integers: func(r reader, row, group int) {
			for part := range 2 {
				r.nibbles(integers+vec(part), row, 16+group/2*32+16*part, group%2)
			}
		},
	},
	{
		name: "Q5_K", bytes: 176, groups: 8, group: 32, kind: upToSixBits, hasMinimums: true,
		scales: reader.sixBitScales,
		integers: func(r reader, row, group int) {
			for part := range 2 {
				r.nibbles(integers+vec(part), row, 48+group/2*32+16*part, group%2)
				r.addTopBits(integers+vec(part), row, 16+16*part, group, 1)
			}
		},
	},
	{
		name: "Q6_K", bytes: 210, groups: 16, group: 16, kind: upToSixBits, zero: 32,
		scales: func(r reader) {
			r.loadWords(192)
			r.loadFloat16s(raw, 208)
			for word := range 4 {
				r.storeMultiples(vec(word), scaleStep*4*word)
			}
		},
		integers: func(r reader, row, group int) {
			half, i := group/8, group%8
			r.nibbles(integers, row, 64*half+i%4*16, i/4)
			r.addTopBits(integers, row, 128+32*half+i%2*16, i/2*2, 2)
		},
	},
}

// smallFormat is a scale, a minimum if there is no zero, any fifth bits, and 16 bytes of nibbles.
func smallFormat(name string, bits, zero int) format {
	f := format{name: name, bytes: 2 + 4*bits, groups: 1, group: 32, zero: zero}
	if f.hasMinimums = zero == 0; f.hasMinimums {
		f.bytes += 2
	}
	if bits > 4 {
		f.kind = upToSixBits
	}
	f.scales = func(r reader) {
		if r.float16(0, 0); f.hasMinimums {
			r.float16(2, minimumAt)
		}
	}
	f.integers = func(r reader, row, _ int) {
		r.loadRow(raw, row, f.bytes-16)
		r.field(integers, raw, 0, 4, 0)
		if r.field(integers+1, raw, 4, 4, 0); bits > 4 {
			r.addFifthBits(row, f.bytes-20)
		}
	}
	return f
}

// A reader has the steps that formats share.
type reader struct{ machine }

func (r reader) float16(offset, to int) {
	r.loadFloat16s(raw, offset)
	r.storeScales(raw, to)
}

// field moves width bits of each byte from one position to another, and clears the rest.
func (r reader) field(to, from vec, position, width, newPosition int) {
	switch {
	case position > newPosition:
		r.shift(right, to, from, position-newPosition)
		from = to
	case position < newPosition:
		r.shift(left, to, from, newPosition-position)
		from = to
	}
	r.apply(and, to, from, r.constant((1<<width-1)<<newPosition*0x01010101))
}

// nibbles loads the low halves of 16 bytes for half 0, and the high ones for 1.
func (r reader) nibbles(to vec, row, offset, half int) {
	r.loadRow(to, row, offset)
	r.field(to, to, 4*half, 4, 0)
}

// addTopBits puts a field of 16 bytes above the nibbles in to.
func (r reader) addTopBits(to vec, row, offset, position, width int) {
	r.loadRow(raw, row, offset)
	r.field(raw, raw, position, width, 4)
	r.apply(or, to, to, raw)
}

// addFifthBits spreads 32 bits over the integers.
func (r reader) addFifthBits(row, offset int) {
	r.loadRow(raw, row, offset)
	for part := range vec(2) {
		first, second := uint32(2*part)*0x01010101, uint32(2*part+1)*0x01010101
		r.apply(pickBytes, spare, raw, r.constant(first, first, second, second))
		r.apply(testBytes, spare, spare, r.constant(0x08040201, 0x80402010))
		r.field(spare, spare, 4, 1, 4)
		r.apply(or, integers+part, integers+part, spare)
	}
}

// loadWords gives each of four words a register, from the first on, with a lane for each row.
func (r reader) loadWords(offset int) {
	const zipped = tokens // and the next three
	for row := range 4 {
		r.loadRow(vec(row), row, offset)
	}
	for pair := range vec(2) {
		r.apply(zipLow, zipped+pair, 2*pair, 2*pair+1)
		r.apply(zipHigh, zipped+2+pair, 2*pair, 2*pair+1)
	}
	for pair := range vec(2) {
		r.apply(zipLowPairs, 2*pair, zipped+2*pair, zipped+2*pair+1)
		r.apply(zipHighPairs, 2*pair+1, zipped+2*pair, zipped+2*pair+1)
	}
}

// storeMultiples stores raw times each int8 of a word, for four groups.
func (r reader) storeMultiples(word vec, offset int) {
	for i := range 4 {
		r.shift(left, spare, word, 24-8*i)
		r.shift(rightSigned, spare, spare, 24)
		r.toFloat(spare)
		r.apply(multiplyFloats, spare, spare, raw)
		r.storeScales(spare, offset+scaleStep*i)
	}
}

func (r reader) sixBitScales() {
	const sixBits, shared vec = 0, 3
	r.loadWords(0)
	for i, offset := range []int{0, minimumAt} {
		word := vec(1 + i)
		if r.loadFloat16s(raw, 2*i); offset == minimumAt {
			r.apply(xor, raw, raw, r.constant(1<<31))
		}
		r.field(sixBits, word, 0, 6, 0)
		r.storeMultiples(sixBits, offset)
		r.field(sixBits, shared, 4*i, 4, 0)
		r.field(word, word, 6, 2, 4)
		r.apply(or, sixBits, sixBits, word)
		r.storeMultiples(sixBits, offset+4*scaleStep)
	}
}
