//go:build unix

package quant

import (
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// A mapped file may start and end with its weights, so a read beside them would crash.
func TestProductsReadOnlyTheirWeights(t *testing.T) {
	page := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 6*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	readable := pages[page : 5*page]
	if err := unix.Mprotect(readable, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	eachPath(t, func(t *testing.T, r *routines, random *rand.Rand) {
		for encoding := range float16sAt {
			m := randomMatrix(random, encoding, 2*stripRows, encoding.Block())
			for _, room := range [][]byte{readable[:len(m.Data)], readable[len(readable)-len(m.Data):]} {
				copy(room, m.Data)
				weight := Matrix{room, m.Rows, m.Cols, encoding}
				for _, tokens := range []int{1, fewTokens + 1} {
					expectProduct(t, Linear{X: exactTokens(random, tokens, m.Cols, 127), Weight: weight}, r)
				}
			}
		}
	})
}
