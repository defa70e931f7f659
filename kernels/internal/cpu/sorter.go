package cpu

import (
	"math/bits"

	"github.com/strut/strut/kernels/internal/parallel"
)

// An entry is an element on its way through a sort.
type entry struct {
	key      uint64
	position int
}

const (
	// mostInserted is the longest run that is sorted by insertion.
	mostInserted = 24
	// digitBits bounds the buckets of one pass, whose counters must stay in the nearest cache.
	digitBits = 11
	// mostCounters is enough for passes within passes, since each uses up its bits of the key.
	mostCounters = (64/digitBits + 2) << digitBits
)

// A sorter is the working memory of a radix sort that starts from the highest digit. It takes
// time in proportion to the entries, whatever their order.
type sorter struct {
	entries, spare []entry
	counters       []int
	borrowed       [2]*parallel.Scratch
}

func borrowSorter(n int) (s sorter) {
	s.borrowed[0], s.entries = borrow[entry](2 * n)
	s.borrowed[1], s.counters = borrow[int](mostCounters)
	s.entries, s.spare = s.entries[:n], s.entries[n:]
	return s
}

func (s *sorter) giveBack() {
	s.borrowed[0].Return()
	s.borrowed[1].Return()
}

// sort puts in entries[from:to] what a stable sort would, and leaves the rest undefined.
func (s *sorter) sort(entries []entry, from, to int) {
	if len(entries) <= mostInserted {
		insert(entries, entries)
		return
	}
	sortByBuckets(entries, s.spare[:len(entries)], s.counters, from, to)
}

// sortByBuckets deals the entries into about as many buckets, which divide the range of their
// keys evenly. Only the buckets that hold wanted ranks are then sorted.
func sortByBuckets(entries, spare []entry, counters []int, from, to int) {
	low, high := keyRange(entries)
	if low == high {
		return
	}
	shift := max(bits.Len64(high-low)-min(bits.Len(uint(len(entries))), digitBits), 0)
	ends := counters[:(high-low)>>shift+1]
	deal(spare, entries, ends, low, uint(shift))

	start, inserted := 0, 0 // small buckets wait, to be inserted as one nearly sorted run
	for _, end := range ends {
		switch {
		case end <= from:
			inserted = end
		case end-start > mostInserted:
			insert(entries[inserted:start], spare[inserted:start])
			sortByBuckets(spare[start:end], entries[start:end], counters[len(ends):], from-start, to-start)
			copy(entries[start:end], spare[start:end])
			inserted = end
		}
		if start = end; start >= to {
			break
		}
	}
	insert(entries[inserted:start], spare[inserted:start])
}

func keyRange(entries []entry) (low, high uint64) {
	low = entries[0].key
	for _, e := range entries {
		low, high = min(low, e.key), max(high, e.key)
	}
	return low, high
}

// deal copies src to dst in the order of the buckets, and notes where each ends.
func deal(dst, src []entry, ends []int, low uint64, shift uint) {
	clear(ends)
	shift &= 63 // which spares the processor a check
	for _, e := range src {
		ends[(e.key-low)>>shift]++
	}
	total := 0
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	for _, e := range src {
		next := &ends[(e.key-low)>>shift]
		dst[*next] = e
		*next++
	}
}

// insert sorts src into dst, which may be src.
func insert(dst, src []entry) {
	for i, e := range src {
		for ; i > 0 && dst[i-1].key > e.key; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}
