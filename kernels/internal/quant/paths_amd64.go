package quant

import (
	"golang.org/x/sys/cpu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// available lists the routines that may run here, best last.
func available() []*routines {
	all := []*routines{plainGo}
	if simd.Path() == simd.Go {
		return all
	}
	all = append(all, &avx2)
	if cpu.X86.HasAVXVNNI {
		all = append(all,
			withVNNI("avxvnni", tileAVXVNNI, dotInt8RowsAVXVNNI, dotQ8_0AVXVNNI, dotQ4_0AVXVNNI))
	}
	if simd.Path() == simd.AVX512 && cpu.X86.HasAVX512VNNI {
		wide := withVNNI("avx512vnni", tileAVX512, dotInt8RowsAVX512, dotQ8_0AVX512, dotQ4_0AVX512)
		wide.tileRows, wide.wideTile = 8, wideTileAVX512
		all = append(all, wide)
	}
	return all
}

var avx2 = routines{
	name: "avx2", round: roundAVX2, narrow: true, dotRows: 8, tileRows: 4,
	of: [prim.EncodingCount]encodingRoutines{
		prim.Int8Rows: {dotInt8RowsAVX2, nil, tileAVX2},
		prim.Q8_0:     {dotQ8_0AVX2, unpackQ8_0AVX2, tileBytesAVX2},
		prim.Q4_0:     {dotQ4_0AVX2, unpackQ4_0AVX2, tileNibblesAVX2},
		prim.Q4_1:     {dotQ4_1AVX2, unpackQ4_1AVX2, tileNibblesAVX2},
		prim.Q5_0:     {dotQ5_0AVX2, unpackQ5_0AVX2, tileAVX2},
		prim.Q5_1:     {dotQ5_1AVX2, unpackQ5_1AVX2, tileAVX2},
		prim.Q4_K:     {dotQ4_KAVX2, unpackQ4_KAVX2, tileNibblesAVX2},
		prim.Q5_K:     {dotQ5_KAVX2, unpackQ5_KAVX2, tileAVX2},
		prim.Q6_K:     {dotQ6_KAVX2, unpackQ6_KAVX2, tileAVX2},
	},
}

func withVNNI(name string, tile, dotInt8Rows, dotQ8_0, dotQ4_0 func(*product)) *routines {
	r := avx2
	r.name, r.narrow = name, false
	for encoding := range r.of {
		r.of[encoding].tile = tile
	}
	r.of[prim.Int8Rows].dot, r.of[prim.Q8_0].dot, r.of[prim.Q4_0].dot = dotInt8Rows, dotQ8_0, dotQ4_0
	return &r
}
