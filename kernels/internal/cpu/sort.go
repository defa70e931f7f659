package cpu

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

func (c backend) ArgSort(dst, src prim.View, dim int, order prim.Order, skip int) {
	c.alongLanes(dst, src, func(l laneLoops, src prim.View) {
		l.argSort(atLeastVector(dst), atLeastVector(src), dim, order, skip)
	})
}

// keyOf returns a number that orders as v does, with NaN last and the two zeros equal.
func keyOf[T number](v T) uint64 {
	const top = 1 << 63
	switch isFloat := T(1)/2 != 0; {
	case !isFloat:
		return uint64(int64(v)) ^ top
	case unsafe.Sizeof(v) == 4 && v == v:
		word := math.Float32bits(float32(v) + 0)
		return uint64(word ^ (uint32(int32(word)>>31) | 1<<31))
	case v == v:
		word := math.Float64bits(float64(v) + 0)
		return word ^ (uint64(int64(word)>>63) | top)
	}
	return math.MaxUint64
}

// A lane is the values to sort.
type lane[T number] struct {
	first        unsafe.Pointer
	length, step int
	flip         uint64 // all ones reverse the order of the keys
}

func (laneLoopsFor[T, Wide]) argSort(dst, src prim.View, dim int, order prim.Order, skip int) {
	g, length, wanted := lanes(dim, dst.Layout, src.Layout), src.Shape[dim], skip+dst.Shape[dim]
	l := lane[T]{length: length, step: src.Strides[dim]}
	if order == prim.Descending {
		l.flip = math.MaxUint64
	}
	room := length
	if candidates := 2*wanted + 16; 4*candidates <= length {
		room = candidates
	}
	g.eachRow(2*length, 1, func(at offsets, n int) {
		s, l := borrowSorter(room), l
		defer s.giveBack()
		for i := range n {
			l.first = address(src, at[1]+i*g.step(1))
			out, step := address(dst, at[0]+i*g.step(0)), dst.Strides[dim]
			if dst.Shape[dim] == length && l.isLong() {
				l.sortLong(&s, out, step)
				continue
			}
			for rank, e := range l.ranked(&s, skip, wanted) {
				*element[int64](out, rank*step) = int64(e.position)
			}
		}
	})
}

// ranked returns the entries of ranks [from, to). If the sorter has no room for the whole lane,
// it keeps the best so far, and admits only the values that beat the last of those.
func (l lane[T]) ranked(s *sorter, from, to int) []entry {
	entries := s.entries
	l.read(entries)
	if len(entries) == l.length {
		s.sort(entries, from, to)
		return entries[from:to]
	}
	s.sort(entries, 0, to)
	for next := len(entries); next < l.length; {
		count, bar := to, *element[T](l.first, entries[to-1].position*l.step)
		for ; count < len(entries); count, next = count+1, next+1 {
			if next = l.nextBeating(bar, next); next == l.length {
				break
			}
			entries[count] = entry{l.key(next), next}
		}
		s.sort(entries[:count], 0, to)
	}
	return entries[from:to]
}

func (l lane[T]) read(entries []entry) {
	for i := range entries {
		entries[i] = entry{keyOf(*element[T](l.first, i*l.step)) ^ l.flip, i}
	}
}

// nextBeating returns the first position from i on whose value may come before bar, or the length.
func (l lane[T]) nextBeating(bar T, i int) int {
	first, length, step := l.first, l.length, l.step
	if l.flip == 0 {
		for i < length && *element[T](first, i*step) >= bar {
			i++
		}
		return i
	}
	for i < length && *element[T](first, i*step) <= bar {
		i++
	}
	return i
}

func (c backend) SearchSorted(dst, sorted, values prim.View, side prim.Side) {
	c.alongLanes(dst, sorted, func(_ laneLoops, sorted prim.View) {
		c.alongLanes(dst, values, func(l laneLoops, values prim.View) {
			l.searchSorted(dst, sorted, values, side)
		})
	})
}

func (laneLoopsFor[T, Wide]) searchSorted(dst, sorted, values prim.View, side prim.Side) {
	last := len(dst.Shape) - 1
	length, stride := sorted.Shape[last], sorted.Strides[last]
	g := newGrid(dst.Layout, values.Layout, pinned(sorted, dst.Shape, last))
	orEqual := uint64(oneIf(side == prim.After))
	g.eachRow(16, 1, func(at offsets, n int) {
		var keys [searchedTogether]uint64
		var counts [searchedTogether]int
		for done := 0; done < n; done += searchedTogether {
			some := keys[:min(searchedTogether, n-done)]
			for i := range some {
				some[i] = keyOf(*(*T)(address(values, at[1]+(done+i)*g.step(1))))
			}
			lines := sheet{address(sorted, at[2]+done*g.step(2)), g.step(2), stride}
			countBefore[T](counts[:len(some)], some, lines, length, orEqual)
			for i, count := range counts[:len(some)] {
				*(*int64)(address(dst, at[0]+(done+i)*g.step(0))) = int64(count)
			}
		}
	})
}

// searchedTogether is how many searches take their steps in turn, so that none waits for its last.
const searchedTogether = 16

// countBefore counts, for each key, the values in its row of sorted that are below it, or also
// equal if orEqual is one. It bisects by arithmetic, since a branch would often be mispredicted.
func countBefore[T number](counts []int, keys []uint64, sorted sheet, n int, orEqual uint64) {
	clear(counts)
	for ; n > 0; n /= 2 {
		for i, key := range keys {
			middle := *element[T](sorted.first, i*sorted.rowStep+(counts[i]+n/2)*sorted.step)
			_, before := bits.Sub64(keyOf(middle), key, orEqual)
			counts[i] += (n - n/2) & -int(before)
		}
	}
}
