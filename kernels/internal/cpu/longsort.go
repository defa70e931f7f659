package cpu

import (
	"math"
	"math/bits"
	"unsafe"
)

// A lane from shortestLong on is sorted by the leading bits of its keys first, lowest digit first.
// That moves half as much memory as the sorter and has no branch to mispredict.
const shortestLong = 2 << digitBits

func (l lane[T]) isLong() bool {
	return l.length >= shortestLong && uint64(l.length) <= math.MaxUint32
}

func (l lane[T]) key(i int) uint64 { return keyOf(*element[T](l.first, i*l.step)) ^ l.flip }

// sortLong writes all positions in order. A word holds the leading bits of a key above a position.
func (l lane[T]) sortLong(s *sorter, out unsafe.Pointer, outStep int) {
	scratch, words := borrow[uint64](2 * l.length)
	defer scratch.Return()
	words, spare := words[:l.length], words[l.length:]
	low, high := l.readKeys(words)
	differing, leading := bits.Len64(high-low), 2*digitBits
	if l.length > 1<<(leading-3) { // too many keys would share so few bits
		leading = 32
	}
	leading = min(leading, differing)
	var counts digitCounts
	counts.pack(words, low, uint(differing-leading))
	for digit := 0; digit*digitBits < leading; digit++ {
		dealWords(spare, words, &counts[digit], uint(32+digit*digitBits))
		words, spare = spare, words
	}
	for start := 0; leading < differing && start < len(words); {
		var end int
		start, end = nextTie(words, start)
		l.breakTie(s, words[start:end])
		start = end
	}
	for rank, word := range words {
		*element[int64](out, rank*outStep) = int64(uint32(word))
	}
}

func (l lane[T]) readKeys(keys []uint64) (low, high uint64) {
	low = math.MaxUint64
	for i := range keys {
		key := keyOf(*element[T](l.first, i*l.step)) ^ l.flip
		keys[i], low, high = key, min(low, key), max(high, key)
	}
	return low, high
}

const digits = 1 << digitBits

// digitCounts tells how often each value occurs in each of the three digits of 32 bits.
type digitCounts [3][digits]uint32

// pack turns keys into words, and counts their digits.
//
//go:noinline
func (c *digitCounts) pack(keys []uint64, low uint64, shift uint) {
	for i, key := range keys {
		leading := (key - low) >> (shift & 63)
		keys[i] = leading<<32 | uint64(i)
		c[0][leading%digits]++
		c[1][leading>>digitBits%digits]++
		if top := leading >> (2 * digitBits); top != 0 { // or each step would wait for the same counter
			c[2][top%digits]++
		}
	}
	c[2][0] = uint32(len(keys))
	for _, count := range c[2][1:] {
		c[2][0] -= count
	}
}

// dealWords copies src to dst in the order of one digit, whose counts it uses up.
//
//go:noinline
func dealWords(dst, src []uint64, next *[digits]uint32, shift uint) {
	shift &= 63
	total := uint32(0)
	for digit, count := range next {
		next[digit], total = total, total+count
	}
	for _, word := range src {
		place := &next[word>>shift%digits]
		dst[*place] = word
		*place++
	}
}

// nextTie returns the first run of several words with equal leading bits from start on, or an
// empty one at the end.
func nextTie(words []uint64, start int) (_, end int) {
	for ; start+1 < len(words); start++ {
		if leading := words[start] >> 32; words[start+1]>>32 == leading {
			for end = start + 2; end < len(words) && words[end]>>32 == leading; {
				end++
			}
			return start, end
		}
	}
	return len(words), len(words)
}

// breakTie sorts a run of words by their whole keys, and leaves only their positions.
func (l lane[T]) breakTie(s *sorter, words []uint64) {
	entries := s.entries[:len(words)]
	for i, word := range words {
		position := int(uint32(word))
		entries[i] = entry{l.key(position), position}
	}
	s.sort(entries, 0, len(entries))
	for i, e := range entries {
		words[i] = uint64(e.position)
	}
}
