//go:build !race

// The race detector makes pools drop a quarter of what they are given.

package gemm

import (
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
)

func TestNoSteadyAllocation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	random := rand.New(rand.NewPCG(4, 4))
	for _, s := range [][3]int{{1, 700, 530}, {20, 100, 330}, {170, 50, 140}} {
		p := randomProduct(random, s[0], s[1], s[2], random.Float32)
		// A collection may empty the pools, so look for one clean run.
		fewest := math.Inf(1)
		for try := 0; try < 500 && fewest > 0; try++ {
			fewest = min(fewest, testing.AllocsPerRun(1, p.Run))
		}
		if fewest > 0 {
			t.Errorf("%g allocations for %s", fewest, describe(p))
		}
	}
}
