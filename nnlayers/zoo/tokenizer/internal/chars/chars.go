// Package chars classifies characters as Hugging Face's tokenizers library does. The parts of that
// library follow different versions of Unicode, none of them Go's, so record.py takes the tables from it.
package chars

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

//go:embed tables.txt
var recorded string

var tables = sync.OnceValue(func() map[string][]rune {
	all := map[string][]rune{}
	for block := range strings.SplitSeq(recorded, "\n\n") {
		fields := strings.Fields(strings.ReplaceAll(block, "-", " "))
		codes := make([]rune, len(fields)-1)
		for i, field := range fields[1:] {
			code, _ := strconv.ParseInt(field, 16, 32)
			codes[i] = rune(code)
		}
		all[fields[0]] = codes
	}
	return all
})

// Ranges returns the first and last character of each range in a table, or nil for an unknown name.
func Ranges(name string) []rune { return tables()[name] }

// A Set is a set of characters.
type Set struct {
	ascii  [utf8.RuneSelf]bool
	ranges []rune
}

// NewSet takes the first and last character of each range, in order.
func NewSet(ranges []rune) *Set {
	s := &Set{ranges: ranges}
	for r := range s.ascii {
		s.ascii[r] = s.search(rune(r))
	}
	return s
}

// Named returns the set in a table.
func Named(name string) *Set { return NewSet(Ranges(name)) }

// Has reports whether r is in the set.
func (s *Set) Has(r rune) bool {
	if r < utf8.RuneSelf {
		return s.ascii[r]
	}
	return s.search(r)
}

func (s *Set) search(r rune) bool {
	i, isBound := slices.BinarySearch(s.ranges, r)
	return isBound || i%2 == 1
}

var lower = sync.OnceValue(func() map[rune]rune {
	pairs := map[rune]rune{}
	for pair := range slices.Chunk(Ranges("lower"), 2) {
		pairs[pair[0]] = pair[1]
	}
	return pairs
})

// Lower returns the first character of r in lower case. Only İ has a second.
func Lower(r rune) rune {
	if small, ok := lower()[r]; ok {
		return small
	}
	return r
}
