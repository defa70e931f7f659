package cpu

import (
	"math"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

func TestRandomFollowsDraw(t *testing.T) {
	forTrials(t, 100, func(r trial) {
		draw := prim.Draw{
			Distribution: prim.Distribution(r.IntN(int(prim.DistributionCount))), A: 0.3, B: 2,
		}
		draw.Key, draw.Block = r.Uint64(), pick(r, r.Uint64(), 1<<32-9)
		dtype := r.dtypeFor(draw.Distribution.Fills)
		word := func(j int) uint64 {
			var block [4]uint32
			simd.RandomWords(block[:], draw.Key, draw.Block+uint64(j/4))
			return uint64(block[j%4])
		}
		unit := func(i int) float64 {
			if dtype == prim.Float64 && draw.Distribution != prim.Bernoulli {
				return float64((word(2*i)|word(2*i+1)<<32)>>11) / (1 << 53)
			}
			return float64(word(i)>>8) / (1 << 24)
		}
		dst := r.contiguous([]int{pick(r, 0, 1, 6, 131, costlyGrain+77)}, dtype)
		r.expect(dst, 2, func(index []int) float64 {
			switch i := index[0]; draw.Distribution {
			case prim.Uniform:
				return 0.3 + 1.7*unit(i)
			case prim.Bernoulli:
				return 2 * truth(float32(unit(i)) < 0.3)
			case prim.Normal:
				return 0.3 + 2*math.Sqrt(-2*math.Log(1-unit(i&^1)))*math.Cos(2*math.Pi*unit(i|1)-float64(i%2)*math.Pi/2)
			case prim.Bits:
				return float64((word(2*i) | word(2*i+1)<<32) >> 1)
			}
			panic("the test lacks " + draw.Distribution.String())
		}, func() { Backend.Random(dst, draw) })
	})
}
