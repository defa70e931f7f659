package simd

import (
	"math/bits"
	"unsafe"
)

// RandomWords sets dst[i] to word i%4 of block number block+i/4 of Philox4x32-10. The key
// is the two halves of key, low word first; the counter is the two halves of the block
// number, then two zeros.
func RandomWords(dst []uint32, key, block uint64) {
	var s philoxState
	for round := range s.keys {
		s.keys[round] = [2]uint32{
			uint32(key) + uint32(round)*0x9e3779b9, uint32(key>>32) + uint32(round)*0xbb67ae85,
		}
	}
	batch := 8 * Lanes()
	for len(dst) > 0 {
		s.seek(block)
		beforeCarry := 4 * (1<<32 - block%(1<<32))
		n := int(min(uint64(len(dst)), beforeCarry))
		if n >= batch {
			n -= n % batch
			philox(dst[:n], &s)
		} else {
			var spare [8 * len(s.low)]uint32
			philox(spare[:batch], &s)
			copy(dst, spare[:n])
		}
		dst, block = dst[n:], block+uint64(n/4)
	}
}

// RandomUniform sets dst[i] = (word i >> 8)·2⁻²⁴, in [0, 1), from the words of RandomWords.
func RandomUniform(dst []float32, key, block uint64) {
	words := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))
	RandomWords(words, key, block)
	toUniform(dst, words)
}

type philoxState struct {
	low  [16]uint32 // of each lane's first block number
	high uint32
	keys [10][2]uint32
}

// seek deals blocks to lanes so that transposing each group of four lanes puts
// their words in order.
func (s *philoxState) seek(block uint64) {
	s.high = uint32(block >> 32)
	for lane := range Lanes() {
		s.low[lane] = uint32(block) + uint32(lane%4*Lanes()/4+lane/4)
	}
}

func philoxGo(dst []uint32, s *philoxState) {
	for i := 0; i < len(dst); i += 4 {
		c0, c1, c2, c3 := s.low[0]+uint32(i/4), s.high, uint32(0), uint32(0)
		for _, key := range &s.keys {
			high0, low0 := bits.Mul32(c0, 0xd2511f53)
			high2, low2 := bits.Mul32(c2, 0xcd9e8d57)
			c0, c1, c2, c3 = high2^c1^key[0], low2, high0^c3^key[1], low0
		}
		dst[i], dst[i+1], dst[i+2], dst[i+3] = c0, c1, c2, c3
	}
}

func toUniformGo(dst []float32, words []uint32) {
	for i := range dst {
		dst[i] = float32(words[i]>>8) * 0x1p-24
	}
}

func belowGo(dst, x []float32, limit, value float32) {
	for i := range dst {
		if x[i] < limit {
			dst[i] = value
		} else {
			dst[i] = 0
		}
	}
}
