package quant

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// codingGrain is the values that one core encodes or decodes at a time.
const codingGrain = 1 << 14

// Decode writes the values of m to dst.
func (m Matrix) Decode(dst []float32) {
	parallel.For(m.Rows, codingGrain/m.Cols, func(lo, hi int) {
		if m.Encoding != prim.Int8Rows {
			decodeBlocks(dst[lo*m.Cols:hi*m.Cols], m.rows(lo, hi), m.Encoding)
			return
		}
		for i := lo; i < hi; i++ {
			row := m.rows(i, i+1)
			decodeCentred(dst[i*m.Cols:], row[rowHeader:], rowScale(row), rowZero)
		}
	})
}

func decodeBlocks(dst []float32, blocks []byte, encoding prim.Encoding) {
	f, size := formats[encoding], encoding.Block()
	var room struct {
		integers         [256]byte
		scales, minimums [16]float32
	}
	for ; len(blocks) > 0; blocks, dst = blocks[encoding.RowBytes(size):], dst[size:] {
		f.unpack(room.integers[:], room.scales[:], room.minimums[:], blocks)
		for g, scale := range room.scales[:size/f.group] {
			values, integers := dst[g*f.group:], room.integers[g*f.group:][:f.group]
			if f.zero != 0 {
				decodeCentred(values, integers, scale, f.zero)
				continue
			}
			for i, integer := range integers {
				values[i] = scale*float32(integer) + room.minimums[g]
			}
		}
	}
}

func decodeCentred(dst []float32, integers []byte, scale float32, zero int) {
	dst = dst[:len(integers)]
	for i, integer := range integers {
		dst[i] = scale * float32(int(integer)-zero)
	}
}
