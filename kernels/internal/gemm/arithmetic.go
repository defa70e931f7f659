package gemm

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// An arithmetic is what a lane of the tile kernel multiplies.
type arithmetic uint8

const (
	singles arithmetic = iota // float32; 16-bit operands are widened on their way to the kernel
	doubles                   // float64
	pairs                     // two bfloat16 terms of a float32 sum; see pairs.go
)

// sums is the dtype of the kernel's results. Its factors have the same size.
func (x arithmetic) sums() prim.DType {
	if x == doubles {
		return prim.Float64
	}
	return prim.Float32
}

// scaled is how many of the kernel's elements take the room of n float32s.
func (x arithmetic) scaled(n int) int {
	if x == doubles {
		return n / 2
	}
	return n
}

// lanes is the number of elements in a vector. Plain Go always takes four.
func (x arithmetic) lanes() int {
	if simd.Path() == simd.Go {
		return simd.Lanes()
	}
	return x.scaled(simd.Lanes())
}

func (x arithmetic) panelCols() int {
	if simd.Path() == simd.AVX512 {
		return x.scaled(64)
	}
	return x.scaled(16)
}

func (x arithmetic) packedSize(rows, cols int) int { return rows * roundUp(cols, x.lanes()) }

func (x arithmetic) tiles(t *tileArgs) {
	switch x {
	case singles:
		tiles(t)
	case doubles:
		tilesFloat64(t)
	case pairs:
		pairTiles(t)
	}
}
