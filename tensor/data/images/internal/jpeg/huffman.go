package jpeg

// A huffmanTable finds a code from the next 16 bits. Codes are given out in order of length,
// so those of up to n bits are all below limit[n].
type huffmanTable struct {
	short   [256]struct{ length, symbol uint8 } // by the next 8 bits, for codes that fit in them
	limit   [17]int
	offset  [17]int // from a code of each length to its index in symbols
	symbols []byte
}

func (d *decoder) readHuffmanTables(body []byte) error {
	for len(body) > 0 {
		class, index := nibbles(body[0])
		if len(body) < 17 || class > 1 || index > 3 {
			return damaged("Huffman table")
		}
		t, code, total := &huffmanTable{symbols: body[17:]}, 0, 0
		for length := 1; length <= 16; length++ {
			count := int(body[length])
			t.offset[length] = total - code
			code, total = code+count, total+count
			if code > 1<<length || total > len(t.symbols) {
				return damaged("Huffman table")
			}
			t.limit[length] = code << (16 - length)
			code *= 2
		}
		for i := range t.short {
			if length, symbol := t.search(i << 8); length <= 8 {
				t.short[i].length, t.short[i].symbol = length, symbol
			}
		}
		d.huffman[class][index], body = t, body[17+total:]
	}
	return nil
}

// search gives a length of zero if the bits start no code.
func (t *huffmanTable) search(next16 int) (length, symbol uint8) {
	for length = 1; length <= 16; length++ {
		if next16 < t.limit[length] {
			return length, t.symbols[next16>>(16-length)+t.offset[length]]
		}
	}
	return 0, 0
}

// A bitReader reads a scan's data up to the next marker, and zeros after that.
type bitReader struct {
	rest    []byte
	buffer  uint64 // the next bit is the highest
	count   int    // bits in buffer
	padding int    // bits that were made up
	invalid bool
}

func (r *bitReader) failed() bool { return r.invalid || r.padding > r.count }

func (r *bitReader) fill() {
	for ; r.count <= 56; r.count += 8 {
		switch {
		case len(r.rest) > 0 && r.rest[0] != 0xff:
			r.buffer |= uint64(r.rest[0]) << (56 - r.count)
			r.rest = r.rest[1:]
		case len(r.rest) > 1 && r.rest[1] == 0: // an escaped 0xff
			r.buffer |= 0xff << (56 - r.count)
			r.rest = r.rest[2:]
		default:
			r.padding += 8
		}
	}
}

func (r *bitReader) bits(n int) int {
	if r.count < n {
		r.fill()
	}
	value := r.buffer >> uint(64-n)
	r.buffer, r.count = r.buffer<<uint(n), r.count-n
	return int(value)
}

// signed reads an n-bit number whose lower half of values stands for the negative ones.
func (r *bitReader) signed(n int) int16 {
	value := r.bits(n)
	if value < 1<<n>>1 {
		value -= 1<<n - 1
	}
	return int16(value)
}

func (r *bitReader) symbol(t *huffmanTable) uint8 {
	if r.count < 16 {
		r.fill()
	}
	code := t.short[r.buffer>>56]
	if code.length == 0 {
		code.length, code.symbol = t.search(int(r.buffer >> 48))
		r.invalid = r.invalid || code.length == 0
	}
	r.buffer, r.count = r.buffer<<code.length, r.count-int(code.length)
	return code.symbol
}
