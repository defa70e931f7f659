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
	avx2 := x86("avx2", dotAVX2, tileAVX2, dotQ8_0AVX2, dotQ4_0AVX2)
	avx2.narrow = true
	avx2.tileFor = [prim.EncodingCount]func(*product){
		prim.Q8_0: tileBytesAVX2,
		prim.Q4_0: tileNibblesAVX2, prim.Q4_1: tileNibblesAVX2, prim.Q4_K: tileNibblesAVX2,
	}
	all = append(all, avx2)
	if cpu.X86.HasAVXVNNI {
		all = append(all, x86("avxvnni", dotAVXVNNI, tileAVXVNNI, dotQ8_0AVXVNNI, dotQ4_0AVXVNNI))
	}
	if simd.Path() == simd.AVX512 && cpu.X86.HasAVX512VNNI {
		all = append(all, x86("avx512vnni", dotAVX512, tileAVX512, dotQ8_0AVX512, dotQ4_0AVX512))
	}
	return all
}

func x86(name string, dot, tile, dotQ8_0, dotQ4_0 func(*product)) *routines {
	return &routines{
		name: name, round: roundAVX2, dot: dot, tile: tile,
		dotBlocks: [prim.EncodingCount]func(*product){prim.Q8_0: dotQ8_0, prim.Q4_0: dotQ4_0},
		unpack: [prim.EncodingCount]func(*unpacking){
			prim.Q8_0: unpackQ8_0AVX2, prim.Q4_0: unpackQ4_0AVX2, prim.Q4_1: unpackQ4_1AVX2,
			prim.Q5_0: unpackQ5_0AVX2, prim.Q5_1: unpackQ5_1AVX2,
			prim.Q4_K: unpackQ4_KAVX2, prim.Q5_K: unpackQ5_KAVX2, prim.Q6_K: unpackQ6_KAVX2,
		},
	}
}
