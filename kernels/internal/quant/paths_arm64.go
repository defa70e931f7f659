package quant

import (
	"golang.org/x/sys/cpu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// available lists the routines that may run here, best last.
func available() []*routines {
	if simd.Path() == simd.Go || !cpu.ARM64.HasASIMDDP {
		return []*routines{plainGo}
	}
	return []*routines{plainGo, {
		name: "neon", round: roundNEON, dot: dotNEON, tile: tileNEON,
		dotBlocks: [prim.EncodingCount]func(*product){prim.Q8_0: dotQ8_0NEON, prim.Q4_0: dotQ4_0NEON},
		unpack: [prim.EncodingCount]func(*unpacking){
			prim.Q8_0: unpackQ8_0NEON, prim.Q4_0: unpackQ4_0NEON, prim.Q4_1: unpackQ4_1NEON,
			prim.Q5_0: unpackQ5_0NEON, prim.Q5_1: unpackQ5_1NEON,
			prim.Q4_K: unpackQ4_KNEON, prim.Q5_K: unpackQ5_KNEON, prim.Q6_K: unpackQ6_KNEON,
		},
	}}
}
