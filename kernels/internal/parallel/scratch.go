package parallel

import (
	"math/bits"
	"sync"
)

// Scratch is borrowed working memory.
type Scratch struct {
	// Data starts on a cache line and holds whatever its last user left.
	Data []float32
}

// scratchPools[i] holds buffers of 2^i elements. Go aligns a block whose size is a power of two to
// that size, up to a page.
var scratchPools [bits.UintSize]sync.Pool

// Borrow returns n elements of scratch memory. It is safe from any goroutine.
func Borrow(n int) *Scratch {
	class := bits.Len(uint(max(n, 16) - 1))
	s, ok := scratchPools[class].Get().(*Scratch)
	if !ok {
		s = &Scratch{Data: make([]float32, 1<<class)}
	}
	s.Data = s.Data[:n]
	return s
}

// Return gives the memory back; s must not be used again. Memory that is never returned is
// collected as usual.
func (s *Scratch) Return() {
	scratchPools[bits.Len(uint(cap(s.Data)-1))].Put(s)
}
