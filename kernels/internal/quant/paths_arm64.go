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
	return []*routines{plainGo, &neon}
}

var neon = routines{
	name: "neon", round: roundNEON, dotRows: 4, tileRows: 4,
	of: [prim.EncodingCount]encodingRoutines{
		prim.Int8Rows: {dotInt8RowsNEON, nil, tileNEON},
		prim.Q8_0:     {dotQ8_0NEON, unpackQ8_0NEON, tileNEON},
		prim.Q4_0:     {dotQ4_0NEON, unpackQ4_0NEON, tileNEON},
		prim.Q4_1:     {dotQ4_1NEON, unpackQ4_1NEON, tileNEON},
		prim.Q5_0:     {dotQ5_0NEON, unpackQ5_0NEON, tileNEON},
		prim.Q5_1:     {dotQ5_1NEON, unpackQ5_1NEON, tileNEON},
		prim.Q4_K:     {dotQ4_KNEON, unpackQ4_KNEON, tileNEON},
		prim.Q5_K:     {dotQ5_KNEON, unpackQ5_KNEON, tileNEON},
		prim.Q6_K:     {dotQ6_KNEON, unpackQ6_KNEON, tileNEON},
	},
}
