package simd

import (
	"math"
	"slices"
	"testing"
)

func TestPhiloxKnownAnswer(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		got := make([]uint32, 4)
		RandomWords(got, 0, 0)
		if want := []uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}; !slices.Equal(got, want) { // Random123's first vector
			t.Errorf("got %x, want %x", got, want)
		}
	})
}

func philoxBlock(key, block uint64) [4]uint32 {
	c, k0, k1 := [4]uint32{uint32(block), uint32(block >> 32)}, uint32(key), uint32(key>>32)
	for range 10 {
		p0, p2 := uint64(c[0])*0xd2511f53, uint64(c[2])*0xcd9e8d57
		c = [4]uint32{uint32(p2>>32) ^ c[1] ^ k0, uint32(p2), uint32(p0>>32) ^ c[3] ^ k1, uint32(p0)}
		k0, k1 = k0+0x9e3779b9, k1+0xbb67ae85
	}
	return c
}

func TestRandomUniformFollowsBlocks(t *testing.T) {
	const key = 0xfedcba9876543210
	onEachPath(t, func(t *testing.T) {
		for _, block := range []uint64{0, 77, 1<<32 - 1, 5<<32 - 37, math.MaxUint64 - 40} {
			for _, n := range []int{0, 1, 5, 64, 128, 129, 515} {
				got := fenced(t, make([]float32, n))
				RandomUniform(got, key, block)
				for i := range got {
					if want := float32(philoxBlock(key, block+uint64(i/4))[i%4]>>8) / (1 << 24); got[i] != want {
						t.Fatalf("element %d of %d from block %d = %g, want %g",
							i, n, block, got[i], want)
					}
				}
			}
		}
	})
}
