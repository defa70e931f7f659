package quant

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// The checksums are those of what Python's gguf package gives for the same input.
var (
	decodedChecksums = map[prim.Encoding]uint32{
		prim.Q8_0: 0x849f6760,
		prim.Q4_0: 0x321c1482,
		prim.Q4_1: 0x03e89dea,
		prim.Q5_0: 0x58046d73,
		prim.Q5_1: 0x551bd5dd,
		prim.Q4_K: 0x51fd504f,
		prim.Q5_K: 0xb0d78dd9,
		prim.Q6_K: 0xa7034615,
	}
	encodedChecksums = map[prim.Encoding]uint32{
		prim.Q8_0: 0xa554e2f0,
		prim.Q4_0: 0x392ea985,
	}
)

const checkedValues = 4096

func scrambled(i int) uint32 { return uint32(i) * uint32(i) * 2654435761 >> 16 }

func TestDecodingMatchesGGUF(t *testing.T) {
	for encoding, want := range decodedChecksums {
		m := Matrix{make([]byte, encoding.RowBytes(checkedValues)), 1, checkedValues, encoding}
		for i := range m.Data {
			m.Data[i] = byte(scrambled(i))
		}
		for block := range slices.Chunk(m.Data, encoding.RowBytes(encoding.Block())) {
			for _, at := range float16sAt[encoding] {
				block[at+1] &^= 0x40 // which keeps it finite
			}
		}
		values := make([]float32, checkedValues)
		m.Decode(values)
		for i, value := range values {
			if value == 0 {
				values[i] = 0 // without its sign
			}
		}
		bytes, err := binary.Append(nil, binary.LittleEndian, values)
		if got := crc32.ChecksumIEEE(bytes); err != nil || got != want {
			t.Errorf("%v has the checksum %#x, not %#x: %v", encoding, got, want, err)
		}
	}
}

func TestEncodingMatchesGGUF(t *testing.T) {
	values := make([]float32, checkedValues) // quarters, so that many lie half way
	for i := 32; i < len(values); i++ {
		values[i] = (float32(scrambled(i)%1017) - 508) / 4
	}
	for encoding, want := range encodedChecksums {
		blocks := make([]byte, encoding.RowBytes(checkedValues))
		err := EncodeRow(blocks, values, encoding)
		if got := crc32.ChecksumIEEE(blocks); err != nil || got != want {
			t.Errorf("%v has the checksum %#x, not %#x: %v", encoding, got, want, err)
		}
	}
}
