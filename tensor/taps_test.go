package tensor

import (
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
)

func (s slide) weighted() *prim.Taps {
	taps := s.taps()
	taps.Scales = slices.Repeat([]float64{0.5}, s.count)
	return taps
}

// The compositions are what other devices run. The kernels' paths depend on the last dimension.
func TestTapKernelsEqualTheirCompositions(t *testing.T) {
	f := Factory{DType: Float64, Generator: NewGenerator(1)}
	dilated := slide{length: 5, size: 2, stride: 1, padding: 1, dilation: 6, count: 1}.weighted() // all padding
	for _, last := range []int{1, 3, 17, 1100} {
		for _, axes := range [][]*prim.Taps{
			{coveredTaps(5, 3), coveredTaps(4, 6)},
			{coveredTaps(5, 9), coveredTaps(4, 1)},
			{dilated, coveredTaps(4, 2)},
			{slide{5, 2, 1, 1, 2, 5}.weighted(), slide{4, 2, 1, 1, 2, 4}.weighted()},
		} {
			g, x := tapGrid{1, axes}, f.Randn(max(1, 140/last), 5, 4, last).Round()
			sums := x.composedSumOfTaps(1, axes[0]).composedSumOfTaps(2, axes[1])
			if !x.sumOfTaps(g).AllClose(sums, 0, 1e-12) {
				t.Errorf("the sums differ for a last dimension of %d", last)
			}
			dy := f.Randn(sums.shape()...)
			dx := dy.alongTaps(x.backend().(prim.TapKernels), g, true)
			if !dx.Mul(x).Sum().AllClose(dy.Mul(sums).Sum(), 1e-9, 1e-9) {
				t.Errorf("spreading is not the transpose for a last dimension of %d", last)
			}
			x.At(0, 1, 2).Fill(math.Inf(-1))
			values, places := x.largestOfTaps(g)
			wantValues, wantPlaces := x.composedLargestOfTaps(g)
			if !values.Equal(wantValues) || !x.maxOfTaps(g).Equal(values) || !places.Equal(wantPlaces) {
				t.Errorf("the largest values differ for a last dimension of %d", last)
			}
		}
	}
}
