package gemm

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// AVX-512 BF16 adds two products of bfloat16s to each float32 lane. So two neighbouring terms of a
// sum count as one element of 32 bits, and the product is cut up and packed like one in float32 of
// half the depth.

var hasPairs = simd.Path() == simd.AVX512 && cpu.X86.HasAVX512BF16

// prefersPairs leaves out the processors that have AMX, Intel's, where the instruction is no faster
// than two multiply-adds.
var prefersPairs = hasPairs && !cpu.X86.HasAMXBF16

// MultipliesPairs reports whether products of bfloat16s use AVX-512 BF16.
func MultipliesPairs() bool { return prefersPairs }

// pairTiles is tiles for pairs.
func pairTiles(t *tileArgs) {
	if runtime.GOARCH == "amd64" && hasPairs {
		pairTilesAVX512(t)
	} else {
		pairTilesGo(t)
	}
}

//go:noescape
func pairTilesAVX512(t *tileArgs)

// pairUp changes the job to pairs if it can.
func (j *job) pairUp() {
	if prefersPairs && canPair(j.a) && canPair(j.b.T()) {
		j.arithmetic, j.a, j.b = pairs, paired(j.a), paired(j.b.T()).T()
	}
}

func canPair(m Operand) bool {
	alongRows := m.ColStride == 1 && m.RowStride%2 == 0
	acrossRows := m.RowStride == 1 && m.ColStride > 1
	return m.DType == prim.BFloat16 && m.Cols%2 == 0 && (alongRows || acrossRows)
}

// paired joins each two columns of m. Pairs that lie side by side are moved as if they were
// float32s. Copy brings the others together.
func paired(m Operand) Operand {
	m.Cols /= 2
	if m.ColStride == 1 {
		m.DType, m.RowStride = prim.Float32, m.RowStride/2
	} else {
		m.pairGap, m.ColStride = m.ColStride, 2*m.ColStride
	}
	return m
}
