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
	for rank := 0; rank < len(words); {
		end := len(words)
		if leading < differing {
			rank, end = writeUpToTie(out, outStep, words, rank)
			l.breakTie(s, words[rank:end])
		}
		for ; rank < end; rank++ {
			*element[int64](out, rank*outStep) = int64(uint32(words[rank]))
		}
	}
}

//go:noinline
func (l lane[T]) readKeys(keys []uint64) (low, high uint64) {
	low = math.MaxUint64
	first, step, flip := l.first, l.step, l.flip
	for i := range keys {
		key := keyOf(*element[T](first, i*step)) ^ flip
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
	take := func(word uint64) uint32 {
		place := &next[word>>shift%digits]
		*place++
		return *place - 1
	}
	// A load may wait for the addresses of all earlier stores, so four words find their places first.
	for ; len(src) >= 4; src = src[4:] {
		a, b, c, d := src[0], src[1], src[2], src[3]
		i, j, k, l := take(a), take(b), take(c), take(d)
		dst[i], dst[j], dst[k], dst[l] = a, b, c, d
	}
	for _, word := range src {
		dst[take(word)] = word
	}
}

// writeUpToTie writes the positions from a rank on, up to the first run of several words with equal
// leading bits. It returns that run, or else the last word.
//
//go:noinline
func writeUpToTie(out unsafe.Pointer, outStep int, words []uint64, rank int) (start, end int) {
	word := words[rank]
	for _, next := range words[rank+1:] {
		if (word^next)>>32 == 0 {
			break
		}
		*element[int64](out, rank*outStep) = int64(uint32(word))
		word, rank = next, rank+1
	}
	for end = rank + 1; end < len(words) && (word^words[end])>>32 == 0; {
		end++
	}
	return rank, end
}

// breakTie sorts a run of words by their whole keys, and leaves only their positions.
func (l lane[T]) breakTie(s *sorter, words []uint64) {
	if len(words) == 2 { // as most ties are
		a, b := uint64(uint32(words[0])), uint64(uint32(words[1]))
		swap := (a ^ b) & -uint64(oneIf(l.key(int(a)) > l.key(int(b))))
		words[0], words[1] = a^swap, b^swap
		return
	}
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
